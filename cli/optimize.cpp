#include <map>

#include <fmt/format.h>
#include <stridewise/api/optimize.hpp>

#include "commands.hpp"
#include "counterexample.hpp"
#include "verdict.hpp"

namespace stridewise::cli {
namespace {

/// One line for each value of `field`, with how often it occurs and where it does first.
void print_notes(const Json& notes, const char* title, const char* field) {
  std::map<std::string, std::vector<std::string>> nodes;
  for (const Json& note : notes) nodes[note[field]].push_back(note["node"]);
  if (!nodes.empty()) fmt::print("{}:\n", title);
  for (const auto& [what, where] : nodes)
    fmt::print("  {:4} {} ({}'{}')\n", where.size(), what, where.size() > 1 ? "first at " : "at ", where[0]);
}

void print_optimization(const Json& report) {
  if (report.contains("passes")) {
    for (const Json& pass : report["passes"]) {
      fmt::print("{:11} {}\n", text_of(pass["name"]), text_of(pass["summary"]));
      for (const Json& rule : pass["rules"]) fmt::print("{:13} {}\n", "", text_of(rule));
    }
    return;
  }
  if (report.contains("rules")) prove_command().print(report["rules"]);
  if (report.contains("validation")) {
    print_notes(report["rewrites"], "rewrites", "rule");
    print_notes(report["groups"], "products grouped with", "steps");
    print_notes(report["held"], "transposes kept, because otherwise", "reason");
    fmt::print("{} nodes, from {}: ", text_of(report["nodes"]["after"]), text_of(report["nodes"]["before"]));
    print_verdict(report["validation"]);
  }
  fmt::print("{} {}\n", report["written"] == true ? "wrote" : "did not write", text_of(report["output"]));
}

}  // namespace

Command optimize_command() {
  using enum Option::Kind;
  return {"optimize", "Simplify an ONNX model or a .sw graph, and write the result once it is proved equal",
          with_proof_options({{"input", text, "A .onnx or a .sw file"},
                              {"-o,--output", text, "The file to write, in the same format"},
                              {"--rules", texts, "A file of rules to apply too, once they are proved"},
                              {"--skip", texts, "A pass or a built-in rule to leave out"},
                              {"--list", flag, "Name the passes and their rules"}}),
          api::optimize, print_optimization};
}

}  // namespace stridewise::cli
