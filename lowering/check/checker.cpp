#include <algorithm>
#include <bit>
#include <cstdint>

#include <fmt/core.h>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/lowering/check/hypotheses.hpp>

namespace stridewise::lowering {
namespace {

Layout<Int> bytes_of(const Placed& tensor) {
  const Int bytes = info(tensor.dtype).bytes;
  Layout<Int> layout = tensor.layout;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) layout.strides[axis] *= layout.shape[axis] > 1 ? bytes : 0;
  layout.offset = checked_add(layout.offset * bytes, reinterpret_cast<std::intptr_t>(tensor.zero));
  layout.append(bytes, 1);
  return layout;
}

}  // namespace

void check_apart(const Placed& input, const Placed& output, Int alignment) {
  if (is_empty(output.layout.shape)) return;
  for (const Placed* tensor : {&input, &output}) {
    if (is_empty(tensor->layout.shape)) continue;
    if (tensor->zero == nullptr) throw Error(fmt::format("the plan needs the address of {}", tensor->name));
    if (reinterpret_cast<std::intptr_t>(tensor->zero) % alignment != 0) {
      throw Error(fmt::format("the plan needs {} to be aligned to {} bytes", tensor->name, alignment));
    }
  }
  if (is_empty(input.layout.shape)) return;
  const Layout<Int> read = bytes_of(input);
  const Layout<Int> written = bytes_of(output);
  const bool apart = address_span(read).highest < address_span(written).lowest ||
                     address_span(written).highest < address_span(read).lowest;
  if (!apart && find_overlap(read, written)) throw Error(fmt::format("the result overlaps {}", input.name));
}

void check_types(DType inputs, DType results, Int alignment) {
  const bool whole = (inputs == DType::i8 || inputs == DType::i32) && (results == inputs || results == DType::i32);
  if (!whole && !(is_float(inputs) && is_float(results))) {
    throw Error(fmt::format("there are no plans from {} to {}", info(inputs).name, info(results).name));
  }
  const Int least = std::max(info(inputs).bytes, info(results).bytes);
  if (alignment < least || alignment > 256 || !std::has_single_bit(static_cast<std::uint64_t>(alignment))) {
    throw Error(fmt::format("the alignment must be a power of two from {} to 256 bytes", least));
  }
}

void check_types(DType inputs, DType results, Int alignment, const Target& target) {
  if (std::ranges::count(target.rule_for(inputs).results, results) == 0) {
    throw Error(fmt::format("{} has no GEMM from {} to {}", target.name, info(inputs).name, info(results).name));
  }
  check_types(inputs, results, alignment);
}

Nest check_valid(const Contraction& contraction, const Target& target) {
  check_types(contraction.dtype, contraction.result_dtype, contraction.alignment, target);
  check_epilogue(contraction.epilogue.scale, contraction.epilogue.activation, contraction.dtype);
  Nest nest = indices_of(contraction).nest;
  check_one_to_one(contraction.layouts[result]);
  return nest;
}

void check_one_to_one(const Layout<Int>& output) {
  if (const std::optional<Collision> collision = find_overlap(output)) {
    throw Error(fmt::format("the result's elements {} and {} share an address", to_string(collision->first),
                            to_string(collision->second)));
  }
}

ProvedPlan prove(const Contraction& contraction, const Target& target, Plan plan) {
  require(check_plan(with_symbols(contraction), target, with_symbols(plan), {}).is_true(), "it needs no guard");
  return {Contraction(contraction), target, std::move(plan)};
}

void ProvedPlan::check_memory(const void* left_zero, const void* right_zero, const void* result_zero,
                              const void* bias_zero, const void* residual_zero) const {
  const auto& [equation, layouts, dtype, result_dtype, alignment, epilogue] = contraction_;
  const Placed output{"c", layouts[result], result_dtype, result_zero};
  check_apart({"a", layouts[left], dtype, left_zero}, output, alignment);
  if (contraction_.has(right)) check_apart({"b", layouts[right], dtype, right_zero}, output, alignment);
  for (const Addend addend : all_addends) {
    if (const std::optional<Layout<Int>>& layout = epilogue.addends[addend]) {
      check_apart({name_of(addend), *layout, result_dtype, addend == bias ? bias_zero : residual_zero}, output,
                  alignment);
    }
  }
}

}  // namespace stridewise::lowering
