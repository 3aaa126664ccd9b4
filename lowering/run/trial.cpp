#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

#include <fmt/core.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/run/reference.hpp>
#include <stridewise/lowering/run/trial.hpp>

namespace stridewise::lowering {
namespace {

constexpr Int guard_bytes = 4096;
constexpr Int storage_alignment = 256;

/// All ones is NaN in every float. As an integer it would be -1, which is too common a result.
std::byte poison_of(DType dtype) { return is_float(dtype) ? std::byte{0xff} : std::byte{0xa5}; }

/// With a constant length, a copy or a comparison is one instruction.
template <class Action>
void with_width(DType dtype, const Action& action) {
  switch (info(dtype).bytes) {
    case 1: return action(std::integral_constant<std::size_t, 1>());
    case 2: return action(std::integral_constant<std::size_t, 2>());
    case 4: return action(std::integral_constant<std::size_t, 4>());
    default: return action(std::integral_constant<std::size_t, 8>());
  }
}

void record(Judgement& judgement, const Mismatch& mismatch) {
  if (judgement.wrong++ == 0) judgement.wrong_from = judgement.wrong_to = mismatch.index;
  if (!judgement.first_wrong || mismatch.index < judgement.first_wrong->index) judgement.first_wrong = mismatch;
  for (std::size_t axis = 0; axis < mismatch.index.size(); ++axis) {
    judgement.wrong_from[axis] = std::min(judgement.wrong_from[axis], mismatch.index[axis]);
    judgement.wrong_to[axis] = std::max(judgement.wrong_to[axis], mismatch.index[axis]);
  }
}

Judgement compare(const HostTensor& output, Reference reference, Int most_products) {
  const auto& [type, layout] = reference.output();
  const HostTensor::Poison poison = output.count_poison();
  Judgement judgement{.elements = element_count(layout.shape),
                      .unwritten = poison.in_elements,
                      .stray_writes = poison.missing_elsewhere};
  // An element costs about as much as 32 products.
  judgement.compared =
      std::min(judgement.elements, std::max<Int>(2, static_cast<Int>(static_cast<double>(most_products) /
                                                                     (reference.products_for_an_element() + 32))));
  std::mt19937_64 random(static_cast<std::uint64_t>(judgement.elements));
  bool overflowed = false;
  for (Int sample = 0; sample < judgement.compared; ++sample) {
    // One element from each of `compared` stretches.
    const Int stretch = judgement.elements / judgement.compared;
    const Int longer = judgement.elements % judgement.compared;
    const Int within = static_cast<Int>(random() >> 1U) % (stretch + (sample < longer ? 1 : 0));
    const Int position = sample == 0                        ? 0
                         : sample + 1 == judgement.compared ? judgement.elements - 1
                                                            : sample * stretch + std::min(sample, longer) + within;
    const Shape<Int> index = index_at(layout.shape, position);
    const auto [expected, bound, may_overflow] = reference.at(index);
    const double got = load_element(type, output.zero() + address(layout, index) * info(type).bytes);
    // Infinities and NaN in a user's inputs, or a sum past the result's range, must come out as they would.
    if (std::isinf(got) && got == rounded(type, expected + std::copysign(std::isfinite(bound) ? bound : 0, got)))
      continue;
    if (std::isnan(got) && std::isnan(expected)) continue;
    if (!std::isfinite(got) && may_overflow) {
      overflowed = true;
      continue;
    }
    const double error = std::abs(got - expected);
    if (!(error <= bound) || !std::isfinite(expected)) record(judgement, {index, got, expected});
    judgement.largest_error = std::max(judgement.largest_error, error);
    if (bound > 0) judgement.worst_ratio = std::max(judgement.worst_ratio, error / bound);
  }
  // A right integer, or NaN from a user's NaN, may have the bits of poison.
  if (judgement.wrong == 0 && !overflowed && judgement.compared == judgement.elements) judgement.unwritten = 0;
  return judgement;
}

HostTensor addend_of(const Contraction& contraction, Addend addend) {
  return {contraction.result_dtype, contraction.epilogue.addends[addend].value_or(dense({0}))};
}

}  // namespace

HostTensor::HostTensor(DType dtype, const Layout<Int>& layout)
    : dtype_(dtype), layout_(layout), bytes_(nullptr, std::free) {
  const AddressSpan<Int> span = is_empty(layout.shape) ? AddressSpan<Int>{0, 0} : address_span(layout);
  const Int width = info(dtype).bytes;
  zero_offset_ = guard_bytes - floor_div(checked_mul(span.lowest, width), storage_alignment) * storage_alignment;
  size_ =
      round_up(checked_add(checked_mul(span.highest, width), zero_offset_ + width + guard_bytes), storage_alignment);
  if (size_ > most_bytes || element_count(layout.shape) > 4 * most_bytes) {
    throw Error(fmt::format("the tensor {} is too large to run here: the limit is {} GiB", to_string(layout),
                            most_bytes >> 30));
  }
  bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(storage_alignment, static_cast<std::size_t>(size_))));
  if (!bytes_) throw std::bad_alloc();
  poison();
}

