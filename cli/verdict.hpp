// The flags and the words that `verify`, `prove` and `trace` share.
#pragma once

#include "command.hpp"

namespace stridewise::cli {

/// `options` followed by the flags that api/verdict.hpp reads.
std::vector<Option> with_proof_options(std::vector<Option> options);

/// The verdict on the current line, and its details on indented lines below.
void print_verdict(const Json& report);

}  // namespace stridewise::cli
