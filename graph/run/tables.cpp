#include <algorithm>
#include <cfenv>
#include <cmath>
#include <numeric>

#include <stridewise/graph/run/indices.hpp>
#include <stridewise/graph/run/rows.hpp>
#include <stridewise/graph/run/tables.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_axes = 96;
constexpr Int least_packed_products = 1 << 9;
/// Below this, each step of a sum in extended precision is moved by itself, which also shows what was absorbed.
constexpr Int least_packed_extended_products = 1 << 18;

using Kind = Term::Kind;

bool is_finite(const Values& table) {
  bool finite = true;
  std::array<double, row_capacity> buffer;
  for_each_row(table.shape, std::array{&table}, 0, table.count(), [&](const Row& row) {
    const double* values = table.row(row.addresses[0], row.steps[0], row.length, buffer.data());
    finite &= std::all_of(values, values + row.length, [](double value) { return std::isfinite(value); });
  });
  return finite;
}

class Tabulator {
 public:
  Tabulator(const Bindings& sizes, const FindValues& find, Precision precision, Budget& budget)
      : space_(sizes, find, budget), precision_(precision), budget_(budget) {}

  Values run(const Scalar& term, std::span<const Size> variables, const Extents& shape) {
    for (const Size& variable : variables) {
      const std::size_t axis = space_.declare(variable);
      space_.extents[axis] = shape[axis];
    }
    declare_loops(term);
    Values result = of(term);
    result.shape.resize(shape.size());
    result.strides.resize(shape.size());
    return stretched(std::move(result), shape);
  }

 private:
  /// Also finds the terms that are used twice.
  void declare_loops(const Scalar& term) {
    if (term.use_count() > 1 && !term->operands.empty() && !shared_.emplace(term.get(), false).second) {
      shared_[term.get()] = true;
      return;
    }
    for (const Loop& loop : term->loops) {
      if (space_.declare(loop.variable) >= max_axes) throw Unfit();
    }
    for (const Scalar& operand : term->operands) declare_loops(operand);
  }

  [[nodiscard]] Values uniform(Number value) const { return Values::uniform(value, space_.extents.size()); }

  Values of(const Scalar& term) {
    const auto use = shared_.find(term.get());
    if (use == shared_.end() || !use->second) return evaluated(*term);
    const auto known = known_.find(term.get());
    return known != known_.end() ? known->second : known_[term.get()] = evaluated(*term);
  }

  Values evaluated(const Term& term) {
    switch (term.kind) {
      case Kind::constant: return uniform(rounded(term.type, to_number(*term.number), precision_));
      case Kind::size: return size(term);
      case Kind::read: return space_.read(term.name, term.index, in_doubles(term.type, precision_));
      case Kind::apply: return apply(term);
      case Kind::choice: return choice(term);
      case Kind::reduce: return reduce(term);
      default: throw Unfit();
    }
  }

  Values size(const Term& term) {
    const Index index = space_.of(term.index[0]);
    const auto wrapped = [&](Number value) { return is_float(term.type) ? value : round_to(term.type, value); };
    if (index.is_constant()) return uniform(wrapped(static_cast<Number>(index.low)));
    Values table = space_.table_of(index);
    if (is_float(term.type) || term.type == DType::i64) return table;
    return mapped<Number>(std::array{&std::as_const(table)}, budget_, [&](Int length, const auto& rows, Number* to) {
      std::transform(rows[0], rows[0] + length, to, wrapped);
    });
  }

  Values apply(const Term& term) {
    if (term.operands.empty()) return uniform(computed(term, {}, precision_));
    std::array<Values, Row::max_operands> tables;
    std::array<const Values*, Row::max_operands> operands{};
    for (std::size_t which = 0; which < term.operands.size(); ++which)
      operands.at(which) = &(tables.at(which) = of(term.operands[which]));
    return applied(term, std::span(operands).first(term.operands.size()), precision_, budget_);
  }

  Values choice(const Term& term) {
    if (term.condition.kind() == Condition::Kind::nonnegative) {
      const Index edge = space_.of(term.condition.size());
      const auto moves = [](Int step) { return step != 0; };
      if (!edge.table && edge.low < 0 && edge.high >= 0 && std::ranges::count_if(edge.steps, moves) == 1) {
        const auto axis = static_cast<std::size_t>(std::ranges::find_if(edge.steps, moves) - edge.steps.begin());
        const Int step = edge.steps[axis];
        const Int cut = step < 0 ? edge.constant / -step + 1 : (step - 1 - edge.constant) / step;
        return joined(term.operands[step < 0 ? 0 : 1], term.operands[step < 0 ? 1 : 0], axis, cut);
      }
    }
    const Index holds = space_.of(term.condition);
    if (holds.is_constant()) return of(term.operands[holds.low != 0 ? 0 : 1]);
    const Values if_true = of(term.operands[0]);
    return selected(*holds.table, if_true, of(term.operands[1]), in_doubles(term.type, precision_), budget_);
  }

