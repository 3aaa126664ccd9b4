#include <cmath>

#include <fmt/format.h>
#include <stridewise/api/counterexample.hpp>
#include <stridewise/api/page.hpp>
#include <stridewise/graph/formats/names.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/output.hpp>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/replay.hpp>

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

NpyArray as_npy(const Array& array) {
  const Int count = element_count(array.shape);
  if (!array.formula) return {array.type, array.shape, encode_elements(array.type, array.values)};
  NpyArray result{array.type, array.shape};
  for (Int position = 0; position < count; ++position) {
    const std::vector<std::byte> bytes = encode_elements(array.type, std::array{array.formula(position)});
    result.data.insert(result.data.end(), bytes.begin(), bytes.end());
  }
  return result;
}

}  // namespace

void add_counterexample(Json& report, const Counterexample& found, const Graph& before, const Graph& after,
                        const Json& request) {
  report["reason"] = found.reason;
  Json& example = report["counterexample"] = {{"sizes", found.sizes}, {"output", output_name(before, found.output)}};
  const DType type = before[before.outputs[found.output]].type;
  if (found.has_element) {
    example.update(
        {{"index", found.index}, {"before", value_of(type, found.before)}, {"after", value_of(type, found.after)}});
  }
  Findings plain;
  if (const auto& nodes = found.first_difference)
    plain.divergence = {site_at(before, nodes->first), site_at(after, nodes->second)};
  const Findings& findings = found.findings ? *found.findings : plain;
  const Divergence& place = findings.divergence;
  if (findings.is_faint) {
    example["gap"] = static_cast<double>(found.after - found.before);
    example["too_faint_for"] = info(type).name;
  }
  if (place.before.first || place.after.first) {
    const auto name = [](const Site& site) { return site.first ? Json(site.origins[*site.first].name) : Json(); };
    const auto op = [](const Site& site) { return site.first ? Json(site.origins[*site.first].op) : Json(); };
    Json& first = report["first_difference"] = {{"before", name(place.before)}, {"after", name(place.after)}};
    if (found.findings)
      first.update({{"ops", Json::array({op(place.before), op(place.after)})}, {"differences", place.differences}});
    if (request.contains("report"))
      report["around"] = {{"before", neighbourhood(place.before)}, {"after", neighbourhood(place.after)}};
  }
  if (const auto& agreement = findings.agreement) {
    report["agreement"] = {{"condition", to_string(agreement->condition)},
                           {"proved", agreement->is_proved},
                           {"sizes_tried", agreement->sizes_tried}};
  }
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "undefined" : value.dump();
}

std::string listed(const Json& items, const char* separator) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : items.items())
    texts.push_back(items.is_object() ? key + "=" + text_of(value) : text_of(value));
  return fmt::format("{}", fmt::join(texts, separator));
}

std::vector<std::pair<std::string, std::string>> details_of(const Json& report) {
  std::vector<std::pair<std::string, std::string>> lines;
  if (!report.contains("counterexample")) return lines;
  const Json& example = report["counterexample"];
  if (!example["sizes"].empty()) lines.emplace_back("sizes", listed(example["sizes"]));
  if (example.contains("index")) {
    lines.emplace_back(fmt::format("at [{}]", listed(example["index"])),
                       fmt::format("{} before, {} after", text_of(example["before"]), text_of(example["after"])));
  }
  if (example.contains("too_faint_for")) {
    lines.emplace_back("note", fmt::format("the gap of {:.2g} is real, but a run in {} cannot show it for these inputs",
                                           example["gap"].get<double>(), text_of(example["too_faint_for"])));
  }
  if (report.contains("first_difference")) {
    const Json& first = report["first_difference"];
    const auto node = [&](const char* side, std::size_t which) -> std::string {
      if (first[side].is_null()) return "no such node";
      return text_of(first[side]) + (first.contains("ops") ? " (" + text_of(first["ops"][which]) + ")" : "");
    };
    lines.emplace_back("first difference", fmt::format("{} before, {} after", node("before", 0), node("after", 1)));
    for (const Json& difference : first.value("differences", Json::array()))
      lines.emplace_back("what differs", text_of(difference));
  }
  if (report.contains("agreement")) {
    const Json& agreement = report["agreement"];
    lines.emplace_back(agreement["proved"] == true ? "proved equal where"
                                                   : fmt::format("not proved, but of {} sizes tried they agree where",
                                                                 text_of(agreement["sizes_tried"])),
                       agreement["condition"]);
  }
  return lines;
}

std::filesystem::path array_file(const std::filesystem::path& folder, const std::string& name) {
  return folder / (file_name(name) + ".npy");
}

void save_inputs(const Counterexample& found, const std::filesystem::path& folder) {
  for (const auto& [input, array] : found.inputs) {
    if (element_count(array.shape) > max_saved_elements) throw Error("the arrays are too large to save");
  }
  made_folder(folder);
  for (const auto& [input, array] : found.inputs) write_npy(array_file(folder, input), as_npy(array));
}

}  // namespace stridewise::api
