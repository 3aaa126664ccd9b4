#include <algorithm>

#include <fmt/core.h>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/rules/any_rank.hpp>
#include <stridewise/verifier/rules/rule.hpp>
#include <stridewise/verifier/search.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_groups = 6;
/// Where the argument for any rank does not apply, each group takes the ranks up to this.
constexpr std::size_t greatest_fixed_rank = 2;
constexpr std::size_t greatest_searched_rank = 3;
/// Of the time limit, the share that explaining a verdict may take.
constexpr int explaining_share = 4;

/// Every way to give each group one of its choices, the lowest ranks first.
std::vector<Ranks> combinations(const std::vector<std::string>& groups,
                                const std::function<std::set<std::size_t>(const std::string&)>& choices) {
  std::vector<Ranks> all(1);
  for (const std::string& group : groups) {
    for (const Ranks& earlier : std::exchange(all, {})) {
      for (const std::size_t rank : choices(group)) all.emplace_back(earlier)[group] = rank;
    }
  }
  std::ranges::stable_sort(all, {}, [](const Ranks& ranks) {
    std::size_t total = 0;
    for (const auto& [group, rank] : ranks) total += rank;
    return total;
  });
  return all;
}

class RuleProver {
 public:
  RuleProver(const RuleText& text, const RuleOptions& options)
      : text_(text), options_(options), solver_(thread_solver()), limits_(solver_, options) {}

  RuleVerdict run() {
    const std::vector<std::string> groups = text_.groups();
    if (groups.size() > max_groups)
      throw Undecided("a rule can have at most " + std::to_string(max_groups) + " groups");
    const std::optional<Ranks> sufficient = groups.empty() ? std::nullopt : sufficient_ranks(text_);
    RuleVerdict result;
    if (sufficient) {
      result = at_all(combinations(
          groups, [&](const std::string& group) { return std::set<std::size_t>{0, sufficient->at(group)}; }));
      result.any_rank = result.verdict.kind == Verdict::Kind::proved && !skipped_;
    }
    if (!result.any_rank) {
      // A counterexample is sought again here, at the lowest ranks that have one.
      const std::size_t greatest = groups.size() > 4 ? 1 : greatest_fixed_rank;
      RuleVerdict fixed =
          at_all(combinations(groups, [&](const std::string&) { return std::set<std::size_t>{0, 1, greatest}; }));
      if (fixed.verdict.kind == Verdict::Kind::refuted || result.verdict.kind != Verdict::Kind::refuted)
        result = std::move(fixed);
    }
    if (!groups.empty() && !result.any_rank && result.verdict.kind == Verdict::Kind::proved) {
      result.verdict.assumptions.insert(result.verdict.assumptions.begin(), "the groups have the ranks listed");
      if (std::optional<RuleVerdict> refuted = refuted_above(groups)) result = std::move(*refuted);
    }
    if (result.verdict.kind == Verdict::Kind::proved)
      result.verdict.obligations = std::exchange(limits_.obligations, {});
    result.identical_sides = have_same_outputs(result.instance.before, result.instance.after);
    if (options_.explain) explain(result);
    return result;
  }

 private:
  [[nodiscard]] Problem problem_of(const Rule& rule) const {
    return {solver_, rule.before, rule.after, options_.assumptions, options_.allow_empty};
  }

  /// Looks for a counterexample at ranks above those that were proved.
  std::optional<RuleVerdict> refuted_above(const std::vector<std::string>& groups) {
    for (std::size_t rank = greatest_fixed_rank + 1; rank <= greatest_searched_rank; ++rank) {
      const Ranks ranks = combinations(groups, [&](const std::string&) { return std::set{rank}; }).front();
      try {
        const Rule rule = text_.instantiate(ranks).rule;
        const Problem problem = problem_of(rule);
        Search search(solver_, problem);
        std::optional<Counterexample> found = search.among_small_sizes();
        Proof proof(solver_, problem);
        if (!found && !proof.attempt(Effort::quick)) found = search.among(proof.doubts);
        if (found)
          return RuleVerdict{
              {.kind = Verdict::Kind::refuted, .counterexample = search.shrunk(std::move(*found))}, rule, {ranks}};
      } catch (const Error&) {
        continue;  // The rule makes no sense at this rank, and the verdict does not claim it.
      } catch (const Undecided&) {
        break;
      }
    }
    return std::nullopt;
  }

