#include "proof.hpp"

#include <cstdlib>

#include <stridewise/algebra/facts.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise::proof {
namespace {

using Kind = Condition::Kind;

struct Path {
  Condition assumed;
  std::vector<bool> outcomes;
  std::size_t taken = 0;
  std::vector<std::vector<bool>> untried;
};

Path path;

bool quickly_refuted(const Condition& formula) {
  return thread_solver().check(formula, Effort::quick).verdict == Satisfiable::no;
}

/// The conjuncts that are comparisons: less to go on, but quicker to decide.
Condition comparisons_of(const Condition& formula, std::size_t highest_degree = max_layout_rank) {
  std::vector<Condition> kept;
  std::ranges::copy_if(conjuncts(formula), std::back_inserter(kept), [&](const Condition& part) {
    return part.is_comparison() && part.size().monomials().front().factors.size() <= highest_degree;
  });
  return all(std::move(kept));
}

void collect_equations(const Condition& condition, std::set<Size>& into) {
  if (condition.is_comparison() && condition.kind() != Kind::nonnegative) into.insert(condition.size());
  for (const Condition& part : condition.parts()) collect_equations(part, into);
}

/// A product is 0 exactly where a factor is, for the products of which the formula compares a factor with 0.
Condition zero_products(const Condition& formula) {
  std::set<Size> equations;
  collect_equations(formula, equations);
  std::vector<Condition> lemmas;
  for (const Size& whole : equations) {
    for (const Size& factor : equations) {
      const std::optional<Size> other = whole == factor ? std::nullopt : exact_quotient(whole, factor);
      if (other) lemmas.push_back(iff(eq(factor * *other, 0), eq(factor, 0) || eq(*other, 0)));
    }
  }
  return all(std::move(lemmas));
}

template <class Expression>
Expression replaced(const Expression& expression, const Atom& atom, const Size& value) {
  const AtomRewrite rewrite = [&](const Atom& other) {
    return other == atom ? value : rewrite_operands(other, rewrite);
  };
  return rewrite_atoms(expression, rewrite);
}

/// Puts `e` for `x` where a conjunct is `x == e`.
std::optional<Condition> with_a_symbol_solved(const Condition& formula) {
  for (const Condition& part : conjuncts(formula)) {
    if (part.kind() != Kind::zero) continue;
    for (const Monomial& term : part.size().monomials()) {
      const Atom& atom = term.factors.front();
      if (term.factors.size() > 1 || atom.kind() != Atom::Kind::symbol || std::abs(term.coefficient) != 1) continue;
      const Size value = Size(atom) - part.size() * term.coefficient;
      if (!mentions(value, atom.name())) return replaced(formula, atom, value);
    }
  }
  return std::nullopt;
}

/// A guess at `a // b`, where Z3 confirms that it leaves a remainder in range.
std::optional<Size> confirmed_quotient(const Condition& formula, const Size& a, const Size& b) {
  Size whole;
  for (const Monomial& term : a.monomials()) whole += exact_quotient(Size(term), b).value_or(0);
  for (const Size& guess : {whole, whole - 1}) {
    if (whole != 0 && quickly_refuted(comparisons_of(formula) && !in_range(a - guess * b, b))) return guess;
  }
  return std::nullopt;
}

/// Formulas of which one can hold if `formula` can: a size is 1 or is not, a choice goes one way or the other, or a
/// multiple of a divisor is divided.
std::vector<Condition> cases_of(const Condition& formula) {
  std::vector<Condition> cases;
  for (const std::string& name : symbols_of(formula)) {
    const Condition unit = eq(symbol(name), 1);
    const bool decided = std::ranges::count(conjuncts(formula), !unit) > 0;
    if ((name[0] == 'n' || name[0] == 'm') && !decided) return {formula && unit, formula && !unit};
  }
  for_each_atom(formula, [&](const Atom& atom) {
    if (!cases.empty() || atom.operands().size() != 2) return;
    const Size& a = atom.operands()[0];
    const Size& b = atom.operands()[1];
    if (const std::optional<Condition> first = first_operand_when(atom)) {
      cases = {replaced(formula, atom, a) && *first, replaced(formula, atom, b) && !*first};
    } else if (const std::optional<Size> whole = exact_quotient(a, b)) {
      const Size value = atom.kind() == Atom::Kind::quotient ? *whole : 0;
      cases = {replaced(formula, atom, value) && ne(b, 0), replaced(formula, atom, 0) && eq(b, 0)};
    } else if (const std::optional<Size> quotient = b.constant() ? std::nullopt : confirmed_quotient(formula, a, b)) {
      cases = {replaced(formula, atom, atom.kind() == Atom::Kind::quotient ? *quotient : a - *quotient * b)};
    }
  });
  return cases;
}

/// The first case that Z3 does not refute.
std::optional<Condition> open_case(const Condition& formula) {
  if (formula.is_false()) return std::nullopt;
  if (const std::optional<Condition> solved = with_a_symbol_solved(formula)) return open_case(*solved);
  if (quickly_refuted(comparisons_of(formula, 1))) return std::nullopt;
  const std::vector<Condition> cases = cases_of(formula);
  for (const Condition& narrower : cases) {
    if (std::optional<Condition> open = open_case(narrower)) return open;
  }
  thread_solver().patience = std::chrono::seconds(20);
  if (!cases.empty() ||
      thread_solver().check(formula && zero_products(formula), Effort::unbounded).verdict == Satisfiable::no)
    return {};
  return formula;
}

testing::AssertionResult follows(const Condition& hypotheses, const Condition& claim) {
  const std::optional<Condition> open = open_case(hypotheses && !claim);
  if (!open) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "not refuted: " << to_string(*open).substr(0, 1500);
}

testing::AssertionResult can_hold(const Condition& hypotheses) {
  if (Facts().find_sizes(hypotheses).sizes || thread_solver().check(hypotheses).verdict == Satisfiable::yes) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the hypotheses were not shown to hold anywhere: " << to_string(hypotheses);
}

/// Axis `axis` of `shape` and axis `other` of `other_shape` both move at some position.
Condition meet(const Shape<Size>& shape, std::size_t axis, const Shape<Size>& other_shape, std::size_t other) {
  const Size start = dense(shape).strides[axis];
  const Size other_start = dense(other_shape).strides[other];
  return ne(shape[axis], 1) && ne(other_shape[other], 1) && lt(start, other_start * other_shape[other]) &&
         lt(other_start, start * shape[axis]);
}

Condition pitches_agree(const Layout<Size>& a, std::size_t axis, const Layout<Size>& b, std::size_t other) {
  return eq(a.strides[axis] * dense(b.shape).strides[other], b.strides[other] * dense(a.shape).strides[axis]);
}

}  // namespace

