#include <rapidcheck.h>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/run/samples.hpp>
#include <stridewise/proptests/plan_generators.hpp>

namespace stridewise::proptests {
namespace {

using namespace lowering;

Int draw(Int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Int>(0, count)); }

template <class Items>
auto any_of(Items& items) {
  return items.begin() + draw(std::ssize(items));
}

/// Every change that can be made to one plan.
class Changes {
 public:
  explicit Changes(Plan& plan) : buffers_(first_scratch + plan.scratch.size()) {
    add_list(plan.steps);
    for (Scratch& scratch : plan.scratch) {
      add(scratch.elements);
      all.emplace_back([&scratch] { scratch.dtype = static_cast<DType>(draw(4)); });
    }
    for (Step& step : plan.steps) std::visit([&](auto& kind) { add(kind); }, step);
  }

  std::vector<std::function<void()>> all;

 private:
  void add(Int& value) {
    all.emplace_back([&value] {
      const std::array others{value + 1, value - 1, 2 * value, value / 2, -value, Int{0}, Int{1}};
      value = *any_of(others);
    });
  }

  void add(bool& flag) {
    all.emplace_back([&flag] { flag = !flag; });
  }

  void add(Size& position) {
    all.emplace_back([&position] { position = draw(2) == 0 ? Size(0) : position + 1; });
  }

  void add(Pointer& pointer) {
    add(pointer.offset);
    all.emplace_back(
        [&pointer, this] { pointer.buffer = static_cast<std::size_t>(draw(static_cast<Int>(buffers_) + 1)); });
  }

  template <class Item>
  void add_list(std::vector<Item>& items) {
    if (items.empty()) return;
    all.emplace_back([&items] { items.erase(any_of(items)); });
    all.emplace_back([&items] { items.push_back(Item(*any_of(items))); });
    all.emplace_back([&items] { std::swap(items.front(), items.back()); });
  }

  void add(Loops& loops) {
    add_list(loops);
    for (Loop& loop : loops) {
      add(loop.extent);
      add(loop.position);
      for (Int& stride : loop.strides) add(stride);
    }
  }

  void add(Nest& nest) {
    add(nest.copy);
    for (Pointer& start : nest.starts) add(start);
    add(nest.kept);
    add(nest.summed);
  }

  void add(Layout<Int>& layout) {
    add(layout.offset);
    for (Int& size : layout.shape) add(size);
    for (Int& stride : layout.strides) add(stride);
  }

  template <class Place>
  void add(Epilogue<Place>& epilogue) {
    all.emplace_back([&epilogue] { epilogue.scale += 1; });
    all.emplace_back([&epilogue] { epilogue.activation = static_cast<Activation>(draw(4)); });
    all.emplace_back([&epilogue] { std::swap(epilogue.addends[bias], epilogue.addends[residual]); });
    for (std::optional<Place>& place : epilogue.addends) {
      all.emplace_back([&place] { place = place ? std::nullopt : std::optional(Place()); });
      if (place) add(*place);
    }
  }

  void add(Finish& finish) {
    add(finish.copy);
    add(finish.epilogue);
  }

  void add(Gemm& gemm) {
    add(gemm.epilogue);
    for (Extent* extent : {&gemm.m, &gemm.n, &gemm.k, &gemm.batch}) {
      add(extent->total);
      add(extent->per_call);
      add(extent->position);
    }
    for (Matrix& matrix : gemm.matrices) {
      add(matrix.start);
      add(matrix.leading);
      add(matrix.batch_stride);
      add(matrix.transposed);
    }
    for (Loops* loops : {&gemm.pointer_array, &gemm.repeats, &gemm.accumulations}) add(*loops);
    all.emplace_back([&gemm] { std::swap(gemm.repeats, gemm.accumulations); });
  }

  std::size_t buffers_;
};

}  // namespace

rc::Gen<Contraction> contractions(const Target& target, Int most_products) {
  return rc::gen::exec([types = target.types, most_products] {
    Contraction contraction = sample_contraction(draw, most_products);
    const TypeRule& rule = *any_of(types);
    contraction.dtype = rule.inputs;
    contraction.result_dtype = *any_of(rule.results);
    return contraction;
  });
}

rc::Gen<Operation> operations(const Target& target, bool with_symbols) {
  return rc::gen::exec([types = target.types, with_symbols] {
    const TypeRule& rule = *any_of(types);
    return sample_operation(draw, rule.inputs, *any_of(rule.results), with_symbols);
  });
}

rc::Gen<Plan> corruptions(const Plan& plan) {
  return rc::gen::exec([plan] {
    Plan changed = plan;
    const Changes changes(changed);
    if (!changes.all.empty()) (*any_of(changes.all))();
    return changed;
  });
}

}  // namespace stridewise::proptests

namespace stridewise::lowering {

void showValue(const Contraction& contraction, std::ostream& out) {
  out << contraction.equation << ", " << info(contraction.dtype).name << " to " << info(contraction.result_dtype).name;
  for (const Layout<Int>& layout : contraction.layouts) out << ", " << to_string(layout);
}

void showValue(const Operation& operation, std::ostream& out) {
  if (const Einsum* einsum = std::get_if<Einsum>(&operation.kind)) out << einsum->equation;
  if (const Convolution* convolution = std::get_if<Convolution>(&operation.kind)) {
    out << (convolution->backward ? "backward" : "forward") << (convolution->channels_last ? " NHWC" : "");
    for (const auto& [stride, dilation, low, high] : convolution->axes)
      out << " " << to_string(Shape<Int>{stride, dilation, low, high});
  }
  out << " " << info(operation.dtype).name << " to " << info(operation.result_dtype).name << ", "
      << formula(operation.epilogue);
  for (const Layout<Size>& layout : layouts_of(operation)) out << ", " << to_string(layout);
}

void showValue(const Plan& plan, std::ostream& out) {
  for (const Step& step : plan.steps) {
    const Nest nest = meaning(step);
    out << (nest.copy ? "\ncopy" : "\nproducts");
    for (const Pointer& start : nest.starts) out << " buffer " << start.buffer << " + " << start.offset << ",";
    for (const Loop& loop : all_loops(nest)) out << " " << loop.extent << " by " << to_string(Shape<Int>(loop.strides));
  }
}

}  // namespace stridewise::lowering
