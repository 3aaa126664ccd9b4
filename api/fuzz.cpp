#include <cmath>
#include <sstream>

#include <fmt/core.h>
#include <stridewise/api/counterexample.hpp>
#include <stridewise/api/fuzz.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/fuzz/campaign.hpp>
#include <stridewise/graph/formats/names.hpp>
#include <stridewise/graph/formats/output.hpp>
#include <stridewise/lowering/passes/optimize.hpp>

namespace stridewise::api {
namespace {

namespace fs = std::filesystem;
using namespace stridewise::fuzz;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double default_seconds = 60;
constexpr double max_seconds = 1e8;
constexpr Int max_jobs = 1024;
constexpr Int max_steps = 1000;
/// A program that starts anew for each model gets more out of larger ones.
constexpr Int steps_for_programs = 40;
/// The last tenth of the time, or this many runs of the pass if that is less, is left for shrinking.
constexpr double runs_to_shrink = 30;
constexpr Seconds progress_interval{0.25};

Int integer_within(const Json& request, const char* key, Int usual, Int least, Int most) {
  const Int value = request.value(key, usual);
  if (value < least || value > most) throw Error(fmt::format("--{} must be from {} to {}", key, least, most));
  return value;
}

Seconds seconds_of(const Json& request, const char* key, double usual) {
  const double value = request.value(key, usual);
  if (!(value > 0 && value <= max_seconds))
    throw Error(fmt::format("a time must be above 0 and at most {:g} seconds", max_seconds));
  return Seconds(value);
}

void set_shard(Campaign& campaign, const std::string& text) {
  std::istringstream stream(text);
  char slash = 0;
  Int shard = 0;
  if (!(stream >> shard >> slash >> campaign.stride) || !stream.eof() || slash != '/' || shard < 0 ||
      shard >= campaign.stride)
    throw Error(fmt::format("--shard takes i/n with 0 <= i < n, and not '{}'", text));
  campaign.first = shard;
}

/// A command that fails on the plainest of models is most likely mistyped, and that is no finding.
Pass checked(Pass pass) {
  const onnx::ValueInfo input{"x", DType::f32, std::vector<onnx::Dimension>{Int{2}}};
  const PassResult result = pass(
      {.opsets = {{"", 17}}, .graph = {"probe", {input}, {{"y", input.type, input.shape}}, {{"Relu", {"x"}, {"y"}}}}});
  if (result.kind == PassResult::Kind::failed)
    throw Error("the command fails even on a model of one Relu: " + result.message);
  return pass;
}

Pass pass_of(const Json& request, const PassLimits& limits) {
  if (request.contains("pass")) return checked(program_pass(request["pass"], limits));
  if (request.contains("worker")) return checked(worker_pass(request["worker"], limits));
  return function_pass([](const onnx::Model& model) { return lowering::optimized(model); });
}

/// A file of integers cannot say that an element is undefined.
Arrays storable(Arrays arrays) {
  std::erase_if(arrays, [](const auto& entry) {
    return !is_float(entry.second.type) &&
           std::ranges::any_of(entry.second.values, [](Number value) { return std::isnan(value); });
  });
  return arrays;
}

/// The folder appears whole. It is named by the seed and the specimen, so campaigns can share the folder above it.
class Shelf {
 public:
  Shelf(fs::path root, std::uint64_t seed) : root_(std::move(root)), seed_(seed) {}

  [[nodiscard]] fs::path folder(const std::string& label, Int index) const {
    return root_ / fmt::format("{}-{}-{}", label, seed_, index);
  }

  void save(const std::string& label, Int index, const Trial& trial) const {
    write_folder(folder(label, index), [&](const fs::path& draft) { fill(draft, index, trial); });
  }

 private:
  void fill(const fs::path& draft, Int index, const Trial& trial) const {
    const Judgement& judgement = trial.judgement;
    onnx::save(trial.specimen.model, draft / "before.onnx");
    std::string text = fmt::format("{}: {}\n\nbefore:\n{}", name_of(judgement.outcome), visible(judgement.message),
                                   listing(trial.specimen.model));
    if (judgement.result.kind == PassResult::Kind::unreadable)
      write_file(draft / "after.onnx", {judgement.result.bytes});
    if (judgement.result.kind == PassResult::Kind::done) {
      onnx::save(judgement.result.model, draft / "after.onnx");
      text += "\nafter:\n" + listing(judgement.result.model);
    }
    Json report{{"kind", name_of(judgement.outcome)}, {"reason", judgement.message}, {"seed", seed_}, {"index", index}};
    if (const auto& verdict = judgement.verdict; verdict && verdict->verdict.counterexample) {
      add_counterexample(report, *verdict->verdict.counterexample, verdict->before, verdict->after, Json::object());
      save_inputs(*verdict->verdict.counterexample, draft / "inputs");
    } else if (judgement.outcome == Outcome::disagreement || !judgement.outputs.empty()) {
      save_inputs({.inputs = judgement.inputs}, draft / "inputs");
      save_inputs({.inputs = storable(judgement.outputs)}, draft / "outputs");
    }
    write_file(draft / "finding.json", {to_line(report), "\n"});
    write_file(draft / "finding.txt", {text});
  }

