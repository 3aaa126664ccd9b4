// A graph from a file in any format that we read.
#pragma once

#include <filesystem>

#include <stridewise/graph/formats/migraphx.hpp>

namespace stridewise::api {

/// A dump becomes a graph only beside the graph that it is compared with.
using GraphFile = std::variant<Graph, migraphx::Dump>;

inline bool is_onnx(const std::filesystem::path& path) { return path.extension() == ".onnx"; }

/// Throws Error with the file and the place.
GraphFile load_graph(const std::filesystem::path& path);

}  // namespace stridewise::api
