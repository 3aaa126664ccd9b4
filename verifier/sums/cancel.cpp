// Shows that a sum is 0 by cancelling its summands against each other.
//
// Law reindex: for any maps `f` and `g` between the points of two summands, `f` is a bijection from
// {x in the first : f(x) in the second and g(f(x)) == x} onto its image, whose inverse is `g`. Where the products
// agree on that overlap, the two summands merge there, and what is left of each stays. No property of the guessed maps
// is assumed: all that Z3 must show is that the parts left over are empty.
#include <algorithm>

#include <stridewise/verifier/prover.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>
#include <stridewise/verifier/sums/signs.hpp>

namespace stridewise {
namespace {

constexpr int max_cleared_denominators = 4;

void add_guard_equations(const Condition& guard, Sizes& equations) {
  for (const Condition& part : conjuncts(guard)) {
    if (part.kind() == Condition::Kind::zero) equations.push_back(part.size());
  }
}

/// Whether the map gives each of the loops a value that mentions none of them.
bool is_map_into(const Substitution& map, std::span<const Loop> loops) {
  return map.size() == loops.size() && std::ranges::all_of(loops, [&](const Loop& loop) {
           return map.contains(loop.name()) &&
                  std::ranges::none_of(map, [&](const auto& entry) { return mentions(entry.second, loop.name()); });
         });
}

/// That going there and back gives each loop's own variable.
Condition round_trip(std::span<const Loop> loops, const Substitution& there, const Substitution& back) {
  Condition returns;
  for (const Loop& loop : loops) returns = returns && eq(substitute(back.at(loop.name()), there), loop.variable);
  return returns;
}

}  // namespace

std::optional<Prover::Overlap> Prover::overlap(const Summand& left, const Summand& right,
                                               std::span<const std::size_t> pairing, bool one_to_one) {
  Sizes equations;
  for (const bool reads : {true, false}) {
    for (std::size_t position = 0; position < pairing.size(); ++position) {
      const Scalar& mine = left.factors[position].atom;
      if ((mine->kind == Term::Kind::read) != reads || (left.loops.empty() && right.loops.empty())) continue;
      add_equations(anchors_of(mine), anchors_of(right.factors[pairing[position]].atom), equations);
    }
  }
  const auto map_into = [&](const Summand& to, const Summand& from) {
    Sizes all = equations;
    add_guard_equations(to.guard, all);
    return scope_.assuming(from.domain(), [&] { return solve(scope_, std::move(all), to.loops, from.loops); });
  };
  Overlap result{true, map_into(right, left), one_to_one ? map_into(left, right) : Substitution()};

  if (!is_map_into(result.forward, right.loops) || (one_to_one && !is_map_into(result.backward, left.loops)))
    return std::nullopt;

  std::vector<std::pair<Scalar, Scalar>> others;
  Condition where = substitute(right.domain(), result.forward);
  if (one_to_one) where = where && round_trip(left.loops, result.forward, result.backward);
  for (std::size_t position = 0; position < pairing.size(); ++position) {
    const Scalar& mine = left.factors[position].atom;
    const Scalar theirs = substitute(right.factors[pairing[position]].atom, result.forward);
    if (mine->kind != Term::Kind::read || theirs->kind != Term::Kind::read || mine->name != theirs->name) {
      others.emplace_back(mine, theirs);
      continue;
    }
    for (std::size_t axis = 0; axis < mine->index.size(); ++axis)
      where = where && eq(mine->index[axis], theirs->index.at(axis));
  }
  const bool agree = scope_.assuming(left.domain(), [&] {
    result.where = scope_.simplify(where);
    return !result.where.is_false() && scope_.assuming(result.where, [&] {
      return std::ranges::all_of(others, [&](const auto& pair) {
        return one_to_one ? same_factor(pair.first, pair.second) : equal(pair.first, pair.second);
      });
    });
  });
  return agree ? std::optional(std::move(result)) : std::nullopt;
}

bool Prover::is_empty(const Summand& summand, bool demand) {
  if (summand.coefficient == 0 || summand.numerator == 0 || summand.guard.is_false()) return true;
  return scope_.assuming(ranges_of(summand.loops), [&] {
    const Condition nothing = !summand.guard || eq(summand.numerator, 0);
    return demand ? scope_.demands(nothing) : scope_.simplify(nothing).is_true();
  });
}

/// Merges the first summand with another. With `whole`, only if one of the two is used up.
bool Prover::cancel_first(Sum& sum, bool whole) {
  const Summand left = sum.front();
  for (const bool opposite : {true, false}) {
    for (auto other = sum.begin() + 1; other != sum.end(); ++other) {
      if ((sgn(other->coefficient) != sgn(left.coefficient)) != opposite) continue;
      const std::vector<std::vector<std::size_t>> ways = pairings(left.factors, other->factors);
      if (ways.empty()) continue;
      const Summand right = renamed(scope_, *other);
      for (const std::vector<std::size_t>& pairing : ways) {
        const std::optional<Overlap> common = overlap(left, right, pairing, true);
        if (!common) continue;
        Summand moved = right;
        moved.factors.clear();
        std::optional<Summand> merged = add_weight(left, substitute(moved, common->forward));
        if (!merged) continue;
        merged->guard = left.guard && common->where;
        Summand rest_of_left = left;
        rest_of_left.guard = left.guard && !common->where;
        Summand rest_of_right = right;
        const Condition image = substitute(left.domain() && common->where, common->backward) &&
                                round_trip(right.loops, common->backward, common->forward);
        rest_of_right.guard = right.guard && !scope_.assuming(right.domain(), [&] { return scope_.simplify(image); });

        Sum parts;
        for (const Summand* rest : {&rest_of_left, &rest_of_right}) {
          if (!is_empty(*rest, false)) parts.push_back(*rest);
        }
        if (whole && parts.size() == 2) continue;
        if (!is_empty(*merged, false)) parts.push_back(*merged);
        sum.erase(other);
        sum.insert(sum.erase(sum.begin()), parts.begin(), parts.end());
        return true;
      }
    }
  }
  return false;
}

bool Prover::vanishes(Sum sum) {
  for (int cleared = 0;; ++cleared) {
    Sum rest = sum;
    for (std::size_t steps = 8 * rest.size() + 16; !rest.empty() && steps > 0; --steps) {
      if (cancel_first(rest, true)) continue;
      // What is left over may be empty for a reason that only a harder look finds.
      if (scope_.effort == Effort::quick || !is_empty(rest.front(), true)) {
        if (cancel_first(rest, false)) continue;
        if (!is_empty(rest.front(), true)) break;
      }
      rest.erase(rest.begin());
    }
    if (rest.empty()) return true;
    if (cleared == max_cleared_denominators || !clear_denominator(scope_, sum, true)) return false;
  }
}

bool Prover::covered(const Summand& member, std::span<const Summand> others) {
  Summand rest = member;
  const std::vector<Anchor> anchors = anchors_of(member.factors[0].atom);
  const auto shares_a_tensor = [&](const Summand& other) {
    return std::ranges::any_of(anchors_of(other.factors[0].atom), [&](const Anchor& anchor) {
      return std::ranges::count(anchors, anchor.tensor, &Anchor::tensor) > 0;
    });
  };
  for (const Summand& other : others) {
    if (!anchors.empty() && !shares_a_tensor(other)) continue;
    // The same value at every point, such as padding: any point will do.
    if (!other.loops.empty() && !uses_loops(other.factors[0].atom, other.loops) &&
        alike(member.factors[0].atom, other.factors[0].atom)) {
      const Summand apart = renamed(scope_, other);
      rest.guard = rest.guard && !at_either_end(apart.loops, apart.guard);
      if (is_empty(rest, false)) return true;
    }
    const std::optional<Overlap> common = overlap(rest, renamed(scope_, other), std::array<std::size_t, 1>{0}, false);
    if (!common) continue;
    rest.guard = rest.guard && !common->where;
    if (is_empty(rest, false)) return true;
  }
  return is_empty(rest, true);
}

}  // namespace stridewise
