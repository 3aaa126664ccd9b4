// A counterexample as JSON and as files.
#pragma once

#include <filesystem>

#include <stridewise/api/report.hpp>

namespace stridewise {
struct Counterexample;
class Graph;
}  // namespace stridewise

namespace stridewise::api {

/// Sets the fields that docs/refutations.md lists, and "around" if the request asks for a page.
void add_counterexample(Json& report, const Counterexample& found, const Graph& before, const Graph& after,
                        const Json& request);

/// Those fields in words, each under a heading.
std::vector<std::pair<std::string, std::string>> details_of(const Json& report);
/// A string without its quotes, and null as "undefined".
std::string text_of(const Json& value);
/// The items of a list, or `key=value` for those of an object.
std::string listed(const Json& items, const char* separator = ", ");

/// `NAME.npy` within the folder, whatever the name holds.
std::filesystem::path array_file(const std::filesystem::path& folder, const std::string& name);
/// Writes that file for each input.
void save_inputs(const Counterexample& found, const std::filesystem::path& folder);

}  // namespace stridewise::api
