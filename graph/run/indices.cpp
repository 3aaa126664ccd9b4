#include <algorithm>
#include <cmath>

#include <stridewise/graph/run/indices.hpp>
#include <stridewise/graph/run/rows.hpp>

namespace stridewise {
namespace {

constexpr Int greatest_exact = Int{1} << 52;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Int magnitude(const Index& index) { return std::max(checked_abs(index.low), checked_abs(index.high)); }

}  // namespace

std::size_t IndexSpace::declare(const Size& variable) {
  const auto axis = static_cast<std::size_t>(std::ranges::find(variables_, *variable.atom()) - variables_.begin());
  if (axis == variables_.size()) {
    variables_.push_back(*variable.atom());
    starts.push_back(0);
    extents.push_back(1);
  }
  return axis;
}

Index IndexSpace::constant(Int value) const { return {value, Extents(extents.size()), {}, value, value}; }

Index IndexSpace::affine(Int constant, Extents steps) const {
  Index index{constant, std::move(steps), {}, constant, constant};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Int reach = checked_mul(index.steps[axis], extents[axis] - 1);
    if (reach == 0) index.steps[axis] = 0;
    Int& end = reach < 0 ? index.low : index.high;
    end = checked_add(end, reach);
  }
  return index;
}

Index IndexSpace::tabled(Values table, Int low, Int high) const {
  if (low == high) return constant(low);
  if (low < -greatest_exact || high > greatest_exact) throw Unfit();
  return {0, Extents(extents.size()), std::move(table), low, high};
}

Values IndexSpace::view_of(Values base, const Index& address) const {
  base.offset += address.constant;
  base.strides = address.steps;
  base.shape = extents;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (address.steps[axis] == 0) base.shape[axis] = 1;
  }
  return base;
}

Values IndexSpace::table_of(const Index& index) {
  if (index.table) return *index.table;
  if (magnitude(index) > greatest_exact) throw Unfit();
  const Values addresses = view_of({}, index);
  const Int count = reserve_table(addresses.shape, budget_);
  auto made = Values::allocate<double>(addresses.shape);
  for_each_row(addresses.shape, std::array{&addresses}, 0, count, [&](const Row& row) {
    for (Int at = 0; at < row.length; ++at)
      made.second[row.position + at] = static_cast<double>(row.addresses[0] + at * row.steps[0]);
  });
  return std::move(made.first);
}

Index IndexSpace::combined(const Index& a, const Index& b, Int low, Int high, Int (*function)(Int, Int)) {
  if (a.is_constant() && b.is_constant()) return constant(function(a.low, b.low));
  if (low == high) return constant(low);
  const Values left = table_of(a);
  const Values right = table_of(b);
  const auto kernel = [&](Int length, const auto& rows, double* to) {
    for (Int at = 0; at < length; ++at)
      to[at] = static_cast<double>(function(static_cast<Int>(rows[0][at]), static_cast<Int>(rows[1][at])));
  };
  return tabled(mapped<double>(std::array{&left, &right}, budget_, kernel), low, high);
}

Index IndexSpace::sum(const Index& a, const Index& b) {
  if (a.is_constant() && a.low == 0) return b;
  if (a.table || b.table) return combined(a, b, checked_add(a.low, b.low), checked_add(a.high, b.high), checked_add);
  Extents steps = a.steps;
  std::ranges::transform(a.steps, b.steps, steps.begin(), checked_add);
  return affine(checked_add(a.constant, b.constant), std::move(steps));
}

Index IndexSpace::product(const Index& a, const Index& b) {
  if (!a.is_constant() && b.is_constant()) return product(b, a);
  if (a.is_constant() && a.low == 1) return b;
  if (a.is_constant() && !b.table) {
    Extents steps = b.steps;
    for (Int& step : steps) step = checked_mul(step, a.low);
    return affine(checked_mul(b.constant, a.low), std::move(steps));
  }
  const auto [low, high] = std::minmax(
      {checked_mul(a.low, b.low), checked_mul(a.low, b.high), checked_mul(a.high, b.low), checked_mul(a.high, b.high)});
  return combined(a, b, low, high, checked_mul);
}

Index IndexSpace::divided(const Index& a, const Index& b, bool remainder) {
  if (!b.is_constant() || b.low < 1) {
    const Int bound = std::max(magnitude(a), magnitude(b));
    return remainder ? combined(a, b, -bound, bound, floor_mod) : combined(a, b, -bound, bound, floor_div);
  }
  const Int divisor = b.low;
  if (!a.table) {
    // (d*q + r) // d is q + r // d, and that is affine if r stays between two multiples of d.
    Extents whole = a.steps;
    Extents rest = a.steps;
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
      whole[axis] /= divisor;
      rest[axis] %= divisor;
    }
    const Index part = affine(a.constant, rest);
    if (const Int carry = floor_div(part.low, divisor); carry == floor_div(part.high, divisor))
      return remainder ? affine(checked_sub(a.constant, checked_mul(carry, divisor)), rest) : affine(carry, whole);
  }
  return remainder ? combined(a, b, 0, divisor - 1, floor_mod)
                   : combined(a, b, floor_div(a.low, divisor), floor_div(a.high, divisor), floor_div);
}

