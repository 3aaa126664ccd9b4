#include <algorithm>

#include <fmt/format.h>
#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/models.hpp>
#include <stridewise/api/optimize.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/rules.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/output.hpp>
#include <stridewise/lowering/passes/optimize.hpp>
#include <stridewise/verifier/model.hpp>

namespace stridewise::api {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

Json list_passes() {
  Json list = Json::array();
  for (const lowering::PassInfo& pass : lowering::passes())
    list.push_back({{"name", pass.name}, {"summary", pass.summary}, {"rules", pass.rules}});
  return {{"passes", list}};
}

/// An input without either extension, such as a pipe, has the format that the output's name gives.
bool are_models(const fs::path& input, const fs::path& output) {
  const auto names_format = [](const fs::path& path) {
    return has_extension(path, ".onnx") || has_extension(path, ".sw");
  };
  const fs::path& named = names_format(input) ? input : output;
  if (!names_format(named)) throw Error(input.string() + ": it needs a .onnx or a .sw file");
  const bool models = has_extension(named, ".onnx");
  if (!has_extension(output, models ? ".onnx" : ".sw") && !is_stream(output))
    throw Error(fmt::format("{}: the output has the format of the input, so its name must end in {}", output.string(),
                            input.extension().string()));
  return models;
}

lowering::PassOptions pass_options(const Json& request) {
  lowering::PassOptions options{.assumptions = verify_options(request).assumptions};
  for (const std::string& name : request.value("skip", Texts())) {
    const auto has_it = [&](const lowering::PassInfo& pass) {
      return pass.name == name || std::ranges::count(pass.rules, name) > 0;
    };
    if (std::ranges::none_of(lowering::passes(), has_it))
      throw Error(fmt::format("there is no pass or rule '{}': --list names them", name));
    options.skipped.insert(name);
  }
  return options;
}

/// Each runs only at the ranks at which `verdicts` has it proved. One that is no rewrite gets a warning there.
std::vector<lowering::RewriteRule> proved_rules(const std::vector<RuleText>& texts, Json& verdicts) {
  std::vector<lowering::RewriteRule> rules;
  for (std::size_t position = 0; const RuleText& text : texts) {
    Json& verdict = verdicts.at(position++);
    const Json ranks = verdict.value("ranks", Json());
    try {
      rules.emplace_back(text, ranks.is_array() ? ranks.get<std::vector<Ranks>>() : std::vector<Ranks>());
    } catch (const Undecided& cause) {
      verdict["warnings"].push_back(fmt::format("it is not used: {}", cause.what()));
    }
  }
  return rules;
}

Json to_json(const std::vector<lowering::Note>& notes, const char* field) {
  Json list = Json::array();
  for (const lowering::Note& note : notes) list.push_back({{"node", note.node}, {field, note.what}});
  return list;
}

/// What is validated is what is written, read back.
struct Candidate {
  std::string bytes;
  Report validation;
  std::size_t nodes_before;
  std::size_t nodes_after;
};

Candidate from_model(const fs::path& input, const lowering::PassOptions& options, lowering::Changes& changes,
                     const Json& request) {
  const onnx::ModelPointer before = onnx::load(input);
  std::string bytes = onnx::to_bytes(lowering::optimized(*before, options, &changes));
  const onnx::Model after = onnx::from_bytes(bytes);
  return {std::move(bytes), compare_models(*before, after, request), before->graph.nodes.size(),
          after.graph.nodes.size()};
}

Candidate from_text(const fs::path& input, const lowering::PassOptions& options, lowering::Changes& changes,
                    const Json& request) {
  const Graph before = read_graph(read_source(input));
  std::string text = lowering::optimized_text(before, options, &changes);
  const Graph after = read_graph({"the optimised graph", text});
  const Verdict verdict = verify_model(before, after, verify_options(request));
  save_evidence(verdict, request);
  return {std::move(text), verdict_report(verdict, before, after, request), before.size() - before.inputs.size(),
          after.size() - after.inputs.size()};
}

}  // namespace

Report optimize(const Json& request) {
  if (request.value("list", false)) return {list_passes()};
  if (!request.contains("input") || !request.contains("output"))
    throw Error("optimize needs a file to read, and -o with a file to write");
  const fs::path input = request.at("input").get<std::string>();
  const fs::path output = request.at("output").get<std::string>();
  const Texts rule_files = request.value("rules", Texts());
  const bool models = are_models(input, output);
  Paths inputs(rule_files.begin(), rule_files.end());
  inputs.push_back(input);
  check_outputs(request, inputs, {output});
  lowering::PassOptions options = pass_options(request);

  Json report{{"output", output.string()}, {"written", false}};
  if (!rule_files.empty()) {
    Json proving{{"files", rule_files}};
    if (request.contains("timeout")) proving["timeout"] = request["timeout"];
    const std::vector<RuleText> texts = chosen_rules(proving);
    const Report proofs = prove_rules(texts, proving);
    report["rules"] = proofs.value;
    if (proofs.status != Status::done) return {report, proofs.status};
    options.rules = proved_rules(texts, report["rules"]);
  }

  lowering::Changes changes;
  const Candidate candidate = (models ? from_model : from_text)(input, options, changes, request);
  report["nodes"] = {{"before", candidate.nodes_before}, {"after", candidate.nodes_after}};
  report["rewrites"] = to_json(changes.rewrites, "rule");
  report["groups"] = to_json(changes.groups, "steps");
  report["held"] = to_json(changes.held, "reason");
  report["validation"] = candidate.validation.value;
  if (candidate.validation.status == Status::done) {
    write_file(output, {candidate.bytes});
    report["written"] = true;
  }
  return {report, candidate.validation.status};
}

}  // namespace stridewise::api