template <class Visit>
void HostTensor::for_each_element(const Visit& visit) const {
  if (is_empty(layout_.shape)) return;
  const Int width = info(dtype_).bytes;
  Loops loops(1);
  for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
    if (layout_.shape[axis] > 1) loops.push_back({layout_.shape[axis], {layout_.strides[axis] * width}});
  }
  const Int length = loops.back().extent;
  const Int stride = loops.back().strides[0];
  loops.pop_back();
  for_each_point(loops, {layout_.offset * width}, [&](const PerOperand<Int>& at) {
    std::byte* const row = zero() + at[0];
    for (Int column = 0; column < length; ++column) visit(row + column * stride);
  });
}

void HostTensor::poison() { std::ranges::fill(bytes(), poison_of(dtype_)); }

void HostTensor::fill(Values values, std::uint64_t seed) {
  // Elements are drawn from a table of values that are encoded once.
  constexpr unsigned table_bits = 10;
  std::mt19937_64 random(seed);
  std::vector<std::array<std::byte, 8>> table(1U << table_bits);
  for (auto& entry : table) {
    const double uniform = std::ldexp(static_cast<double>(random() >> 11U), -52) - 1;
    const double small = static_cast<double>(random() % 5) - 2;
    store_element(dtype_, entry.data(),
                  values == Values::small_integers ? small
                  : is_float(dtype_)               ? uniform
                                                   : uniform * 128);
  }
  std::uint64_t state = random();
  with_width(dtype_, [&](auto width) {
    for_each_element([&](std::byte* element) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      std::memcpy(element, table[state >> (64 - table_bits)].data(), width);
    });
  });
}

void HostTensor::assign(const NpyArray& array) {
  if (Shape<Int>(array.shape) != layout_.shape) {
    throw Error(
        fmt::format("it has the shape {}, and not {}", to_string(Shape<Int>(array.shape)), to_string(layout_.shape)));
  }
  if (array.column_major && layout_.rank() > 1) {
    // The same memory, seen with its axes reversed, takes the array in row-major order.
    const auto reverse = [&] {
      std::ranges::reverse(layout_.shape);
      std::ranges::reverse(layout_.strides);
    };
    reverse();
    const NpyArray reversed{array.dtype, {layout_.shape.begin(), layout_.shape.end()}, array.data};
    assign(reversed);
    return reverse();
  }
  const Int width = info(array.dtype).bytes;
  const std::byte* from = array.data.data();
  for_each_element([&](std::byte* element) {
    store_element(dtype_, element, load_element(array.dtype, std::exchange(from, from + width)));
  });
  // Where the layout gives elements one address, the array must give them one value.
  from = array.data.data();
  for_each_element([&](const std::byte* element) {
    const double given = load_element(array.dtype, std::exchange(from, from + width));
    const double wanted = is_float(dtype_) ? rounded(dtype_, given) : given;
    if (load_element(dtype_, element) != wanted && !(std::isnan(wanted) && is_float(dtype_))) {
      throw Error(fmt::format("the layout {} of {} cannot hold its values", to_string(layout_), info(dtype_).name));
    }
  });
}

NpyArray HostTensor::to_array() const {
  NpyArray array{dtype_, {layout_.shape.begin(), layout_.shape.end()}};
  array.data.resize(static_cast<std::size_t>(element_count(layout_.shape) * info(dtype_).bytes));
  std::byte* to = array.data.data();
  with_width(dtype_, [&](auto width) {
    for_each_element([&](const std::byte* element) { std::memcpy(std::exchange(to, to + width), element, width); });
  });
  return array;
}

