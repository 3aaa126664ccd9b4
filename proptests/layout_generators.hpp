// rapidcheck generators of layouts. They lean toward sizes of 0 and 1, equal sizes, and zero and negative strides,
// and they shrink toward fewer axes and smaller values.
#pragma once

#include <iosfwd>

#include <rapidcheck.h>
#include <stridewise/algebra/layout.hpp>

namespace stridewise {

/// How rapidcheck and GoogleTest show a counterexample.
std::ostream& operator<<(std::ostream& out, const Layout<Int>& layout);
std::ostream& operator<<(std::ostream& out, const Layout<Size>& layout);
std::ostream& operator<<(std::ostream& out, const Shape<Int>& shape);
std::ostream& operator<<(std::ostream& out, const Shape<Size>& shape);
inline void showValue(const Size& size, std::ostream& out) { out << to_string(size); }
inline void showValue(const Condition& condition, std::ostream& out) { out << to_string(condition); }

namespace generators {

/// Both ends are included, whatever rapidcheck's size.
rc::Gen<Int> between(Int lowest, Int highest);
rc::Gen<Axes> permutation(std::size_t rank);

/// A dense tensor that was permuted, stepped, flipped, padded or broadcast; sometimes one with arbitrary strides.
rc::Gen<Layout<Int>> layout(std::size_t most_axes = 4);
/// The same over the sizes A, B and C and small constants. A stride may be the free symbol P.
rc::Gen<Layout<Size>> symbolic_layout(std::size_t most_axes = 4);

/// A shape with as many elements: the factors of `shape`, perhaps in another order, in new groups.
rc::Gen<Shape<Int>> regrouped(const Shape<Int>& shape);
rc::Gen<Shape<Size>> regrouped(const Shape<Size>& shape);

/// A layout whose addresses lie in `0 .. count - 1`, for a count of at least 1.
rc::Gen<Layout<Int>> positions_within(Int count);

/// Expressions over A, B, C and P, with every operation of a Size.
rc::Gen<Size> size_expression(int depth = 2);
rc::Gen<Condition> condition(int depth = 2);

}  // namespace generators
}  // namespace stridewise
