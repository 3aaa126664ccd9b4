// Changes of variable within one summand.
#include <algorithm>

#include <stridewise/verifier/sums/correspondence.hpp>

namespace stridewise {
namespace {

constexpr int max_steps = 96;

/// The `c` of `size == c*variable + rest`, where `rest` does not mention it and `c` is 1 or -1. Otherwise 0.
Int unit_coefficient(const Size& size, const Loop& loop) {
  const Int coefficient = coefficient_of(size, *loop.variable.atom()).constant().value_or(0);
  return (coefficient == 1 || coefficient == -1) && !mentions(size - loop.variable * coefficient, loop.name())
             ? coefficient
             : 0;
}

/// Each equation as two inequalities.
Condition as_bounds(const Condition& guard) {
  Condition bounds;
  for (const Condition& part : conjuncts(guard)) {
    if (part.kind() == Condition::Kind::zero) bounds = bounds && ge(part.size(), 0) && le(part.size(), 0);
  }
  return bounds;
}

using Cases = std::array<Condition, 2>;

bool reads_along(const Summand& summand, std::span<const Loop> loops) {
  return std::ranges::any_of(summand.factors, [&](const Factor& factor) { return uses_loops(factor.atom, loops); });
}

class Tidier {
 public:
  Tidier(Scope& scope, bool counting) : scope_(scope), counting_(counting) {}

  void tidy(Summand summand, Sum& into) {
    while (!summand.loops.empty() && --steps_ > 0) {
      if (pin(summand, false) || split_digits(summand) || merge_digits(summand) ||
          (!reads_along(summand, summand.loops) && pin(summand, true))) {
        if (!simplify(summand)) return;
      } else if (const std::optional<Cases> cases = cases_in(summand)) {
        for (const Condition& side : *cases) {
          Summand part = summand;
          part.guard = part.guard && side;
          if (simplify(part)) tidy(std::move(part), into);
        }
        return;
      } else if (!count(summand)) {
        break;
      }
    }
    if (!summand.guard.is_false()) into.push_back(std::move(summand));
  }

 private:
  /// False if the domain is empty.
  bool simplify(Summand& summand) {
    summand.guard = scope_.assuming(ranges_of(summand.loops), [&] { return scope_.simplify(summand.guard); });
    if (summand.guard.is_false()) return false;
    scope_.assuming(summand.domain(), [&] {
      summand.numerator = scope_.simplify(summand.numerator);
      summand.denominator = scope_.simplify(summand.denominator);
      for (const Factor& factor : std::exchange(summand.factors, {})) {
        multiply(summand.factors, {scope_.simplify(factor.atom), factor.power});
      }
    });
    return true;
  }

  /// Law division-unique: bounds on `slope*variable` that are less than `slope` apart leave it one value.
  std::optional<Size> value_between(const Condition& guard, const Loop& loop) {
    for (const Condition& upper : conjuncts(guard)) {
      if (upper.kind() != Condition::Kind::nonnegative) continue;
      const Size slope = -coefficient_of(upper.size(), *loop.variable.atom());
      const Size most = upper.size() + slope * loop.variable;
      if (slope == 0 || latest_variable(slope) >= 0 || mentions(most, loop.name())) continue;
      for (const Condition& lower : conjuncts(guard)) {
        if (lower.kind() != Condition::Kind::nonnegative) continue;
        const Size width = upper.size() + lower.size();
        if (latest_variable(width) < 0 && scope_.evident(ge(slope, 1) && lt(width, slope)))
          return floor_div(most, slope);
      }
    }
    return std::nullopt;
  }

