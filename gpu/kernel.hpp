// One of our kernels, fitted to one nest.
#pragma once

#include <bit>
#include <string>
#include <variant>

#include <stridewise/gpu/kernels/copy.hpp>
#include <stridewise/gpu/kernels/fused.hpp>
#include <stridewise/lowering/plan.hpp>

namespace stridewise::gpu {

struct Kernel {
  std::variant<kernels::PlainNest, kernels::TiledCopy, kernels::TiledContraction, kernels::Finishing,
               kernels::FusedPair>
      description;
  Int blocks = 1;
  Int threads = 1;
  Int shared_bytes = 0;
  /// Offsets have 64 bits, unless every one that the kernel forms fits 32.
  bool wide = true;
};

/// A nest with the types of its buffers, which start at multiples of `alignment` bytes.
struct TypedNest {
  lowering::Nest nest;
  DType inputs;
  DType results;
  Int alignment;
};

/// The kernel that the model ranks at `choice`, counting from 0, or else the last. Its arguments are the nest's starts.
Kernel kernel_for(const TypedNest& typed, std::size_t choice = 0);
Kernel plain_kernel(const TypedNest& typed);
/// Writes the three arrays of pointers to the points of `typed.nest.kept`, one after the other.
Kernel pointer_kernel(const TypedNest& typed);

/// A copy with an epilogue, whose addends have an axis for each of its loops.
Kernel finish_kernel(const TypedNest& typed, const lowering::Epilogue<Layout<Int>>& epilogue);

template <class Place>
kernels::Ending ending_of(const lowering::Epilogue<Place>& epilogue, DType addends) {
  // The bits of -0 are the one Word that has no literal.
  return {std::bit_cast<kernels::Word>(epilogue.scale + 0.0),
          static_cast<Int>(epilogue.activation),
          static_cast<Int>(addends),
          info(addends).bytes,
          {epilogue.addends[lowering::bias].has_value(), epilogue.addends[lowering::residual].has_value()}};
}

/// CUDA C++ that defines `stridewise_kernel`, given the files of kernels/ as headers.
std::string source_of(const Kernel& kernel);
/// The kind of kernel and its tile, in words.
std::string to_string(const Kernel& kernel);

}  // namespace stridewise::gpu
