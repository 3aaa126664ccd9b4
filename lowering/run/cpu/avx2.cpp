#include <stridewise/lowering/run/cpu/vector_code.hpp>

constinit const stridewise::lowering::cpu::Kernels stridewise::lowering::cpu::avx2_kernels = kernels_named("AVX2");
