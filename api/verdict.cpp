#include <algorithm>

#include <fmt/format.h>
#include <stridewise/api/counterexample.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/names.hpp>
#include <stridewise/graph/formats/output.hpp>

namespace stridewise::api {
namespace {

constexpr double max_timeout_seconds = 1e6;
constexpr std::array<std::string_view, 3> exactness_names{"bits", "reals", "rounded-constants"};

Exactness required_exactness(const Json& request) {
  const std::string wanted = request.value("require", std::string(exactness_names.back()));
  const auto* found = std::ranges::find(exactness_names, wanted);
  if (found == exactness_names.end())
    throw Error(fmt::format("'{}' is no exactness: those are {}", wanted, fmt::join(exactness_names, ", ")));
  return static_cast<Exactness>(found - exactness_names.begin());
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
  required_exactness(request);
  return options;
}

Report verdict_report(const Verdict& verdict, const Graph& before, const Graph& after, const Json& request) {
  if (verdict.kind == Verdict::Kind::unknown)
    return {{{"verdict", "unknown"}, {"reason", verdict.reason}}, Status::unknown};
  if (verdict.kind == Verdict::Kind::refuted) {
    Report report{{{"verdict", "refuted"}}, Status::refuted};
    add_counterexample(report.value, *verdict.counterexample, before, after, request);
    return report;
  }
  Report report{{{"verdict", "proved"},
                 {"exactness", exactness_names.at(static_cast<std::size_t>(verdict.exactness))},
                 {"assumptions", verdict.assumptions},
                 {"example", verdict.example}}};
  if (!verdict.roundings.empty()) report.value["rounded_constants"] = verdict.roundings;
  if (verdict.for_all_weights) report.value["weights"] = *verdict.for_all_weights ? "all" : "these";
  if (verdict.exactness > required_exactness(request)) {
    report.value.update(
        {{"verdict", "unknown"},
         {"reason", verdict.exactness == Exactness::reals ? "it is proved in exact arithmetic, and not to the bit"
                                                          : "it is proved only up to rounded constants"}});
    report.status = Status::unknown;
  }
  return report;
}

void save_evidence(const Verdict& verdict, const Json& request, const std::string& name) {
  if (verdict.counterexample && request.contains("save_inputs")) {
    save_inputs(*verdict.counterexample,
                std::filesystem::path(request.at("save_inputs").get<std::string>()) / file_name(name));
  }
  if (verdict.kind == Verdict::Kind::proved && request.contains("emit_smt")) {
    const std::set<std::string> scripts(verdict.obligations.begin(), verdict.obligations.end());
    write_file(
        made_folder(request.at("emit_smt").get<std::string>()) / ((name.empty() ? "proof" : file_name(name)) + ".smt2"),
        {fmt::format("; {} obligations. Each must be unsat.\n{}", scripts.size(), fmt::join(scripts, "(reset)\n"))});
  }
}

}  // namespace stridewise::api
