// Any nest, with a thread for each point of its kept loops. It also fills pointer arrays.
#pragma once

#include "tiles.hpp"

namespace stridewise::gpu::kernels {

/// Kept and summed loops each have fewer than 2^63 points, and no loop has extent 1.
inline constexpr int max_plain_loops = 126;
inline constexpr int plain_threads = 256;

enum Job : Word { move, convert, contract, fill_table };
/// As in DType.
enum Element : Word { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, i16, i32 };

struct PlainNest {
  Word job;
  Word types[3];
  Word element_bytes[3];
  Word points;
  Word terms;
  Word threads;  ///< In the grid.
  Word kept_rank;
  Word rank;
  Axis loops[max_plain_loops];  ///< The fastest first. Their `tile` is unused.
};

/// Moves the arguments to a point of the loops `first .. last - 1`.
template <class Offset>
STRIDEWISE_KERNEL Arguments at_point(const PlainNest& nest, Word first, Word last, Offset point, Arguments at) {
  STRIDEWISE_UNROLL
  for (Word number = first; number < last; ++number) {
    const auto extent = static_cast<Offset>(nest.loops[number].extent);
    STRIDEWISE_UNROLL
    for (int operand = 0; operand < 3; ++operand) {
      at.operands[operand] += point % extent * nest.loops[number].strides[operand] * nest.element_bytes[operand];
    }
    point /= extent;
  }
  return at;
}

/// Any float but f64.
template <class Gpu>
STRIDEWISE_KERNEL float load_float(Word type, Word bytes, const char* from) {
  const unsigned bits = Gpu::load(from, static_cast<int>(bytes)).words[0];
  switch (type) {
    case f16: return Gpu::widen(bits);
    case bf16: return Gpu::float_of(bits << 16U);
    case f8e5m2: return Gpu::widen(bits << 8U);
    case f8e4m3: return 256 * Gpu::widen((bits & 0x7fU) == 0x7f ? 0x7fff : (bits & 0x80U) << 8U | (bits & 0x7fU) << 7U);
    default: return Gpu::float_of(bits);
  }
}

template <class Gpu>
STRIDEWISE_KERNEL float load_float(const PlainNest& nest, const Arguments& at, int operand) {
  return load_float<Gpu>(nest.types[operand], nest.element_bytes[operand], at.operands[operand]);
}

template <class Gpu>
STRIDEWISE_KERNEL void store_float(const PlainNest& nest, const Arguments& at, float value) {
  const unsigned bits = nest.types[2] == f32 ? Gpu::bits_of(value) : Gpu::narrow(value, 0, nest.types[2] == bf16);
  Gpu::store(at.operands[2], static_cast<int>(nest.element_bytes[2]), {{bits}});
}

template <class Value>
STRIDEWISE_KERNEL Value& element(const Arguments& at, int operand) {
  return *reinterpret_cast<Value*>(at.operands[operand]);
}

/// An i8 or an i32, as the bits of an i32.
STRIDEWISE_KERNEL unsigned load_integer(const PlainNest& nest, const Arguments& at, int operand) {
  return nest.types[operand] == i8 ? element<signed char>(at, operand) : element<int>(at, operand);
}

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void sum_products(const PlainNest& nest, const Arguments& at) {
  double wide = 0;
  float narrow = 0;
  unsigned whole = 0;
  for (Offset term = 0; term < nest.terms; ++term) {
    const Arguments factors = at_point(nest, nest.kept_rank, nest.rank, term, at);
    if (nest.types[0] == f64) {
      wide += element<double>(factors, 0) * element<double>(factors, 1);
    } else if (nest.types[2] == i32) {
      whole += load_integer(nest, factors, 0) * load_integer(nest, factors, 1);
    } else {
      narrow += load_float<Gpu>(nest, factors, 0) * load_float<Gpu>(nest, factors, 1);
    }
  }
  if (nest.types[0] == f64) {
    element<double>(at, 2) = wide;
  } else if (nest.types[2] == i32) {
    element<unsigned>(at, 2) = whole;
  } else {
    store_float<Gpu>(nest, at, narrow);
  }
}

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void run(const PlainNest& nest, const Arguments& arguments) {
  for (Word point = Word{Gpu::block()} * plain_threads + Gpu::thread(); point < nest.points; point += nest.threads) {
    const Arguments at = at_point(nest, 0, nest.kept_rank, static_cast<Offset>(point), arguments);
    const auto bytes = static_cast<int>(nest.element_bytes[0]);
    if (nest.job == move) Gpu::store(at.operands[2], bytes, Gpu::load(at.operands[0], bytes));
    if (nest.job == convert && nest.types[2] == i32) element<unsigned>(at, 2) = load_integer(nest, at, 0);
    if (nest.job == convert && nest.types[2] != i32) store_float<Gpu>(nest, at, load_float<Gpu>(nest, at, 0));
    if (nest.job == contract) sum_products<Gpu, Offset>(nest, at);
    if (nest.job != fill_table) continue;
    STRIDEWISE_UNROLL
    for (int operand = 0; operand < 3; ++operand) arguments.table[operand * nest.points + point] = at.operands[operand];
  }
}

}  // namespace stridewise::gpu::kernels
