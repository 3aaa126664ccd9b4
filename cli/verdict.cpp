#include "verdict.hpp"

#include <fmt/format.h>

#include "counterexample.hpp"

namespace stridewise::cli {
namespace {

std::string ranks_of(const Json& report) {
  if (!report.contains("ranks")) return "";
  if (report["ranks"].is_string()) return ", at any rank";
  std::vector<std::string> instances;
  for (const Json& ranks : report["ranks"]) instances.push_back(listed(ranks, " "));
  return fmt::format(", at rank{} {}", instances.size() > 1 ? "s" : "", fmt::join(instances, "; "));
}

}  // namespace

std::vector<Option> with_proof_options(std::vector<Option> options) {
  using enum Option::Kind;
  options.insert(options.end(),
                 {{"--assume", texts, "A fact about the symbols, such as 'D % 8 == 0'"},
                  {"--allow-empty", flag, "A symbol in a shape may be 0"},
                  {"--allow", texts, "gelu-tanh: in ONNX models, GELU's tanh form counts as its erf form"},
                  {"--require", text, "bits or reals: a weaker proof counts as unknown"},
                  {"--timeout", number, "Seconds for each proof (default: 10)"},
                  {"--save-inputs", text, "Write a counterexample's inputs into this folder as .npy files"},
                  {"--emit-smt", text, "Write a proof's obligations into this folder as SMT-LIB"}});
  return options;
}

void print_verdict(const Json& report) {
  const std::string verdict = report["verdict"];
  if (verdict == "proved") {
    const std::string exactness = report["exactness"];
    fmt::print("proved {}{}{}{}\n", exactness == "bits" ? "to the bit" : "in exact arithmetic",
               report.contains("rounded_constants") ? " up to rounded constants" : "",
               report.contains("weights") ? fmt::format(", for {} weights", text_of(report["weights"])) : "",
               ranks_of(report));
    if (!report["assumptions"].empty()) fmt::print("  assuming: {}\n", listed(report["assumptions"], "; "));
  } else {
    fmt::print("{}{}: {}\n", verdict, ranks_of(report), text_of(report[verdict == "error" ? "error" : "reason"]));
  }
  for (const Json& line : report.value("rounded_constants", Json::array()))
    fmt::print("  rounded: {}\n", text_of(line));
  if (report.contains("counterexample")) print_counterexample(report);
  for (const Json& empty : report.value("when_empty", Json::array())) {
    fmt::print("outside the proof, with an empty input: {}\n", text_of(empty["reason"]));
    print_counterexample(empty);
  }
}

}  // namespace stridewise::cli
