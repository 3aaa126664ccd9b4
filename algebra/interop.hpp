// Constant layouts from and to DLPack tensors and mdspan mappings. Templates, so that neither header is needed here.
#pragma once

#include <array>
#include <utility>

#include <stridewise/algebra/layout.hpp>

namespace stridewise {
namespace detail {

template <class To>
constexpr To narrowed(std::integral auto value) {
  if (!std::in_range<To>(value)) throw Error("a size, stride or offset does not fit the other side's integer type");
  return static_cast<To>(value);
}

constexpr Int element_bits(const auto& tensor) {
  const Int bits = Int{tensor.dtype.bits} * tensor.dtype.lanes;
  if (bits == 0) throw Error("the tensor's element type has no width");
  return bits;
}

}  // namespace detail

/// From a `DLTensor`. Addresses count elements from `tensor.data`.
constexpr Layout<Int> from_dlpack(const auto& tensor) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) throw Error("the tensor has no shape");
  const Shape<Int> shape(tensor.shape, tensor.shape + tensor.ndim);
  Layout<Int> layout =
      tensor.strides == nullptr ? dense(shape) : Layout<Int>{shape, {tensor.strides, tensor.strides + tensor.ndim}};
  const Int offset_bits = checked_mul(detail::narrowed<Int>(tensor.byte_offset), 8);
  if (offset_bits % detail::element_bits(tensor) != 0) throw Error("the byte offset is no whole number of elements");
  layout.offset = offset_bits / detail::element_bits(tensor);
  check_layout(layout);
  return layout;
}

/// Sets the geometry of a `DLTensor` whose `dtype` is set. The tensor points into `layout`, which must outlive it.
constexpr void to_dlpack(Layout<Int>& layout, auto& tensor) {
  check_layout(layout);
  const Int offset_bits = checked_mul(layout.offset, detail::element_bits(tensor));
  if (offset_bits < 0 || offset_bits % 8 != 0) throw Error("DLPack needs an offset of 0 or more whole bytes");
  tensor.byte_offset = static_cast<std::uint64_t>(offset_bits / 8);
  tensor.ndim = detail::narrowed<int>(layout.rank());
  tensor.shape = layout.shape.data();
  tensor.strides = layout.strides.data();
}

/// From an `mdspan`, or a strided mapping of one.
template <class Strided>
constexpr Layout<Int> from_mdspan(const Strided& strided) {
  Layout<Int> layout;
  constexpr std::size_t rank = Strided::extents_type::rank();
  if constexpr (rank > 0) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      layout.append(detail::narrowed<Int>(strided.extents().extent(axis)), detail::narrowed<Int>(strided.stride(axis)));
    }
  }
  return layout;
}

/// To a `layout_stride::mapping`, which has no offset: add `layout.offset` to the pointer. It needs positive strides.
/// For CUDA's mdspan, pass `cuda::std::array` too.
template <class Mapping, template <class, std::size_t> class Array = std::array>
constexpr Mapping to_mdspan(const Layout<Int>& layout) {
  using Extents = typename Mapping::extents_type;
  using Index = typename Extents::index_type;
  check_layout(layout);
  if (layout.rank() != Extents::rank()) throw Error("the mapping has another rank than the layout");
  Array<Index, Extents::rank()> sizes{};
  Array<Index, Extents::rank()> strides{};
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const std::size_t fixed = Extents::static_extent(axis);
    if (fixed != std::dynamic_extent && std::cmp_not_equal(fixed, layout.shape[axis])) {
      throw Error("a size differs from the mapping's static extent");
    }
    const bool moves = layout.shape[axis] > 1 && !is_empty(layout.shape);
    if (moves && layout.strides[axis] < 1) throw Error("an mdspan needs positive strides");
    sizes[axis] = detail::narrowed<Index>(layout.shape[axis]);
    strides[axis] = moves ? detail::narrowed<Index>(layout.strides[axis]) : 1;
  }
  if (!is_empty(layout.shape))
    detail::narrowed<Index>(checked_sub(address_span(layout).highest, layout.offset) + Int{1});
  return Mapping(Extents(sizes), strides);
}

}  // namespace stridewise
