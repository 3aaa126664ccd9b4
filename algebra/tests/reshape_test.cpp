#include <gtest/gtest.h>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/reshape.hpp>

namespace stridewise {
namespace {

using Constant = Layout<Int>;
constexpr Int huge = Int{1} << 31;

static_assert(!collapse(dense({2, 12, 20, 4}, {0, 2, 1, 3}), 0, 1).when);
static_assert(collapse(dense({2, 12, 1, 4}, {0, 2, 1, 3}), 0, 1).value().strides == Shape<Int>{4, 48, 1});
static_assert(reshape(Constant{{2, 3}, {-3, -1}, 5}, {-1}).value() == Constant{{6}, {-1}, 5});
static_assert(reshape(Constant{{0, 4}, {100, 1}}, {2, 0, 7}).when);
static_assert(!reshape(dense({2, 3}), {7}).when);
static_assert(split(Constant{{2, 6}, {1, 2}}, 1, {-1, 2}).value() == Constant{{2, 3, 2}, {1, 4, 2}});
static_assert(coalesce(Constant{{2, 1, 3, 4}, {24, 7, 8, 1}}) == Constant{{6, 4}, {8, 1}});
static_assert(same_addresses(Constant{{2, 3}, {6, 2}}, Constant{{3, 1, 2}, {4, 9, 2}}));
static_assert(!find_overlap(Constant{{3, 4}, {4, 3}}));
static_assert(find_overlap(Constant{{4, 5}, {4, 3}})->second == Shape<Int>{3, 0});

TEST(Reshape, RefusesBadSizes) {
  EXPECT_THROW(reshape(dense({6}), {-1, -1}), Error);
  EXPECT_THROW(reshape(dense({6}), {-2, -3}), Error);
  EXPECT_THROW(reshape(dense({0}), {0, -1}), Error);
  EXPECT_THROW(reshape(Constant{{-2, -3}, {3, 1}}, {6}), Error);
  EXPECT_THROW(reshape(Constant{{2, 3}, {1}}, {6}), Error);
}

TEST(Reshape, OverflowsOnlyWhereTheInputDoes) {
  EXPECT_THROW(reshape(Constant{{2 * huge, 2 * huge}, {0, 0}}, {0}), Overflow);
  EXPECT_THROW(reshape(dense({0}), {2 * huge, 2 * huge}), Overflow);
  EXPECT_FALSE(reshape(Constant{{huge, 2}, {1, huge << 20}}, {2 * huge}).when);
}

TEST(Overlap, NeedsFewStepsOnLargeOrdinaryLayouts) {
  EXPECT_FALSE(find_overlap(dense({1000, 1000, 1000, 1000}, {2, 0, 3, 1}), 8));
  EXPECT_FALSE(find_overlap(Constant{{huge - 1, huge}, {huge, huge - 1}}, 8));
  EXPECT_FALSE(find_overlap(Constant{{huge, 64}, {128, 1}}, Constant{{huge, 64}, {128, 1}, 64}, 8));
}

TEST(Overlap, IsUndecidedPastItsBudget) {
  const Constant knapsack{{2, 2, 2, 2, 2, 2}, {11, 17, 20, 22, 23, 24}};
  EXPECT_FALSE(find_overlap(knapsack));
  EXPECT_THROW(find_overlap(knapsack, 3), Undecided);
}

}  // namespace
}  // namespace stridewise
