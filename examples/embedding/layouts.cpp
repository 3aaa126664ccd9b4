// A compiler that embeds the algebra: link stridewise::algebra, which needs no solver.
#include <iostream>

#include <dlpack/dlpack.h>
#include <stridewise/algebra/interop.hpp>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/reshape.hpp>

using namespace stridewise;

// Attention heads [B, H, S, D]. The compiler checks these views.
constexpr Layout<Int> heads = dense({2, 12, 2048, 64}, {0, 2, 1, 3});  // stored as [B, S, H, D]
static_assert(reshape(heads, {2, 12, -1, 32, 64}).when);
static_assert(!collapse(heads, 0, 1).when);

#ifdef ILLEGAL_RESHAPE
constexpr Layout<Int> batched = reshape(heads, {24, 2048, 64}).value();  // does not compile
#endif

int main() {
  // A tensor from another framework, viewed and handed back.
  std::array<Int, 2> sizes{4, 6};
  DLTensor tensor{.ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = sizes.data(), .byte_offset = 8};
  Layout<Int> tiles = reshape(transpose(from_dlpack(tensor), {1, 0}), {3, 2, 4}).value();
  to_dlpack(tiles, tensor);
  std::cout << to_string(from_dlpack(tensor)) << '\n';

  // The same heads at all sizes.
  const Shape<Size> shape{Size::symbol("B"), Size::symbol("H"), Size::symbol("S"), Size::symbol("D")};
  const Layout<Size> layout = dense(shape, {0, 2, 1, 3});
  Facts facts;
  facts.declare(layout);  // each symbol of the shape is at least 1
  std::cout << to_string(ask_collapse(layout, 0, 1, facts).condition) << '\n';  // B == 1 or H == 1 or S == 1
  facts.assume(eq(shape[2], 1));
  std::cout << to_string(ask_collapse(layout, 0, 1, facts).verdict) << '\n';  // always
}