bool outcome(const Condition& condition) {
  if (condition.is_true() || condition.is_false()) return condition.is_true();
  if (path.taken == path.outcomes.size()) {
    const auto possible = [](const Condition& event) {
      Condition formula = path.assumed && event;
      while (const std::optional<Condition> solved = with_a_symbol_solved(formula)) formula = *solved;
      return !quickly_refuted(formula);
    };
    const bool may_hold = possible(condition);
    if (may_hold && possible(!condition)) path.untried.emplace_back(path.outcomes).push_back(false);
    path.outcomes.push_back(may_hold);
  }
  const bool holds = path.outcomes[path.taken++];
  path.assumed = path.assumed && (holds ? condition : !condition);
  return holds;
}

testing::AssertionResult proved(const Condition& hypotheses, const Condition& claim) {
  testing::AssertionResult possible = can_hold(hypotheses);
  return possible ? follows(hypotheses, claim) : possible;
}

testing::AssertionResult proved_on_each_path(const Condition& hypotheses, const std::function<Condition()>& claim) {
  for (path.untried = {{}}; !path.untried.empty();) {
    path.outcomes = path.untried.back();
    path.untried.pop_back();
    path.assumed = hypotheses;
    path.taken = 0;
    const Condition law = claim();
    if (testing::AssertionResult result = follows(path.assumed, law); !result) return result;
  }
  return can_hold(hypotheses);
}

std::size_t highest_rank() {
  const char* const given = std::getenv("STRIDEWISE_PROOF_RANK");
  return given != nullptr ? std::stoul(given) : 3;
}

Shape<Size> symbols(const std::string& name, std::size_t count) {
  Shape<Size> list;
  for (std::size_t number = 0; number < count; ++number) list.push_back(symbol(name + std::to_string(number)));
  return list;
}

Layout<Size> any_layout(std::size_t rank, const std::string& size, const std::string& stride) {
  return {symbols(size, rank), symbols(stride, rank), symbol("o" + stride)};
}

Condition at_least(const Shape<Size>& sizes, Int least) {
  Condition reach = true;
  for (const Size& size : sizes) reach = reach && ge(size, least);
  return reach;
}

Condition within(const Shape<Size>& index, const Shape<Size>& shape) {
  Condition inside = index.size() == shape.size();
  for (std::size_t axis = 0; axis < index.size(); ++axis) inside = inside && in_range(index[axis], shape[axis]);
  return inside;
}

Condition same(const Shape<Size>& a, const Shape<Size>& b) {
  if (a.size() != b.size()) return false;
  std::vector<Condition> parts(a.size());
  for (std::size_t place = 0; place < a.size(); ++place) parts[place] = eq(a[place], b[place]);
  return all(std::move(parts));
}

Shape<Size> listed(const Layout<Size>& layout) {
  Shape<Size> list;
  for (Int position = 0; position < *element_count(layout.shape).constant(); ++position) {
    list.push_back(address(layout, index_at(layout.shape, position)));
  }
  return list;
}

std::vector<Shape<Size>> small_shapes(std::size_t rank, Int largest) {
  const Shape<Size> box(rank, largest);
  std::vector<Shape<Size>> shapes;
  for (const Size& position : listed(dense(box))) {
    for (Size& size : shapes.emplace_back(index_at(box, position))) size += 1;
  }
  return shapes;
}

Condition same_pitch(const Layout<Size>& a, const Layout<Size>& b) {
  Condition agree = eq(a.offset, b.offset);
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    for (std::size_t other = 0; other < b.rank(); ++other) {
      agree = agree && implies(meet(a.shape, axis, b.shape, other), pitches_agree(a, axis, b, other));
    }
  }
  return agree;
}

Condition has_view(const Layout<Size>& from, const Shape<Size>& shape) {
  Condition agree = true;
  for (std::size_t target = 0; target < shape.size(); ++target) {
    for (std::size_t axis = 0; axis < from.rank(); ++axis) {
      for (std::size_t other = 0; other < axis; ++other) {
        const Condition both_meet = meet(from.shape, axis, shape, target) && meet(from.shape, other, shape, target);
        agree = agree && implies(both_meet, pitches_agree(from, axis, from, other));
      }
    }
  }
  return agree;
}

}  // namespace stridewise::proof
