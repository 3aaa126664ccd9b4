#pragma once

#include <string>
#include <vector>

namespace stridewise {

/// Those that `find_op` knows.
std::vector<std::string> op_names();

}  // namespace stridewise
