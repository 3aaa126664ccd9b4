#include <cmath>

#include <fmt/format.h>
#include <stridewise/api/counterexample.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/proof.hpp>

namespace stridewise::api {
namespace {

constexpr Int max_saved_elements = Int{1} << 30;

/// JSON has no infinity, and an undefined element is null.
Json value_of(DType type, Number value) {
  if (std::isnan(value)) return nullptr;
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (is_float(type)) return static_cast<double>(value);
  return value < 0 ? Json(static_cast<Int>(value)) : Json(static_cast<std::uint64_t>(value));
}

std::string node_name(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return node.name.empty() ? fmt::format("{} at line {}", node.op->name, node.place.line) : node.name;
}

NpyArray as_npy(const Array& array) {
  const Int count = element_count(array.shape);
  if (count > max_saved_elements) throw Error("the counterexample's inputs are too large to save");
  if (!array.formula) return {array.type, array.shape, encode_elements(array.type, array.values)};
  NpyArray result{array.type, array.shape};
  for (Int position = 0; position < count; ++position) {
    const std::vector<std::byte> bytes = encode_elements(array.type, std::array{array.formula(position)});
    result.data.insert(result.data.end(), bytes.begin(), bytes.end());
  }
  return result;
}

}  // namespace

void add_counterexample(Json& report, const Counterexample& found, const Graph& before, const Graph& after) {
  report["reason"] = found.reason;
  Json& example = report["counterexample"] = {{"sizes", found.sizes}, {"output", output_name(before, found.output)}};
  if (found.has_element) {
    const DType type = before[before.outputs[found.output]].type;
    example.update(
        {{"index", found.index}, {"before", value_of(type, found.before)}, {"after", value_of(type, found.after)}});
  }
  if (const auto& nodes = found.first_difference) {
    report["first_difference"] = {{"before", node_name(before, nodes->first)},
                                  {"after", node_name(after, nodes->second)}};
  }
}

std::filesystem::path made_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Error(fmt::format("{}: {}", folder.string(), error.message()));
  return folder;
}

void save_inputs(const Counterexample& found, const std::filesystem::path& folder) {
  made_folder(folder);
  for (const auto& [input, array] : found.inputs) {
    std::string file;
    for (const char letter : input)
      file += letter == '/' || letter == '%' ? fmt::format("%{:X}", letter) : std::string(1, letter);
    write_npy(folder / (file + ".npy"), as_npy(array));
  }
}

}  // namespace stridewise::api
