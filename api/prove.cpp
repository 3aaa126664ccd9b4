#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include <fmt/format.h>
#include <stridewise/algebra/stop.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/rules.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/verifier/rules/rule.hpp>
#include <stridewise/verifier/rules/script.hpp>

namespace stridewise::api {
namespace {

/// The name of each rule's evidence. Rules of two files may have one name, and no rule's name has a dash.
std::vector<std::string> evidence_names(const std::vector<RuleText>& rules) {
  std::map<std::string, int> counts;
  std::vector<std::string> names;
  names.reserve(rules.size());
  for (const RuleText& rule : rules) {
    const int count = ++counts[rule.name()];
    names.push_back(count == 1 ? rule.name() : fmt::format("{}-{}", rule.name(), count));
  }
  return names;
}

Report rule_report(const RuleText& text, const std::string& evidence, const RuleOptions& options, const Json& request) {
  const auto start = std::chrono::steady_clock::now();
  const RuleVerdict result = prove_rule(text, options);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  save_evidence(result.verdict, request, evidence);
  Report report = verdict_report(result.verdict, result.instance.before, result.instance.after, request);
  Json& entry = report.value;
  if (!text.groups().empty()) entry["ranks"] = result.any_rank ? Json("any") : Json(result.ranks);
  if (result.verdict.counterexample) {
    if (const auto script = numpy_script(text, result.instance, *result.verdict.counterexample))
      entry["numpy"] = *script;
  }
  if (result.precondition) {
    entry["condition"] = to_string(result.precondition->condition);
    entry["condition_exact"] = result.precondition->exact;
  }
  for (const std::string& requirement : result.unneeded)
    entry["notes"].push_back(fmt::format("it holds without 'require {}'", requirement));
  if (result.identical_sides) entry["warnings"].push_back("the two sides are identical");
  entry["seconds"] = time.count();
  return report;
}

/// A rule that is bad input does not keep the others from their verdicts.
Report guarded_report(const RuleText& text, const std::string& evidence, const RuleOptions& options,
                      const Json& request) {
  Report report;
  try {
    report = rule_report(text, evidence, options, request);
  } catch (const Error& error) {
    report = {{{"verdict", "error"}, {"error", error.what()}}, Status::bad_input};
  } catch (const std::bad_alloc&) {
    report = {{{"verdict", "unknown"}, {"reason", "out of memory"}}, Status::unknown};
  } catch (const std::exception& error) {
    report = {{{"verdict", "unknown"}, {"reason", error.what()}}, Status::unknown};
  }
  Json entry{{"rule", text.name()}};
  entry.update(report.value);
  return {entry, report.status};
}

}  // namespace

std::vector<RuleText> chosen_rules(const Json& request) {
  const auto wanted = request.value("rule", std::vector<std::string>());
  std::vector<RuleText> rules;
  for (const std::string& file : request.at("files").get<std::vector<std::string>>()) {
    for (const RuleText& rule : read_rules(read_source(file))) {
      if (wanted.empty() || std::ranges::count(wanted, rule.name()) > 0) rules.push_back(rule);
    }
  }
  for (const std::string& name : wanted) {
    if (std::ranges::count(rules, name, &RuleText::name) == 0) throw Error(fmt::format("there is no rule '{}'", name));
  }
  return rules;
}

Report prove(const Json& request, const Progress& progress) {
  if (request.contains("allow")) throw Error("'allow' is about ONNX's ops, and rules have none");
  return prove_rules(chosen_rules(request), request, progress);
}

Report prove_rules(const std::vector<RuleText>& rules, const Json& request, const Progress& progress) {
  const RuleOptions options{verify_options(request), !request.value("no_explain", false)};
  check_outputs(request, request.at("files").get<Paths>());
  const std::vector<std::string> evidence = evidence_names(rules);
  const Int jobs = request.value("jobs", std::max<Int>(std::thread::hardware_concurrency(), 1));
  if (jobs < 1) throw Error("the number of jobs must be at least 1");

  std::vector<Report> reports(rules.size());
  std::atomic<std::size_t> next = 0;
  std::size_t done = 0;
  std::mutex telling;
  const auto work = [&, token = Stoppable::token()] {
    const Stoppable stoppable(token);
    for (std::size_t position = next++; position < rules.size() && !token.stop_requested(); position = next++) {
      reports[position] = guarded_report(rules[position], evidence[position], options, request);
      const std::scoped_lock lock(telling);
      if (progress) progress(++done, rules.size());
    }
  };
  {
    std::vector<std::jthread> others(std::min<Int>(jobs, std::ssize(rules)) - 1);
    try {
      for (std::jthread& thread : others) thread = std::jthread(work);
    } catch (const std::system_error&) {
      others.clear();  // There is no memory for another stack. Those that have started do the work.
    }
    work();
  }
  Stoppable::check();
  Report all{Json::array()};
  for (Report& report : reports) {
    all.value.push_back(std::move(report.value));
    all.status = worst(all.status, report.status);
  }
  return all;
}

}  // namespace stridewise::api
