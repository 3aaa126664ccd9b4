#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <stridewise/api/dumps.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/page.hpp>
#include <stridewise/api/trace.hpp>
#include <stridewise/api/trace_folder.hpp>
#include <stridewise/api/verdict.hpp>

namespace stridewise::api {
namespace {

using migraphx::Dump;
using migraphx::Instruction;

/// The first two operands of these are the factors.
bool is_matmul(const Instruction& instruction) {
  constexpr std::array ops{"dot", "quant_dot", "gpu::gemm", "gpu::quant_gemm", "gpu::hip_gemm", "gpu::hip_quant_gemm"};
  return std::ranges::count(ops, instruction.op) > 0 && instruction.operands.size() >= 2;
}

/// `left_open` gets a cause if some matmul could not be judged.
Json violations_in(const Dump& dump, Violations& violations, std::string& left_open) {
  Json found = Json::array();
  violations.begin_next_graph();
  const std::vector<bool> live = dump.main.live();
  for (std::size_t position = 0; position < live.size(); ++position) {
    const Instruction& matmul = dump.main.instructions[position];
    if (!live[position] || !is_matmul(matmul)) continue;
    const Instruction& a = dump.main.instructions[matmul.operands[0]];
    const Instruction& b = dump.main.instructions[matmul.operands[1]];
    const auto check = [&] {
      if (!a.is_static() || !b.is_static() || !matmul.is_static()) throw Undecided("its sizes are dynamic");
      violations.check({a.results[0].dtype(), a.results[0].layout, b.results[0].layout, matmul.results[0].layout},
                       {{"node", matmul.name},
                        {"op", matmul.op},
                        {"line", matmul.line},
                        {"operands", Json::array({a.name, b.name})}},
                       found);
    };
    try {
      in_file(dump.file, [&] { at_place({matmul.line}, check); });
    } catch (const Undecided& limit) {
      left_open = fmt::format("{} = {} (line {}) was not checked against {}: {}", matmul.name, matmul.op, matmul.line,
                              violations.target.name, limit.what());
    }
  }
  return found;
}

std::set<std::string> parameters_used(const Dump& dump) {
  const std::vector<bool> live = dump.main.live();
  std::set<std::string> names;
  for (std::size_t position = 0; position < live.size(); ++position) {
    const Instruction& instruction = dump.main.instructions[position];
    if (live[position] && instruction.op == "@param") names.insert(instruction.content);
  }
  return names;
}

/// The last dump may be only the start of one. That must not pass for a fault of the compiler, nor for a proof.
void allow_for_a_cut(Report& step, const Dump& before, const Dump& after) {
  const Instruction& last = after.main.instructions.back();
  if (step.status == Status::done || !stops_short(before, after)) {
    step.value["assumptions"].push_back(fmt::format("the last dump, which has no @return, ends with {}", last.name));
    return;
  }
  const std::string cause = fmt::format(
      "the log seems cut off: it ends with {} = {}, short of what the dump before computes (if that dump is whole, end "
      "it with a blank line)",
      last.name, last.op);
  if (!std::ranges::includes(parameters_used(after), parameters_used(before)))
    throw PlacedError({last.line}, cause).in(after.file);
  step = {{{"verdict", "unknown"},
           {"reason", fmt::format("line {}: {}", last.line, cause)},
           {"assumptions", Json::array()}},
          Status::unknown};
}

}  // namespace

Report trace(const Json& request) {
  verify_options(request);  // Bad options are refused whatever the log holds.
  const lowering::Target& target = lowering::find_target(request.value("target", "rocblas"));
  Violations violations(target);
  std::error_code unreadable;
  if (std::filesystem::is_directory(request.at("log").get<std::string>(), unreadable))
    return trace_folder(request, violations);
  check_outputs(request, {request.at("log").get<std::string>()});
  const migraphx::Log log = migraphx::read_log(read_source(request.at("log").get<std::string>()));
  const Dump& first = log.dumps.front();
  if (log.dumps.size() == 1 && log.failed_passes.empty())
    throw PlacedError({first.last_line()}, "the log ends with its first dump: it is cut off, or has no step to check")
        .in(first.file);

  std::string left_open;
  Report report{{{"target", target.name},
                 {"start",
                  {{"passes", first.passes},
                   {"line", first.first_line()},
                   {"violations", violations_in(first, violations, left_open)}}}}};
  Json steps = Json::array();
  std::optional<std::size_t> first_fault;
  Page page(request);
  const Dump* with_bodies = first.bodies.empty() ? nullptr : &first;
  for (std::size_t position = 1; position < log.dumps.size(); ++position) {
    const Dump& before = log.dumps[position - 1];
    const Dump& after = log.dumps[position];
    check_parameters(before, after);
    Report values = compare_dumps(before, after, request, fmt::format("step{}", position));
    // Bodies that were taken to be unchanged while they were not printed can be compared once they are again.
    if (before.bodies.empty() && !after.bodies.empty() && with_bodies != nullptr && values.status == Status::done) {
      Report across = compare_dumps(*with_bodies, after, request, fmt::format("step{}", position));
      if (across.status != Status::done) {
        across.value["reason"] = fmt::format("since the bodies were last printed, at line {}: {}",
                                             with_bodies->first_line(), across.value.value("reason", ""));
        values = std::move(across);
      }
    }
    if (values.status != Status::done) with_bodies = nullptr;
    if (!after.bodies.empty()) with_bodies = &after;
    if (after.open_ended) allow_for_a_cut(values, before, after);
    const auto title = [](const Dump& dump) { return fmt::format("{}, line {}", dump.file, dump.first_line()); };
    page.offer(values, title(before), title(after));
    Json step{{"passes", after.passes}, {"line", after.first_line()}};
    step.update(values.value);
    left_open.clear();
    const Json& found = step["violations"] = violations_in(after, violations, left_open);
    const bool breaks = has_new_violation(found);
    if (!first_fault && (breaks || values.status == Status::refuted)) first_fault = steps.size();
    report.status = worst(worst(report.status, values.status), !found.empty()      ? Status::refuted
                                                               : left_open.empty() ? Status::done
                                                                                   : Status::unknown);
    if (!left_open.empty()) step["unchecked"] = left_open;
    steps.push_back(std::move(step));
  }
  if (!log.failed_passes.empty()) {
    steps.push_back({{"passes", log.failed_passes},
                     {"verdict", "unknown"},
                     {"reason", "the log ends without a dump of the program after this pass"},
                     {"assumptions", Json::array()},
                     {"violations", Json::array()}});
    report.status = worst(report.status, Status::unknown);
  }
  page.save();
  report.value["steps"] = std::move(steps);
  if (first_fault) report.value["first_fault"] = *first_fault;
  return report;
}

}  // namespace stridewise::api
