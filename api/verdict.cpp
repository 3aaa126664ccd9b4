#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <stridewise/api/verdict.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/proof.hpp>

namespace stridewise::api {
namespace {

constexpr double max_timeout_seconds = 1e6;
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

NpyArray as_npy(const Array& array) {
  const Int count = element_count(array.shape);
  if (count > max_saved_elements) throw Error("the counterexample's inputs are too large to save");
  const Int bytes = info(array.type).bytes;
  NpyArray result{array.type, array.shape, std::vector<std::byte>(count * bytes)};
  for (Int position = 0; position < count; ++position) {
    const Number value = array.formula ? array.formula(position) : array.values[position];
    std::byte* place = &result.data[position * bytes];
    if (is_float(array.type)) {
      store_element(array.type, place, static_cast<double>(value));
    } else {
      const auto bits = static_cast<Int>(round_to(DType::i64, value));
      std::memcpy(place, &bits, bytes);
    }
  }
  return result;
}

std::filesystem::path made_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Error(fmt::format("{}: {}", folder.string(), error.message()));
  return folder;
}

}  // namespace

VerifyOptions verify_options(const Json& request) {
  VerifyOptions options{.allow_empty = request.value("allow_empty", false),
                        .keep_obligations = request.contains("emit_smt")};
  for (const std::string& text : request.value("assume", std::vector<std::string>())) {
    Condition defined;
    const Condition assumption = parse_condition(text, &defined);
    options.assumptions.push_back(assumption && defined);
  }
  if (request.contains("timeout")) {
    const double seconds = request.at("timeout");
    if (!(seconds > 0 && seconds <= max_timeout_seconds))
      throw Error("the timeout must be above 0 and at most 1e6 seconds");
    options.timeout = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  }
  if (const std::string wanted = request.value("require", "reals"); wanted != "bits" && wanted != "reals") {
    throw Error(fmt::format("'{}' is no exactness that can be required: those are bits and reals", wanted));
  }
  return options;
}

Report verdict_report(const Verdict& verdict, const Graph& before, const Graph& after, const Json& request) {
  if (verdict.kind == Verdict::Kind::unknown)
    return {{{"verdict", "unknown"}, {"reason", verdict.reason}}, Status::unknown};
  if (verdict.kind == Verdict::Kind::refuted) {
    Report report{{{"verdict", "refuted"}}, Status::refuted};
    add_counterexample(report.value, *verdict.counterexample, before, after);
    return report;
  }
  const bool bits = verdict.exactness == Exactness::bits;
  Report report{{{"verdict", "proved"},
                 {"exactness", bits ? "bits" : "reals"},
                 {"assumptions", verdict.assumptions},
                 {"example", verdict.example}}};
  if (!bits && request.value("require", "") == "bits") {
    report.value.update({{"verdict", "unknown"}, {"reason", "it is proved in exact arithmetic, and not to the bit"}});
    report.status = Status::unknown;
  }
  return report;
}

void save_evidence(const Verdict& verdict, const Json& request, const std::string& name) {
  if (verdict.counterexample && request.contains("save_inputs")) {
    const std::filesystem::path folder =
        made_folder(std::filesystem::path(request.at("save_inputs").get<std::string>()) / name);
    for (const auto& [input, array] : verdict.counterexample->inputs) {
      std::string file;
      for (const char letter : input)
        file += letter == '/' || letter == '%' ? fmt::format("%{:X}", letter) : std::string(1, letter);
      write_npy(folder / (file + ".npy"), as_npy(array));
    }
  }
  if (verdict.kind == Verdict::Kind::proved && request.contains("emit_smt")) {
    const std::set<std::string> scripts(verdict.obligations.begin(), verdict.obligations.end());
    write_file(
        made_folder(request.at("emit_smt").get<std::string>()) / ((name.empty() ? "proof" : name) + ".smt2"),
        {fmt::format("; {} obligations. Each must be unsat.\n{}", scripts.size(), fmt::join(scripts, "(reset)\n"))});
  }
}

}  // namespace stridewise::api
