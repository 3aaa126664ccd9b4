#include <algorithm>
#include <numeric>

#include <stridewise/algebra/size.hpp>

namespace stridewise {

Condition::Condition(Kind kind, Size size, std::vector<Condition> parts) {
  std::size_t hash = hash_combine(static_cast<std::size_t>(kind) + 2, size.hash());
  std::size_t nodes = size.nodes();
  for (const Condition& part : parts) {
    hash = hash_combine(hash, part.hash());
    nodes += part.nodes();
  }
  if (nodes > max_expression_nodes) throw Undecided("a condition grew past the limit on its size");
  node_ = std::make_shared<Node>(Node{kind, std::move(size), std::move(parts), hash, nodes});
}

Condition Condition::comparison(Kind kind, const Size& size) {
  const Int constant = size.constant_term();
  Int content = 0;
  for (const Monomial& monomial : size.monomials()) content = std::gcd(content, checked_abs(monomial.coefficient));
  if (content == 0) return kind == Kind::nonnegative ? constant >= 0 : (constant == 0) == (kind == Kind::zero);

  if (kind != Kind::nonnegative) {
    if (constant % content != 0) return kind == Kind::nonzero;
    if (size.monomials().front().coefficient < 0) content = -content;
  }
  if (content == 1) return {kind, size, {}};
  std::vector<Monomial> reduced(size.monomials().begin(), size.monomials().end());
  for (Monomial& monomial : reduced) monomial.coefficient /= content;
  return {kind, Size(std::move(reduced), floor_div(constant, content)), {}};
}

Condition Condition::junction(Kind kind, std::vector<Condition> parts) {
  const bool neutral = kind == Kind::all;
  std::vector<Condition> flat = std::move(parts);
  for (std::size_t place = flat.size(); place-- > 0;) {
    if (flat[place].kind() != kind) {
      if (!flat[place].node_) return !neutral;
      continue;
    }
    std::swap(flat[place], flat.back());
    const Condition nested = std::move(flat.back());
    flat.pop_back();
    flat.insert(flat.end(), nested.parts().begin(), nested.parts().end());
  }
  std::ranges::sort(flat);
  flat.erase(std::unique(flat.begin(), flat.end()), flat.end());
  if (flat.empty()) return neutral;
  if (flat.size() == 1) return flat.front();
  const auto opposite = [](const Condition& a, const Condition& b) {
    return a.kind() == Kind::zero && b.kind() == Kind::nonzero && a.size() == b.size();
  };
  if (std::ranges::adjacent_find(flat, opposite) != flat.end()) return !neutral;
  return {kind, 0, std::move(flat)};
}

Condition operator!(const Condition& condition) {
  using Kind = Condition::Kind;
  switch (condition.kind()) {
    case Kind::zero: return {Kind::nonzero, condition.size(), {}};
    case Kind::nonzero: return {Kind::zero, condition.size(), {}};
    case Kind::nonnegative: return {Kind::nonnegative, -condition.size() - 1, {}};
    default: break;
  }
  std::vector<Condition> negated;
  negated.reserve(condition.parts().size());
  for (const Condition& part : condition.parts()) negated.push_back(!part);
  return Condition::junction(condition.kind() == Kind::all ? Kind::any : Kind::all, std::move(negated));
}

Condition operator&&(const Condition& a, const Condition& b) {
  if (a.is_true() || b.is_false()) return b;
  return b.is_true() || a.is_false() ? a : all({a, b});
}

Condition operator||(const Condition& a, const Condition& b) {
  if (a.is_false() || b.is_true()) return b;
  return b.is_false() || a.is_true() ? a : any({a, b});
}

std::strong_ordering operator<=>(const Condition& a, const Condition& b) {
  if (a.node_ == b.node_) return a.value_ <=> b.value_;
  if (a.is_comparison() && b.is_comparison()) {
    return std::tie(a.node_->size, a.node_->kind) <=> std::tie(b.node_->size, b.node_->kind);
  }
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  return std::lexicographical_compare_three_way(a.parts().begin(), a.parts().end(), b.parts().begin(), b.parts().end());
}

bool operator==(const Condition& a, const Condition& b) { return a.hash() == b.hash() && (a <=> b) == 0; }

}  // namespace stridewise
