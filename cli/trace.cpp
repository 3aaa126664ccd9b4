#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <stridewise/api/trace.hpp>

#include "commands.hpp"
#include "counterexample.hpp"
#include "usage.hpp"
#include "verdict.hpp"

namespace stridewise::cli {
namespace {

using Words = std::vector<std::string>;

std::string title_of(const Json& step) {
  const Words passes = step["passes"];
  return fmt::format("{}{}", passes.empty() ? "no named pass" : fmt::format("{}", fmt::join(passes, ", ")),
                     step.contains("line") ? fmt::format(" (line {})", step["line"].dump()) : "");
}

void print_violation(const Json& violation, const std::string& target) {
  const Words operands = violation["operands"];
  const std::string where = violation.contains("line")   ? ", line " + violation["line"].dump()
                            : violation["sizes"].empty() ? ""
                                                         : ", at " + listed(violation["sizes"]);
  fmt::print("  violation: {} = {}({}){}: no single strided batched call of {} can run it\n    {}\n",
             violation.value("node", ""), violation.value("op", ""), fmt::join(operands, ","), where, target,
             violation.value("reason", ""));
  if (violation.contains("plan")) {
    const Json& bytes = violation["copied_bytes"];
    fmt::print("    {} (proved): {}\n",
               bytes == 0 ? "copy-free way out" : "way out that copies " + bytes.dump() + " bytes",
               violation.value("plan", ""));
  }
  if (violation.contains("contiguous")) {
    Words copied;
    for (const std::size_t operand : violation["contiguous"]["operands"])
      copied.push_back("contiguous(" + operands[operand] + ")");
    fmt::print("    or one call after {}, which copies {} bytes\n", fmt::join(copied, " and "),
               violation["contiguous"]["copied_bytes"].dump());
  }
}

void print_violations(const Json& step, const std::string& target) {
  Words standing;
  for (const Json& violation : step["violations"]) {
    if (violation["new"]) {
      print_violation(violation, target);
    } else {
      standing.push_back(violation["node"]);
    }
  }
  if (!standing.empty())
    fmt::print("  violations {}: {}\n", step.contains("verdict") ? "as before" : "that no pass made",
               fmt::join(standing, ", "));
  if (step.contains("unchecked")) fmt::print("  unknown: {}\n", step.value("unchecked", ""));
}

/// A long log repeats its assumptions at every step, so each is spelt out once.
void print_assumptions(const Words& assumptions, std::set<std::string>& printed) {
  int repeated = 0;
  for (const std::string& assumption : assumptions) {
    if (printed.insert(assumption).second) {
      fmt::print("  assuming: {}\n", assumption);
    } else {
      ++repeated;
    }
  }
  if (repeated > 0) fmt::print("  assuming: {} of the things assumed above\n", repeated);
}

void print_step(Json step, const std::string& target, std::set<std::string>& assumed) {
  const Words assumptions = std::exchange(step["assumptions"], Json::array());
  fmt::print("{}: {}", title_of(step), step["verdict"] == "proved" ? "keeps the values, " : "");
  print_verdict(step);
  if (step.contains("hint")) fmt::print("  hint: {}\n", step.value("hint", ""));
  if (step["verdict"] != "unknown") print_assumptions(assumptions, assumed);
  print_violations(step, target);
}

void print_trace(const Json& report) {
  const std::string target = report["target"];
  const Json& start = report["start"];
  fmt::print("first {}{}\n",
             start.contains("file")    ? "model, "
             : start["passes"].empty() ? "dump"
                                       : "dump, after ",
             start["passes"].empty() ? fmt::format(" (line {})", start["line"].dump()) : title_of(start));
  print_violations(start, target);
  std::multiset<std::string> verdicts;
  std::set<std::string> assumed;
  for (const Json& step : report["steps"]) {
    print_step(step, target, assumed);
    verdicts.insert(step.value("verdict", ""));
  }
  Words counts;
  for (const char* verdict : {"proved", "refuted", "unknown"}) {
    if (verdicts.contains(verdict)) counts.push_back(fmt::format("{} {}", verdicts.count(verdict), verdict));
  }
  fmt::print("\nsteps: {}\n", fmt::join(counts, ", "));
  if (!report.contains("first_fault")) return;
  const Json& step = report["steps"][report["first_fault"].get<std::size_t>()];
  fmt::print("first fault: {} {}\n", title_of(step),
             step["verdict"] == "refuted" ? "changes the result"
                                          : "leaves a matmul that " + target + " cannot run in one call");
}

}  // namespace

Command trace_command() {
  using enum Option::Kind;
  return {"trace",
          "Check each pass in a MIGraphX log or a folder of models: its values, its strides and its GEMM calls",
          with_proof_options(
              {{"log", text,
                "The output of a run with MIGRAPHX_TRACE_COMPILE=1, or a folder with an ONNX file for each pass", true},
               {"--report", text, "Write the first refuted step, or else the last, as one HTML page"},
               {"--target", text, "cblas, cublas, cublaslt, rocblas (default), hipblaslt or cutlass"}}),
          [](const Json& arguments) {
            if (!std::filesystem::is_directory(arguments["log"].get<std::string>()))
              refuse_extension(arguments["log"], ".onnx", "`trace` takes a folder of models; `verify` compares two");
            return api::trace(arguments);
          },
          print_trace};
}

}  // namespace stridewise::cli
