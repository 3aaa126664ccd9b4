#include <gtest/gtest.h>
#include <stridewise/algebra/layout.hpp>

namespace stridewise {
namespace {

const Size B = Size::symbol("B");
const Size N = Size::symbol("N");

constexpr Layout<Int> heads = dense({2, 12, 20, 4}, {0, 2, 1, 3});
static_assert(heads.strides == Shape<Int>{960, 4, 48, 1});
static_assert(transpose(heads, {0, 2, 1, 3}) == dense({2, 20, 12, 4}));
static_assert(address_span(Layout<Int>{{2, 3}, {-3, 1}, 5}) == AddressSpan<Int>{2, 7});
static_assert(in_bounds(heads, 1920) && !in_bounds(heads, 1919));
static_assert(element_count(dense({2, 2, 2, 2, 2, 2, 2, 2, 2, 2}).shape) == 1024);

TEST(SmallVector, KeepsItsElementsWhenItOutgrowsTheInlineStorage) {
  Shape<Size> sizes;
  for (Int value = 0; value < 20; ++value) sizes.insert(sizes.begin(), N + value);
  Shape<Size> copy = sizes;
  copy.erase(copy.begin() + 1, copy.end() - 1);
  sizes = std::move(copy);
  EXPECT_EQ(sizes, (Shape<Size>{N + 19, N}));
}

TEST(Layout, BroadcastSaysWhenTheSizesAgree) {
  const Conditional<Size> repeated = broadcast(dense<Size>({N}), {B, 4});
  EXPECT_EQ(to_string(repeated.when), "N == 4 or N == 1");
  EXPECT_EQ(to_string(evaluate(repeated.layout, {{"B", 2}, {"N", 1}})), "[2, 4]:[0, 0]");
  EXPECT_THROW((void)broadcast(dense({3}), {4}).value(), Error);
}

TEST(Layout, RefusesBadPermutationsAndOverflow) {
  EXPECT_THROW(transpose(heads, {0, 1, 1, 3}), Error);
  EXPECT_THROW(transpose(heads, {0, 1, 2}), Error);
  EXPECT_THROW(transpose(heads, {0, 1, 2, 4}), Error);
  EXPECT_THROW(dense({2, Int{1} << 32, Int{1} << 32}), Overflow);
}

}  // namespace
}  // namespace stridewise