  fs::path root_;
  std::uint64_t seed_;
};

Int count_of(const Tally& tally, Outcome outcome) {
  return tally.outcomes.contains(outcome) ? tally.outcomes.at(outcome) : 0;
}

Json summary(const Tally& tally, Seconds spent, const Shelf& shelf) {
  Json report{{"seconds", spent.count()},         {"graphs", tally.graphs},
              {"changed", tally.changed},         {"audited", tally.audited},
              {"faults", Json::array()},          {"unknown_examples", Json::array()},
              {"unknown_reasons", tally.unknown}, {"rejected_reasons", tally.rejected}};
  for (const Outcome outcome : {Outcome::identical, Outcome::proved, Outcome::unknown, Outcome::rejected})
    report[name_of(outcome)] = count_of(tally, outcome);
  for (const Finding& finding : tally.findings) {
    const Judgement& judgement = finding.trial.judgement;
    report[is_fault(judgement.outcome) ? "faults" : "unknown_examples"].push_back(
        {{"kind", name_of(judgement.outcome)},
         {"reason", judgement.message},
         {"nodes", finding.trial.specimen.model.graph.nodes.size()},
         {"count", finding.count},
         {"folder", shelf.folder(finding.label, finding.index).string()}});
  }
  return report;
}

}  // namespace

Report fuzz(const Json& request, const FuzzWatcher& watcher) {
  constexpr Int any = std::numeric_limits<Int>::max();
  if (request.contains("pass") && request.contains("worker")) throw Error("give --pass or --worker, and not both");
  const Clock::time_point start = Clock::now();
  const auto spent = [&] { return Seconds(Clock::now() - start); };
  const Seconds allowed = seconds_of(request, "seconds", request.contains("graphs") ? max_seconds : default_seconds);
  Int samples = integer_within(request, "samples", 0, 0, any);

  Campaign campaign;
  campaign.judging.audit = request.value("audit", false) || samples > 0;
  if (request.contains("timeout")) campaign.judging.timeout = verify_options(request).timeout;
  campaign.seed = integer_within(request, "seed", 0, 0, any);
  campaign.most_steps = integer_within(
      request, "steps", request.contains("pass") ? steps_for_programs : campaign.most_steps, 1, max_steps);
  campaign.end = integer_within(request, "graphs", any, 1, any);
  campaign.jobs = integer_within(request, "jobs", 1, 1, max_jobs);
  campaign.shrinks_unknown = request.value("keep_unknown", false);
  set_shard(campaign, request.value("shard", "0/1"));
  campaign.should_stop = [&] { return spent() >= allowed || watcher.is_interrupted(); };
  campaign.is_over = [&](const Tally& tally) {
    const Seconds per_run = spent() * campaign.jobs / std::max<Int>(tally.graphs, 1);
    return allowed - spent() < std::min(allowed / 10, runs_to_shrink * per_run);
  };
  PassLimits limits{.should_stop = campaign.should_stop};
  limits.per_run = seconds_of(request, "pass_timeout", limits.per_run.count());
  campaign.make_pass = [&] { return pass_of(request, limits); };

  const fs::path root = request.value("out", "findings");
  check_writable_folder(root);
  if (request.contains("out")) made_folder(root);
  const Shelf shelf(root, campaign.seed);
  campaign.on_shrinking = [&](Int index, const Trial& trial, bool pending) {
    if (pending) return shelf.save("unshrunk", index, trial);
    fs::remove_all(shelf.folder("unshrunk", index));
  };
  campaign.on_finding = [&](const Finding& finding) { shelf.save(finding.label, finding.index, finding.trial); };
  Seconds next_progress{};
  campaign.on_trial = [&](const Tally& tally, Int index, const Trial& trial) {
    if (!trial.judgement.outputs.empty() && samples > 0) --samples, shelf.save("sample", index, trial);
    if (!watcher.on_progress || spent() < next_progress) return;
    next_progress = spent() + progress_interval;
    watcher.on_progress(summary(tally, spent(), shelf));
  };

  try {
    const Tally tally = run(campaign);
    Report report{summary(tally, spent(), shelf)};
    report.value["interrupted"] = watcher.is_interrupted();
    const bool has_verdicts = count_of(tally, Outcome::identical) + count_of(tally, Outcome::proved) > 0;
    report.status = !report.value["faults"].empty() ? Status::refuted : has_verdicts ? Status::done : Status::unknown;
    return report;
  } catch (const fs::filesystem_error& error) {
    throw Error(error.what());
  }
}

}  // namespace stridewise::api
