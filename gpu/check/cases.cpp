#include <algorithm>
#include <map>
#include <random>

#include <fmt/core.h>
#include <stridewise/gpu/check/cases.hpp>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/run/samples.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

constexpr std::string_view batched = "bmk,bkn->bmn";
constexpr std::string_view strided = "a strided batch";
constexpr std::string_view array = "a pointer array";
constexpr std::string_view ours = "our contraction kernel";

Contraction on(std::string_view equation, const Layout<Int>& a, const Layout<Int>& b, DType dtype) {
  return {std::string(equation), {a, b, dense(result_shape(std::string(equation), a.shape, b.shape))}, dtype};
}

Contraction attention(Int b, Int h, Int s, Int d, DType dtype) {
  return on("bhqk,bhkd->bhqd", dense({b, h, s, s}), dense({b, h, s, d}, {0, 2, 1, 3}), dtype);
}

Case of_kind(const std::string& name, const Contraction& contraction, const Target& target, std::string_view kind) {
  for (Candidate& candidate : candidates(contraction, target)) {
    if (kind_of(candidate.plan) == kind) return {name, prove(contraction, target, std::move(candidate.plan))};
  }
  throw Undecided(fmt::format("the case '{}' has no plan of the kind '{}'", name, kind));
}

/// The one strided call for `bmk,bkn->bmn` on row-major matrices, which the planner would not choose.
Case as_written(const std::string& name, const Contraction& contraction, const Target& target) {
  const Nest nest = indices_of(contraction).nest;
  const auto whole = [](const Loop& loop) { return Extent{loop.extent, std::max<Int>(loop.extent, 1), loop.position}; };
  Gemm gemm{whole(nest.kept[1]), whole(nest.kept[2]), whole(nest.summed[0]), whole(nest.kept[0])};
  for (const Operand operand : all_operands) {
    const Layout<Int>& layout = contraction.layouts[operand];
    gemm.matrices[operand] = {nest.starts[operand], std::max<Int>(layout.strides[1], 1), layout.strides[0]};
  }
  return {name, prove(contraction, target, {.steps = {gemm}})};
}

}  // namespace

std::string kind_of(const Plan& plan) {
  std::string kind = summary(plan);
  std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
  return kind;
}

std::vector<Case> named_cases() {
  const Target& cublas = find_target("cublas");
  std::vector<Case> cases{
      of_kind("attention values", attention(2, 12, 512, 64, DType::f32), cublas, array),
      of_kind("attention values", attention(2, 12, 512, 64, DType::bf16), cublas, ours),
      of_kind("a batch of 76800", attention(300, 256, 8, 8, DType::bf16), cublas, array),
      of_kind("a batch of 76800", attention(300, 256, 8, 8, DType::bf16), cublas, ours),
      of_kind("k = 48", on("mk,kn->mn", dense({81920, 48}), dense({48, 256}), DType::f16), cublas, ours),
      of_kind("k = 576", on("mk,kn->mn", dense({81920, 576}), dense({576, 48}), DType::f16), cublas, ours),
      of_kind("batch axes that cross", on("abmk,abkn->abmn", dense({2, 1, 40, 24}), dense({1, 2, 24, 56}), DType::f16),
              cublas, array),
      of_kind("a batch that is fastest", on("ikc,jkc->ijc", dense({72, 40, 24}), dense({56, 40, 24}), DType::bf16),
              cublas, "copy a, then copy b, then a strided batch, then copy c")};
  for (const Target* target : {&cublas, &find_target("cublaslt")}) {
    for (const DType dtype : {DType::f32, DType::bf16}) {
      const Layout<Int> a = dense({5, 40, 24});
      const Layout<Int> b = dense({5, 24, 56});
      const auto add = [&](const std::string& name, const Contraction& contraction) {
        cases.push_back(as_written(name, contraction, *target));
      };
      add("batch stride 0 on a", on(batched, {a.shape, {0, 24, 1}}, b, dtype));
      add("batch stride 0 on b", on(batched, a, {b.shape, {0, 56, 1}}, dtype));
      add("interleaved results", {std::string(batched), {a, b, dense({5, 40, 56}, {1, 0, 2})}, dtype});
      add("k = 0", on(batched, dense({5, 40, 0}), dense({5, 0, 56}), dtype));
      for (const Int batch : {65535, 65536, 131073}) {
        add(fmt::format("a batch of {}", batch), on(batched, dense({batch, 8, 8}), dense({batch, 8, 8}), dtype));
      }
      cases.push_back(of_kind("both inputs permuted",
                              on(batched, dense(a.shape, {0, 2, 1}), dense(b.shape, {0, 2, 1}), dtype), *target,
                              strided));
    }
  }
  return cases;
}

