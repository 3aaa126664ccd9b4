#pragma once

#include <string>

namespace stridewise::gpu {

/// Machine code for an architecture such as 90, by NVRTC. It needs no device. Throws Undecided with the compiler's log.
std::string compile_to_cubin(const std::string& source, int architecture);

}  // namespace stridewise::gpu
