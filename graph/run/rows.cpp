#include <algorithm>
#include <cmath>

#include <stridewise/graph/run/rows.hpp>
#include <stridewise/graph/run/tables.hpp>
#include <stridewise/graph/vectorised.hpp>

namespace stridewise {
namespace {

constexpr Int max_table_elements = Int{1} << 27;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// `compute` for the functions that fill models, in double precision. False for any other.
STRIDEWISE_VECTORISED bool compute_row(Function function, Int length, const double* a, const double* b, double* to) {
  const auto each = [&](auto formula) __attribute__((always_inline)) {
    for (Int at = 0; at < length; ++at) to[at] = formula(a[at], b[at]);
    return true;
  };
  switch (function) {
    case Function::add: return each(std::plus());
    case Function::subtract: return each(std::minus());
    case Function::multiply: return each(std::multiplies());
    case Function::divide: return each([](double x, double y) { return x / (y == 0 ? not_a_number : y); });
    case Function::maximum: return each([](double x, double y) { return x < y || std::isnan(y) ? y : x; });
    case Function::minimum: return each([](double x, double y) { return y < x || std::isnan(y) ? y : x; });
    case Function::negative: return each([](double x, double) { return -x; });
    case Function::sqrt: return each([](double x, double) { return std::sqrt(x); });
    case Function::exp: return each([](double x, double) { return std::exp(x); });
    case Function::tanh: return each([](double x, double) { return std::tanh(x); });
    case Function::erf: return each([](double x, double) { return std::erf(x); });
    case Function::power:
      return each([](double x, double y) {
        if (std::isnan(x) || std::isnan(y) || (x == 0 && y < 0)) return not_a_number;
        return y == 2 ? x * x : std::pow(x, y);
      });
    default: return false;
  }
}

bool has_row_kernel(const Term& term, Precision precision) {
  return in_doubles(term.type, precision) && compute_row(term.function, 0, nullptr, nullptr, nullptr);
}

template <class Real, class Combine>
Values fold_rows(const Values& body, const Values* mask, const Extents& kept, Real identity, const Combine& combine) {
  auto [result, totals] = Values::allocate<Real>(kept);
  const Int count = result.count();
  const Int length = body.count() / count;
  const Int block = std::max<Int>(8 * row_capacity / length, 1);
  std::vector<Real> buffer;
  std::vector<double> flags;
  for (Int first = 0; first < count; first += block) {
    const Int rows = std::min(block, count - first);
    const Real* values = body.range(first * length, rows * length, buffer);
    const double* keep = mask == nullptr ? nullptr : mask->range(first * length, rows * length, flags);
    for (Int row = 0; row < rows; ++row) {
      std::optional<Real> total;
      for (Int at = row * length; at < (row + 1) * length; ++at) {
        if (keep == nullptr || keep[at] != 0) total = total ? combine(*total, values[at]) : values[at];
      }
      totals[first + row] = total.value_or(identity);
    }
  }
  return std::move(result);
}

template <class Real>
Values gather(const Values& view, const Values& shifts, Budget& budget) {
  const std::array operands{&view, &shifts};
  const Extents shape = common_shape(operands);
  const Int count = reserve_table(shape, budget);
  auto made = Values::allocate<Real>(shape);
  const auto* distances = static_cast<const double*>(shifts.data);
  const bool plain = view.storage == made.first.storage && view.perturbation == 0;
  for_each_row(shape, operands, 0, count, [&](const Row& row) {
    for (Int at = 0; at < row.length; ++at) {
      const double distance = distances[row.addresses[1] + at * row.steps[1]];
      Real& value = made.second[row.position + at] = not_a_number;
      if (std::isnan(distance)) continue;
      const Int address = row.addresses[0] + at * row.steps[0] + static_cast<Int>(distance);
      value = plain ? static_cast<const Real*>(view.data)[address] : *view.row(address, 1, 1, &value);
    }
  });
  return std::move(made.first);
}

}  // namespace

Int reserve_table(const Extents& shape, Budget& budget) {
  Int count = 1;
  for (const Int extent : shape) count = checked_mul(count, extent);
  if (count > max_table_elements || !budget.allows(count)) throw Unfit();
  budget.spend(count);
  return count;
}

Extents common_shape(std::span<const Values* const> operands) {
  Extents shape = operands[0]->shape;
  for (const Values* operand : operands.subspan(1))
    std::ranges::transform(shape, operand->shape, shape.begin(), std::ranges::max);
  return shape;
}

Values stretched(Values table, const Extents& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::exchange(table.shape[axis], shape[axis]) == 1) table.strides[axis] = 0;
  }
  return table;
}

Values applied(const Term& term, std::span<const Values* const> operands, Precision precision, Budget& budget) {
  if (has_row_kernel(term, precision)) {
    return mapped<double>(operands, budget, [&](Int length, const auto& rows, double* to) {
      compute_row(term.function, length, rows[0], rows[operands.size() - 1], to);
    });
  }
  const Values result = mapped<Number>(operands, budget, [&](Int length, const auto& rows, Number* to) {
    std::array<Number, Row::max_operands> values{};
    for (Int at = 0; at < length; ++at) {
      for (std::size_t which = 0; which < operands.size(); ++which) values[which] = rows[which][at];
      to[at] = computed(term, std::span(values).first(operands.size()), precision);
    }
  });
  return in_doubles(term.type, precision) ? result.copied<double>() : result;
}

Values selected(const Values& mask, const Values& if_true, const Values& if_false, bool as_doubles, Budget& budget) {
  const std::array operands{&mask, &if_true, &if_false};
  const auto kernel = [](Int length, const auto& rows, auto* to) {
    for (Int at = 0; at < length; ++at) to[at] = rows[0][at] != 0 ? rows[1][at] : rows[2][at];
  };
  return as_doubles ? mapped<double>(operands, budget, kernel) : mapped<Number>(operands, budget, kernel);
}

Values folded(const Term& term, const Values& body, const Values* mask, const Extents& shape,
              std::span<const std::size_t> axes, Precision precision, Budget& budget) {
  reserve_table(shape, budget);
  Extents kept = shape;
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  for (const std::size_t axis : axes) kept[order.emplace_back(axis)] = 1;
  const Values values = with_axes(stretched(body, shape), order);
  const std::optional<Values> flags = mask ? std::optional(with_axes(stretched(*mask, shape), order)) : std::nullopt;
  const Values* keep = flags ? &*flags : nullptr;
  const Number identity = identity_of(term.function);
  if (!has_row_kernel(term, precision)) {
    return fold_rows(values, keep, kept, identity,
                     [&](Number a, Number b) { return computed(term, std::array{a, b}, precision); });
  }
  if (term.function == Function::add) return fold_rows(values, keep, kept, 0.0, std::plus());
  return fold_rows(values, keep, kept, static_cast<double>(identity), [&](double a, double b) {
    compute_row(term.function, 1, &a, &b, &a);
    return a;
  });
}

Values gathered(const Values& view, const Values& shifts, bool as_doubles, Budget& budget) {
  return as_doubles ? gather<double>(view, shifts, budget) : gather<Number>(view, shifts, budget);
}

}  // namespace stridewise