  /// `first` before the position `cut` of an axis, and `second` from there on. Each is evaluated only on its side.
  Values joined(const Scalar& first, const Scalar& second, std::size_t axis, Int cut) {
    const Int start = space_.starts[axis];
    const Int extent = space_.extents[axis];
    const auto side = [&](const Scalar& term, Int from, Int to) {
      const auto outside = std::exchange(known_, {});
      space_.starts[axis] = start + from;
      space_.extents[axis] = to - from;
      Values table = of(term);
      known_ = outside;
      return table;
    };
    std::array parts{side(first, 0, cut), side(second, cut, extent)};
    space_.starts[axis] = start;
    space_.extents[axis] = extent;
    Extents shape = common_shape(std::array<const Values*, 2>{&parts[0], &parts[1]});
    for (std::size_t part = 0; part < parts.size(); ++part) {
      shape[axis] = part == 0 ? cut : extent - cut;
      parts.at(part) = stretched(parts.at(part), shape);
    }
    shape[axis] = extent;
    reserve_table(shape, budget_);
    return in_doubles(first->type, precision_) ? join<double>(parts, axis, shape) : join<Number>(parts, axis, shape);
  }

  template <class Real>
  static Values join(std::span<const Values> parts, std::size_t axis, const Extents& shape) {
    auto made = Values::allocate<Real>(shape);
    std::array<Real, row_capacity> buffer;
    Values place = made.first;
    for (const Values& part : parts) {
      for_each_row(part.shape, std::array<const Values*, 2>{&part, &place}, 0, part.count(), [&](const Row& row) {
        const Real* values = part.row(row.addresses[0], row.steps[0], row.length, buffer.data());
        for (Int at = 0; at < row.length; ++at) made.second[row.addresses[1] + at * row.steps[1]] = values[at];
      });
      place.offset += part.shape[axis] * place.strides[axis];
    }
    return std::move(made.first);
  }

  Values reduce(const Term& term) {
    std::vector<std::size_t> axes;
    Extents shape(space_.extents.size(), 1);
    Condition kept = term.condition;
    for (const Loop& loop : term.loops) {
      const Index extent = space_.of(loop.extent);
      if (extent.high < 1) return uniform(identity_of(term.function));
      if (!extent.is_constant()) kept = kept && lt(loop.variable, loop.extent);
      const std::size_t axis = axes.emplace_back(space_.declare(loop.variable));
      shape[axis] = space_.extents[axis] = extent.high;
    }
    const Index keep = space_.of(kept);
    if (keep.high == 0) return uniform(identity_of(term.function));
    const Values* mask = keep.table ? &*keep.table : nullptr;
    const auto widened = [&](const Values& table) {
      std::ranges::transform(shape, table.shape, shape.begin(), std::ranges::max);
    };
    if (mask != nullptr) widened(*mask);

    const Term& body = *term.operands[0];
    if (term.function != Function::add || !is_function(body, Function::multiply) || !is_float(term.type)) {
      const Values values = of(term.operands[0]);
      widened(values);
      return folded(term, values, mask, shape, axes, precision_, budget_);
    }
    const Values left = of(body.operands[0]);
    const Values right = of(body.operands[1]);
    widened(left);
    widened(right);
    const Int products = std::accumulate(shape.begin(), shape.end(), Int{1}, checked_mul);
    const bool has_weight = left.storage == Values::Storage::stored || right.storage == Values::Storage::stored;
    const Int least =
        precision_ == Precision::f64 || has_weight ? least_packed_products : least_packed_extended_products;
    // A factor of 0 can stand for the mask only beside a finite one.
    if (products >= least && (mask == nullptr || is_finite(right)))
      return contracted(mask == nullptr ? left : masked(*mask, left), right, axes);
    return folded(term, applied(body, std::array{&left, &right}, precision_, budget_), mask, shape, axes, precision_,
                  budget_);
  }

  Values masked(const Values& mask, const Values& table) {
    return selected(mask, table, uniform(0), precision_ == Precision::f64, budget_);
  }

  Values contracted(Values left, Values right, std::span<const std::size_t> axes) {
    Extents result = common_shape(std::array<const Values*, 2>{&left, &right});
    for (Values* factor : {&left, &right}) {
      Extents shape = factor->shape;
      for (const std::size_t axis : axes) shape[axis] = space_.extents[axis];
      *factor = stretched(*factor, shape);
      if (factor->count() > std::numeric_limits<int>::max()) throw Unfit();
    }
    for (const std::size_t axis : axes) result[axis] = 1;
    reserve_table(result, budget_);
    if (precision_ == Precision::f64) return packed_product<double>(left, right, axes, budget_);
    std::feclearexcept(FE_INEXACT);
    Values sums = packed_product<Number>(left, right, axes, budget_);
    if (std::fetestexcept(FE_INEXACT) == 0) return sums;
    return mapped<Number>(std::array{&std::as_const(sums)}, budget_, [&](Int length, const auto& rows, Number* to) {
      for (Int at = 0; at < length; ++at) to[at] = nudged(rows[0][at], precision_);
    });
  }

  IndexSpace space_;
  Precision precision_;
  Budget& budget_;
  /// The terms with several owners, and whether this term uses them twice.
  std::map<const Term*, bool> shared_;
  std::map<const Term*, Values> known_;
};

}  // namespace

std::optional<Values> tabulate(const Scalar& term, std::span<const Size> variables, const Extents& shape,
                               const Bindings& sizes, const FindValues& find, Precision precision, Budget& budget) {
  try {
    return Tabulator(sizes, find, precision, budget).run(term, variables, shape);
  } catch (const Unfit&) {
    return std::nullopt;
  } catch (const Overflow&) {
    return std::nullopt;  // It may lie in a branch that is not taken.
  }
}

}  // namespace stridewise
