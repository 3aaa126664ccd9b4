// Runs the shipped templates on symbols, and has Z3 check what they return.
//
// A proof runs twice. With Size it takes the code that symbolic questions take. With Traced, whose comparisons are
// plain bools, it takes the code that constants take, once for each path through it.
#pragma once

#include <functional>

#include <gtest/gtest.h>
#include <stridewise/algebra/layout.hpp>

#define LAYOUT_PROOF(law) TEST(LayoutProof, law)

namespace stridewise::proof {

/// A symbolic integer that claims to be a constant: each comparison picks an outcome, and the path assumes it.
struct Traced {
  Traced() = default;
  Traced(Int constant) : term(constant) {}
  explicit Traced(Size size) : term(std::move(size)) {}
  explicit operator const Size&() const { return term; }

  Size term;
};

/// The outcome of `condition` on the current path.
bool outcome(const Condition& condition);

inline bool eq(const Traced& a, const Traced& b) { return outcome(stridewise::eq(a.term, b.term)); }
inline bool ge(const Traced& a, const Traced& b) { return outcome(stridewise::ge(a.term, b.term)); }
inline bool ne(const Traced& a, const Traced& b) { return !eq(a, b); }
inline bool lt(const Traced& a, const Traced& b) { return !ge(a, b); }
inline Traced checked_add(const Traced& a, const Traced& b) { return Traced(a.term + b.term); }
inline Traced checked_sub(const Traced& a, const Traced& b) { return Traced(a.term - b.term); }
inline Traced checked_mul(const Traced& a, const Traced& b) { return Traced(a.term * b.term); }
inline Traced floor_div(const Traced& a, const Traced& b) { return Traced(stridewise::floor_div(a.term, b.term)); }
inline Traced floor_mod(const Traced& a, const Traced& b) { return Traced(stridewise::floor_mod(a.term, b.term)); }
using stridewise::eq, stridewise::ge, stridewise::ne, stridewise::lt, stridewise::floor_div, stridewise::floor_mod;

template <class To, class From>
Layout<To> as(const Layout<From>& layout) {
  return {layout.shape, layout.strides, static_cast<To>(layout.offset)};
}

template <class S>
Conditional<Size> terms(const Conditional<S>& view) {
  return {as<Size>(view.layout), view.when};
}

/// Whether Z3 shows that `claim` holds wherever `hypotheses` do, and that they can hold.
testing::AssertionResult proved(const Condition& hypotheses, const Condition& claim);

/// The same for what `claim` returns on each of its paths.
testing::AssertionResult proved_on_each_path(const Condition& hypotheses, const std::function<Condition()>& claim);

/// `claim(S())` runs an algorithm in the domain S, and states the law about its result.
testing::AssertionResult proved_in_both_domains(const Condition& hypotheses, const auto& claim) {
  testing::AssertionResult symbolic = proved(hypotheses, claim(Size()));
  return symbolic ? proved_on_each_path(hypotheses, [&] { return claim(Traced()); }) : symbolic;
}

/// The highest rank of the proofs that go through the ranks: 3, or STRIDEWISE_PROOF_RANK.
std::size_t highest_rank();

inline Size symbol(std::string name) { return Size::symbol(std::move(name)); }
/// `n0, n1, ...`
Shape<Size> symbols(const std::string& name, std::size_t count);
/// Every size, stride and the offset is a symbol of its own. Names that begin with `n` or `m` are taken as sizes, and
/// a proof that Z3 finds hard is split on whether each is 1.
Layout<Size> any_layout(std::size_t rank, const std::string& size = "n", const std::string& stride = "s");
Condition at_least(const Shape<Size>& sizes, Int least);
Condition within(const Shape<Size>& index, const Shape<Size>& shape);
Condition same(const Shape<Size>& a, const Shape<Size>& b);
inline Condition iff(const Condition& a, const Condition& b) { return (a && b) || (!a && !b); }

/// The addresses in order, for a constant shape.
Shape<Size> listed(const Layout<Size>& layout);
/// Every shape of this rank with sizes from 1 to `largest`.
std::vector<Shape<Size>> small_shapes(std::size_t rank, Int largest);

/// By law pitch: two layouts with one count, which is not 0, have the same addresses in the same order.
Condition same_pitch(const Layout<Size>& a, const Layout<Size>& b);
/// By law pitch: some strides of `shape` have the addresses of `from`, given one count that is not 0.
Condition has_view(const Layout<Size>& from, const Shape<Size>& shape);

}  // namespace stridewise::proof