Index IndexSpace::looked_up(const Atom& atom) {
  const Values found = read(atom.name(), atom.operands(), true);
  double low = std::numeric_limits<double>::max();
  double high = -low;
  Values table = mapped<double>(std::array{&found}, budget_, [&](Int length, const auto& rows, double* to) {
    for (Int at = 0; at < length; ++at) {
      to[at] = std::isnan(rows[0][at]) ? -1 : rows[0][at];  // No axis has the index -1.
      low = std::min(low, to[at]);
      high = std::max(high, to[at]);
    }
  });
  if (std::max(-low, high) > static_cast<double>(greatest_exact)) throw Unfit();
  return tabled(std::move(table), static_cast<Int>(low), static_cast<Int>(high));
}

Index IndexSpace::of(const Atom& atom) {
  using enum Atom::Kind;
  if (atom.kind() == lookup) return looked_up(atom);
  if (atom.kind() == symbol) {
    const auto axis = static_cast<std::size_t>(std::ranges::find(variables_, atom) - variables_.begin());
    if (axis == variables_.size()) {
      const auto size = sizes_.find(atom.name());
      return size == sizes_.end() ? throw Unfit() : constant(size->second);
    }
    Extents steps(extents.size());
    steps[axis] = 1;
    return affine(starts[axis], std::move(steps));
  }
  const Index holds = of(atom.condition());
  if (atom.kind() == select && holds.is_constant()) return of(atom.operands()[holds.low != 0 ? 0 : 1]);
  Index a = of(atom.operands()[0]);
  Index b = of(atom.operands()[1]);
  if (atom.kind() == quotient || atom.kind() == remainder) return divided(a, b, atom.kind() == remainder);
  if (atom.kind() == select) {
    return tabled(selected(table_of(holds), table_of(a), table_of(b), true, budget_), std::min(a.low, b.low),
                  std::max(a.high, b.high));
  }
  if (a.high <= b.low || b.high <= a.low) return (a.high <= b.low) == (atom.kind() == minimum) ? a : b;
  const auto pick = atom.kind() == minimum ? +[](Int x, Int y) { return std::min(x, y); }
                                           : +[](Int x, Int y) { return std::max(x, y); };
  return combined(a, b, pick(a.low, b.low), pick(a.high, b.high), pick);
}

Index IndexSpace::of(const Size& size) {
  if (const Atom* atom = size.atom()) return of(*atom);
  Index total = constant(size.constant_term());
  for (const Monomial& monomial : size.monomials()) {
    Index term = constant(monomial.coefficient);
    for (const Atom& factor : monomial.factors) term = product(term, of(factor));
    total = sum(total, term);
  }
  return total;
}

Index IndexSpace::of(const Condition& condition) {
  using enum Condition::Kind;
  if (!condition.is_comparison()) {
    const Int neutral = condition.kind() == all ? 1 : 0;
    Index total = constant(neutral);
    for (const Condition& part : condition.parts()) {
      Index next = of(part);
      if (next.is_constant() && next.low != neutral) return next;
      if (next.is_constant()) continue;
      total = total.is_constant()
                  ? next
                  : combined(
                        total, next, 0, 1,
                        neutral == 1 ? +[](Int x, Int y) { return x & y; } : +[](Int x, Int y) { return x | y; });
    }
    return total;
  }
  const Index value = of(condition.size());
  const auto test = condition.kind() == zero ? +[](Int x, Int) -> Int { return x == 0 ? 1 : 0; }
                                             : condition.kind() == nonzero
      ? +[](Int x, Int) -> Int { return x != 0 ? 1 : 0; }
      : +[](Int x, Int) -> Int { return x >= 0 ? 1 : 0; };
  if (value.high < 0 || value.low > 0 || (value.low == 0 && condition.kind() == nonnegative))
    return constant(test(value.low, 0));
  return combined(value, constant(0), 0, 1, test);
}

Values IndexSpace::read(const std::string& tensor, std::span<const Size> index, bool as_doubles) {
  const Values& source = find_(tensor);
  Index address = constant(0);
  std::optional<Values> shifts;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    const Index at = of(index[axis]);
    const Int extent = source.shape[axis];
    if (!at.table && at.low >= 0 && at.high < extent) {
      address = sum(address, product(constant(source.strides[axis]), at));
      continue;
    }
    if (checked_abs(checked_mul(extent, source.strides[axis])) > greatest_exact / 64) throw Unfit();
    const Values positions = table_of(at);
    const Values so_far = shifts ? *shifts : table_of(constant(0));
    const auto stride = static_cast<double>(source.strides[axis]);
    shifts = mapped<double>(std::array{&positions, &so_far}, budget_, [&](Int length, const auto& rows, double* to) {
      for (Int place = 0; place < length; ++place) {
        const double position = rows[0][place];
        const bool inside = position >= 0 && position < static_cast<double>(extent);
        to[place] = inside ? rows[1][place] + position * stride : not_a_number;
      }
    });
  }
  Values view = view_of(source, address);
  return shifts ? gathered(view, *shifts, as_doubles, budget_) : view;
}

}  // namespace stridewise
