#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/page.hpp>
#include <stridewise/api/trace_folder.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/input.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/views.hpp>

namespace stridewise::api {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t number_width = 24;

/// Sorts `pass9` before `pass10`.
std::string with_padded_numbers(const fs::path& file) {
  const std::string name = file.stem();
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::strspn(&name[at], "0123456789");
    if (digits > 0) key.append(number_width - std::min(digits, number_width), '0');
    key += name.substr(at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key + '\0' + name;
}

std::vector<fs::path> models_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (has_extension(entry.path(), ".onnx") && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  }
  if (error) throw Error(fmt::format("{}: {}", folder.string(), error.message()));
  if (files.size() < 2)
    throw Error(fmt::format("{}: it needs two .onnx files or more, and has {}", folder.string(), files.size()));
  std::ranges::sort(files, {}, with_padded_numbers);
  return files;
}

/// Sizes above 1 and unlike each other, at which no axes merge by luck.
std::optional<Bindings> typical_sizes(const Graph& graph, const std::vector<Condition>& assumptions) {
  for (const Int scale : {8, 1, 32, 0}) {
    Bindings sizes;
    for (const std::string& name : graph.sizes) {
      const auto position = static_cast<Int>(sizes.size());
      sizes[name] = scale == 0 ? 2 : position == 0 ? 2 : (2 * position + 1) * scale;
    }
    const auto holds = [&](const Condition& assumption) { return evaluate(assumption, sizes); };
    if (std::ranges::all_of(assumptions, holds) && failed_requirement(graph, sizes) == nullptr) return sizes;
  }
  return std::nullopt;
}

/// Sets "violations", and "unchecked" if they could not be looked for.
void add_violations(Json& step, const fs::path& file, const Json& request, Violations& violations) {
  Json found = Json::array();
  try {
    const Graph graph = onnx::to_graph(*onnx::load(file), {.defaults_are_constants = true});
    const std::optional<Bindings> sizes = typical_sizes(graph, verify_options(request).assumptions);
    if (!sizes || std::ranges::any_of(graph.nodes(), &Node::nested)) throw Undecided("no sizes were found to do it at");
    const std::vector<Layout<Int>> layouts = layouts_as_views(graph, *sizes);
    const std::vector<bool> live = live_nodes(graph);
    violations.begin_next_graph();
    for (std::size_t position = 0; position < graph.size(); ++position) {
      const Node& node = graph[NodeId{position}];
      const Origin* origin = graph.origin_at(node.place);
      if (!live[position] || !node.is("matmul") || origin == nullptr || origin->inputs.size() < 2) continue;
      const Layout<Int>& a = layouts[static_cast<std::size_t>(node.operands[0])];
      const Layout<Int>& b = layouts[static_cast<std::size_t>(node.operands[1])];
      if (a.rank() < 2 || b.rank() < 2 || element_count(a.shape) == 0 || element_count(b.shape) == 0) continue;
      violations.check({node.type, a, b, layouts[position]},
                       {{"node", origin->name},
                        {"op", origin->op},
                        {"sizes", *sizes},
                        {"operands", Json::array({origin->inputs[0], origin->inputs[1]})}},
                       found);
    }
  } catch (const Undecided& limit) {
    step["unchecked"] =
        fmt::format("the matmuls were not checked against {}: {}", violations.target.name, limit.what());
  }
  step["violations"] = std::move(found);
}

Json step_of(const fs::path& file) {
  return {{"passes", Json::array({file.stem().string()})}, {"file", file.string()}};
}

}  // namespace

Report trace_folder(const Json& request, Violations& violations) {
  const std::vector<fs::path> files = models_in(request.at("log").get<std::string>());
  check_outputs(request, files);
  Json start = step_of(files[0]);
  add_violations(start, files[0], request, violations);
  for (Json& violation : start["violations"]) violation["new"] = false;
  Report report{{{"target", violations.target.name}, {"start", std::move(start)}, {"steps", Json::array()}}};
  Page page(request);
  for (std::size_t position = 1; position < files.size(); ++position) {
    Json pair = request;
    pair.update({{"before", files[position - 1].string()}, {"after", files[position].string()}});
    for (const char* folder : {"save_inputs", "emit_smt"}) {
      if (pair.contains(folder))
        pair[folder] = fs::path(pair[folder].get<std::string>()) / fmt::format("step{}", position);
    }
    Report values;
    try {
      values = compare_files(pair);
    } catch (const Undecided& limit) {
      values = {{{"verdict", "unknown"}, {"reason", limit.what()}}, Status::unknown};
    }
    page.offer(values, pair["before"], pair["after"]);
    Json step = step_of(files[position]);
    step["assumptions"] = Json::array();
    step.update(values.value);
    add_violations(step, files[position], request, violations);
    // A file says nothing of layouts, so only a pass that adds a violation is to blame for one.
    const bool breaks = has_new_violation(step["violations"]);
    if (!report.value.contains("first_fault") && (breaks || values.status == Status::refuted))
      report.value["first_fault"] = position - 1;
    report.status = worst(worst(report.status, values.status), breaks                       ? Status::refuted
                                                               : step.contains("unchecked") ? Status::unknown
                                                                                            : Status::done);
    report.value["steps"].push_back(std::move(step));
  }
  page.save();
  return report;
}

}  // namespace stridewise::api
