#pragma once

#include <stridewise/algebra/size.hpp>
#include <stridewise/graph/dtype.hpp>

namespace stridewise {

/// What a cast to an integer type or to bool makes of a size. A size has 64 bits itself.
inline Size wrapped(DType type, const Size& size) {
  if (type == DType::boolean) return select(ne(size, 0), 1, 0);
  if (type == DType::i64) return size;
  if (type == DType::u64) throw Undecided("an index of type u64 is not modelled");
  const Int period = Int{1} << (8 * info(type).bytes);
  const Int least = is_signed(type) ? -period / 2 : 0;
  return floor_mod(size - least, period) + least;
}

}  // namespace stridewise
