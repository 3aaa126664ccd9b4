// The table of commands. Each is defined in the file of its name.
#pragma once

#include "command.hpp"

namespace stridewise::cli {

inline std::vector<Command> commands() {
  std::vector<Command> table;
  return table;
}

}  // namespace stridewise::cli
