#include <algorithm>
#include <bitset>

#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/rules/condition.hpp>
#include <stridewise/verifier/rules/necessity.hpp>
#include <stridewise/verifier/search.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_samples = 512;
constexpr std::size_t max_constants = 6;
constexpr std::size_t max_clause_length = 3;
/// A longer condition is a list of cases that nobody reads. One that is not exact is cut shorter still.
constexpr std::size_t max_clauses = 6;
constexpr std::size_t max_inexact_clauses = 4;
constexpr std::size_t max_inexact_nodes = 16;
constexpr std::size_t max_symbols_in_triples = 5;
constexpr int max_rounds = 60;

using Set = std::bitset<max_samples>;

struct Clause {
  Condition condition;
  Set holds;
  std::size_t cost;
};

class Learner {
 public:
  Learner(Solver& solver, const Problem& problem) : solver_(solver), problem_(problem), search_(solver, problem) {}

  void learn(const Bindings& failure) {
    gather_samples(failure);
    gather_comparisons();
    for (int round = 0; round < max_rounds && proved.size() <= max_clauses; ++round) {
      if (const std::optional<Condition> clause = best_clause()) {
        if (!mislabelled(*clause)) try_clause(*clause);
        continue;
      }
      drop_redundant_clauses();
      std::vector<Bindings> failures;
      for (std::size_t sample = 0; sample < samples_.size(); ++sample) {
        if (!good_[sample]) failures.push_back(samples_[sample]);
      }

      const Necessity necessity = prove_necessary(solver_, problem_, any(proved), failures);
      exact = necessity.proved;
      if (exact || !necessity.open || label(*necessity.open, true) != true) return;
    }
  }

  std::vector<Condition> proved;
  bool exact = false;

 private:
  /// Whether the rule holds there, if that is news. A `thorough` look tries every kind of input.
  std::optional<bool> label(Bindings sizes, bool thorough) {
    solver_.check_deadline();
    std::erase_if(sizes,
                  [&, symbols = problem_.symbols()](const auto& entry) { return !symbols.contains(entry.first); });
    const auto known = static_cast<std::size_t>(std::ranges::find(samples_, sizes) - samples_.begin());
    if (known == max_samples || (known < samples_.size() && !thorough)) return std::nullopt;
    const bool large = std::ranges::any_of(sizes, [](const auto& entry) { return entry.second > large_size; });
    const Replay result = replay(solver_, problem_, sizes,
                                 !thorough ? kinds_
                                 : large   ? plain_input_kinds
                                           : input_kinds);
    if (!result.compared || (known < samples_.size() && good_[known] == !result.difference)) return std::nullopt;
    if (known == samples_.size()) samples_.push_back(std::move(sizes));
    good_[known] = !result.difference;
    if (result.difference && result.difference->input_kind >= kinds_) {
      // The fault needs special values, so the other successes may be none.
      kinds_ = result.difference->input_kind + 1;
      for (std::size_t sample = 0; sample < samples_.size(); ++sample) {
        good_[sample] = good_[sample] && !replay(solver_, problem_, samples_[sample], kinds_).difference;
      }
    }
    return !result.difference;
  }

  void gather_samples(const Bindings& failure) {
    label(failure, true);
    constants_ = search_.constants();
    if (constants_.size() > max_constants) constants_.erase(constants_.begin(), constants_.end() - max_constants);
    for (const auto& [name, value] : failure) {
      std::set<Int> values{-2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, value - 1, value + 1};
      for (const Int constant : constants_)
        values.insert({constant - 1, constant, constant + 1, 2 * constant, 2 * constant + 1, 3 * constant});
      for (const Int other : values) {
        Bindings sizes = failure;
        sizes[name] = other;
        // Large values are tried only for a symbol that the failure needs large.
        if (other <= (value > large_size ? value + 1 : 4 * std::max<Int>(std::abs(value), 16))) label(sizes, false);
      }
    }
    for (const auto& [count, typical] : {std::pair(48U, 2), std::pair(48U, 3), std::pair(32U, 6)}) {
      for (const Bindings& sizes : search_.draw(count, typical)) label(sizes, false);
    }
  }

  void gather_comparisons() {
    const auto add = [&](const Condition& condition, std::size_t cost) {
      if (!condition.is_true() && !condition.is_false()) comparisons_.push_back({condition, {}, cost});
    };
    std::set<Int> limits(constants_.begin(), constants_.end());
    limits.insert({2, 3});
    const Symbols symbols = problem_.symbols();
    for (const std::string& name : symbols) {
      const Size s = Size::symbol(name);
      for (const Int value : {0, 1}) add(eq(s, value), 2);
      if (problem_.before.integers.contains(name)) {
        for (const Condition& sign : {ge(s, 0), le(s, 0), gt(s, 0), lt(s, 0), eq(s, -1)}) add(sign, 3);
      }
      for (const Int limit : limits) {
        add(le(s, limit), 3);
        add(ge(s, limit), 3);
        add(eq(s, limit), 4);
        for (Int rest = 0; rest < (limit <= 8 ? limit : 2); ++rest)
          add(eq(floor_mod(s, limit), rest), rest == 0 ? 4 : 6);
      }
      for (const std::string& other_name : symbols) {
        const Size t = Size::symbol(other_name);
        if (name == other_name) continue;
        add(le(s, t), 5);
        add(lt(s, t), 6);
        if (solver_.proves(problem_.given(), ne(t, 0), Effort::quick)) {
          add(eq(floor_mod(s, t), 0), 6);
          add(eq(floor_mod(s * 2, t), 0), 8);
        }
        if (name < other_name) add(eq(s, t), 3);
        if (name < other_name) add(eq(s + t, 0), 7);
        for (const std::string& third :
             name < other_name && symbols.size() <= max_symbols_in_triples ? symbols : Symbols()) {
          if (third == name || third == other_name) continue;
          const Size u = Size::symbol(third);
          for (const Condition& relation : {le(s + t, u), ge(s + t, u), eq(s + t, u), eq(s * t, u)}) add(relation, 8);
        }
      }
    }
    for (const Graph* graph : {&problem_.before, &problem_.after}) {
      for_each_size(*graph, [&](const Size& size) {
        for_each_atom(size, [&](const Atom& atom) {
          if (latest_variable(atom) >= 0) return;
          for (const Condition& side : {atom.condition(), !atom.condition()}) add(side, 2 + side.nodes());
        });
      });
    }
    Scope scope(solver_, problem_.given(), 0);
    const Condition shapes = scope.simplify(shape_condition(problem_));
    for (const Condition& part : conjuncts(shapes)) add(part, 5 + part.nodes());
    add(shapes, 5 + shapes.nodes());
  }

