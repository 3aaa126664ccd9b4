// Sizes and conditions in Python's syntax.
#include <range/v3/view/enumerate.hpp>
#include <stridewise/algebra/size.hpp>

namespace stridewise {
namespace {

/// Python's precedence, loosest first.
enum class Level { conditional, disjunction, conjunction, comparison, sum, product, primary };

struct Text {
  std::string text;
  Level level;

  [[nodiscard]] std::string at(Level needed) const { return level < needed ? "(" + text + ")" : text; }
};

Text written(const Size& size);
Text written(const Condition& condition);

std::string listed(std::span<const Size> sizes) {
  std::string text;
  for (const auto& [position, size] : ranges::views::enumerate(sizes)) {
    text += (position > 0 ? ", " : "") + written(size).text;
  }
  return text;
}

Text written(const Atom& atom) {
  const std::span<const Size> operands = atom.operands();
  const auto infix = [&](const char* sign) -> Text {
    return {written(operands[0]).at(Level::product) + sign + written(operands[1]).at(Level::primary), Level::product};
  };
  switch (atom.kind()) {
    case Atom::Kind::symbol: return {atom.name(), Level::primary};
    case Atom::Kind::quotient: return infix(" // ");
    case Atom::Kind::remainder: return infix(" % ");
    case Atom::Kind::minimum: return {"min(" + listed(operands) + ")", Level::primary};
    case Atom::Kind::maximum: return {"max(" + listed(operands) + ")", Level::primary};
    case Atom::Kind::lookup: return {atom.name() + "[" + listed(operands) + "]", Level::primary};
    case Atom::Kind::select: break;
  }
  return {written(operands[0]).at(Level::disjunction) + " if " + written(atom.condition()).at(Level::disjunction) +
              " else " + written(operands[1]).text,
          Level::conditional};
}

std::string magnitude(Int value) { return std::to_string(value).substr(value < 0 ? 1 : 0); }

/// Without its sign.
Text written(const Monomial& monomial) {
  const bool unit = monomial.coefficient == 1 || monomial.coefficient == -1;
  if (unit && monomial.factors.size() == 1) return written(monomial.factors.front());
  std::string text = unit && !monomial.factors.empty() ? "" : magnitude(monomial.coefficient);
  for (const Atom& factor : monomial.factors) text += (text.empty() ? "" : "*") + written(factor).at(Level::primary);
  return {text, Level::product};
}

Text written(const Size& size) {
  if (size.constant()) return {std::to_string(size.constant_term()), Level::primary};
  std::vector<Monomial> terms(size.monomials().begin(), size.monomials().end());
  if (size.constant_term() != 0) terms.push_back({size.constant_term(), {}});
  if (terms.size() == 1 && terms[0].coefficient > 0) return written(terms[0]);

  std::string text;
  for (const bool positive : {true, false}) {
    for (const Monomial& term : terms) {
      if ((term.coefficient > 0) != positive) continue;
      if (!text.empty()) {
        text += (positive ? " + " : " - ") + written(term).at(Level::product);
      } else if (positive) {
        text = written(term).at(Level::product);
      } else {
        // `-a // b` would negate before it divides.
        const bool lone_atom = term.coefficient == -1 && term.factors.size() == 1;
        text = "-" + written(term).at(lone_atom ? Level::primary : Level::product);
      }
    }
  }
  return {text, Level::sum};
}

Text written_comparison(const Condition& condition) {
  std::vector<Monomial> positive;
  std::vector<Monomial> negative;
  for (const Monomial& monomial : condition.size().monomials()) {
    (monomial.coefficient > 0 ? positive : negative).push_back({checked_abs(monomial.coefficient), monomial.factors});
  }
  const Size left(std::move(positive), 0);
  const Size right(std::move(negative), 0);
  const Int constant = condition.size().constant_term();
  const auto infix = [](const Size& a, const char* sign, const Size& b) -> Text {
    return {written(a).at(Level::sum) + sign + written(b).at(Level::sum), Level::comparison};
  };
  if (condition.kind() != Condition::Kind::nonnegative) {
    return infix(left, condition.kind() == Condition::Kind::zero ? " == " : " != ", right - constant);
  }
  if (left == 0) return infix(right, " <= ", constant);
  return constant == -1 && right != 0 ? infix(left, " > ", right) : infix(left, " >= ", right - constant);
}

Text written(const Condition& condition) {
  if (condition.is_comparison()) return written_comparison(condition);
  if (condition.parts().empty()) return {condition.is_true() ? "True" : "False", Level::primary};
  const bool conjunction = condition.kind() == Condition::Kind::all;
  std::string text;
  for (const Condition& part : condition.parts()) {
    if (!text.empty()) text += conjunction ? " and " : " or ";
    text += written(part).at(Level::comparison);
  }
  return {text, conjunction ? Level::conjunction : Level::disjunction};
}

}  // namespace

std::string to_string(const Size& size) { return written(size).text; }
std::string to_string(const Condition& condition) { return written(condition).text; }
std::string to_string(std::span<const Size> sizes) { return "[" + listed(sizes) + "]"; }

}  // namespace stridewise
