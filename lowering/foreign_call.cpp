// A right call has the contraction's own loops, once both are normalised, and that match is the checker's witness.
// A wrong call is refuted by a fault at a particular element. Neither search is trusted.
#include <algorithm>

#include <fmt/core.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/lowering/check/contract.hpp>
#include <stridewise/lowering/foreign_call.hpp>
#include <stridewise/lowering/planner/loops.hpp>

namespace stridewise::lowering {
namespace {

/// How many of the first elements are examined, in all and along each axis, besides those at the ends of loops.
constexpr Int elements_scanned = 4096;

Gemm as_gemm(const Contraction& contraction, const ForeignCall& call) {
  const auto extent = [](Int size, const char* name) {
    return Extent{size, std::max<Int>(size, 1), Size::symbol(name)};
  };
  Gemm gemm{extent(call.m, "m"), extent(call.n, "n"), extent(call.k, "k"), extent(call.batch, "batch")};
  const PerOperand<bool> transposed{call.transpose_a, call.transpose_b, false};
  for (const Operand operand : all_operands) {
    const Operand tensor = !call.b_first || operand == result ? operand : operand == left ? right : left;
    gemm.matrices[operand] = {{tensor, contraction.layouts[tensor].offset},
                              call.leading[operand],
                              call.batch_strides[operand],
                              transposed[operand]};
  }
  if (call.column_major) {
    std::swap(gemm.matrices[left], gemm.matrices[right]);
    std::swap(gemm.m, gemm.n);
  }
  return gemm;
}

/// The loops batch, m, n and k, as the caller names them, with the contraction's operands in its order.
Nest as_called(const Gemm& gemm, const ForeignCall& call) {
  Nest nest = meaning(gemm);
  if (call.column_major) std::swap(nest.kept[1], nest.kept[2]);
  return call.column_major == call.b_first ? nest : with_inputs_exchanged(nest);
}

/// With no terms, the inputs' strides mean nothing.
Nest comparable(Nest nest) {
  if (count(nest.summed) == 0) {
    for (Loop& loop : nest.kept) loop.strides[left] = loop.strides[right] = 0;
  }
  return normalize(nest);
}

/// Gives the Gemm's counters in terms of the contraction's indices, on the guess that the call is right.
void guess_witnesses(Gemm& gemm, const Nest& called, const Nest& wanted) {
  const Loops own = all_loops(comparable(called));
  const Loops theirs = all_loops(comparable(wanted));
  const std::array extents{&gemm.m, &gemm.n, &gemm.k, &gemm.batch};
  Substitution counters;
  for (const Extent* extent : extents) counters[extent->position.atom()->name()] = 0;
  for (std::size_t number = 0; number < std::min(own.size(), theirs.size()); ++number) {
    std::vector<Monomial> digits(own[number].position.monomials().begin(), own[number].position.monomials().end());
    std::ranges::sort(digits, {}, [](const Monomial& digit) { return std::abs(digit.coefficient); });
    Size rest = theirs[number].position;
    for (const Monomial& digit : digits) {
      const Int total = (*std::ranges::find(extents, Size(digit.factors[0]), &Extent::position))->total;
      const Size counter = &digit == &digits.back() ? rest : floor_mod(rest, total);
      counters[digit.factors[0].name()] = digit.coefficient > 0 ? counter : total - 1 - counter;
      rest = floor_div(rest, total);
    }
  }
  for (Extent* extent : extents) extent->position = substitute(extent->position, counters);
}

std::optional<Shape<Int>> index_at_address(const Layout<Int>& layout, Int place) {
  const std::optional<Collision> found = find_overlap(layout, Layout<Int>{.offset = place});
  return found ? std::optional(found->first) : std::nullopt;
}

/// The first point of the call at which an offset from a pointer passes `limit` or falls below `-limit - 1`.
std::optional<CallFault> offset_overflow(const Nest& called, Int bits) {
  const Loops loops = all_loops(called);
  if (bits >= 64 || count(called.kept) == 0) return std::nullopt;
  for (const Operand operand : all_operands) {
    if (operand != result && count(called.summed) == 0) continue;
    for (const Int sign : {1, -1}) {
      const Int limit = (Int{1} << (bits - 1)) - (sign > 0 ? 1 : 0);
      const auto [least, greatest] = reach(called, operand);
      Int ahead = sign * ((sign > 0 ? greatest : least) - called.starts[operand].offset);
      if (ahead <= limit) continue;
      Shape<Int> position;
      Int offset = 0;
      for (const Loop& loop : loops) {
        const Int stride = std::max<Int>(sign * loop.strides[operand], 0);
        ahead -= stride * std::max<Int>(loop.extent - 1, 0);
        position.push_back(stride == 0 ? 0 : std::max<Int>(0, ceil_div(limit + 1 - offset - ahead, stride)));
        offset += position.back() * stride;
      }
      return CallFault{
          fmt::format("at batch {}, row {}, column {} and k {}, the offset into {} is {}, which does not fit {} bits",
                      position[0], position[1], position[2], position[3], "abc"[operand], sign * offset, bits),
          std::nullopt, position};
    }
  }
  return std::nullopt;
}

/// The products that make one element: addresses in a and b, each in arithmetic progression.
struct Products {
  Products(const Nest& nest, const Shape<Int>& point) : terms(count(nest.summed)) {
    for (const Operand operand : {left, right}) {
      if (terms > 0) first[operand] = address(kept_layout(nest, operand), point);
      if (terms > 1) step[operand] = nest.summed[0].strides[operand];
    }
  }

