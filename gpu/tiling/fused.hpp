// Describing a fused step to its kernel.
#pragma once

#include <stridewise/gpu/kernel.hpp>
#include <stridewise/lowering/check/program.hpp>

namespace stridewise::gpu {

/// The program is a fused step whose result is not empty. The kernel's arguments are each tensor's first element.
/// Throws Undecided for types, sizes or a schedule that the kernel does not take.
Kernel fused_kernel(const lowering::BoundProgram& bound);

}  // namespace stridewise::gpu
