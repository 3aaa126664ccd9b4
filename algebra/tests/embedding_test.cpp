// What an embedder relies on: no allocation, conversions, and the C interface.
#include <cstdlib>
#include <thread>

#include <dlpack/dlpack.h>
#include <gtest/gtest.h>
#include <stridewise/algebra/c/layout.h>
#include <stridewise/algebra/interop.hpp>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/views.hpp>

namespace {
thread_local int allocations = 0;
}

// SmallVector allocates only through these.
void* operator new[](std::size_t bytes) { return ++allocations, operator new(bytes); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace stridewise {
namespace {

using Constant = Layout<Int>;
constexpr Int most = std::numeric_limits<Int>::max();

// The worked examples of CuTe's layout algebra, with the axes reversed.
static_assert(complement(Constant{{4}, {2}}, 24).value() == Constant{{3, 2}, {8, 1}});
static_assert(complement(Constant{{2, 2}, {6, 1}}, 24).value() == Constant{{2, 3}, {12, 2}});
static_assert(divide(Constant{{3, 2, 4}, {8, 1, 2}}, Constant{{4}, {2}}).value() ==
              Constant{{3, 2, 2, 2}, {8, 2, 1, 4}});
static_assert(product(Constant{{2, 2}, {1, 4}}, Constant{{6}, {1}}).value() == Constant{{3, 2, 2, 2}, {8, 2, 1, 4}});
static_assert(compose(Constant{{10, 9, 4}, {140, 11, 13}}, Constant{{6}, {9}}).value() == Constant{{6}, {35}});
static_assert(!compose(Constant{{2, 12}, {100, 1}}, Constant{{2, 2, 2}, {6, 4, 3}}).when);
static_assert(slice(dense({5}), 0, {most, -most - 1, -most}).value() == Constant{{1}, {1}, 4});

TEST(Embedding, ConstantLayoutsAllocateNothingUpToRank8) {
  const Constant layout = dense({2, 3, 4, 2, 3, 4, 2, 3}, {1, 0, 2, 3, 4, 5, 7, 6});
  allocations = 0;
  const std::array answers{reshape(layout, {2, 3, 2, 2, -1, 2, 2, 3}).when,
                           !collapse(layout, 0, 1).when,
                           slice(flip(layout, 1), 2, {1, {}, 2}).when,
                           diagonal(layout, 0, 3).rank() == 7,
                           compose(layout, dense(layout.shape)).when,
                           !find_overlap(layout),
                           find_overlap(layout, layout).has_value(),
                           inverse(layout).when,
                           left_inverse(layout).when,
                           complement(layout, 100000).when,
                           dense_order(layout).has_value(),
                           alignment(layout).widest() == 1,
                           same_addresses(layout, coalesce(layout))};
  EXPECT_EQ(allocations, 0);
  EXPECT_EQ(std::ranges::count(answers, false), 0);
  EXPECT_EQ(unsqueeze(layout, 0).rank(), 9);
  EXPECT_GT(allocations, 0);
}

TEST(Embedding, LargeCompositionsNeedLittleWork) {
  const Int side = Int{1} << 30;
  const Constant transposed{{side, side}, {1, side}};
  EXPECT_EQ(compose(transposed, transposed, 20).value(), dense({side, side}));
  EXPECT_FALSE(compose(transposed, Constant{{side}, {side - 1}, 1}, 20).when);
  const std::array shuffles{Constant{{35, 3}, {1, 35}}, Constant{{21, 5}, {1, 21}}};
  EXPECT_EQ(compose(shuffles, Constant{{15, 7}, {1, 15}}).value(), dense({15, 7}));
  EXPECT_THROW(compose(shuffles, Constant{{15, 7}, {1, 15}}, 20), Undecided);
}

TEST(Embedding, DlpackOffsetsAreWholeElements) {
  std::array<Int, 1> sizes{3};
  DLTensor tensor{.ndim = 1, .dtype = {kDLFloat, 32, 2}, .shape = sizes.data(), .byte_offset = 16};
  EXPECT_EQ(from_dlpack(tensor), (Constant{{3}, {1}, 2}));
  tensor.byte_offset = 4;
  EXPECT_THROW(from_dlpack(tensor), Error);
  Constant before_the_pointer{{3}, {1}, -1};
  EXPECT_THROW(to_dlpack(before_the_pointer, tensor), Error);
}

/// The part of std::layout_stride::mapping that the conversions use, for extents<int, dynamic_extent, 4>.
struct Mapping {
  struct extents_type {
    using index_type = int;
    static constexpr std::size_t rank() { return 2; }
    static constexpr std::size_t static_extent(std::size_t axis) { return axis == 1 ? 4 : std::dynamic_extent; }
    explicit extents_type(std::array<int, 2> given) : sizes(given) {}
    [[nodiscard]] int extent(std::size_t axis) const { return sizes.at(axis); }
    std::array<int, 2> sizes;
  };
  Mapping(extents_type extents, std::array<int, 2> strides) : extents_(extents), strides_(strides) {}
  [[nodiscard]] extents_type extents() const { return extents_; }
  [[nodiscard]] int stride(std::size_t axis) const { return strides_.at(axis); }

 private:
  extents_type extents_;
  std::array<int, 2> strides_;
};

TEST(Embedding, MdspanMappingsRefuseWhatTheyCannotHold) {
  EXPECT_EQ(from_mdspan(to_mdspan<Mapping>({{3, 4}, {1, 8}})), (Constant{{3, 4}, {1, 8}}));
  EXPECT_THROW(to_mdspan<Mapping>(dense({3, 5})), Error);
  EXPECT_THROW(to_mdspan<Mapping>(flip(dense({3, 4}), 0)), Error);
  EXPECT_THROW(to_mdspan<Mapping>(dense({1 << 30, 4})), Error);
}

stridewise_layout c_layout(const Constant& layout) {
  stridewise_layout made{};
  stridewise_make(static_cast<int>(layout.rank()), layout.shape.data(), layout.strides.data(), layout.offset, &made);
  return made;
}

TEST(CLibrary, GivesWhatTheAlgebraGives) {
  const Constant from{{4, 1, 6}, {1, 9, 4}, 2};
  const Constant pair{{2}, {3}};
  const stridewise_layout a = c_layout(from);
  const stridewise_layout b = c_layout(pair);
  const std::array<Int, 4> sizes{2, 4, 3, 6};
  const std::array<Int, 3> parts{2, 1, 3};
  stridewise_layout out{};
  const auto gives = [&](stridewise_status status, const Constant& wanted) {
    EXPECT_EQ(status, STRIDEWISE_YES) << stridewise_last_error();
    EXPECT_EQ((Constant{{out.shape, out.shape + out.rank}, {out.strides, out.strides + out.rank}, out.offset}), wanted);
  };
  gives(stridewise_split(&a, 2, 3, parts.data(), &out), split(from, 2, parts).value());
  gives(stridewise_broadcast(&a, 4, sizes.data(), &out), broadcast(from, sizes).value());
  gives(stridewise_slice(&a, 2, 5, 0, -2, &out), slice(from, 2, {5, 0, -2}).value());
  gives(stridewise_pick(&a, 0, -1, &out), pick(from, 0, -1).value());
  gives(stridewise_flip(&a, 2, &out), flip(from, 2));
  gives(stridewise_squeeze(&a, 1, &out), squeeze(from, 1).value());
  gives(stridewise_unsqueeze(&a, 3, &out), unsqueeze(from, 3));
  gives(stridewise_diagonal(&a, 0, 2, 3, &out), diagonal(from, 0, 2, 3));
  gives(stridewise_window(&a, 2, 3, 2, &out), sliding_window(from, 2, 3, 2).value());
  gives(stridewise_tile(&a, parts.data(), &out), tile(from, parts).value());
  gives(stridewise_coalesce(&a, &out), coalesce(from));
  gives(stridewise_compose(&a, &b, &out), compose(from, pair).value());
  gives(stridewise_inverse(&a, &out), inverse(from).value());
  gives(stridewise_left_inverse(&b, &out), left_inverse(pair).value());
  gives(stridewise_right_inverse(&b, &out), right_inverse(pair).value());
  gives(stridewise_complement(&b, 12, &out), complement(pair, 12).value());
  int tile_rank = 0;
  gives(stridewise_divide(&a, &b, &out, nullptr), divide(from, pair).value());
  gives(stridewise_product(&a, &b, &out, &tile_rank), product(from, pair).value());
  EXPECT_EQ(tile_rank, 3);

  std::array<Int, 3> first{};
  std::array<Int, 3> second{};
  std::array<int, 3> order{};
  EXPECT_EQ(stridewise_overlap(&a, nullptr, nullptr, nullptr), STRIDEWISE_NO);
  EXPECT_EQ(stridewise_overlap(&a, &b, first.data(), second.data()), STRIDEWISE_YES);
  EXPECT_EQ(address(from, first), address(pair, {second[0]}));
  EXPECT_EQ(stridewise_dense_order(&a, order.data()), STRIDEWISE_YES);
  EXPECT_TRUE(is_dense(from, order));
  EXPECT_EQ(stridewise_span(&a, first.data(), second.data()), STRIDEWISE_YES);
  EXPECT_EQ(std::pair(first[0], second[0]), (std::pair<Int, Int>(2, 25)));
  EXPECT_EQ(stridewise_in_bounds(&a, 25), STRIDEWISE_NO);
  EXPECT_EQ(stridewise_is_aligned(&a, 2), STRIDEWISE_NO);
  EXPECT_EQ(stridewise_equal(&a, &b), STRIDEWISE_NO);
}

TEST(CLibrary, ReportsBadInputToItsOwnThreadOnly) {
  stridewise_layout layout = c_layout({{2, 2}, {most, most}});
  EXPECT_EQ(stridewise_in_bounds(&layout, 1), STRIDEWISE_BAD_INPUT);
  std::thread([&] {
    EXPECT_EQ(stridewise_flip(nullptr, 0, &layout), STRIDEWISE_BAD_INPUT);
    EXPECT_EQ(stridewise_flip(&layout, -1, &layout), STRIDEWISE_BAD_INPUT);
    layout.rank = 65;
    EXPECT_EQ(stridewise_coalesce(&layout, &layout), STRIDEWISE_BAD_INPUT);
  }).join();
  EXPECT_STREQ(stridewise_last_error(), Overflow().what());
}

}  // namespace
}  // namespace stridewise
