// A graph from a file in any format that we read.
#pragma once

#include <filesystem>

#include <stridewise/graph/graph.hpp>

namespace stridewise::api {

/// Throws Error with the file and the place.
Graph load_graph(const std::filesystem::path& path);

}  // namespace stridewise::api
