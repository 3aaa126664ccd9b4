#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/lowering/check/hypotheses.hpp>
#include <stridewise/verifier/prover.hpp>

namespace stridewise::lowering {
namespace {

/// Each axis that moves steps past all that the axes of no greater stride reach. Then two indices differ in address by
/// more than 0, as the axis of the greatest stride at which they differ shows.
Condition is_nested(const Layout<Size>& layout) {
  Condition nested;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const Size step = magnitude(layout.strides[axis]);
    Size reach;
    for (std::size_t other = 0; other < layout.rank(); ++other) {
      const Size smaller = magnitude(layout.strides[other]);
      if (other != axis) reach += select(le(smaller, step), (layout.shape[other] - 1) * smaller, 0);
    }
    nested = nested && (le(layout.shape[axis], 1) || gt(step, reach));
  }
  return nested;
}

}  // namespace

void require(bool holds, std::string_view obligation) {
  if (!holds) throw Refused("the plan is not proved: it is not shown that " + std::string(obligation));
}

void Hypotheses::demand(const Condition& condition, std::string_view obligation) {
  require(!condition.is_false(), obligation);
  for (const Condition& part : conjuncts(condition)) {
    const Condition simpler = facts_.simplify(part);
    require(!simpler.is_false(), obligation);
    if (!simpler.is_true() && !facts_.proves(simpler)) guard_ = guard_ && simpler;
  }
}

void Hypotheses::rely_on(const Condition& condition, std::string_view obligation) {
  demand(condition, obligation);
  known_ = known_ && condition;
}

void Hypotheses::demand_one_to_one(const Layout<Size>& layout, std::string_view obligation) {
  if (const std::optional<Layout<Int>> fixed = constant(layout)) return require(!find_overlap(*fixed), obligation);
  const Judgement overlap = ask_overlap(layout, facts_);
  if (overlap.verdict == Holds::never) return;
  demand(overlap.open ? (!overlap.condition && !overlap.open->region) || is_nested(layout) : !overlap.condition,
         obligation);
}

bool Hypotheses::prove(const Condition& given, const Condition& claim) const {
  return thread_solver().proves(known_ && given, claim);
}

bool Hypotheses::prove_equal(const Condition& given, int variables, const Scalar& defined,
                             const Scalar& computed) const {
  return stridewise::prove_equal(thread_solver(), known_ && given, variables, defined, computed);
}

Scalar read_memory(std::size_t buffer, const Size& address) {
  return make_read(DType::f64, std::to_string(buffer), {address}, {Size::symbol("memory size")});
}

// The checkers' own symbols have a space in their names.
void require_plain(const Size& size) {
  if (size.constant()) return;
  for_each_atom(size, [](const Atom& atom) {
    require(atom.kind() != Atom::Kind::lookup && atom.name().find_first_of("$ ") == std::string::npos,
            "sizes are made of the caller's symbols");
  });
}

}  // namespace stridewise::lowering
