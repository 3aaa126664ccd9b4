#include <algorithm>
#include <random>

#include <stridewise/gpu/check/operations.hpp>
#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/run/samples.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

/// Dense and in order, or else drawn.
class Views {
 public:
  Views() = default;
  explicit Views(std::uint64_t seed) : random_(seed) {}

  Int below(Int count) { return static_cast<Int>((*random_)() >> 1U) % count; }

  Layout<Size> operator()(const Shape<Int>& shape, bool may_overlap = true) {
    if (!random_ || below(3) == 0) return symbolic(dense(shape));
    return symbolic(sample_view([&](Int count) { return below(count); }, shape, may_overlap));
  }

  /// With a bias along the last axis, and a residual of any shape that broadcasts.
  Epilogue<Layout<Size>> epilogue(Shape<Int> shape) {
    Epilogue<Layout<Size>> drawn{.scale = below(2) == 0 ? 1.0 : -0.375};
    drawn.activation = static_cast<Activation>(below(4));
    if (below(2) == 0) drawn.addends[bias] = symbolic(dense({shape.back()}));
    for (Int& size : shape) size = below(4) == 0 ? 1 : size;
    if (below(3) == 0) drawn.addends[residual] = (*this)(shape);
    return drawn;
  }

 private:
  std::optional<std::mt19937_64> random_;
};

Shape<Int> constant_shape(const Shape<Size>& shape) { return evaluate(dense(shape), {}).shape; }

Operation operation_on(const decltype(Operation::kind)& kind, const std::vector<Layout<Size>>& inputs, DType dtype,
                       Views& views) {
  Operation operation;
  operation.kind = kind;
  operation.inputs = inputs;
  operation.output = views(constant_shape(output_shape(operation)), false);
  operation.result_dtype = operation.dtype = dtype;
  return operation;
}

/// The sizes are the batch, m, n and k.
Operation layer(const Shape<Int>& sizes, DType dtype, Views& views) {
  return operation_on(Einsum{"bmk,kn->bmn"}, {views({sizes[0], sizes[1], sizes[3]}), views({sizes[3], sizes[2]})},
                      dtype, views);
}

/// The sizes are the batch, the rows, the first product's terms, K, and the columns. Only a and c have the batch.
Operation pair(const Shape<Int>& sizes, DType dtype, Views& views) {
  const std::vector inputs{views({sizes[0], sizes[1], sizes[2]}), views({sizes[2], sizes[3]}),
                           views({sizes[0], sizes[3], sizes[4]})};
  return operation_on(BackToBack(), inputs, dtype, views);
}

/// The sizes are the batch, a group's channels and filters, and then the image's size and the taps along each axis.
Operation convolved(const Shape<Int>& sizes, Convolution convolution, DType dtype, Views& views) {
  Shape<Int> images{sizes[0], sizes[1] * convolution.groups};
  Shape<Int> weights{sizes[2] * convolution.groups, sizes[1]};
  for (std::size_t axis = 0; axis < convolution.axes.size(); ++axis) {
    images.push_back(sizes[3 + 2 * axis]);
    weights.push_back(sizes[4 + 2 * axis]);
  }
  for (Shape<Int>* shape : {&images, &weights}) {
    if (convolution.channels_last) std::rotate(shape->begin() + 1, shape->begin() + 2, shape->end());
  }
  const bool backward = std::exchange(convolution.backward, false);
  Operation operation = operation_on(convolution, {views(images), views(weights)}, dtype, views);
  if (!backward) return operation;
  std::get<Convolution>(operation.kind).backward = true;
  operation.inputs[0] = std::exchange(operation.output, views(images, false));
  return operation;
}

/// Its sizes are the sampler's draws, each plus 1, since smaller draws make a simpler operation.
OperationCase sampled(Views& random, const Target& target) {
  const TypeRule& rule = target.types[static_cast<std::size_t>(random.below(std::ssize(target.types)))];
  const DType results = rule.results[static_cast<std::size_t>(random.below(std::ssize(rule.results)))];
  const auto build = [inputs = rule.inputs, results](const Shape<Int>& draws) {
    std::size_t used = 0;
    const Draw replay = [&](Int count) { return used < draws.size() ? std::min(draws[used++], count) - 1 : 0; };
    return sample_operation(replay, inputs, results, false);
  };
  Shape<Int> draws;
  const Draw record = [&](Int count) {
    draws.push_back(1 + random.below(count));
    return draws.back() - 1;
  };
  const std::array names{"random einsum", "random convolution", "random pair of matmuls"};
  const std::size_t kind = sample_operation(record, rule.inputs, results, false).kind.index();
  return {names.at(kind), build, draws, &target, {.library_only = random.below(2) == 0}};
}

