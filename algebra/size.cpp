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

struct Atom::Node {
  Kind kind;
  std::string name;
  std::vector<Size> operands;
  Condition condition;
  std::size_t hash;
  std::size_t nodes;
};

Atom::Atom(Kind kind, std::string name, std::vector<Size> operands, Condition condition) {
  std::size_t hash =
      hash_combine(hash_combine(static_cast<std::size_t>(kind), condition.hash()), std::hash<std::string>{}(name));
  std::size_t nodes = 1 + condition.nodes();
  for (const Size& operand : operands) {
    hash = hash_combine(hash, operand.hash());
    nodes += operand.nodes();
  }
  check_nodes(nodes);
  node_ = std::make_shared<Node>(Node{kind, std::move(name), std::move(operands), std::move(condition), hash, nodes});
}

Atom::Kind Atom::kind() const { return node_->kind; }
const std::string& Atom::name() const { return node_->name; }
std::span<const Size> Atom::operands() const { return node_->operands; }
const Condition& Atom::condition() const { return node_->condition; }
std::size_t Atom::hash() const { return node_->hash; }
std::size_t Atom::nodes() const { return node_->nodes; }

std::strong_ordering operator<=>(const Atom& a, const Atom& b) {
  const Atom::Node& x = *a.node_;
  const Atom::Node& y = *b.node_;
  if (&x == &y) return std::strong_ordering::equal;
  if (x.kind != y.kind) return x.kind <=> y.kind;
  if (x.kind == Atom::Kind::symbol) return x.name <=> y.name;
  return std::tie(x.hash, x.name, x.operands, x.condition) <=> std::tie(y.hash, y.name, y.operands, y.condition);
}

bool operator==(const Atom& a, const Atom& b) { return a.hash() == b.hash() && (a <=> b) == 0; }

struct Size::Terms {
  std::vector<Monomial> monomials;
  std::size_t hash = 0;
  std::size_t nodes = 0;
};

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
      std::swap(monomials[kept++], monomial);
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

std::span<const Monomial> Size::monomials() const {
  return terms_ ? std::span(terms_->monomials) : std::span<const Monomial>();
}

const Atom* Size::atom() const {
  if (constant_ != 0 || monomials().size() != 1) return nullptr;
  const Monomial& only = monomials().front();
  return only.coefficient == 1 && only.factors.size() == 1 ? only.factors.data() : nullptr;
}

std::size_t Size::hash() const { return hash_combine(terms_ ? terms_->hash : 1, static_cast<std::size_t>(constant_)); }
std::size_t Size::nodes() const { return terms_ ? terms_->nodes : 1; }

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

Size operator*(const Size& a, const Size& b) {
  if (a.constant() == 1) return b;
  if (b.constant() == 1) return a;
  check_nodes(a.monomials().size() * b.monomials().size());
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
