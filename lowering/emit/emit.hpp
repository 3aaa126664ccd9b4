// A proved program as source code for its target's library.
#pragma once

#include <stridewise/lowering/check/program.hpp>

namespace stridewise::lowering {

/// One C++17 file that defines `stridewise_NAME` and needs nothing of ours. Throws Error unless the name is made of
/// letters, digits and single underscores.
std::string emit(const ProvedProgram& proved, const std::string& name = "contract");

}  // namespace stridewise::lowering