/// The sampler's sizes are too small to reach the edges of this kernel's tiles.
OperationCase sampled_fusion(Views& random, const Target& target, Int longest) {
  constexpr std::array<Int, 14> lengths{1, 2, 3, 7, 8, 16, 24, 33, 48, 64, 65, 96, 130, 264};
  Shape<Int> sizes{1 + random.below(3)};
  while (sizes.size() < 5)
    sizes.push_back(std::min(longest, lengths.at(static_cast<std::size_t>(random.below(std::ssize(lengths))))));
  const auto build = [seed = static_cast<std::uint64_t>(random.below(Int{1} << 40))](const Shape<Int>& at) {
    Views views(seed);
    Operation operation = pair(at, views.below(2) == 0 ? DType::f16 : DType::bf16, views);
    if (views.below(3) == 0) operation.result_dtype = DType::f32;
    if (views.below(2) == 0) std::get<BackToBack>(operation.kind).between = views.epilogue({at[0], at[1], at[3]});
    if (views.below(2) == 0) operation.epilogue = views.epilogue({at[0], at[1], at[4]});
    return operation;
  };
  return {"random pair of matmuls, fused", build, sizes, &target, {.fuse = true}};
}

void add_layers(std::vector<OperationCase>& cases, Int longest) {
  for (const Target* target : {&find_target("cublaslt"), &find_target("cublas")}) {
    const auto add = [&](const std::string& name, DType dtype, Activation activation, bool one_element,
                         bool with_residual) {
      const auto build = [=](const Shape<Int>& sizes) {
        Views views;
        Operation operation = layer(sizes, dtype, views);
        operation.epilogue = {0.125, {views({one_element ? 1 : sizes[2]})}, activation};
        if (with_residual) operation.epilogue.addends[residual] = operation.output;
        return operation;
      };
      cases.push_back({name, build, {3, std::min<Int>(longest, 200), 40, 24}, target, {.library_only = true}});
    };
    for (const DType dtype : {DType::f16, DType::f32}) {
      add("a bias", dtype, Activation::none, false, false);
      add("a bias of one element", dtype, Activation::none, true, false);
      add("a bias, a residual and ReLU", dtype, Activation::relu, false, true);
      add("a bias and the tanh GELU", dtype, Activation::gelu_tanh, false, false);
      add("a bias and the erf GELU", dtype, Activation::gelu_erf, false, false);
    }
  }
}

}  // namespace

ProvedProgram OperationCase::proved() const { return lower(build(sizes), *target, preferences); }

std::vector<OperationCase> named_operations(Int longest) {
  const Target* const cublas = &find_target("cublas");
  std::vector<OperationCase> cases;
  add_layers(cases, longest);
  const auto dense_pair = [](const Shape<Int>& sizes) {
    Views views;
    return pair(sizes, DType::f16, views);
  };
  cases.push_back({"two matmuls, fused, K = 48", dense_pair, {1, longest, 576, 48, 256}, cublas, {.fuse = true}});
  cases.push_back({"two matmuls, apart", dense_pair, {1, longest, 24, 48, 40}, cublas});
  for (const Int middle : {1, 32, 33, 64, 65, 130}) {
    cases.push_back({"two matmuls, fused, K at a tile's edge",
                     dense_pair,
                     {1, std::min<Int>(longest, 130), 8, middle, 24},
                     cublas,
                     {.fuse = true}});
  }
  for (const bool channels_last : {false, true}) {
    const auto add = [&](const std::string& name, Convolution::Axis axis, bool backward, Int height, Int taps) {
      const auto build = [=](const Shape<Int>& sizes) {
        Views views;
        return convolved(sizes, {{axis, axis}, 1, backward, channels_last}, DType::bf16, views);
      };
      const Int channels = std::min<Int>(longest / 8 * 8, 32);
      cases.push_back({name, build, {2, channels, channels, height, taps, std::min<Int>(longest, 14), taps}, cublas});
    };
    add("a convolution", {1, 1, 1, 1}, false, 7, 3);
    add("a convolution's gradient", {2, 1, 1, 1}, true, 8, 3);
    add("a gradient with 4 taps and stride 3", {3, 1, 0, 0}, true, 10, 4);
    add("a gradient from an output of height 1", {2, 1, 0, 0}, true, 4, 3);
  }
  return cases;
}

std::vector<OperationCase> random_operations(std::uint64_t seed, Int count, Int longest) {
  Views random(seed);
  std::vector<OperationCase> cases;
  for (Int number = 0; number < count; ++number) {
    const Target& target = find_target(random.below(3) == 0 ? "cublas" : "cublaslt");
    cases.push_back(number % 4 == 3 ? sampled_fusion(random, target, longest) : sampled(random, target));
    if (random.below(3) == 0) cases.back().values = Values::random;
  }
  return cases;
}

}  // namespace stridewise::gpu