  [[nodiscard]] Set where(const Condition& condition) const {
    Set holds;
    for (std::size_t sample = 0; sample < samples_.size(); ++sample)
      holds[sample] = evaluate(condition, samples_[sample]);
    return holds;
  }

  /// Of the shortest conjunctions that take in no failure, the one with the most new successes.
  std::optional<Condition> best_clause() {
    const Set wanted = good_ & ~where(any(proved));
    std::vector<const Clause*> useful;
    for (Clause& comparison : comparisons_) {
      comparison.holds = where(comparison.condition);
      if ((comparison.holds & wanted).any() && comparison.holds.count() < samples_.size())
        useful.push_back(&comparison);
    }
    std::optional<Clause> best;
    std::vector<const Clause*> chosen;
    std::size_t length = 1;
    const std::function<void(std::size_t, const Set&, std::size_t)> extend = [&](std::size_t first, const Set& holds,
                                                                                 std::size_t cost) {
      const auto rank = [&](const Set& set, std::size_t price) {
        return std::tuple((set & wanted).count(), ~price, set.count());
      };
      if ((holds & wanted).none() || (best && rank(holds, cost) <= rank(best->holds, best->cost))) return;
      if (!chosen.empty() && (holds & ~good_).none()) {
        Condition clause;
        for (const Clause* part : chosen) clause = clause && part->condition;
        if (!rejected_.contains(clause)) {
          best = {clause, holds, cost};
          return;
        }
      }
      for (std::size_t next = first; next < useful.size() && chosen.size() < length; ++next) {
        chosen.push_back(useful[next]);
        extend(next + 1, holds & useful[next]->holds, cost + useful[next]->cost);
        chosen.pop_back();
      }
    };
    for (; length <= max_clause_length && !best; ++length) extend(0, where(true), 0);
    return best ? std::optional(best->condition) : std::nullopt;
  }

  /// Looks harder at a few of the successes that speak for the clause.
  bool mislabelled(const Condition& clause) {
    const Set news = good_ & where(clause && !any(proved));
    for (std::size_t sample = samples_.size(), looked = 0; sample-- > 0 && looked < 2;) {
      if (!news[sample]) continue;
      ++looked;
      if (label(samples_[sample], true) == false) return true;
    }
    return false;
  }

  void try_clause(const Condition& clause) {
    rejected_.insert(clause);
    Proof proof(solver_, problem_);
    if (proof.attempt(Effort::quick, clause)) return proved.push_back(clause);
    Problem narrowed = problem_;
    narrowed.assumed = narrowed.assumed && clause;
    Search search(solver_, narrowed);
    std::optional<Counterexample> found = search.among_small_sizes();
    for (const Bindings& sizes : found ? std::vector<Bindings>() : search.draw(8, 9)) {
      if (label(sizes, false) == false) return;
    }
    if (!found) found = search.among(proof.doubts);
    if (found) {
      label(found->sizes, true);
    } else if (proof.attempt(Effort::thorough, clause)) {
      proved.push_back(clause);
    }
  }

  void drop_redundant_clauses() {
    for (std::size_t position = proved.size(); position-- > 0;) {
      std::vector<Condition> others = proved;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(position));
      if (solver_.proves(problem_.given() && proved[position], any(others), Effort::quick)) proved = std::move(others);
    }
  }

  Solver& solver_;
  const Problem& problem_;
  Search search_;
  std::vector<Bindings> samples_;
  Set good_;
  int kinds_ = 2;
  std::vector<Int> constants_;
  std::vector<Clause> comparisons_;
  std::set<Condition> rejected_;
};

}  // namespace

std::optional<Precondition> infer_condition(Solver& solver, const Problem& problem, const Bindings& failure) {
  Learner learner(solver, problem);
  const auto result = [&] {
    if (!learner.exact) {
      std::erase_if(learner.proved, [](const Condition& clause) { return clause.nodes() > max_inexact_nodes; });
      learner.proved.resize(std::min(learner.proved.size(), max_inexact_clauses));
    }
    const bool informative = learner.exact || !learner.proved.empty();
    return informative ? std::optional(Precondition{any(learner.proved), learner.exact}) : std::nullopt;
  };
  try {
    learner.learn(failure);
  } catch (const Undecided&) {
    return result();
  } catch (const Overflow&) {
    return result();
  }
  return result();
}

}  // namespace stridewise
