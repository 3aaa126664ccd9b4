// Elementwise work on tables, a row at a time.
#pragma once

#include <stridewise/graph/run/evaluator.hpp>

namespace stridewise {

/// The term does not suit tables.
struct Unfit {};

/// Spends the budget for a table of this shape. Throws Unfit if it would take too much memory.
Int reserve_table(const Extents& shape, Budget& budget);

/// Where each operand has the extent 1 or this one.
Extents common_shape(std::span<const Values* const> operands);

/// `kernel(length, rows, result)` over the broadcast operands.
template <class Real, class Kernel>
Values mapped(std::span<const Values* const> operands, Budget& budget, const Kernel& kernel) {
  const Extents shape = common_shape(operands);
  const Int count = reserve_table(shape, budget);
  auto made = Values::allocate<Real>(shape);
  std::array<std::array<Real, row_capacity>, Row::max_operands> buffers;
  const auto visit = [&](const Row& row) {
    std::array<const Real*, Row::max_operands> rows{};
    for (std::size_t which = 0; which < operands.size(); ++which)
      rows[which] = operands[which]->row(row.addresses[which], row.steps[which], row.length, buffers[which].data());
    kernel(row.length, rows, made.second + row.position);
  };
  for_each_row(shape, operands, 0, count, std::cref(visit));
  return std::move(made.first);
}

/// The function of `term`, an `apply`, at each point.
Values applied(const Term& term, std::span<const Values* const> operands, Precision precision, Budget& budget);

/// `if_true` where `mask` is not 0.
Values selected(const Values& mask, const Values& if_true, const Values& if_false, bool as_doubles, Budget& budget);

/// The function of `term`, a `reduce`, folded along `axes` where `mask`, if there is one, is not 0.
/// `shape` is that of both broadcast, with the full extents along `axes`.
Values folded(const Term& term, const Values& body, const Values* mask, const Extents& shape,
              std::span<const std::size_t> axes, Precision precision, Budget& budget);

/// The elements of `view`, each from an address that is greater by the element of `shifts`. NaN there gives NaN.
Values gathered(const Values& view, const Values& shifts, bool as_doubles, Budget& budget);

/// The same elements with these extents, each of which is its own or replaces a 1.
Values stretched(Values table, const Extents& shape);

}  // namespace stridewise