  /// Law one-point: a loop that its guard pins is its one value.
  /// With `by_division`, an equation also pins a loop that it multiplies.
  bool pin(Summand& summand, bool by_division) {
    const Condition guard = summand.guard;
    for (auto loop = summand.loops.rbegin(); loop != summand.loops.rend(); ++loop) {
      std::optional<Size> value = loop->extent == 1 ? std::optional<Size>(0) : std::nullopt;
      for (const Condition& part : conjuncts(guard)) {
        const Int sign = !value && part.kind() == Condition::Kind::zero ? unit_coefficient(part.size(), *loop) : 0;
        if (sign != 0) value = loop->variable - part.size() * sign;
      }
      if (!value) value = value_between(by_division ? as_bounds(guard) : guard, *loop);
      if (!value) continue;
      const Substitution pinned{{loop->name(), *value}};
      summand.guard = guard && in_range(loop->variable, loop->extent);
      summand.loops.erase(std::next(loop).base());
      summand = substitute(std::move(summand), pinned);
      return true;
    }
    return false;
  }

  static void for_each_index_atom(const Summand& summand, const std::function<void(const Atom&)>& visit) {
    for (const Factor& factor : summand.factors) {
      for (const Anchor& anchor : anchors_of(factor.atom)) {
        for (const Size& position : anchor.index) for_each_atom(position, visit);
      }
    }
  }

  static std::vector<Atom> divisions_in(const Summand& summand) {
    std::vector<Atom> divisions;
    for_each_index_atom(summand, [&](const Atom& atom) {
      const bool divides = atom.kind() == Atom::Kind::quotient || atom.kind() == Atom::Kind::remainder;
      if (divides && latest_variable(atom.operands()[1]) < 0) divisions.push_back(atom);
    });
    return divisions;
  }

  /// Law split-range, from right to left: two loops that are only read as one number, which is then divided otherwise.
  bool merge_digits(Summand& summand) {
    for (const Atom& division : divisions_in(summand)) {
      const auto place = [&](const Loop& loop) {
        return coefficient_of(division.operands()[0], *loop.variable.atom());
      };
      const auto low = std::ranges::find(summand.loops, Size(1), place);
      if (low == summand.loops.end()) continue;
      const auto high = std::ranges::find(summand.loops, low->extent, place);
      if (high == summand.loops.end() || high == low || latest_variable(low->extent * high->extent) >= 0 ||
          !scope_.shows(ge(low->extent, 1)))
        continue;
      const Loop both{scope_.new_variable(), high->extent * low->extent};
      Summand merged = substitute(summand, {{high->name(), floor_div(both.variable, low->extent)},
                                            {low->name(), floor_mod(both.variable, low->extent)}});
      std::erase_if(merged.loops, [&](const Loop& loop) {
        return loop.variable == low->variable || loop.variable == high->variable;
      });
      merged.loops.insert(merged.loops.begin(), both);
      const auto splits_again = [&](const Atom& atom) {
        return atom.operands()[0] == both.variable && atom.operands()[1] == low->extent;
      };
      if (!simplify(merged) || std::ranges::any_of(divisions_in(merged), splits_again)) continue;
      summand = std::move(merged);
      return true;
    }
    return false;
  }

  /// Law split-range: a loop over `Q*D` whose digits are read becomes a loop over `Q` and one over `D`.
  bool split_digits(Summand& summand) {
    for (const Atom& division : divisions_in(summand)) {
      const auto loop = std::ranges::find(summand.loops, division.operands()[0], &Loop::variable);
      if (loop == summand.loops.end() || latest_variable(loop->extent) >= 0) continue;
      const Size& base = division.operands()[1];
      const std::optional<Size> count = exact_quotient(loop->extent, base);
      if (!count || !scope_.shows(ge(base, 0))) continue;
      const Loop high{scope_.new_variable(), *count};
      const Loop low{scope_.new_variable(), base};
      const Substitution digits{{loop->name(), high.variable * base + low.variable}};
      *loop = low;
      summand.loops.insert(loop, high);
      summand = substitute(std::move(summand), digits);
      return true;
    }
    return false;
  }

