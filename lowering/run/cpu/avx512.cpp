#include <stridewise/lowering/run/cpu/vector_code.hpp>

constinit const stridewise::lowering::cpu::Kernels stridewise::lowering::cpu::avx512_kernels = kernels_named("AVX-512");
