#include <cstdio>

#include <stridewise/algebra/c/layout.h>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/views.hpp>

namespace stridewise {
namespace {

static_assert(STRIDEWISE_MAX_RANK == max_layout_rank);

thread_local std::array<char, 256> last_error{};

stridewise_status fail(stridewise_status status, const char* cause) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", cause);
  return status;
}

stridewise_status ask(const auto& question) noexcept {
  try {
    return question() ? STRIDEWISE_YES : STRIDEWISE_NO;
  } catch (const Error& error) {
    return fail(STRIDEWISE_BAD_INPUT, error.what());
  } catch (const std::exception& error) {
    return fail(STRIDEWISE_UNKNOWN, error.what());
  }
}

template <class T>
T& present(T* pointer) {
  if (pointer == nullptr) throw Error("an argument is a null pointer");
  return *pointer;
}

template <class To = Int, class From>
SmallVector<To> list(int count, const From* values) {
  if (count < 0 || count > STRIDEWISE_MAX_RANK) throw Error("a rank must be from 0 to 64");
  if (count > 0) present(values);
  return {values, values + count};
}

Layout<Int> read(const stridewise_layout* given) {
  const stridewise_layout& from = present(given);
  Layout<Int> layout{list(from.rank, from.shape), list(from.rank, from.strides), from.offset};
  check_layout(layout);
  return layout;
}

std::size_t axis_at(int axis) {
  if (axis < 0) throw Error("an axis is negative");
  return static_cast<std::size_t>(axis);
}

bool write(const Layout<Int>& layout, stridewise_layout& result) {
  if (layout.rank() > STRIDEWISE_MAX_RANK) throw Error("the result has more than 64 axes");
  result.rank = static_cast<int>(layout.rank());
  result.offset = layout.offset;
  std::ranges::copy(layout.shape, result.shape);
  std::ranges::copy(layout.strides, result.strides);
  return true;
}

bool write(const Conditional<Int>& view, stridewise_layout& result) { return view.when && write(view.layout, result); }

stridewise_status give(stridewise_layout* result, const auto& operation) noexcept {
  return ask([&] { return write(operation(), present(result)); });
}

/// For the operations that never need a copy: where their condition fails, the arguments are bad.
Layout<Int> fitting(const Conditional<Int>& view) {
  if (!view.when) throw Error("the arguments do not fit the layout's sizes");
  check_layout(view.layout);
  return view.layout;
}

Conditional<Int> with_tile_rank(const Tiled& tiles, int* tile_rank) {
  if (tiles.when && tile_rank != nullptr) *tile_rank = static_cast<int>(tiles.tile_rank);
  return {tiles.layout, tiles.when};
}

}  // namespace
}  // namespace stridewise

using namespace stridewise;

const char* stridewise_last_error() { return last_error.data(); }

stridewise_status stridewise_make(int rank, const Int* shape, const Int* strides, Int offset,
                                  stridewise_layout* result) {
  return give(result, [&] {
    const Shape<Int> sizes = list(rank, shape);
    return fitting({{sizes, strides != nullptr ? list(rank, strides) : dense(sizes).strides, offset}, true});
  });
}

stridewise_status stridewise_reshape(const stridewise_layout* from, int rank, const Int* shape,
                                     stridewise_layout* result) {
  return give(result, [&] {
    const Layout<Int> source = read(from);
    Conditional<Int> view = reshape(source, list(rank, shape));
    if (!view.when && element_count(view.layout.shape) != element_count(source.shape)) {
      throw Error("the element counts differ");
    }
    return view;
  });
}

stridewise_status stridewise_collapse(const stridewise_layout* from, int first, int last, stridewise_layout* result) {
  return give(result, [&] { return collapse(read(from), axis_at(first), axis_at(last)); });
}

stridewise_status stridewise_split(const stridewise_layout* from, int axis, int count, const Int* sizes,
                                   stridewise_layout* result) {
  return give(result, [&] { return fitting(split(read(from), axis_at(axis), list(count, sizes))); });
}

stridewise_status stridewise_transpose(const stridewise_layout* from, const int* order, stridewise_layout* result) {
  return give(result, [&] { return transpose(read(from), list<std::size_t>(present(from).rank, order)); });
}

stridewise_status stridewise_broadcast(const stridewise_layout* from, int rank, const Int* shape,
                                       stridewise_layout* result) {
  return give(result, [&] { return fitting(broadcast(read(from), list(rank, shape))); });
}

stridewise_status stridewise_slice(const stridewise_layout* from, int axis, Int start, Int stop, Int step,
                                   stridewise_layout* result) {
  return give(result, [&] { return fitting(slice(read(from), axis_at(axis), {start, stop, step})); });
}

