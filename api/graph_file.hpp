// A graph from a file in any format that we read.
#pragma once

#include <stridewise/graph/formats/migraphx.hpp>
#include <stridewise/graph/formats/onnx/decode.hpp>

namespace stridewise::api {

/// A dump becomes a graph only beside the graph that it is compared with.
using GraphFile = std::variant<Graph, migraphx::Dump>;

/// By its name or else by its first byte, since a pipe has no name.
bool is_onnx(InputFile& file);

/// Throws Error with the file and the place.
GraphFile load_graph(InputFile& file);

}  // namespace stridewise::api
