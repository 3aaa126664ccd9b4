// The layout questions on symbolic sizes, with a verdict, an exact and simplified condition, and examples.
//
// `facts` must have every layout and shape of the question declared. Constant questions take the constant algorithms.
// All throw Error for a question that is ill-posed at every size. spec/layouts.md names the classes on which compose
// and overlap are complete; outside them a judgement may have open cases, which verifier/views.hpp hands to Z3.
#pragma once

#include <stridewise/algebra/judgement.hpp>

namespace stridewise {

struct ViewJudgement : Judgement {
  /// The view, wherever the condition holds.
  Layout<Size> layout;
  /// Of `divide` and `product`: how many of the last axes run within a tile.
  std::size_t tile_rank = 0;
};

/// Judges the result of any operation of the algebra, and simplifies its layout for the sizes at which it holds.
ViewJudgement judge(const Conditional<Size>& view, const Facts& facts);

/// `shape` with its -1 replaced, in the simplest form that the facts allow.
Shape<Size> infer_size(const Shape<Size>& shape, const Layout<Size>& from, const Facts& facts);

ViewJudgement ask_reshape(const Layout<Size>& from, const Shape<Size>& shape, const Facts& facts);
ViewJudgement ask_collapse(const Layout<Size>& from, std::size_t first, std::size_t last, const Facts& facts);

/// That each address is a position of the layout outside it is part of the condition.
ViewJudgement ask_compose(std::span<const Layout<Size>> outers, const Layout<Size>& inner, const Facts& facts);

Judgement ask_overlap(const Layout<Size>& layout, const Facts& facts);
Judgement ask_overlap(const Layout<Size>& a, const Layout<Size>& b, const Facts& facts);

/// The axes by falling magnitude of stride, at all sizes. Throws Undecided where the facts show no such order.
Axes stride_order(const Layout<Size>& layout, const Facts& facts);

ViewJudgement ask_divide(const Layout<Size>& from, const Layout<Size>& tiler, const Facts& facts);
ViewJudgement ask_product(const Layout<Size>& block, const Layout<Size>& grid, const Facts& facts);

/// An index of fresh symbols, for the certificate of open cases: each lies in `least[axis] .. shape[axis] - 1`.
Shape<Size> unknown_index(const Shape<Size>& least, const Shape<Size>& shape, OpenCases& open);

}  // namespace stridewise
