// A counterexample as JSON and as files.
#pragma once

#include <filesystem>

#include <stridewise/api/report.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise::api {

/// Sets "reason", "counterexample" and "first_difference".
void add_counterexample(Json& report, const Counterexample& found, const Graph& before, const Graph& after);

/// Writes `NAME.npy` for each input.
void save_inputs(const Counterexample& found, const std::filesystem::path& folder);

/// Creates the folder if it is missing. Throws Error.
std::filesystem::path made_folder(const std::filesystem::path& folder);

}  // namespace stridewise::api
