#include <stridewise/api/graph_file.hpp>
#include <stridewise/graph/formats/sw.hpp>

namespace stridewise::api {

Graph load_graph(const std::filesystem::path& path) {
  if (path.extension() == ".onnx") throw Undecided(path.string() + ": ONNX files cannot be read yet");
  return read_graph(read_source(path));
}

}  // namespace stridewise::api
