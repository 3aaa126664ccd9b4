#include <stridewise/api/graph_file.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/sw.hpp>

namespace stridewise::api {

bool is_onnx(InputFile& file) { return has_extension(file.path(), ".onnx") || onnx::begins_as_model(file); }

GraphFile load_graph(InputFile& file) {
  if (is_onnx(file)) return onnx::to_graph(*onnx::load(file));
  const Source source = file.text();
  if (has_extension(file.path(), ".sw") || !migraphx::is_migraphx_text(source.text)) return read_graph(source);
  migraphx::Log log = migraphx::read_log(source);
  if (log.dumps.size() > 1)
    throw PlacedError({log.dumps[1].first_line()}, "a second dump begins here: `trace` checks a log").in(source.name);
  return std::move(log.dumps[0]);
}

}  // namespace stridewise::api