  /// Two cases that settle what an index chooses by, or a disjunction or an exception that keeps points from being
  /// counted. The cases of a set of values may overlap.
  std::optional<Cases> cases_in(const Summand& summand) {
    std::vector<Cases> candidates;
    for_each_index_atom(summand, [&](const Atom& atom) {
      if (atom.kind() == Atom::Kind::select) candidates.push_back({atom.condition(), !atom.condition()});
      if (atom.kind() == Atom::Kind::minimum || atom.kind() == Atom::Kind::maximum) {
        const Size gap = atom.operands()[0] - atom.operands()[1];
        candidates.push_back({le(gap, 0), ge(gap, counting_ ? 1 : 0)});
      }
    });
    for (const Condition& part :
         reads_along(summand, summand.loops) ? std::span<const Condition>() : conjuncts(summand.guard)) {
      if (!part.parts().empty()) candidates.push_back({part.parts().front(), !part.parts().front()});
      if (part.kind() == Condition::Kind::nonzero) candidates.push_back({lt(part.size(), 0), gt(part.size(), 0)});
    }
    for (const Cases& cases : candidates) {
      if (std::ranges::none_of(summand.loops, [&](const Loop& loop) { return mentions(cases[0], loop.name()); }))
        continue;
      const auto is_settled = [&](const Condition& side) { return scope_.simplify(side).is_true(); };
      if (scope_.assuming(summand.domain(), [&] { return std::ranges::none_of(cases, is_settled); })) return cases;
    }
    return std::nullopt;
  }

  /// Gives each loop whose extent depends on `outer` its greatest extent, and the guard the true one.
  bool detach(Summand& summand, const Loop& outer) {
    for (Loop& inner : summand.loops) {
      if (!mentions(inner.extent, outer.name())) continue;
      for (const Size& end : {outer.extent - 1, Size(0)}) {
        const Size greatest = substitute(inner.extent, {{outer.name(), end}});
        if (!scope_.assuming(summand.domain(), [&] { return scope_.shows(le(inner.extent, greatest)); })) continue;
        summand.guard = summand.guard && lt(inner.variable, inner.extent);
        inner.extent = greatest;
        break;
      }
    }
    return std::ranges::none_of(summand.loops, [&](const Loop& loop) { return mentions(loop.extent, outer.name()); });
  }

  /// Law constant-sum: a loop that only its own bounds mention counts its points.
  bool count(Summand& summand) {
    for (auto loop = summand.loops.begin(); loop != summand.loops.end(); ++loop) {
      const auto used = [&](const Size& size) { return mentions(size, loop->name()); };
      if (used(summand.numerator) || used(summand.denominator) || reads_along(summand, {&*loop, 1}) ||
          used(loop->extent) || !detach(summand, *loop)) {
        continue;
      }
      Size first = 0;
      Size end = loop->extent;
      Condition others;
      const bool bounded = std::ranges::all_of(conjuncts(summand.guard), [&](const Condition& part) {
        if (!mentions(part, loop->name())) {
          others = others && part;
          return true;
        }
        // Where a bound of the guard excludes the 0 already, the exception says nothing more.
        if (part.kind() == Condition::Kind::nonzero) {
          return std::ranges::any_of(conjuncts(summand.guard), [&](const Condition& bound) {
            return bound == lt(part.size(), 0) || bound == gt(part.size(), 0);
          });
        }
        if (part.kind() != Condition::Kind::nonnegative) return false;
        const Int slope = coefficient_of(part.size(), *loop->variable.atom()).constant().value_or(0);
        const Size rest = part.size() - loop->variable * slope;
        if (slope == 0 || used(rest)) return false;
        if (slope > 0) first = max(first, -floor_div(rest, slope));
        if (slope < 0) end = min(end, floor_div(rest, checked_abs(slope)) + 1);
        return true;
      });
      if (!bounded) continue;
      summand.guard = others && gt(end, first);
      if (counting_) summand.numerator *= end - first;
      summand.loops.erase(loop);
      if (!simplify(summand)) summand.loops.clear();
      return true;
    }
    return false;
  }

  Scope& scope_;
  bool counting_;
  int steps_ = max_steps;
};

}  // namespace

Sum tidy_loops(Scope& scope, Summand summand, bool counting) {
  Sum result;
  Tidier(scope, counting).tidy(std::move(summand), result);
  return result;
}

}  // namespace stridewise