std::vector<Case> large_cases() {
  const Target& cublas = find_target("cublas");
  const Int far = (Int{1} << 30) + 4096;
  const Contraction reading = on(batched, {{3, 40, 24}, {far, 24, 1}}, dense({3, 24, 56}), DType::bf16);
  Contraction writing = on(batched, dense({3, 40, 24}), dense({3, 24, 56}), DType::bf16);
  writing.layouts[result].strides[0] = far;
  return {of_kind("reading past 2^31", reading, cublas, strided), of_kind("reading past 2^31", reading, cublas, ours),
          of_kind("writing past 2^31", writing, cublas, ours),
          of_kind("writing past 2^31", writing, cublas, "a strided batch, then copy c")};
}

std::vector<Case> random_cases(std::uint64_t seed, Int count, Int most_products) {
  constexpr Int most_launches = 600;
  std::vector<std::pair<const Target*, const TypeRule*>> settings;
  for (const Target* target : {&find_target("cublas"), &find_target("cublaslt")}) {
    for (const TypeRule& rule : target->types) settings.emplace_back(target, &rule);
  }
  std::mt19937_64 random(seed);
  const Draw draw = [&](Int below) { return static_cast<Int>(random() >> 1U) % below; };
  std::map<std::pair<const TypeRule*, std::string>, Int> uses;
  std::vector<Case> cases;
  for (std::size_t number = 0; std::ssize(cases) < count; ++number) {
    // The tensor-core kernel has the most ways to go wrong, so every third case is its.
    const bool own = number % 3 == 2;
    const auto [target, rule] =
        own ? std::pair(settings[0].first, &settings[0].first->rule_for(number % 2 == 0 ? DType::f16 : DType::bf16))
            : settings[(number - number / 3) % settings.size()];
    Contraction contraction = sample_contraction(draw, most_products);
    contraction.dtype = rule->inputs;
    contraction.result_dtype = rule->results[static_cast<std::size_t>(draw(std::ssize(rule->results)))];
    std::vector<Candidate> all = candidates(contraction, *target);
    std::erase_if(all, [](const Candidate& candidate) { return candidate.cost.launches > most_launches; });
    const auto wear = [&, rule = rule](const Candidate& candidate) {
      const std::string kind = kind_of(candidate.plan);
      return std::pair(own && kind != ours, uses[{rule, kind}]);
    };
    Plan& plan = std::ranges::min_element(all, {}, wear)->plan;
    ++uses[{rule, kind_of(plan)}];
    cases.push_back({"random", prove(contraction, *target, std::move(plan)),
                     draw(3) == 0 ? Values::random : Values::small_integers, static_cast<std::size_t>(draw(4))});
  }
  return cases;
}

Case probe(std::string_view name) {
  static const std::array lenient = [] {
    std::array both{find_target("cublas"), find_target("cublaslt")};
    for (Target& target : both) target.negative_batch_stride = NegativeStride::accepted;
    both[0].pointer_arrays = PointerArrays::any;
    return both;
  }();
  const Contraction backwards = on(batched, {{5, 64, 64}, {-4096, 64, 1}}, dense({5, 64, 64}), DType::bf16);
  if (name == "negative-stride") return as_written(std::string(name), backwards, lenient[0]);
  if (name == "negative-stride-lt") return as_written(std::string(name), backwards, lenient[1]);
  if (name == empty_sum_probe) {
    Contraction biased = on("mk,kn->mn", dense({64, 16}), dense({16, 64}), DType::bf16);
    biased.epilogue = {.scale = 0, .addends = {dense({64})}};
    return of_kind(std::string(name), biased, find_target("cublaslt"), "one GEMM");
  }
  if (name != "misaligned-pointers") {
    throw Error(fmt::format(
        "unknown probe '{}'; the probes are negative-stride, negative-stride-lt, misaligned-pointers and {}", name,
        empty_sum_probe));
  }
  Contraction shifted = attention(4, 4, 64, 64, DType::bf16);
  shifted.layouts[left].offset = 1;
  return of_kind(std::string(name), shifted, lenient[0], array);
}

}  // namespace stridewise::gpu
