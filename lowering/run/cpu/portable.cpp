#include <stridewise/lowering/run/cpu/vector_code.hpp>

constinit const stridewise::lowering::cpu::Kernels stridewise::lowering::cpu::portable_kernels =
    kernels_named("16-byte vectors");