  [[nodiscard]] bool same_as(const Products& other) const {
    const auto reversed = [&](Operand operand) {
      return step[operand] == -other.step[operand] &&
             first[operand] + (terms - 1) * step[operand] == other.first[operand];
    };
    return terms == other.terms &&
           ((first == other.first && step == other.step) || (reversed(left) && reversed(right)));
  }

  [[nodiscard]] std::string words() const {
    return fmt::format("sum(a[{} + {}*k] * b[{} + {}*k] for k < {})", first[left], step[left], first[right],
                       step[right], terms);
  }

  Int terms;
  std::array<Int, 2> first{};
  std::array<Int, 2> step{};
};

/// The origin, the last point, and the first `reach` points and the last along each axis.
std::vector<Shape<Int>> probes(const Shape<Int>& shape, Int reach) {
  if (is_empty(shape)) return {};
  std::vector<Shape<Int>> points{index_at(shape, 0), shape};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    --points[1][axis];
    for (Int value = 1; value < shape[axis]; value = value < reach ? value + 1 : std::max(value + 1, shape[axis] - 1)) {
      points.push_back(points[0]);
      points.back()[axis] = value;
    }
  }
  return points;
}

std::optional<CallFault> wrong_element(const Nest& called, const Nest& wanted) {
  const Layout<Int> writes = kept_layout(called, result);
  const Layout<Int> elements = kept_layout(wanted, result);
  if (const std::optional<Collision> twice = find_overlap(writes)) {
    const Int place = address(writes, twice->first);
    return CallFault{fmt::format("address {} of c is written twice: at batch, row and column {} and {}", place,
                                 to_string(twice->first), to_string(twice->second)),
                     index_at_address(elements, place), twice->second};
  }
  std::vector<Shape<Int>> suspects = probes(elements.shape, elements_scanned);
  for (Int position = 0; position < std::min(elements_scanned, element_count(elements.shape)); ++position) {
    suspects.push_back(index_at(elements.shape, position));
  }
  std::optional<CallFault> stray;
  for (const Shape<Int>& point : probes(writes.shape, 1)) {
    if (const std::optional<Shape<Int>> element = index_at_address(elements, address(writes, point))) {
      suspects.push_back(*element);
    } else {
      stray = {fmt::format("batch, row and column {} write address {}, which is no element of c", to_string(point),
                           address(writes, point)),
               std::nullopt, point};
    }
  }
  std::ranges::sort(suspects);
  for (const Shape<Int>& element : suspects) {
    const std::optional<Shape<Int>> point = index_at_address(writes, address(elements, element));
    if (!point) return CallFault{fmt::format("c{} is never written", to_string(element)), element};
    const Products gets(called, *point);
    const Products needs(wanted, element);
    if (gets.same_as(needs)) continue;
    return CallFault{fmt::format("c{} gets {}, but should get {}", to_string(element), gets.words(), needs.words()),
                     element, point};
  }
  return stray;
}

}  // namespace

std::optional<CallFault> find_fault(const Contraction& contraction, const Target& target, const ForeignCall& call) {
  const Nest wanted = indices_of(contraction).nest;
  if (wanted.summed.size() != 1) throw Error("a GEMM call is judged against a contraction with one summed index");
  if (call.offset_bits < 2 || call.offset_bits > 64) throw Error("offset_bits must be from 2 to 64");
  if (const std::optional<Collision> shared = find_overlap(contraction.layouts[result])) {
    return CallFault{fmt::format("c{} and c{} share an address", to_string(shared->first), to_string(shared->second)),
                     shared->second};
  }
  check_valid(contraction, target);
  Gemm gemm = as_gemm(contraction, call);
  if (const auto broken =
          broken_rule(gemm, target, contraction.dtype, contraction.result_dtype, contraction.alignment, call.b_first)) {
    return CallFault{fmt::format("{} does not accept the call: {}", target.name, *broken)};
  }

  const Nest called = as_called(gemm, call);
  if (std::optional<CallFault> overflow = offset_overflow(called, call.offset_bits)) return overflow;
  guess_witnesses(gemm, called, wanted);
  try {
    prove(contraction, target, {.steps = {gemm}});
    return std::nullopt;
  } catch (const Refused&) {
    if (std::optional<CallFault> fault = wrong_element(called, wanted)) return fault;
    throw;
  }
}

}  // namespace stridewise::lowering