  /// A statement that fails ends the program before either side, so it is no counterexample. But if only the right
  /// side uses it, the proof may not assume that it succeeds.
  Verdict decided(const Rule& rule) {
    if (!rule.left_alone) return decide(solver_, problem_of(rule));
    Verdict strict =
        decide(solver_, {solver_, *rule.left_alone, rule.after, options_.assumptions, options_.allow_empty});
    if (!strict.counterexample || failed_requirement(rule.before, strict.counterexample->sizes) == nullptr)
      return strict;
    Verdict verdict = decide(solver_, problem_of(rule));
    if (verdict.kind != Verdict::Kind::proved) return verdict;
    const Requirement& failed = *failed_requirement(rule.before, strict.counterexample->sizes);
    return {.reason = fmt::format("it holds only where line {} is defined, which the left side does not need ({}); "
                                  "require that, or move the statement into the right side",
                                  failed.place.line, failed.failure)};
  }

  /// Ranks at which the left side makes no sense, or is never defined, are passed over if there are others.
  RuleVerdict at_all(const std::vector<Ranks>& instances) {
    RuleVerdict result;
    std::optional<RuleVerdict> open;
    std::exception_ptr error;
    Exactness weakest = Exactness::bits;
    skipped_ = false;
    for (const Ranks& ranks : instances) {
      RuleVerdict one{.ranks = {ranks}};
      bool built = false;
      try {
        one.instance = text_.instantiate(ranks).rule;
        built = true;
        one.verdict = in_file(one.instance.before.file,
                              [&] { return at_place(text_.place(), [&] { return decided(one.instance); }); });
      } catch (const Error&) {
        if (ranks.empty() || (!built && text_.has_left_side(ranks))) throw;
        error = std::current_exception();
        skipped_ = true;
        continue;
      }
      if (one.verdict.kind == Verdict::Kind::refuted) return one;
      if (one.verdict.kind == Verdict::Kind::unknown) {
        if (!open) open = std::move(one);
        continue;
      }
      weakest = std::max(weakest, one.verdict.exactness);
      one.ranks.insert(one.ranks.begin(), result.ranks.begin(), result.ranks.end());
      result = std::move(one);
    }
    if (open) return *open;
    if (result.ranks.empty()) std::rethrow_exception(error);
    result.verdict.exactness = weakest;
    return result;
  }

  void explain(RuleVerdict& result) {
    solver_.transcript = nullptr;
    solver_.deadline = Solver::Clock::now() + options_.timeout / explaining_share;
    solver_.patience /= explaining_share;
    try {
      if (result.verdict.kind == Verdict::Kind::refuted) {
        result.precondition =
            infer_condition(solver_, problem_of(result.instance), result.verdict.counterexample->sizes);
      }
      const std::vector<std::string> requirements = text_.requirements();
      for (std::size_t position = 0; position < requirements.size() && result.verdict.kind == Verdict::Kind::proved;
           ++position) {
        if (holds_without(position, result)) result.unneeded.push_back(requirements[position]);
      }
    } catch (const Undecided&) {
      return;
    }
  }

  bool holds_without(std::size_t requirement, const RuleVerdict& result) {
    return std::all_of(result.ranks.rbegin(), result.ranks.rend(), [&](const Ranks& ranks) {
      Rule rule = text_.instantiate(ranks).rule;
      if (rule.left_alone) rule.before = *rule.left_alone;
      for (Graph* side : {&rule.before, &rule.after}) side->assumptions.at(requirement) = true;
      const Problem problem = problem_of(rule);
      const std::optional<Exactness> exactness = Proof(solver_, problem).attempt(Effort::quick);
      return exactness && *exactness <= result.verdict.exactness;
    });
  }

  const RuleText& text_;
  const RuleOptions& options_;
  Solver& solver_;
  SolverLimits limits_;
  bool skipped_ = false;
};

}  // namespace

RuleVerdict prove_rule(const RuleText& text, const RuleOptions& options) {
  try {
    return RuleProver(text, options).run();
  } catch (const Undecided& limit) {
    return {.verdict = {.reason = limit.what()}};
  }
}

}  // namespace stridewise
