// The laws of the views that pick indices, and of the address span.
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/views.hpp>

#include "proof.hpp"

namespace stridewise::proof {
namespace {

const Layout<Size> matrix = any_layout(2);
const Size rows = matrix.shape[0];
const Size columns = matrix.shape[1];
const Condition sized = at_least(matrix.shape, 0);
const Size i = symbol("i");
const Size j = symbol("j");
const Size k = symbol("k");

/// `index` lies in `view` exactly where `original` lies in `from` and `kept` holds, and then both have one address.
Condition reads(const Layout<Size>& view, const Shape<Size>& index, const Layout<Size>& from,
                const Shape<Size>& original, const Condition& kept = true) {
  return iff(within(index, view.shape), kept && within(original, from.shape)) &&
         implies(within(index, view.shape), eq(address(view, index), address(from, original)));
}

TEST(ProofHarness, RefusesFalseAndEmptyClaims) {
  EXPECT_FALSE(proved(sized, ge(rows * columns, rows)));
  EXPECT_FALSE(proved(lt(rows, 0) && sized, true));
  EXPECT_FALSE(proved_on_each_path(sized, [] { return Condition(!eq(Traced(rows * columns), 77)); }));
}

TEST(ProofHarness, ItsOwnRewritesAreLaws) {
  EXPECT_TRUE(proved(true, iff(eq(i * j + k * j, 0), eq(i + k, 0) || eq(j, 0))));
  // A quotient is unique: another one, k away, would leave a remainder out of range.
  EXPECT_TRUE(proved(in_range(i, j) && in_range(i + k * j, j), eq(k, 0)));
  EXPECT_TRUE(proved(in_range(-k * j, -j), eq(k, 0)));
}

LAYOUT_PROOF(transpose) {
  const Layout<Size> from = any_layout(3);
  const Shape<Size> index = symbols("i", 3);
  Axes order{0, 1, 2};
  do {
    const Shape<Size> moved{index[order[0]], index[order[1]], index[order[2]]};
    EXPECT_TRUE(proved(true, reads(transpose(from, order), moved, from, index)));
  } while (std::ranges::next_permutation(order).found);
}

LAYOUT_PROOF(broadcast) {
  const Shape<Size> shape = symbols("m", 3);
  EXPECT_TRUE(proved_in_both_domains(sized, [&]<class S>(S) {
    const auto [view, when] = terms(broadcast(as<S>(matrix), shape));
    const Shape<Size> original{select(eq(rows, 1), 0, j), select(eq(columns, 1), 0, k)};
    return iff(when, (eq(rows, shape[1]) || eq(rows, 1)) && (eq(columns, shape[2]) || eq(columns, 1))) &&
           implies(when && within({i, j, k}, shape), reads(view, {i, j, k}, matrix, original));
  }));
}

LAYOUT_PROOF(slice) {
  const Size start = symbol("start");
  const Size stop = symbol("stop");
  const auto place = [](const Size& bound) { return select(lt(bound, 0), bound + rows, bound); };
  for (const Int step : {-3, -2, -1, 1, 2, 3}) {
    for (const int given : {0, 1, 2, 3}) {
      const Int sign = step > 0 ? 1 : -1;
      const auto allowed = [&](const Size& entry) {
        return in_range(entry, rows) && (given % 2 == 0 || ge((entry - place(start)) * sign, 0)) &&
               (given / 2 == 0 || lt((entry - place(stop)) * sign, 0));
      };
      EXPECT_TRUE(proved_in_both_domains(sized && ge(i, 0), [&]<class S>(S) {
        SliceRange<S> range{.step = step};
        if (given % 2 == 1) range.start = S(start);
        if (given / 2 == 1) range.stop = S(stop);
        // On a dense vector the addresses are the indices.
        const Layout<Size> kept = terms(slice(as<S>(dense<Size>({rows})), 0, range)).layout;
        const Size& count = kept.shape[0];
        const Size& first = kept.offset;
        const Layout<Size> view = terms(slice(as<S>(matrix), 0, range)).layout;
        const bool placed = view.shape == Shape<Size>{count, columns} && view.strides[1] == matrix.strides[1] &&
                            view.offset == address(matrix, {first, 0}) &&
                            view.strides[0] == matrix.strides[0] * kept.strides[0];
        return placed && ge(count, 0) && implies(eq(count, 0), !allowed(j)) &&
               implies(ge(count, 2), eq(kept.strides[0], step)) &&
               implies(ge(count, 1), !allowed(first - sign) && iff(lt(i, count), allowed(first + i * step)));
      }));
    }
  }
}

LAYOUT_PROOF(flip) {
  EXPECT_TRUE(proved_in_both_domains(
      sized, [&]<class S>(S) { return reads(as<Size>(flip(as<S>(matrix), 0)), {i, j}, matrix, {rows - 1 - i, j}); }));
}

LAYOUT_PROOF(pick) {
  EXPECT_TRUE(proved_in_both_domains(sized, [&]<class S>(S) {
    const auto [view, when] = terms(pick(as<S>(matrix), 0, S(k)));
    return iff(when, ge(k, -rows) && lt(k, rows)) &&
           implies(when, reads(view, {j}, matrix, {select(lt(k, 0), k + rows, k), j}));
  }));
}

LAYOUT_PROOF(squeeze) {
  const auto [view, when] = squeeze(matrix, 1);
  EXPECT_TRUE(proved(sized, iff(when, eq(columns, 1)) && implies(when, reads(view, {i}, matrix, {i, 0}))));
  EXPECT_TRUE(proved(sized, reads(unsqueeze(matrix, 1), {i, k, j}, matrix, {i, j}, eq(k, 0))));
}

LAYOUT_PROOF(diagonal) {
  const Layout<Size> from = any_layout(3);
  EXPECT_TRUE(proved_in_both_domains(at_least(from.shape, 0), [&]<class S>(S) {
    const Size row = i + max(-k, 0);
    return reads(as<Size>(diagonal(as<S>(from), 2, 0, S(k))), {j, i}, from, {row + k, j, row});
  }));
}

LAYOUT_PROOF(window) {
  const Size width = symbol("width");
  const Size step = symbol("step");
  EXPECT_TRUE(proved_in_both_domains(sized, [&]<class S>(S) {
    const auto [view, when] = terms(sliding_window(as<S>(matrix), 0, S(width), S(step)));
    const Condition fits = ge(i, 0) && le(i * step + width, rows) && in_range(k, width);
    return iff(when, in_range(width, rows + 1) && ge(step, 1)) &&
           implies(when, reads(view, {i, j, k}, matrix, {i * step + k, j}, fits));
  }));
}

LAYOUT_PROOF(tile) {
  const Size size = symbol("size");
  const Size count = symbol("count");
  const Layout<Size> from{{count * size + k}, {symbol("s")}, symbol("o")};
  EXPECT_TRUE(proved(ge(count, 0) && in_range(k, size), iff(tile(from, {size}).when, eq(k, 0))));
  const Layout<Size> whole = substitute(from, {{"k", 0}});
  EXPECT_TRUE(proved(ge(size, 1), reads(tile(whole, {size}).layout, {i, j}, whole, {i * size + j}, in_range(j, size))));
}

/// The index at which the address is least, or with a `sign` of -1 greatest.
Shape<Size> corner(const Layout<Size>& layout, Int sign) {
  Shape<Size> index;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    index.push_back(select(lt(layout.strides[axis] * sign, 0), layout.shape[axis] - 1, 0));
  }
  return index;
}

/// Each axis adds a term of its own, so rank 1 at any offset is the step for any rank.
LAYOUT_PROOF(span) {
  for (const std::size_t rank : {0, 1, 2}) {
    const Layout<Size> layout = any_layout(rank, "size");
    const Shape<Size> index = symbols("i", rank);
    EXPECT_TRUE(proved_in_both_domains(within(index, layout.shape), [&]<class S>(S) {
      const AddressSpan<S> span = address_span(as<S>(layout));
      const Size lowest(span.lowest);
      const Size highest(span.highest);
      return le(lowest, address(layout, index)) && le(address(layout, index), highest) &&
             eq(lowest, address(layout, corner(layout, 1))) && eq(highest, address(layout, corner(layout, -1)));
    }));
  }
}

LAYOUT_PROOF(in_bounds) {
  EXPECT_TRUE(proved_in_both_domains(sized, [&]<class S>(S) {
    const auto inside = [&](const Shape<Size>& index) {
      return implies(within(index, matrix.shape), in_range(address(matrix, index), k));
    };
    const Condition answer = in_bounds(as<S>(matrix), S(k));
    return implies(answer, inside({i, j})) && (answer || !inside(corner(matrix, 1)) || !inside(corner(matrix, -1)));
  }));
}

}  // namespace
}  // namespace stridewise::proof
