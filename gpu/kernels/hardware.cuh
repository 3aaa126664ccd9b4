// The instructions that the kernels use, for sm_80 and later. Every argument that chooses one is a constant by then.
#pragma once

#include "tiles.hpp"

namespace stridewise::gpu::kernels {

struct Hardware {
  template <int threads>
  static __forceinline__ void assume_threads() {
    __builtin_assume(threadIdx.x < threads);
  }
  static __forceinline__ unsigned thread() { return threadIdx.x; }
  static __forceinline__ unsigned block() { return blockIdx.x; }
  static __forceinline__ void barrier() { __syncthreads(); }

  static __forceinline__ char* shared() {
    extern __shared__ __align__(128) char memory[];
    return memory;
  }
  static __forceinline__ unsigned shared_address(unsigned place) { return __cvta_generic_to_shared(shared()) + place; }

  static __forceinline__ Vector load(const char* from, int bytes) {
    if (bytes == 1) return {{*reinterpret_cast<const unsigned char*>(from)}};
    if (bytes == 2) return {{*reinterpret_cast<const unsigned short*>(from)}};
    if (bytes == 4) return {{*reinterpret_cast<const unsigned*>(from)}};
    if (bytes == 8) {
      const uint2 pair = *reinterpret_cast<const uint2*>(from);
      return {{pair.x, pair.y}};
    }
    const uint4 whole = *reinterpret_cast<const uint4*>(from);
    return {{whole.x, whole.y, whole.z, whole.w}};
  }

  static __forceinline__ void store(char* to, int bytes, const Vector& value) {
    const unsigned* words = value.words;
    if (bytes == 1) *reinterpret_cast<unsigned char*>(to) = words[0];
    if (bytes == 2) *reinterpret_cast<unsigned short*>(to) = words[0];
    if (bytes == 4) *reinterpret_cast<unsigned*>(to) = words[0];
    if (bytes == 8) *reinterpret_cast<uint2*>(to) = uint2{words[0], words[1]};
    if (bytes == 16) *reinterpret_cast<uint4*>(to) = uint4{words[0], words[1], words[2], words[3]};
  }

  /// Writes zeros, and reads nothing, unless `real`.
  static __forceinline__ void copy_async(unsigned place, const char* from, int bytes, bool real, bool reused) {
    const unsigned to = shared_address(place);
    const int taken = real ? bytes : 0;
    if (bytes == 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(taken));
    if (bytes == 8) asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(from), "r"(taken));
    if (bytes == 16 && reused)
      asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(taken));
    if (bytes == 16 && !reused)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(taken));
  }
  static __forceinline__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
  /// Until at most `pending` of this thread's latest groups are still on their way.
  static __forceinline__ void wait(int pending) {
    if (pending == 0) asm volatile("cp.async.wait_group 0;" ::: "memory");
    if (pending == 1) asm volatile("cp.async.wait_group 1;" ::: "memory");
    if (pending >= 2) asm volatile("cp.async.wait_group 2;" ::: "memory");
  }

  static __forceinline__ Vector load_matrices(unsigned place, bool transposed) {
    Vector out;
    if (transposed) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(out.words[0]), "=r"(out.words[1]), "=r"(out.words[2]), "=r"(out.words[3])
                   : "r"(shared_address(place)));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(out.words[0]), "=r"(out.words[1]), "=r"(out.words[2]), "=r"(out.words[3])
                   : "r"(shared_address(place)));
    }
    return out;
  }

  static __forceinline__ void multiply_add(float (&sums)[4], const Vector& a, unsigned b0, unsigned b1, bool bfloat) {
#define STRIDEWISE_MMA(type)                                                 \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b0), "r"(b1))
    if (bfloat) {
      STRIDEWISE_MMA("bf16");
    } else {
      STRIDEWISE_MMA("f16");
    }
#undef STRIDEWISE_MMA
  }

  /// Two floats of 16 bits, `low` in the lower half.
  static __forceinline__ unsigned narrow(float low, float high, bool bfloat) {
    unsigned pair;
    if (bfloat) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
  }

  static __forceinline__ float widen(unsigned half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(half)));
    return value;
  }

  template <class Real>
  static __forceinline__ Real error_function(Real value) {
    return erf(value);
  }
  template <class Real>
  static __forceinline__ Real hyperbolic_tangent(Real value) {
    return tanh(value);
  }

  static __forceinline__ double double_of(Word bits) { return __longlong_as_double(bits); }
  static __forceinline__ unsigned bits_of(float value) { return __float_as_uint(value); }
  static __forceinline__ float float_of(unsigned bits) { return __uint_as_float(bits); }
};

}  // namespace stridewise::gpu::kernels
