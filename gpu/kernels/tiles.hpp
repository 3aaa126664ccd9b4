// Moving tiles between global and shared memory.
//
// The files of this folder are compiled twice: by NVRTC, for one plan, whose description is then a constant; and by the
// host's compiler, for the tests. So they include nothing from outside, and reach the hardware only through the type
// `Gpu` (hardware.cuh, or an emulation).
//
// A tile is a box in the space of a nest's loops. A walk visits one operand's part of a tile in the order of its
// addresses, a vector at a time. To transpose [a=384, b=384] in tiles of 64 x 64, one walk has the legs b then a, and
// the other a then b; both know where each element lies in shared memory.
#pragma once

#ifdef __CUDACC__
#define STRIDEWISE_KERNEL __host__ __device__ __forceinline__
#define STRIDEWISE_UNROLL _Pragma("unroll")
#define STRIDEWISE_INLINE __attribute__((always_inline))
#else
#define STRIDEWISE_KERNEL inline
#define STRIDEWISE_UNROLL
#define STRIDEWISE_INLINE
#endif

namespace stridewise::gpu::kernels {

/// Descriptions hold only these, so that one can be printed as a flat list.
using Word = long;

inline constexpr int max_axes = 10;

struct Axis {
  Word extent;
  Word tile;
  Word strides[3];
};

/// Tiles are numbered with the first axis fastest.
struct Space {
  Word rank;
  Axis axes[max_axes];
};

struct Leg {
  Word axis;
  Word count;
  Word step;  ///< Along the axis: the width of a vector for the first leg, and otherwise 1.
  Word shared_stride;
};

struct Walk {
  Word operand;
  Word element_bytes;
  Word vectors;
  Word reused;   ///< Many blocks read the same data, so it is worth keeping in the first-level cache.
  Word swizzle;  ///< See `swizzled`.
  Word rank;
  Leg legs[max_axes];
};

struct alignas(16) Vector {
  unsigned words[4];
};

/// The index of a tile's first element.
struct Origin {
  int index[max_axes];
};

/// Sets the origin along the axes `first .. last - 1` to that of the tile with this number among them.
STRIDEWISE_KERNEL void move_to_tile(Origin& origin, const Space& space, Word first, Word last, unsigned number) {
  STRIDEWISE_UNROLL
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis < first || axis >= last) continue;
    const Axis& along = space.axes[axis];
    const auto tiles = static_cast<unsigned>((along.extent + along.tile - 1) / along.tile);
    origin.index[axis] = static_cast<int>(number % tiles) * static_cast<int>(along.tile);
    number /= tiles;
  }
}

/// Spreads rows over the banks of shared memory: three higher bits of a byte's place choose among eight 16-byte slots.
STRIDEWISE_KERNEL unsigned swizzled(unsigned place, Word shift) {
  return shift == 0 ? place : place ^ ((place >> (shift - 4)) & 0x70U);
}

template <class Offset>
struct Visit {
  Offset global;    ///< In elements.
  unsigned shared;  ///< In bytes, before the swizzle.
  bool in_tile;
  bool in_tensor;  ///< The last tile along an axis may reach past the end.
};

template <class Offset>
STRIDEWISE_KERNEL Visit<Offset> visit(const Space& space, const Walk& walk, const Origin& origin, unsigned number) {
  const bool in_tile = number < walk.vectors;
  if (!in_tile) number = 0;
  Visit<Offset> at{0, 0, in_tile, in_tile};
  STRIDEWISE_UNROLL
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis >= space.rank) continue;
    at.global += static_cast<Offset>(origin.index[axis]) * static_cast<Offset>(space.axes[axis].strides[walk.operand]);
  }
  STRIDEWISE_UNROLL
  for (int position = 0; position < max_axes; ++position) {
    if (position >= walk.rank) continue;
    const Leg& leg = walk.legs[position];
    const Axis& along = space.axes[leg.axis];
    const auto count = static_cast<unsigned>(leg.count);
    const auto index = static_cast<int>((position + 1 == walk.rank ? number : number % count) * leg.step);
    number /= count;
    at.global += static_cast<Offset>(index) * static_cast<Offset>(along.strides[walk.operand]);
    at.shared += index * static_cast<unsigned>(leg.shared_stride * walk.element_bytes);
    if (along.extent % along.tile != 0) at.in_tensor &= origin.index[leg.axis] + index < static_cast<int>(along.extent);
  }
  return at;
}

STRIDEWISE_KERNEL int vector_bytes(const Walk& walk) {
  return static_cast<int>(walk.legs[0].step * walk.element_bytes);
}