HostTensor::Poison HostTensor::count_poison() const {
  std::array<std::byte, 8> pattern{};
  pattern.fill(poison_of(dtype_));
  Int in_elements = 0;
  Int changed = 0;
  with_width(dtype_, [&](auto width) {
    for_each_element(
        [&](const std::byte* element) { in_elements += std::memcmp(element, pattern.data(), width) == 0; });
    const std::span<const std::byte> all = bytes();
    for (std::size_t at = 0; at < all.size(); at += width) changed += std::memcmp(&all[at], pattern.data(), width) != 0;
  });
  return {in_elements, changed - (element_count(layout_.shape) - in_elements)};
}

Trial::Trial(const Contraction& problem, Values kind, std::uint64_t seed)
    : contraction(problem),
      values(kind),
      tensors{HostTensor(problem.dtype, problem.layouts[left]), HostTensor(problem.dtype, problem.layouts[right]),
              HostTensor(problem.result_dtype, problem.layouts[result])},
      addends{addend_of(problem, bias), addend_of(problem, residual)} {
  tensors[left].fill(kind, 2 * seed);
  tensors[right].fill(kind, 2 * seed + 1);
  for (const Addend addend : all_addends) addends[addend].fill(kind, 2 * seed + 2 + addend);
}

Judgement Trial::judge(Int most_products) const {
  const Memory zeros = memory();
  const Tensors all{{zeros.left, zeros.right}, zeros.result, zeros.addends};
  return compare(tensors[result], {operation_of(contraction), all.zeros(), values == Values::small_integers},
                 most_products);
}

ProgramTrial::ProgramTrial(const ProvedProgram& proved, const Bindings& sizes, Values kind, std::uint64_t seed)
    : bound(proved.instantiate(proved.space().values_of(sizes))),
      operation(at_sizes(proved.operation(), sizes)),
      values(kind) {
  const std::size_t slots = input_slots + operation.inputs.size();
  for (std::size_t slot = 0; slot < slots; ++slot) {
    HostTensor& tensor = tensors.emplace_back(bound.buffers()[slot].dtype, bound.buffers()[slot].layout);
    // The first two inputs get the values that they have in a Trial.
    if (slot != output_slot) tensor.fill(kind, 2 * seed + slot - input_slots);
  }
}

Tensors ProgramTrial::memory() const {
  Tensors zeros{.output = tensors[output_slot].zero()};
  for (const HostTensor& input : std::span(tensors).subspan(input_slots)) zeros.inputs.push_back(input.zero());
  for (const Addend addend : all_addends) {
    zeros.addends[addend] = tensors[addend_slots + std::size_t{addend}].zero();
    zeros.inner_addends[addend] = tensors[inner_addend_slots + std::size_t{addend}].zero();
  }
  return zeros;
}

Judgement ProgramTrial::judge(Int most_products) const {
  Int terms = 0;
  for (const ProvedPlan& plan : bound.plans()) {
    if (operation.inputs.size() > 2) terms += count(indices_of(plan.contraction()).nest.summed);
  }
  return compare(tensors[output_slot], {operation, memory().zeros(), values == Values::small_integers, terms},
                 most_products);
}

std::string to_string(const Judgement& judgement) {
  std::string text = judgement.compared == judgement.elements
                         ? fmt::format("all {} elements", judgement.elements)
                         : fmt::format("{} of {} elements", judgement.compared, judgement.elements);
  text = fmt::format("largest error {:.2g} ({:.2g} of the bound) against float64 on {}", judgement.largest_error,
                     judgement.worst_ratio, text);
  if (const auto& first = judgement.first_wrong) {
    text += fmt::format("; {} {} wrong, between {} and {}; c{} is {} and should be {}", judgement.wrong,
                        judgement.wrong == 1 ? "is" : "are", to_string(judgement.wrong_from),
                        to_string(judgement.wrong_to), to_string(first->index), first->got, first->expected);
  }
  if (judgement.unwritten > 0) text += fmt::format("; {} were never written", judgement.unwritten);
  if (judgement.stray_writes > 0)
    text += fmt::format("; {} places outside the result were written", judgement.stray_writes);
  return text;
}

}  // namespace stridewise::lowering
