#include <algorithm>

#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/rules/any_rank.hpp>
#include <stridewise/verifier/rules/rule.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_groups = 6;
/// Where the argument for any rank does not apply, each group takes the ranks up to this.
constexpr std::size_t greatest_fixed_rank = 2;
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
    if (result.verdict.kind == Verdict::Kind::proved)
      result.verdict.obligations = std::exchange(limits_.obligations, {});
    result.identical_sides = print_graph(result.instance.before) == print_graph(result.instance.after);
    if (options_.explain) explain(result);
    return result;
  }

 private:
  [[nodiscard]] Problem problem_of(const Rule& rule) const {
    return {solver_, rule.before, rule.after, options_.assumptions, options_.allow_empty};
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
        one.verdict = in_file(one.instance.before.file, [&] {
          return at_place(text_.place(), [&] { return decide(solver_, problem_of(one.instance)); });
        });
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
