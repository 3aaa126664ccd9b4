#include <algorithm>
#include <unordered_map>

#include <stridewise/fuzz/audit.hpp>
#include <stridewise/fuzz/judge.hpp>

namespace stridewise::fuzz {
namespace {

using enum Outcome;

Outcome outcome_of(const Counterexample& found) {
  if (found.kind == Counterexample::Kind::shape) return wrong_shapes;
  return found.kind == Counterexample::Kind::value || found.has_element ? wrong_values : invalid_output;
}

/// The verifier's Error blames the pass only if the original is sound by itself.
bool is_valid(const onnx::Model& model, const OnnxOptions& options) {
  try {
    return verify_onnx(model, model, options).verdict.kind == Verdict::Kind::proved;
  } catch (const std::exception&) {
    return false;
  }
}

void verify_result(Judgement& judgement, const onnx::Model& model, const JudgeOptions& options) {
  const OnnxOptions limits{.verify = {.timeout = options.timeout}, .allow_gelu_tanh = false, .try_empty = false};
  try {
    const Verdict& verdict = judgement.verdict.emplace(verify_onnx(model, judgement.result.model, limits)).verdict;
    judgement.outcome = verdict.counterexample                  ? outcome_of(*verdict.counterexample)
                        : verdict.kind == Verdict::Kind::proved ? proved
                                                                : unknown;
    judgement.message = verdict.counterexample ? verdict.counterexample->reason : verdict.reason;
  } catch (const Error& error) {
    judgement.outcome = is_valid(model, limits) ? invalid_output : unknown;
    judgement.message = error.what();
  } catch (const std::exception& error) {
    judgement.outcome = unknown;
    judgement.message = error.what();
  }
}

/// Long steps, which save runs of a slow pass: the output that differs alone, and each half of the outputs.
std::vector<Specimen> parts_of(const Trial& trial) {
  const std::vector<std::string> outputs = trial.specimen.outputs();
  std::vector<Specimen> parts;
  if (outputs.size() < 2) return parts;
  const auto add = [&](const std::vector<std::string>& kept) { parts.emplace_back(trial.specimen).keep(kept); };
  if (const auto& pair = trial.judgement.verdict; pair && pair->verdict.counterexample)
    add({outputs[std::min(pair->verdict.counterexample->output, outputs.size() - 1)]});
  const auto middle = outputs.begin() + std::ssize(outputs) / 2;
  add({outputs.begin(), middle});
  add({middle, outputs.end()});
  return parts;
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array names{"stopped",      "rejected",       "identical", "proved", "unknown",     "wrong-values",
                             "wrong-shapes", "invalid-output", "crash",     "hang",   "disagreement"};
  return names.at(static_cast<std::size_t>(outcome));
}

Judgement judge(const Pass& pass, const onnx::Model& model, const JudgeOptions& options) {
  constexpr std::array by_kind{identical, rejected, crash, crash, hang, invalid_output, stopped};
  PassResult result = pass(model);
  Judgement judgement{by_kind.at(static_cast<std::size_t>(result.kind)), result.message, std::move(result)};
  if (judgement.outcome == identical && onnx::to_bytes(model) != onnx::to_bytes(judgement.result.model))
    verify_result(judgement, model, options);
  if (options.audit && (judgement.outcome == identical || judgement.outcome == proved)) audit(judgement, model);
  return judgement;
}

std::vector<const onnx::Operation*> nodes_changed(const onnx::Model& before, const onnx::Model& after) {
  std::vector<const onnx::Operation*> nodes;
  for (const onnx::Operation& node : before.graph.nodes) {
    // A plain function of one value is a bystander, even if that value has a new name.
    const bool is_plain = node.inputs.size() == 1 && node.attributes.empty();
    if (std::ranges::none_of(after.graph.nodes, [&](const onnx::Operation& other) {
          return other.op == node.op && other.outputs == node.outputs && (is_plain || other.inputs == node.inputs);
        }))
      nodes.push_back(&node);
  }
  return nodes;
}

Trial shrunk(Trial trial, const Pass& pass, const JudgeOptions& options, const std::function<bool()>& should_stop) {
  std::unordered_map<std::string, Outcome> tried;
  const auto improves = [&](Specimen& simpler) {
    const auto [entry, is_new] = tried.emplace(onnx::to_bytes(simpler.model), stopped);
    if (should_stop() || !is_new) return false;
    Judgement judgement = judge(pass, simpler.model, options);
    entry->second = judgement.outcome;
    if (judgement.outcome != trial.judgement.outcome ||
        (judgement.outcome == crash && gist_of(judgement.message) != gist_of(trial.judgement.message)))
      return false;
    trial = {std::move(simpler), std::move(judgement)};
    return true;
  };
  const auto takes_one_of = [&](std::vector<Specimen> candidates) { return std::ranges::any_of(candidates, improves); };
  // A wrong shape can trip each op that follows it, with another message each time. Without that op it shows itself.
  // Wrong values trip nothing, so a crash beside them is a fault of its own.
  const auto can_trip = [](Outcome outcome) { return outcome == wrong_shapes || outcome == invalid_output; };
  const auto shows_cause = [&](Specimen& simpler) {
    const auto entry = tried.find(onnx::to_bytes(simpler.model));
    if ((trial.judgement.outcome != crash && !can_trip(trial.judgement.outcome)) || entry == tried.end() ||
        !can_trip(entry->second) || simpler.model.graph.nodes.size() >= trial.specimen.model.graph.nodes.size())
      return false;
    Judgement judgement = judge(pass, simpler.model, options);
    if (!can_trip(judgement.outcome)) return false;
    trial = {std::move(simpler), std::move(judgement)};
    std::erase_if(tried, [&](const auto& other) { return can_trip(other.second); });
    return true;
  };
  while (!should_stop() && (takes_one_of(parts_of(trial)) || takes_one_of(simplifications(trial.specimen)) ||
                            std::ranges::any_of(simplifications(trial.specimen), shows_cause))) {
  }
  return trial;
}

std::string gist_of(const std::string& message) {
  constexpr std::size_t max_length = 160;
  std::string gist;
  for (std::size_t at = 0; at < message.size() && gist.size() < max_length; ++at) {
    const char letter = message[at];
    const bool opens = letter == '[' || letter == '"' ||
                       (letter == '\'' && (at == 0 || std::isalpha(static_cast<unsigned char>(message[at - 1])) == 0));
    const std::size_t end = opens ? message.find(letter == '[' ? ']' : letter, at + 1) : std::string::npos;
    if (end != std::string::npos) at = end;
    if (end == std::string::npos && (letter < '0' || letter > '9')) {
      gist += letter;
    } else if (!gist.ends_with('_')) {
      gist += '_';
    }
  }
  return gist;
}

}  // namespace stridewise::fuzz
