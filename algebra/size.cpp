// Polynomial arithmetic.
#include <algorithm>
#include <iterator>

#include <stridewise/algebra/size.hpp>

namespace stridewise {
namespace {

/// Graded lexicographic order, greatest first. Multiplying by a monomial preserves it, which long division needs.
std::strong_ordering compare_factors(const Monomial& a, const Monomial& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  return a.factors <=> b.factors;
}

bool comes_first(const Monomial& a, const Monomial& b) { return compare_factors(a, b) < 0; }

Monomial times(const Monomial& a, const Monomial& b) {
  Monomial result{checked_mul(a.coefficient, b.coefficient), {}};
  result.factors.reserve(a.factors.size() + b.factors.size());
  std::ranges::merge(a.factors, b.factors, std::back_inserter(result.factors));
  return result;
}

Monomial leading(const Size& size) {
  return size.constant() ? Monomial{size.constant_term(), {}} : size.monomials().front();
}

void check_nodes(std::size_t nodes) {
  if (nodes > max_expression_nodes) throw Undecided("an expression grew past the limit on its size");
}

}  // namespace

Atom::Atom(Kind kind, std::string name, std::vector<Size> operands, Condition condition) {
  std::size_t hash =
      hash_combine(hash_combine(static_cast<std::size_t>(kind), condition.hash()), std::hash<std::string>{}(name));
  std::size_t nodes = 1 + condition.nodes();
  for (const Size& operand : operands) {
    hash = hash_combine(hash, operand.hash());
    nodes += operand.nodes();
  }
  check_nodes(nodes);
  std::uint64_t start = 0;
  for (std::size_t place = 0; place < sizeof start; ++place) {
    start = start << 8U | (place < name.size() ? static_cast<unsigned char>(name[place]) : 0U);
  }
  node_ = std::make_shared<Node>(
      Node{kind, std::move(name), std::move(operands), std::move(condition), hash, nodes, start});
}

std::strong_ordering Atom::compare_compounds(const Atom& a, const Atom& b) {
  const Node& x = *a.node_;
  const Node& y = *b.node_;
  return std::tie(x.hash, x.name, x.operands, x.condition) <=> std::tie(y.hash, y.name, y.operands, y.condition);
}

Size::Size(Atom atom) : Size(Monomial{1, {std::move(atom)}}) {}

Size::Size(Monomial monomial) {
  std::vector<Monomial> monomials;
  monomials.push_back(std::move(monomial));
  *this = Size(std::move(monomials), 0);
}

Size::Size(std::vector<Monomial> monomials, Int constant) : constant_(constant) {
  if (!std::ranges::is_sorted(monomials, comes_first)) std::ranges::sort(monomials, comes_first);
  std::size_t kept = 0;
  for (Monomial& monomial : monomials) {
    if (monomial.factors.empty()) {
      constant_ = checked_add(constant_, monomial.coefficient);
    } else if (kept > 0 && monomials[kept - 1].factors == monomial.factors) {
      monomials[kept - 1].coefficient = checked_add(monomials[kept - 1].coefficient, monomial.coefficient);
    } else {
      if (&monomials[kept++] != &monomial) std::swap(monomials[kept - 1], monomial);
    }
  }
  monomials.resize(kept);
  std::erase_if(monomials, [](const Monomial& monomial) { return monomial.coefficient == 0; });
  if (monomials.empty()) return;

  Terms terms{std::move(monomials)};
  for (const Monomial& monomial : terms.monomials) {
    terms.hash = hash_combine(terms.hash, static_cast<std::size_t>(monomial.coefficient));
    for (const Atom& factor : monomial.factors) {
      terms.hash = hash_combine(terms.hash, factor.hash());
      terms.nodes += factor.nodes();
    }
  }
  check_nodes(terms.nodes);
  terms_ = std::make_shared<Terms>(std::move(terms));
}

Size Size::symbol(std::string name) { return Size(Atom(Atom::Kind::symbol, std::move(name), {}, true)); }

const Atom* Size::atom() const {
  if (constant_ != 0 || monomials().size() != 1) return nullptr;
  const Monomial& only = monomials().front();
  return only.coefficient == 1 && only.factors.size() == 1 ? only.factors.data() : nullptr;
}

std::size_t Size::hash() const { return hash_combine(terms_ ? terms_->hash : 1, static_cast<std::size_t>(constant_)); }

Size operator+(const Size& a, const Size& b) {
  const Int constant = checked_add(a.constant_, b.constant_);
  if (!a.terms_ || !b.terms_) {
    Size sum = a.terms_ ? a : b;
    sum.constant_ = constant;
    return sum;
  }
  std::vector<Monomial> monomials;
  monomials.reserve(a.monomials().size() + b.monomials().size());
  std::ranges::merge(a.monomials(), b.monomials(), std::back_inserter(monomials), comes_first);
  return {std::move(monomials), constant};
}

Size operator-(const Size& a, const Size& b) {
  const Int constant = checked_sub(a.constant_, b.constant_);
  if (a.terms_ == b.terms_) return constant;
  if (!b.terms_) {
    Size difference = a;
    difference.constant_ = constant;
    return difference;
  }
  std::vector<Monomial> monomials;
  monomials.reserve(a.monomials().size() + b.monomials().size());
  auto left = a.monomials().begin();
  for (const Monomial& right : b.monomials()) {
    for (; left != a.monomials().end() && comes_first(*left, right); ++left) monomials.push_back(*left);
    const bool alike = left != a.monomials().end() && left->factors == right.factors;
    const Int coefficient = checked_sub(alike ? left++->coefficient : 0, right.coefficient);
    if (coefficient != 0) monomials.push_back({coefficient, right.factors});
  }
  monomials.insert(monomials.end(), left, a.monomials().end());
  return {std::move(monomials), constant};
}

Size operator*(const Size& a, const Size& b) {
  if (a.constant() == 1) return b;
  if (b.constant() == 1) return a;
  if (!a.terms_ && !b.terms_) return checked_mul(a.constant_, b.constant_);
  check_nodes(a.monomials().size() * b.monomials().size());
  // Like terms are gathered only afterwards, so the factors before that have a limit too.
  constexpr std::size_t most_gathered = 16;
  check_nodes((a.nodes() * b.monomials().size() + b.nodes() * a.monomials().size()) / most_gathered);
  std::vector<Monomial> monomials;
  for (const Monomial& x : a.monomials()) {
    for (const Monomial& y : b.monomials()) monomials.push_back(times(x, y));
    if (b.constant_ != 0) monomials.push_back({checked_mul(x.coefficient, b.constant_), x.factors});
  }
  if (a.constant_ != 0) {
    for (const Monomial& y : b.monomials()) monomials.push_back({checked_mul(y.coefficient, a.constant_), y.factors});
  }
  return {std::move(monomials), checked_mul(a.constant_, b.constant_)};
}

std::strong_ordering operator<=>(const Size& a, const Size& b) {
  if (a.terms_ != b.terms_) {
    const auto order = std::lexicographical_compare_three_way(
        a.monomials().begin(), a.monomials().end(), b.monomials().begin(), b.monomials().end(),
        [](const Monomial& x, const Monomial& y) {
          return std::tie(x.factors, x.coefficient) <=> std::tie(y.factors, y.coefficient);
        });
    if (order != 0) return order;
  }
  return a.constant_ <=> b.constant_;
}

bool operator==(const Size& a, const Size& b) {
  if (a.constant_ != b.constant_) return false;
  return a.terms_ == b.terms_ || (a.hash() == b.hash() && std::ranges::equal(a.monomials(), b.monomials()));
}

Size product(std::span<const Size> sizes) {
  if (std::ranges::find(sizes, Size(0)) != sizes.end()) return 0;
  Size result = 1;
  for (const Size& size : sizes) result *= size;
  return result;
}

std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor) {
  if (divisor == 0) return std::nullopt;
  const Monomial head = leading(divisor);
  Size quotient;
  for (Size rest = dividend; rest != 0;) {
    const Monomial top = leading(rest);
    if (floor_mod(top.coefficient, head.coefficient) != 0 || !std::ranges::includes(top.factors, head.factors)) {
      return std::nullopt;
    }
    Monomial step{floor_div(top.coefficient, head.coefficient), {}};
    std::ranges::set_difference(top.factors, head.factors, std::back_inserter(step.factors));
    const Size term(std::move(step));
    quotient += term;
    rest -= term * divisor;
  }
  return quotient;
}

}  // namespace stridewise
