// The words for a counterexample.
#pragma once

#include "command.hpp"

namespace stridewise::cli {

/// A string without its quotes, and null as "undefined".
std::string text_of(const Json& value);
/// The items of a list, or `key=value` for those of an object.
std::string listed(const Json& items, const char* separator = ", ");

/// The details of a refuted verdict, on indented lines.
void print_counterexample(const Json& report);

}  // namespace stridewise::cli
