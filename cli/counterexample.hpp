// The words for a counterexample.
#pragma once

#include <fmt/core.h>
#include <stridewise/api/counterexample.hpp>

#include "command.hpp"

namespace stridewise::cli {

using api::listed;
using api::text_of;

/// The details of a refuted verdict, on indented lines.
inline void print_counterexample(const Json& report) {
  for (const auto& [heading, text] : api::details_of(report)) fmt::print("  {}: {}\n", heading, text);
}

}  // namespace stridewise::cli
