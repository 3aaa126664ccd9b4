#include <algorithm>
#include <cmath>

#include <stridewise/verifier/refutation/agreement.hpp>
#include <stridewise/verifier/refutation/divergence.hpp>
#include <stridewise/verifier/refutation/model.hpp>
#include <stridewise/verifier/refutation/weights.hpp>
#include <stridewise/verifier/search.hpp>

namespace stridewise {
namespace {

constexpr int all_kinds = static_cast<int>(ModelInputs::Kind::count);
constexpr int usual_kinds = 3;
constexpr Int greatest_batch = 3;
constexpr std::chrono::milliseconds time_for_agreement{1500};
constexpr Int max_threshold = 1 << 13;
/// A gap of fewer roundings of the output than this is lost among those of a run in the output's type.
constexpr Number least_visible_roundings = 32;

/// Admits sizes, and compares nothing.
Search::Replayer admission(const Solver& solver, const Problem& problem, ModelInputs& inputs) {
  return [&](const Bindings& sizes, int) -> Replay {
    try {
      return {evaluate(problem.given(), sizes) && inputs.admits(sizes, {.deadline = solver.deadline})};
    } catch (const Undecided&) {
      solver.check_deadline();
      return {true};  // As for any graph that cannot be run, the requirements on sizes have to do.
    } catch (const Overflow&) {
      return {};
    }
  };
}

class Refuter {
 public:
  Refuter(Solver& solver, const Problem& problem, const Lead& lead)
      : solver_(solver),
        problem_(problem),
        lead_(lead),
        pair_(solver, problem, lead.partners),
        judge_(solver, problem, pair_) {}

  Refutation run() {
    std::optional<Counterexample> found;
    const Solver::Clock::time_point deadline = std::max(solver_.deadline, lead_.follow_until);
    try {
      const std::optional<Bindings> least = model_example(solver_, problem_);
      if (!least) return {};
      if (!pair_.can_run(*least)) return without_runs(*least);
      pair_.weigh(*least);
      if (pair_.is_heavy()) judge_.on_promising_gap = [&] { solver_.deadline = deadline; };
      found = search(*least);
    } catch (const Undecided&) {
      return {std::nullopt, compared_};
    }
    if (!found) return {std::nullopt, compared_};
    least_kinds_ = most_kinds_ = std::max(found->input_kind + 1, pair_.is_heavy() ? 1 : usual_kinds);
    // What is left of the time is shared with the search for the place.
    judge_.on_promising_gap = nullptr;
    solver_.deadline = deadline - (deadline - Solver::Clock::now()) / 2;
    const Sighting sighting = clearest(judge_.sighting_of(searcher().shrunk(std::move(*found))));
    solver_.deadline = deadline;
    return {explained(sighting), true};
  }

 private:
  /// Compares shapes, and single elements. A gap in those may come from rounded weights, where there are any.
  Refutation without_runs(const Bindings& sizes) {
    Replay result = replay(solver_, problem_, sizes, 1);
    const auto has_weights = [](const Graph& graph) {
      return !graph.origins.empty() || std::ranges::any_of(graph.nodes(), &Node::stored);
    };
    if (result.difference && result.difference->has_element &&
        (has_weights(problem_.before) || has_weights(problem_.after)))
      return {};
    return {std::move(result.difference), result.compared};
  }

  Search searcher() {
    return {solver_, problem_, [this](const Bindings& sizes, int kinds) {
              Replay result = judge_.replay(sizes, kinds == 0 ? 0 : std::clamp(kinds, least_kinds_, most_kinds_));
              compared_ |= result.compared;
              return result;
            }};
  }

  /// The least sizes, then equal and distinct ones, then multiples. An input's first axis stays short.
  std::vector<Bindings> candidates(const Bindings& least) const {
    Symbols batches;
    for (const NodeId id : problem_.before.inputs) {
      const Sizes& shape = problem_.before[id].shape;
      if (shape.size() > 1) collect_symbols(shape[0], batches);
    }
    std::vector<Bindings> all{least};
    const auto add = [&](std::initializer_list<Int> values, bool caps_batch) {
      Bindings sizes = least;
      for (std::size_t next = 0; auto& [name, value] : sizes) {
        const Int wish = values.begin()[next++ % values.size()];
        const bool is_batch = caps_batch && least.size() > 1 && batches.contains(name);
        value = value > 2 ? value * std::min(wish, greatest_batch) + wish % 2
                          : std::max(value, is_batch ? std::min(wish, greatest_batch) : wish);
      }
      all.push_back(std::move(sizes));
    };
    add({2, 3, 5}, true);
    add({4}, true);
    add({3, 2, 7}, false);
    add({2}, false);
    add({2, 8, 6}, true);
    add({1, 17, 12}, true);
    add({1, 32, 33}, true);
    add({1, 67, 64}, true);
    add({0}, false);
    for (auto& [name, value] : all.back()) value = least.at(name) == 1 ? problem_.least_size : least.at(name);
    return all;
  }

  /// One symbol just past a number, and the others as small as they can be.
  static std::vector<Bindings> past(std::span<const Int> thresholds, const Bindings& least) {
    std::vector<Bindings> all;
    for (const Int threshold : thresholds) {
      for (const auto& [name, value] : least) {
        if (threshold >= value && threshold <= max_threshold) all.emplace_back(least)[name] = threshold + 1;
      }
    }
    return all;
  }