stridewise_status stridewise_pick(const stridewise_layout* from, int axis, Int index, stridewise_layout* result) {
  return give(result, [&] { return fitting(pick(read(from), axis_at(axis), index)); });
}

stridewise_status stridewise_flip(const stridewise_layout* from, int axis, stridewise_layout* result) {
  return give(result, [&] { return flip(read(from), axis_at(axis)); });
}

stridewise_status stridewise_squeeze(const stridewise_layout* from, int axis, stridewise_layout* result) {
  return give(result, [&] { return fitting(squeeze(read(from), axis_at(axis))); });
}

stridewise_status stridewise_unsqueeze(const stridewise_layout* from, int axis, stridewise_layout* result) {
  return give(result, [&] { return unsqueeze(read(from), axis_at(axis)); });
}

stridewise_status stridewise_diagonal(const stridewise_layout* from, int rows, int columns, Int shift,
                                      stridewise_layout* result) {
  return give(result, [&] { return diagonal(read(from), axis_at(rows), axis_at(columns), shift); });
}

stridewise_status stridewise_window(const stridewise_layout* from, int axis, Int width, Int step,
                                    stridewise_layout* result) {
  return give(result, [&] { return fitting(sliding_window(read(from), axis_at(axis), width, step)); });
}

stridewise_status stridewise_tile(const stridewise_layout* from, const Int* sizes, stridewise_layout* result) {
  return give(result, [&] { return fitting(tile(read(from), list(present(from).rank, sizes))); });
}

stridewise_status stridewise_coalesce(const stridewise_layout* from, stridewise_layout* result) {
  return give(result, [&] { return coalesce(read(from)); });
}

stridewise_status stridewise_compose(const stridewise_layout* outer, const stridewise_layout* inner,
                                     stridewise_layout* result) {
  return give(result, [&] { return compose(read(outer), read(inner)); });
}

stridewise_status stridewise_inverse(const stridewise_layout* layout, stridewise_layout* result) {
  return give(result, [&] { return inverse(read(layout)); });
}

stridewise_status stridewise_left_inverse(const stridewise_layout* layout, stridewise_layout* result) {
  return give(result, [&] { return left_inverse(read(layout)); });
}

stridewise_status stridewise_right_inverse(const stridewise_layout* layout, stridewise_layout* result) {
  return give(result, [&] { return right_inverse(read(layout)); });
}

stridewise_status stridewise_complement(const stridewise_layout* layout, Int capacity, stridewise_layout* result) {
  return give(result, [&] { return complement(read(layout), capacity); });
}

stridewise_status stridewise_divide(const stridewise_layout* from, const stridewise_layout* tiler,
                                    stridewise_layout* result, int* tile_rank) {
  return give(result, [&] { return with_tile_rank(divide(read(from), read(tiler)), tile_rank); });
}

stridewise_status stridewise_product(const stridewise_layout* block, const stridewise_layout* grid,
                                     stridewise_layout* result, int* tile_rank) {
  return give(result, [&] { return with_tile_rank(product(read(block), read(grid)), tile_rank); });
}

stridewise_status stridewise_equal(const stridewise_layout* a, const stridewise_layout* b) {
  return ask([&] { return same_addresses(read(a), read(b)); });
}

stridewise_status stridewise_in_bounds(const stridewise_layout* layout, Int capacity) {
  return ask([&] { return in_bounds(read(layout), capacity); });
}

stridewise_status stridewise_is_aligned(const stridewise_layout* layout, Int width) {
  return ask([&] {
    if (width < 1) throw Error("a vector's width is at least 1");
    return is_aligned(read(layout), width);
  });
}

stridewise_status stridewise_dense_order(const stridewise_layout* layout, int* order) {
  return ask([&] {
    const std::optional<Axes> axes = dense_order(read(layout));
    if (axes && order != nullptr) std::ranges::copy(SmallVector<int>(*axes), order);
    return axes.has_value();
  });
}

stridewise_status stridewise_span(const stridewise_layout* layout, Int* lowest, Int* highest) {
  return ask([&] {
    const Layout<Int> given = read(layout);
    if (is_empty(given.shape)) return false;
    const AddressSpan<Int> span = address_span(given);
    std::tie(present(lowest), present(highest)) = std::pair(span.lowest, span.highest);
    return true;
  });
}

stridewise_status stridewise_overlap(const stridewise_layout* layout, const stridewise_layout* other, Int* first,
                                     Int* second) {
  return ask([&] {
    const std::optional<Collision> found =
        other != nullptr ? find_overlap(read(layout), read(other)) : find_overlap(read(layout));
    if (found && first != nullptr) std::ranges::copy(found->first, first);
    if (found && second != nullptr) std::ranges::copy(found->second, second);
    return found.has_value();
  });
}
