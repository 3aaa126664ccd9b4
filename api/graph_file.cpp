#include <stridewise/api/graph_file.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/sw.hpp>

namespace stridewise::api {

GraphFile load_graph(const std::filesystem::path& path) {
  if (is_onnx(path)) return onnx::to_graph(*onnx::load(path));
  const Source source = read_source(path);
  if (path.extension() == ".sw" || !migraphx::is_migraphx_text(source.text)) return read_graph(source);
  migraphx::Log log = migraphx::read_log(source);
  if (log.dumps.size() > 1)
    throw PlacedError({log.dumps[1].first_line()}, "a second dump begins here: `trace` checks a log").in(source.name);
  return std::move(log.dumps[0]);
}

}  // namespace stridewise::api
