#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <stridewise/api/dumps.hpp>
#include <stridewise/api/trace.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/lowering/single_call.hpp>

namespace stridewise::api {
namespace {

using migraphx::Dump;
using migraphx::Instruction;
using migraphx::TensorType;

/// The first two operands of these are the factors.
bool is_matmul(const Instruction& instruction) {
  constexpr std::array ops{"dot", "quant_dot", "gpu::gemm", "gpu::quant_gemm", "gpu::hip_gemm", "gpu::hip_quant_gemm"};
  return std::ranges::count(ops, instruction.op) > 0 && instruction.operands.size() >= 2;
}

/// Follows the matmuls that the target cannot run from dump to dump. Layers and dumps repeat their layouts, so each
/// is planned once.
class Violations {
 public:
  explicit Violations(const lowering::Target& target) : target_(target) {}

  /// `left_open` gets a cause if some matmul could not be judged.
  Json of_next(const Dump& dump, std::string& left_open) {
    Json found = Json::array();
    std::multiset<std::string> earlier = std::exchange(standing_, {});
    const std::vector<bool> live = dump.main.live();
    for (std::size_t position = 0; position < live.size(); ++position) {
      const Instruction& matmul = dump.main.instructions[position];
      if (!live[position] || !is_matmul(matmul)) continue;
      const Instruction& a = dump.main.instructions[matmul.operands[0]];
      const Instruction& b = dump.main.instructions[matmul.operands[1]];
      try {
        if (a.results.empty() || b.results.empty() || matmul.results.empty()) throw Undecided("its sizes are dynamic");
        const Call call{a.results[0], b.results[0], matmul.results[0]};
        const Json& obstacle =
            in_file(dump.file, [&] { return at_place({matmul.line}, [&] { return judged(call); }); });
        if (obstacle.is_null()) continue;
        const bool is_new = earlier.extract(*standing_.insert(call.key())).empty();
        Json& violation = found.emplace_back(Json{{"node", matmul.name},
                                                  {"op", matmul.op},
                                                  {"line", matmul.line},
                                                  {"operands", Json::array({a.name, b.name})},
                                                  {"new", is_new}});
        violation.update(obstacle);
      } catch (const Undecided& limit) {
        left_open = fmt::format("{} = {} (line {}) was not checked against {}: {}", matmul.name, matmul.op, matmul.line,
                                target_.name, limit.what());
      }
    }
    return found;
  }

 private:
  struct Call {
    TensorType a, b, c;

    [[nodiscard]] std::string key() const {
      return a.element + to_string(a.layout) + to_string(b.layout) + to_string(c.layout);
    }
  };

  Json judged(const Call& call) {
    const auto known = obstacles_.find(call.key());
    return known != obstacles_.end() ? known->second : obstacles_[call.key()] = Json(obstacle_to(call));
  }

  /// Null if there is none.
  [[nodiscard]] Json obstacle_to(const Call& call) const {
    const DType type = call.a.dtype();
    if (std::ranges::count(target_.types, type, &lowering::TypeRule::inputs) == 0)
      return {{"reason", fmt::format("{} has no GEMM for {}", target_.name, info(type).name)}};
    const auto obstacle = lowering::single_call_obstacle(call.a.layout, call.b.layout, call.c.layout, type, target_);
    if (!obstacle) return nullptr;
    Json report{{"reason", obstacle->reason}, {"plan", obstacle->remedy}, {"copied_bytes", obstacle->copied_bytes}};
    if (Json repair = smallest_contiguous(call); !repair.is_null()) report["contiguous"] = std::move(repair);
    return report;
  }

  /// The operands to make row-major so that one call can run it, if that is enough.
  [[nodiscard]] Json smallest_contiguous(const Call& call) const {
    const DType type = call.a.dtype();
    Json best;
    for (const std::vector<std::size_t>& copied : {std::vector<std::size_t>{0}, {1}, {0, 1}}) {
      lowering::Contraction contraction{lowering::matmul_equation(call.a.layout.shape, call.b.layout.shape),
                                        {call.a.layout, call.b.layout, call.c.layout},
                                        type,
                                        target_.rule_for(type).results[0]};
      Int bytes = 0;
      for (const std::size_t operand : copied) {
        Layout<Int>& layout = contraction.layouts[operand];
        layout = dense(layout.shape);
        bytes = checked_add(bytes, checked_mul(element_count(layout.shape), info(type).bytes));
      }
      if ((best.is_null() || bytes < best["copied_bytes"]) && !lowering::why_no_single_call(contraction, target_))
        best = {{"operands", copied}, {"copied_bytes", bytes}};
    }
    return best;
  }

  const lowering::Target& target_;
  std::map<std::string, Json> obstacles_;
  /// Those of the latest dump.
  std::multiset<std::string> standing_;
};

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
  const migraphx::Log log = migraphx::read_log(read_source(request.at("log").get<std::string>()));
  const Dump& first = log.dumps.front();
  if (log.dumps.size() == 1 && log.failed_passes.empty())
    throw PlacedError({first.last_line()}, "the log ends with its first dump: it is cut off, or has no step to check")
        .in(first.file);

  Violations violations(target);
  std::string left_open;
  Report report{{{"target", target.name},
                 {"start",
                  {{"passes", first.passes},
                   {"line", first.first_line()},
                   {"violations", violations.of_next(first, left_open)}}}}};
  Json steps = Json::array();
  std::optional<std::size_t> first_fault;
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
    Json step{{"passes", after.passes}, {"line", after.first_line()}};
    step.update(values.value);
    left_open.clear();
    const Json& found = step["violations"] = violations.of_next(after, left_open);
    const bool breaks = std::ranges::any_of(found, [](const Json& violation) { return violation["new"] == true; });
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
  report.value["steps"] = std::move(steps);
  if (first_fault) report.value["first_fault"] = *first_fault;
  return report;
}

}  // namespace stridewise::api
