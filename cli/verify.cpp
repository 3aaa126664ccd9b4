#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <stridewise/api/verify.hpp>
#include <unistd.h>

#include "commands.hpp"
#include "usage.hpp"
#include "verdict.hpp"

namespace stridewise::cli {
namespace {

using enum Option::Kind;

constexpr std::size_t max_printed_script = 2000;

void show_progress(std::size_t done, std::size_t total) {
  fmt::print(stderr, "\r\033[K{}", done < total ? fmt::format("{} of {} rules", done, total) : "");
}

void print_script(std::string script) {
  if (script.size() > max_printed_script) return fmt::print("  --json has a long NumPy script that replays it\n");
  script.pop_back();
  for (std::size_t at = 0; (at = script.find('\n', at)) != std::string::npos; ++at) script.insert(at + 1, "    ");
  fmt::print("  replay:\n    {}\n", script);
}

void print_rules(const Json& rules) {
  std::map<std::string, int> counts;
  for (const Json& rule : rules) {
    ++counts[rule["verdict"]];
    fmt::print("{}: ", rule["rule"].get<std::string>());
    print_verdict(rule);
    if (rule.contains("condition")) {
      const std::string condition = rule["condition"];
      fmt::print("  {}\n", condition == "False"
                               ? "it holds at no size"
                               : fmt::format("it holds {} {}",
                                             rule["condition_exact"] ? "exactly when" : "at least when", condition));
    }
    if (rule.contains("numpy")) print_script(rule["numpy"]);
    for (const Json& note : rule.value("notes", Json::array())) fmt::print("  note: {}\n", note.get<std::string>());
    for (const Json& warning : rule.value("warnings", Json::array()))
      fmt::print("  warning: {}\n", warning.get<std::string>());
  }
  std::vector<std::string> totals;
  totals.reserve(counts.size());
  for (const auto& [verdict, count] : counts) totals.push_back(fmt::format("{} {}", count, verdict));
  if (rules.size() > 1) fmt::print("{}\n", fmt::join(totals, ", "));
}

}  // namespace

Command verify_command() {
  return {
      "verify", "Prove that one graph may replace another, for all sizes",
      with_proof_options({{"before", text, "The original graph: an ONNX model, a .sw file or a MIGraphX dump", true},
                          {"after", text, "The rewritten graph", true},
                          {"--report", text, "Write the verdict, and the graphs around a fault, as one HTML page"}}),
      api::verify, print_verdict};
}

Command prove_command() {
  std::vector<Option> options =
      with_proof_options({{"files", texts, ".sw files of rules", true},
                          {"--rule", texts, "Only the rule of this name"},
                          {"--jobs", integer, "Rules to prove at once (default: one for each core)"},
                          {"--no-explain", flag, "Skip the search for missing and needless conditions"}});
  std::erase_if(options, [](const Option& option) { return option.name == "--allow"; });  // It is about ONNX's ops.
  return {"prove", "Prove rewrite rules for all sizes, or find what they lack", options,
          [](const Json& arguments) {
            refuse_extension(arguments["files"], ".onnx", "`prove` takes .sw rules; `verify` compares two models");
            return api::prove(arguments, isatty(STDERR_FILENO) != 0 ? show_progress : nullptr);
          },
          print_rules};
}

}  // namespace stridewise::cli