  std::optional<Counterexample> search(const Bindings& least) {
    const std::vector<Bindings> all = candidates(least);
    const std::span<const Bindings> few = std::span(all).first(3);
    const std::span<const Bindings> small = std::span(all).first(6);
    std::optional<Counterexample> found = searcher().near(few, 1);
    if (!found && !pair_.is_heavy()) found = searcher().near(small, 1);
    if (found) return found;
    judge_.inputs.favoured = coordinates_of_changes(problem_);
    if (!judge_.inputs.favoured.empty()) {
      found = searcher().near(few, usual_kinds);
      if (!found) found = searcher().near(past(judge_.inputs.favoured, least), 1);
      if (found) return found;
      judge_.inputs.favoured.clear();
    }
    judge_.looks_closely = true;
    found = searcher().near(pair_.is_heavy() ? few.first(1) : few.first(2), 1);
    if (found) return found;
    judge_.looks_closely = false;
    found = searcher().near(few.first(2), all_kinds);
    if (!found) found = searcher().among(lead_.doubts);
    if (!found) found = searcher().near(all, usual_kinds);
    if (!found) found = searcher().near(past(searcher().constants(), least), 1);
    if (found) return found;
    judge_.looks_closely = true;
    return searcher().near(few, all_kinds);
  }

  [[nodiscard]] bool is_faint(const Sighting& sighting) const {
    if (!sighting.counterexample.has_element) return false;
    const DType type = problem_.before[problem_.before.outputs[sighting.counterexample.output]].type;
    return sighting.size < std::ldexp(least_visible_roundings, -info(type).digits);
  }

  /// Other inputs at the same sizes may make the difference one that a run in float32 shows.
  Sighting clearest(Sighting best) {
    const Bindings sizes = best.counterexample.sizes;
    const bool has_floats =
        std::ranges::any_of(problem_.before.inputs, [&](NodeId id) { return is_float(problem_.before[id].type); });
    judge_.looks_closely = false;
    try {
      for (int kind = 0; kind < all_kinds && is_faint(best) && has_floats && !pair_.is_heavy(); ++kind) {
        std::optional<Sighting> other = judge_.compare(sizes, kind);
        if (other && !is_faint(*other)) best = std::move(*other);
      }
    } catch (const Undecided&) {
      return best;
    }
    return best;
  }

  /// At the least sizes many tensors are equal by chance, which hides where the graphs part.
  Experiment telling_experiment(const Sighting& sighting) {
    const Counterexample& found = sighting.counterexample;
    for (const bool doubles : {false, true}) {
      if (pair_.is_heavy() || !found.has_element || found.sizes.empty() || is_faint(sighting)) break;
      Bindings sizes = found.sizes;
      for (auto& [name, value] : sizes) value = value > 8 ? value : doubles ? 2 * value : value + 2;
      if (judge_.seem_equal(sizes, found.input_kind, sighting.size / 1024, found.output).value_or(true)) continue;
      Experiment experiment = judge_.experiment_at(sizes, found.input_kind);
      experiment.perturbation = sighting.experiment.perturbation;
      return experiment;
    }
    return sighting.experiment;
  }

  Counterexample explained(const Sighting& sighting) {
    Counterexample found = sighting.counterexample;
    found.inputs = sighting.experiment.inputs;
    const auto findings = std::make_shared<Findings>(Findings{.is_faint = is_faint(sighting)});
    found.findings = findings;
    try {
      findings->divergence = locate(pair_, telling_experiment(sighting), found);
      solver_.deadline = std::min(solver_.deadline, Solver::Clock::now() + time_for_agreement);
      std::optional<SizesOfAgreement>& agreement = findings->agreement;
      if (!pair_.is_heavy()) agreement = observe_agreement(judge_, problem_, sighting);
      if (agreement) agreement->is_proved = proves_agreement(solver_, problem_, agreement->condition);
    } catch (const Undecided&) {
      return found;  // It is a counterexample all the same.
    }
    return found;
  }

  Solver& solver_;
  const Problem& problem_;
  const Lead& lead_;
  ModelPair pair_;
  Judge judge_;
  int least_kinds_ = 1;
  int most_kinds_ = all_kinds;
  bool compared_ = false;
};

}  // namespace

Refutation refute_model(Solver& solver, const Problem& problem, const Lead& lead) {
  const Solver::Clock::time_point deadline = solver.deadline;
  Refutation refutation = Refuter(solver, problem, lead).run();
  solver.deadline = deadline;
  return refutation;
}

std::optional<Bindings> model_example(Solver& solver, const Problem& problem) {
  ModelInputs inputs(problem.before);
  const Search::Replayer admits = admission(solver, problem, inputs);
  // Strides and windows ask for sizes of this kind, and trying them takes less time than starting the solver.
  for (const Int value : {1, 2, 4, 8, 16, 32, 64}) {
    Bindings sizes;
    for (const std::string& name : problem.symbols()) sizes[name] = value;
    if (admits(sizes, 0).admitted) return sizes;
  }
  return Search(solver, problem, admits).example();
}

}  // namespace stridewise