/// Whether the elements of a vector are neighbours in shared memory too.
STRIDEWISE_KERNEL bool stays_whole(const Walk& walk) {
  return walk.legs[0].step == 1 || walk.legs[0].shared_stride == 1;
}

/// Where one element of the vector at `first` lies in shared memory.
STRIDEWISE_KERNEL unsigned element_place(const Walk& walk, unsigned first, int element) {
  return swizzled(first + element * static_cast<unsigned>(walk.legs[0].shared_stride * walk.element_bytes),
                  walk.swizzle);
}

STRIDEWISE_KERNEL Vector element_of(const Vector& vector, int element, int bytes) {
  if (bytes == 8) return {{vector.words[element == 0 ? 0 : 2], vector.words[element == 0 ? 1 : 3]}};
  return {{vector.words[element * bytes / 4] >> (element * bytes % 4 * 8)}};
}

/// The element's place in `vector` must hold zeros.
STRIDEWISE_KERNEL void insert_element(Vector& vector, int element, int bytes, const Vector& value) {
  vector.words[element * bytes / 4] |= value.words[0] << (element * bytes % 4 * 8);
  if (bytes == 8) vector.words[element * 2 + 1] = value.words[1];
}

/// What lies past the tensor's end becomes zero. The tile is complete after `Gpu::wait` and a barrier.
template <class Gpu, class Offset>
STRIDEWISE_KERNEL void load_tile(const Space& space, const Walk& walk, const Origin& origin, int threads,
                                 const char* tensor, unsigned tile) {
  constexpr int loads_in_flight = 8;
  const auto element_bytes = static_cast<int>(walk.element_bytes);
  const int bytes = vector_bytes(walk);
  const bool direct = stays_whole(walk) && bytes >= 4;
  const auto rounds = static_cast<int>((walk.vectors + threads - 1) / threads);
  STRIDEWISE_UNROLL
  for (int first = 0; first < rounds; first += loads_in_flight) {
    Vector values[loads_in_flight] = {};
    STRIDEWISE_UNROLL
    for (int round = 0; round < loads_in_flight; ++round) {
      if (first + round >= rounds) continue;
      const Visit<Offset> at = visit<Offset>(space, walk, origin, (first + round) * threads + Gpu::thread());
      const char* from = tensor + static_cast<Word>(at.in_tensor ? at.global : 0) * element_bytes;
      if (direct && at.in_tile) {
        Gpu::copy_async(tile + element_place(walk, at.shared, 0), from, bytes, at.in_tensor, walk.reused);
      }
      if (!direct && at.in_tensor) values[round] = Gpu::load(from, bytes);
    }
    STRIDEWISE_UNROLL
    for (int round = 0; round < loads_in_flight; ++round) {
      if (direct || first + round >= rounds) continue;
      const Visit<Offset> at = visit<Offset>(space, walk, origin, (first + round) * threads + Gpu::thread());
      if (!at.in_tile) continue;
      STRIDEWISE_UNROLL
      for (int element = 0; element < walk.legs[0].step; ++element) {
        Gpu::store(Gpu::shared() + tile + element_place(walk, at.shared, element), element_bytes,
                   element_of(values[round], element, element_bytes));
      }
    }
  }
}

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void store_tile(const Space& space, const Walk& walk, const Origin& origin, int threads,
                                  unsigned tile, char* tensor) {
  const auto element_bytes = static_cast<int>(walk.element_bytes);
  STRIDEWISE_UNROLL
  for (int first = 0; first < walk.vectors; first += threads) {
    const Visit<Offset> at = visit<Offset>(space, walk, origin, first + Gpu::thread());
    if (!at.in_tensor) continue;
    Vector value = {};
    if (stays_whole(walk)) {
      value = Gpu::load(Gpu::shared() + tile + element_place(walk, at.shared, 0), vector_bytes(walk));
    } else {
      STRIDEWISE_UNROLL
      for (int element = 0; element < walk.legs[0].step; ++element) {
        const char* from = Gpu::shared() + tile + element_place(walk, at.shared, element);
        insert_element(value, element, element_bytes, Gpu::load(from, element_bytes));
      }
    }
    Gpu::store(tensor + static_cast<Word>(at.global) * element_bytes, vector_bytes(walk), value);
  }
}

/// What every kernel is given: the first element of each operand, and room for a pointer array.
struct Arguments {
  char* operands[3];
  char** table;
  char* addends[2];
  /// For two products back to back: the second one's right operand, and the first one's addends.
  char* third;
  char* inner_addends[2];
};

}  // namespace stridewise::gpu::kernels
