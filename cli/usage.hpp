// The mistakes that people make on a command line.
#pragma once

#include <span>

#include "command.hpp"

namespace stridewise::cli {

/// "save_inputs" came from `--save-inputs`.
std::string flag_of(std::string key);

struct Misuse {
  std::string cause;
  std::string advice;
};

/// Why the parser refused `words`, which follow the program's name. `cause` is its own account.
Misuse misuse_in(std::span<const Command> table, std::span<const std::string> words, std::string cause);

/// Throws Error with `advice` if one of `files`, a name or a list of them, ends in `extension`.
void refuse_extension(const Json& files, std::string_view extension, std::string_view advice);

/// Throws Error for a fact of `--assume` that is tied to no symbol of the arguments under `keys`, and so narrows
/// nothing.
void check_assumptions(const Json& arguments, std::initializer_list<const char*> keys);

}  // namespace stridewise::cli
