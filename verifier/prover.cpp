// Congruence, and the choice among the ways to prove two terms equal.
#include <algorithm>

#include <stridewise/verifier/domain.hpp>
#include <stridewise/verifier/prover.hpp>
#include <stridewise/verifier/smt/pointwise.hpp>
#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>

namespace stridewise {
namespace {

using Kind = Term::Kind;

constexpr int max_depth = 600;

bool is_infinity(const Term& term, bool negative) {
  if (term.kind != Kind::apply) return false;
  if (term.function == Function::negative) return is_infinity(*term.operands[0], !negative);
  return term.function == Function::infinity && !negative;
}

/// Law extremum-identity: `maximum(x, -inf)` is `x`, also where that is NaN.
/// Law neutral-element: so are `x + 0`, `x - 0`, `x*1` and `x/1`, though not to the bit.
Scalar without_identity(const Scalar& term, bool bits) {
  for (std::size_t side = 0;
       !bits && term->extreme && term->kind == Kind::apply && term->function <= Function::divide && side < 2; ++side) {
    const bool commutes = term->function == Function::add || term->function == Function::multiply;
    if ((commutes || side == 1) &&
        constant_value(term->operands[side]) == (term->function >= Function::multiply ? 1 : 0))
      return without_identity(term->operands[1 - side], bits);
  }
  for (std::size_t side = 0;
       term->extreme && term->kind == Kind::apply && is_float(term->type) && is_extremum(*term) && side < 2; ++side) {
    if (is_infinity(*term->operands[side], term->function == Function::maximum))
      return without_identity(term->operands[1 - side], bits);
  }
  return term;
}

/// Sums and products commute also where they are infinite. Only the bits of a NaN can tell the order.
bool commutes(Function function, bool bits) {
  if (function == Function::add || function == Function::multiply) return !bits;
  return function == Function::equal || function == Function::not_equal || function == Function::logical_and ||
         function == Function::logical_or || function == Function::logical_xor;
}

}  // namespace

bool Prover::refines(const Scalar& before, const Scalar& after) {
  // Identical computations have identical domains.
  if (exactness_ == Exactness::bits) return equal(before, after);
  return scope_.assuming(size_domain(scope_, before), [&] {
    scope_.moving = Scope::Moving::not_asked;
    if (!equal(before, after)) {
      if (std::exchange(scope_.moving, Scope::Moving::allowed) == Scope::Moving::not_asked || !equal(before, after))
        return false;
    }
    return domain_includes(*this, scope_, after, before) || pointwise(before, after, true);
  });
}

bool Prover::equal(const Scalar& a, const Scalar& b) {
  if (a == b) return true;
  // The same ring expression wraps differently in another integer type.
  if (a->type != b->type && !(is_float(a->type) && is_float(b->type))) return false;
  const Scope::Equality equality{a, b, exactness_ == Exactness::bits};
  if (scope_.recalls(equality)) return true;
  scope_.solver().check_deadline();
  if (++depth_ > max_depth) throw Undecided("the terms are too deep to compare");
  const Scalar left = without_identity(a, exactness_ == Exactness::bits);
  const Scalar right = without_identity(b, exactness_ == Exactness::bits);
  bool result = false;
  if (exactness_ == Exactness::bits || left->extreme || right->extreme || left->kind == Kind::block ||
      right->kind == Kind::block) {
    result = congruent(left, right);
  } else {
    result = alike(left, right) ||
             vanishes(normal_form(scope_, make_apply(left->type, Function::subtract, {left, right}))) ||
             pointwise(left, right, false);
  }
  --depth_;
  if (result) scope_.remember(equality);
  return result;
}

bool Prover::same_sizes(const Sizes& a, const Sizes& b) {
  return std::ranges::equal(
      a, b, [&](const Size& x, const Size& y) { return x == y || scope_.demands(eq(scope_.simplify(x - y), 0)); });
}

bool Prover::congruent(const Scalar& a, const Scalar& b) {
  if (a->kind == Kind::choice || b->kind == Kind::choice) {
    const bool on_left = a->kind == Kind::choice;
    const Term& choice = on_left ? *a : *b;
    const Condition condition = scope_.simplify(choice.condition);
    const auto branch = [&](const Condition& taken, const Scalar& value) {
      return taken.is_false() || scope_.assuming(taken, [&] { return on_left ? equal(value, b) : equal(a, value); });
    };
    return branch(condition, choice.operands[0]) && branch(!condition, choice.operands[1]);
  }
  const auto operands_equal = [&](const auto& first, const auto& last) {
    return std::equal(a->operands.begin(), a->operands.end(), first, last,
                      [&](const Scalar& x, const Scalar& y) { return equal(x, y); });
  };
  const bool bits = exactness_ == Exactness::bits;
  const bool named = a->kind == Kind::read || a->kind == Kind::opaque || bits;
  // In the reals a float is the number that it holds, whatever its width. What a cast or an unknown op does is not.
  const bool typed = bits || !is_float(a->type) || !is_float(b->type) || a->function == Function::cast ||
                     a->kind == Kind::opaque || a->extreme || b->extreme;
  if (!typed || a->type == b->type) {
    if (a->kind == Kind::constant && b->kind == Kind::constant) return a->number == b->number || scope_.demands(false);
    if (size_in(*a) && size_in(*b)) return same_sizes({*size_in(*a)}, {*size_in(*b)});
    if (a->kind == b->kind && a->function == b->function && (!named || a->name == b->name)) {
      if (a->kind == Kind::reduce || a->kind == Kind::block) return same_loops(*a, *b);
      if (a->kind == Kind::read) return same_sizes(a->index, b->index);
      if (a->kind == Kind::opaque && !std::ranges::equal(a->operands, b->operands, {}, &Term::type, &Term::type))
        return false;
      return same_sizes(a->index, b->index) && same_sizes(a->extents, b->extents) &&
             (operands_equal(b->operands.begin(), b->operands.end()) ||
              (a->kind == Kind::apply && commutes(a->function, bits) &&
               operands_equal(b->operands.rbegin(), b->operands.rend())));
    }
  }
  return scope_.demands(false);  // The two differ, so this case must never arise.
}

bool Prover::same_loops(const Term& a, const Term& b) {
  if (a.loops.size() != b.loops.size()) return false;
  Substitution left;
  Substitution right;
  const std::vector<Loop> loops = scope_.renamed(a.loops, left);
  for (std::size_t position = 0; position < loops.size(); ++position)
    right[b.loops[position].name()] = loops[position].variable;
  const Condition in_left = ranges_of(loops) && substitute(a.condition, left);
  const Condition in_right = substitute(ranges_of(b.loops) && b.condition, right);
  if (a.kind == Kind::block) {
    // An opaque op sees the shape of an empty operand too.
    for (std::size_t position = 0; position < loops.size(); ++position) {
      if (!same_sizes({a.loops[position].extent}, {b.loops[position].extent})) return false;
    }
  } else if (in_left != in_right && !(scope_.assuming(in_left, [&] { return scope_.demands(in_right); }) &&
                                      scope_.assuming(in_right, [&] { return scope_.demands(in_left); }))) {
    return false;
  }
  return scope_.assuming(in_left,
                         [&] { return equal(substitute(a.operands[0], left), substitute(b.operands[0], right)); });
}

bool Prover::same_factor(const Scalar& a, const Scalar& b) {
  if (alike(a, b)) return true;
  if (is_extremum(*a) && is_extremum(*b) && a->function == b->function) {
    // Law extremum-of-set.
    const Sum left = members_of(scope_, a);
    const Sum right = members_of(scope_, b);
    return std::ranges::all_of(left, [&](const Summand& member) { return covered(member, right); }) &&
           std::ranges::all_of(right, [&](const Summand& member) { return covered(member, left); });
  }
  const bool inverted_sum = a->kind != Kind::read && a->kind != Kind::opaque && a->function <= Function::divide;
  if (inverted_sum && (a->kind != Kind::reduce || a->function == Function::add)) return equal(a, b);
  return congruent(a, b);
}

bool Prover::pointwise(const Scalar& a, const Scalar& b, bool with_domain) {
  if (a->extreme || b->extreme) return false;
  const auto same_leaf = [&](const Scalar& x, const Scalar& y) {
    return x->type == y->type && (alike(x, y) || (!x->partial && !y->partial && equal(x, y)));
  };
  return prove_pointwise(scope_.solver(), scope_.facts(), a, b, with_domain, same_leaf);
}

bool prove_equal(Solver& solver, const Condition& hypotheses, int first_variable, const Scalar& before,
                 const Scalar& after, Exactness exactness) {
  Scope scope(solver, hypotheses, first_variable);
  return Prover(scope, exactness).refines(before, after);
}

}  // namespace stridewise
