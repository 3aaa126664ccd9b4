#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <stridewise/api/dumps.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/verifier/model.hpp>

namespace stridewise::api {
namespace {

using migraphx::Translation;

/// Rounding literals to six digits is taken to move a result by no more than this part of it.
constexpr Number printing_error = 1e-4;
constexpr int max_intermediates_tried = 16;

VerifyOptions brief() { return {.timeout = std::chrono::milliseconds(250)}; }

/// Why a difference in the graphs may be none in the programs.
std::optional<std::string> doubt_about(const Counterexample& found, const Translation& translation) {
  if (found.kind == Counterexample::Kind::shape) return std::nullopt;
  if (!translation.hidden_literals.empty())
    return "that is for made-up elements of the literals that are not printed, paired by their order";
  if (translation.overlapping_parameter)
    return "a parameter's strides overlap, and that is for elements that they may not allow";
  const Graph& graph = translation.before;
  const bool differ = translation.rounded_literals_differ;
  const Number scale = std::max({std::fabs(found.before), std::fabs(found.after), Number(differ ? 1 : 0)});
  const bool small = std::fabs(found.after - found.before) <= printing_error * scale;
  const bool discrete = !is_float(graph[graph.outputs[found.output]].type);
  if (translation.rounded_literals && (small || (discrete && differ)))
    return "the digits of literals that are not printed may account for that";
  return std::nullopt;
}

/// A pass may add a parameter, such as a buffer for the output.
void add_unused_inputs(Translation& translation) {
  Graph& before = translation.before;
  const std::vector<bool> live = live_nodes(translation.after);
  for (const NodeId id : translation.after.inputs) {
    const Node& input = translation.after[id];
    if (live[static_cast<std::size_t>(id)]) continue;
    if (std::ranges::none_of(before.inputs, [&](NodeId other) { return before[other].name == input.name; }))
      before.add_input(input.name, input.type, input.shape);
  }
}

/// What running both dumps with stand-ins for the absent bodies shows.
std::optional<std::string> hint_from_stand_ins(const migraphx::Dump& before, const migraphx::Dump& after) {
  Translation trial = translate(before, after, migraphx::AbsentBodies::stand_ins);
  add_unused_inputs(trial);
  const Verdict verdict = verify_model(trial.before, trial.after, brief());
  if (verdict.kind == Verdict::Kind::proved) return "the dumps agree if every absent body is the same simple function";
  if (verdict.kind == Verdict::Kind::unknown) return std::nullopt;
  return fmt::format("probably a fault: with simple functions in place of the absent bodies, {} at [{}]",
                     verdict.counterexample->reason, fmt::join(verdict.counterexample->index, ", "));
}

Report compare_translated(Translation translation, const Json& request, const std::string& name) {
  add_unused_inputs(translation);
  Verdict verdict = verify_model(translation.before, translation.after, verify_options(request));
  if (verdict.counterexample) {
    const Counterexample& found = *verdict.counterexample;
    if (const std::optional<std::string> doubt = doubt_about(found, translation)) {
      verdict = {.reason = fmt::format("{} ({:g} before and {:g} after at [{}]), but {}", found.reason,
                                       static_cast<double>(found.before), static_cast<double>(found.after),
                                       fmt::join(found.index, ", "), *doubt)};
    }
  }
  std::vector<std::string> assumptions = std::move(translation.assumptions);
  if (verdict.kind == Verdict::Kind::proved) {
    if (verdict.exactness != Exactness::bits && !translation.hidden_literals.empty())
      assumptions.emplace_back("the literals that are not printed hold no infinity, NaN or extreme value");
    assumptions.insert(assumptions.end(), verdict.assumptions.begin(), verdict.assumptions.end());
  }
  save_evidence(verdict, request, name);
  Report report = verdict_report(verdict, translation.before, translation.after, request);
  report.value["assumptions"] = assumptions;
  return report;
}

}  // namespace

Report compare_dumps(const migraphx::Dump& before, const migraphx::Dump& after, const Json& request,
                     const std::string& name) {
  try {
    Translation translation = translate(before, after);
    const bool absent_bodies = translation.absent_bodies;
    Report report = compare_translated(std::move(translation), request, name);
    if (report.status == Status::unknown && absent_bodies) {
      if (const std::optional<std::string> hint = hint_from_stand_ins(before, after)) report.value["hint"] = *hint;
    }
    return report;
  } catch (const Undecided& limit) {
    return {{{"verdict", "unknown"}, {"reason", limit.what()}, {"assumptions", Json::array()}}, Status::unknown};
  }
}

Report compare_with_dump(const GraphFile& before, const GraphFile& after, const Json& request) {
  const auto* first = std::get_if<migraphx::Dump>(&before);
  const auto* second = std::get_if<migraphx::Dump>(&after);
  if (first != nullptr && second != nullptr) {
    check_parameters(*first, *second);
    return compare_dumps(*first, *second, request);
  }
  const migraphx::Dump& dump = first != nullptr ? *first : *second;
  Translation translation = translate(dump, dump);
  if (!translation.hidden_literals.empty())
    throw Undecided(fmt::format("{}: the elements of {} are not printed", dump.file, translation.hidden_literals[0]));
  if (first == nullptr) translation.before = std::get<Graph>(before);
  if (second == nullptr) translation.after = std::get<Graph>(after);
  translation.rounded_literals_differ = translation.rounded_literals;
  return compare_translated(std::move(translation), request, "");
}

bool stops_short(const migraphx::Dump& before, const migraphx::Dump& after) {
  Translation translation;
  try {
    translation = translate(before, after);
  } catch (const Undecided&) {
    return false;
  }
  add_unused_inputs(translation);
  Graph& whole = translation.before;
  const Graph& part = translation.after;
  const auto fits = [&](NodeId id, NodeId result) {
    return whole[id].type == part[result].type && whole[id].shape == part[result].shape;
  };
  if (!std::ranges::equal(whole.outputs, part.outputs, fits)) return true;
  int tried = 0;
  for (auto position = static_cast<std::size_t>(whole.outputs[0]); position-- > 0 && tried < max_intermediates_tried;) {
    if (!fits(NodeId{position}, part.outputs[0])) continue;
    ++tried;
    whole.outputs = {NodeId{position}};
    if (verify(whole, part, brief()).kind == Verdict::Kind::proved) return true;
  }
  return false;
}

}  // namespace stridewise::api
