#include <algorithm>
#include <bit>
#include <mutex>
#include <ranges>
#include <set>
#include <thread>

#include <stridewise/fuzz/campaign.hpp>

namespace stridewise::fuzz {
namespace {

constexpr std::size_t max_ops_in_label = 8;

/// What tells one fault from another.
struct Signature {
  explicit Signature(const Trial& trial) : outcome(trial.judgement.outcome) {
    std::vector<const onnx::Operation*> nodes = nodes_changed(trial.specimen.model, trial.judgement.result.model);
    if (nodes.empty()) nodes = nodes_changed(trial.specimen.model, {});
    for (const onnx::Operation* node : nodes) {
      if (trial.specimen.values.contains(node->outputs[0])) ops.insert(node->op);
    }
    if (ops.size() > 1) ops.erase(plainest_op);
    for (const onnx::Operation& node : trial.specimen.model.graph.nodes) {
      if (node.op != plainest_op && trial.specimen.values.contains(node.outputs[0])) all_ops.insert(node.op);
    }
    // One bad rewrite gives wrong values, a wrong shape or no valid graph, as the sizes have it.
    const bool has_model = trial.judgement.result.kind == PassResult::Kind::done;
    cause = has_model && outcome >= Outcome::wrong_values && outcome <= Outcome::invalid_output ? "rewrite"
            : has_model ? std::string(name_of(outcome))
                        : gist_of(trial.judgement.message);
    is_exact = has_model;
  }

  /// Whether the fault of this shrunk trial may be that of the other, which may have more in it.
  [[nodiscard]] bool explains(const Signature& other) const {
    return cause == other.cause && std::ranges::includes(other.ops, ops);
  }

  [[nodiscard]] std::string label() const {
    std::string text(name_of(outcome));
    for (const std::string& op : ops | std::views::take(max_ops_in_label)) text += "-" + op;
    return text;
  }

  Outcome outcome;
  std::set<std::string> ops;
  /// With those that the fault needs, and that the pass may have left.
  std::set<std::string> all_ops;
  std::string cause;
  /// The ops are those that the pass changed. Without a result they are all of the model's.
  bool is_exact;
};

std::size_t nodes_of(const Trial& trial) { return trial.specimen.model.graph.nodes.size(); }

class Jobs {
 public:
  explicit Jobs(const Campaign& campaign) : campaign_(campaign), next_(campaign.first) {}

  Tally run() {
    {
      std::vector<std::jthread> others(campaign_.jobs - 1);
      for (std::jthread& thread : others) thread = std::jthread([this] { work(); });
      work();
    }
    if (failure_) std::rethrow_exception(failure_);
    return std::move(tally_);
  }

 private:
  void work() {
    try {
      const Pass pass = campaign_.make_pass();
      while (const std::optional<Int> index = next_index()) {
        Specimen specimen = draw_specimen(campaign_.seed, *index, campaign_.most_steps);
        Judgement judgement = judge(pass, specimen.model, campaign_.judging);
        // One slow run may be the doing of a busy machine.
        if (judgement.outcome == Outcome::hang) judgement = judge(pass, specimen.model, campaign_.judging);
        const Trial trial{std::move(specimen), std::move(judgement)};
        if (trial.judgement.outcome == Outcome::stopped || !count(*index, trial)) continue;
        Trial small = shrunk(trial, pass, campaign_.judging, campaign_.should_stop);
        const std::scoped_lock lock(mutex_);
        file(*index, std::move(small));
        if (campaign_.on_shrinking) campaign_.on_shrinking(*index, trial, false);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  std::optional<Int> next_index() {
    const std::scoped_lock lock(mutex_);
    if (failure_ || next_ >= campaign_.end || campaign_.should_stop() || campaign_.is_over(tally_)) return std::nullopt;
    return std::exchange(next_, next_ + std::min(campaign_.stride, campaign_.end - next_));
  }

  /// Whether the trial is to be shrunk.
  bool count(Int index, const Trial& trial) {
    const Judgement& judgement = trial.judgement;
    const bool changed = judgement.verdict &&
                         (judgement.result.model.graph.nodes.size() != nodes_of(trial) || is_fault(judgement.outcome) ||
                          !nodes_changed(trial.specimen.model, judgement.result.model).empty());
    const std::scoped_lock lock(mutex_);
    ++tally_.graphs;
    ++tally_.outcomes[judgement.outcome];
    tally_.changed += changed || judgement.outcome == Outcome::invalid_output ? 1 : 0;
    tally_.audited += judgement.verdict && !judgement.outputs.empty() ? 1 : 0;
    if (judgement.outcome == Outcome::unknown) ++tally_.unknown[gist_of(judgement.message)];
    if (judgement.outcome == Outcome::rejected) ++tally_.rejected[gist_of(judgement.message)];
    if (campaign_.on_trial) campaign_.on_trial(tally_, index, trial);
    if (!is_fault(judgement.outcome) && !(campaign_.shrinks_unknown && judgement.outcome == Outcome::unknown))
      return false;

    // A common fault would take all the time. What looks like one is shrunk ever more seldom, as it may hide another.
    const Signature signature(trial);
    const auto known =
        std::ranges::find_if(signatures_, [&](const Signature& other) { return other.explains(signature); });
    if (known != signatures_.end()) {
      Int& seen = tally_.findings[known - signatures_.begin()].count;
      if (!std::has_single_bit(++lookalikes_[known - signatures_.begin()])) return ++seen, false;
    }
    if (campaign_.on_shrinking) campaign_.on_shrinking(index, trial, true);
    return true;
  }

  void file(Int index, Trial trial) {
    const Signature signature(trial);
    const bool is_unfinished = campaign_.should_stop();
    const auto known = std::ranges::find_if(signatures_, [&](const Signature& other) {
      if (other.cause == signature.cause && !other.all_ops.empty() && other.all_ops == signature.all_ops) return true;
      return other.explains(signature) && (is_unfinished || !other.is_exact || other.ops == signature.ops);
    });
    const auto position = static_cast<std::size_t>(known - signatures_.begin());
    if (known == signatures_.end()) {
      signatures_.push_back(signature);
      lookalikes_.push_back(0);
      tally_.findings.push_back({std::move(trial), index, signature.label()});
    } else {
      ++tally_.findings[position].count;
      if (nodes_of(trial) >= nodes_of(tally_.findings[position].trial) || signature.label() != known->label()) return;
      tally_.findings[position].trial = std::move(trial);
    }
    if (campaign_.on_finding) campaign_.on_finding(tally_.findings[position]);
  }

  const Campaign& campaign_;
  std::mutex mutex_;
  Int next_;
  Tally tally_;
  /// One of each for each finding.
  std::vector<Signature> signatures_;
  std::vector<std::uint64_t> lookalikes_;
  std::exception_ptr failure_;
};

}  // namespace

Tally run(const Campaign& campaign) { return Jobs(campaign).run(); }

}  // namespace stridewise::fuzz
