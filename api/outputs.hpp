// What a request would write, checked before its work starts, and what it prints.
#pragma once

#include <filesystem>
#include <vector>

#include <stridewise/api/report.hpp>

namespace stridewise::api {

using Paths = std::vector<std::filesystem::path>;

/// Throws Error if one of `files`, or of the request's "report", "save_inputs" and "emit_smt", cannot be written, or
/// could replace one of `inputs`, under whatever name, or a file in which a model among them keeps its weights.
void check_outputs(const Json& request, const Paths& inputs, Paths files = {});

/// Whether the request names standard output as a file to write.
bool writes_standard_output(const Json& request);

/// The report with each text made `visible`, so that no name can move the cursor or pose as a line of the answer.
Json for_a_terminal(const Json& report);

}  // namespace stridewise::api
