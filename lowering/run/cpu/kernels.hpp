// What the CPU's vector kernels are told. They are built once for each instruction set, from vector_code.hpp.
//
// Those builds include nothing else of ours: an inline function that they shared with other files could be linked
// with instructions that the processor lacks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridewise::lowering::cpu {

using Index = std::int64_t;

/// Each vector of a product holds neighbouring points of one loop. This is the role of that loop.
enum class Lanes {
  columns,  ///< An element of the left operand times a vector of the right.
  batch,    ///< Vector times vector, each lane a product of its own.
  terms,    ///< Vector times vector, and the lanes are added up at the end.
};

struct Hop {
  Index from = 0, to = 0;
};

/// A copy of `rows` x `columns` elements at each of some origins.
struct Planes {
  enum class Kind {
    runs,        ///< Columns are contiguous on both sides.
    transposed,  ///< Rows are contiguous in the source, and columns in the destination.
    scattered,
  };
  Kind kind;
  Index rows, columns;
  Hop row, column;
  const Hop* origins;
  Index origin_count;
};

/// A batch's matrix, a row or a column, by its offsets in the three operands.
struct Place {
  Index left = 0, right = 0, result = 0;
  Index lanes = 0;  ///< How many lanes are in use, where this place is a vector.
};

struct Places {
  const Place* first;
  Index count;
};

/// Cache lines to ask for, a few at a time, while products are made.
struct Lines {
  std::uintptr_t base = 0;
  const Index* next = nullptr;
  const Index* end = nullptr;
};

/// For each matrix, row and column: result (+)= the sum over t < terms of left[t * left_step] * right[t * right_step].
struct Products {
  Lanes lanes;
  Places matrices, rows, columns;
  Index terms, left_step, right_step;
  const void* left;
  const void* right;
  void* result;
  bool accumulate;
  Lines ahead[2];
};

/// The sums that stay in registers.
struct RegisterTile {
  int rows, columns;
};

constexpr RegisterTile register_tile(Lanes lanes, int vector_bytes) {
  return {lanes == Lanes::columns ? 6 : 4, vector_bytes == 64 ? 4 : 2};
}

/// A batch of single sums with up to so many terms, such as an elementwise product, needs no register tiles.
constexpr Index most_streamed_terms = 8;

using CopyKernel = void (*)(const Planes& planes, const void* from, void* to);
using ProductKernel = void (*)(const Products& products);

struct Kernels {
  const char* name;
  int vector_bytes;
  CopyKernel copy[4];         ///< For elements of 1, 2, 4 and 8 bytes.
  ProductKernel multiply[2];  ///< For f32 and f64.
};

extern const Kernels portable_kernels, avx2_kernels, avx512_kernels;

}  // namespace stridewise::lowering::cpu
