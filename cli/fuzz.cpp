#include <atomic>
#include <csignal>
#include <map>

#include <fmt/core.h>
#include <stridewise/api/fuzz.hpp>
#include <unistd.h>

#include "commands.hpp"

namespace stridewise::cli {
namespace {

using enum Option::Kind;

constexpr std::size_t max_reasons_shown = 5;
/// Between lines of progress in a log.
constexpr double log_interval_seconds = 30;

std::atomic<bool> interrupted = false;

/// A second signal ends the program at once.
void interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

std::string counts_of(const Json& report) {
  const auto count = [&](const char* key) { return report[key].get<std::size_t>(); };
  return fmt::format("{} graphs in {:.1f} s: {} changed, {} unknown, {} rejected; distinct faults: {}", count("graphs"),
                     report["seconds"].get<double>(), count("changed"), count("unknown"), count("rejected"),
                     report["faults"].size());
}

void print_reasons(const char* outcome, const Json& reasons) {
  std::multimap<std::size_t, std::string, std::greater<>> by_count;
  for (const auto& [reason, count] : reasons.items()) by_count.emplace(count, reason);
  std::size_t shown = 0;
  for (const auto& [count, reason] : by_count) {
    if (shown++ < max_reasons_shown) fmt::print("{} {}: {}\n", count, outcome, reason);
  }
}

void print_campaign(const Json& report) {
  for (const char* list : {"unknown_examples", "faults"}) {
    for (const Json& finding : report[list]) {
      fmt::print("{} (nodes: {}, seen: {})\n  {}\n", finding["folder"].get<std::string>(), finding["nodes"].dump(),
                 finding["count"].dump(), finding["reason"].get<std::string>());
    }
  }
  print_reasons("unknown", report["unknown_reasons"]);
  print_reasons("rejected", report["rejected_reasons"]);
  fmt::print("{}{}\n", report["interrupted"] ? "interrupted after " : "", counts_of(report));
}

api::Report run_campaign(const Json& arguments) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, interrupt);
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  double next_line = log_interval_seconds;
  const auto show = [&](const Json& report) {
    if (is_terminal) return fmt::print(stderr, "\r\033[K{}", counts_of(report));
    if (report["seconds"] < next_line) return;
    next_line = report["seconds"].get<double>() + log_interval_seconds;
    fmt::print(stderr, "{}\n", counts_of(report));
  };
  api::Report report = api::fuzz(arguments, {show, [] { return interrupted.load(); }});
  if (is_terminal) fmt::print(stderr, "\r\033[K");
  return report;
}

}  // namespace

Command fuzz_command() {
  return {"fuzz",
          "Find, prove and shrink faults in an ONNX optimiser",
          {{"--pass", text, "A command that reads the file {in} and writes {out} (default: our own passes)"},
           {"--worker", text, "A command that stays, and is given two file names for each graph"},
           {"--seconds", number, "Time for the campaign, shrinking included (default: 60, or no limit with --graphs)"},
           {"--graphs", integer, "Graphs in the campaign, over all its shards"},
           {"--seed", integer, "Which graphs are drawn (default: 0)"},
           {"--steps", integer, "Most ops or patterns in a graph (default: 6, and 40 with --pass)"},
           {"--out", text, "The folder for findings (default: findings)"},
           {"--jobs", integer, "Graphs to try at once (default: 1)"},
           {"--shard", text, "i/n: only every n-th graph, from the i-th on, counting from 0"},
           {"--pass-timeout", number, "Seconds after which a run of the command is a hang (default: 10)"},
           {"--timeout", number, "Seconds for the verifier on each graph (default: 2)"},
           {"--keep-unknown", flag, "Shrink and keep graphs whose verdict is unknown"},
           {"--audit", flag, "Check each proof against a run of the interpreter"},
           {"--samples", integer, "Audit, and keep this many runs for a check against another runtime"}},
          run_campaign,
          print_campaign};
}

}  // namespace stridewise::cli
