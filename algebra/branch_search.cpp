// The search for values at which a condition holds.
//
// It simplifies, tries samples, and then splits: on an `or`, a choice, a remainder or a symbol's range. It says
// "impossible" only where the facts contradict every branch.
#include <stridewise/algebra/samples.hpp>
#include <stridewise/algebra/simplifier.hpp>
#include <stridewise/algebra/time_limit.hpp>

namespace stridewise {
namespace {

/// A symbol without an upper bound can be split for ever.
constexpr int deepest_split = 7;
constexpr Int most_residues = 8;
constexpr int most_passes = 4;

}  // namespace

class BranchSearch {
 public:
  BranchSearch(Condition wanted, int branches) : wanted_(std::move(wanted)), branches_(branches) {}

  SizeSearch run(Facts facts, Condition goal, int depth) {
    if (--branches_ < 0 || RewriteBudget::is_spent()) return {};
    for (int pass = 0; pass < most_passes; ++pass) {
      const Condition before = std::exchange(goal, facts.reduce(goal));
      if (pass > 0 && goal == before) break;
      facts.learn(goal);
      if (facts.contradictory_) return {std::nullopt, true};
    }
    for (const int round : {0, 1 + branches_}) {
      Samples samples(facts, round);
      const Samples::Mask holds = samples.where(wanted_);
      if (const Samples::Mask found = holds & samples.valid()) return {samples.smallest(found)};
    }

    std::vector<Condition> cases = clause_cases(goal);
    if (cases.empty()) {
      if (++depth > deepest_split) return {};
      for (const Condition& guard : value_cases(facts, goal)) cases.push_back(goal && guard);
    }
    bool impossible = !cases.empty();
    for (const Condition& narrower : cases) {
      SizeSearch found = run(facts, narrower, depth);
      if (found.sizes) return found;
      impossible = impossible && found.impossible;
    }
    return {std::nullopt, impossible};
  }

 private:
  /// The goal with its shortest `or` replaced by each part in turn.
  static std::vector<Condition> clause_cases(const Condition& goal) {
    std::vector<Condition> others(conjuncts(goal).begin(), conjuncts(goal).end());
    const auto clause = std::ranges::min_element(
        others, {}, [](const Condition& part) { return std::pair(part.is_comparison(), part.nodes()); });
    if (clause == others.end() || clause->is_comparison()) return {};
    const Condition chosen = std::exchange(*clause, true);
    Condition rest = all(std::move(others));
    std::vector<Condition> cases;
    for (const Condition& part : chosen.parts()) {
      cases.push_back(rest && part);
      if (part.is_comparison()) rest = rest && !part;
    }
    return cases;
  }

  /// Conditions of which one holds, each fixing more of an atom that is still open.
  static std::vector<Condition> value_cases(const Facts& facts, const Condition& goal) {
    std::optional<Condition> choice;
    std::vector<Condition> residues;
    std::optional<Atom> narrowest;
    const auto looseness = [&](const Atom& symbol) {
      const SizeRange range = facts.range_of(symbol);
      return std::pair(
          range.has_lowest() && range.has_highest() ? Wide{range.highest} - range.lowest : SizeRange::infinity,
          range.has_lowest() ? Wide{range.lowest} : -Wide{range.highest});
    };
    for_each_atom(goal && all(facts.relations_), [&](const Atom& atom) {
      if (atom.kind() == Atom::Kind::symbol) {
        const Facts::Known* known = facts.find(atom);
        if (known != nullptr && (known->definition || known->range.only())) return;
        if (!narrowest || looseness(atom) < looseness(*narrowest)) narrowest = atom;
      } else if (atom.kind() == Atom::Kind::quotient || atom.kind() == Atom::Kind::remainder) {
        const Int divisor = atom.operands()[1].constant().value_or(0);
        if (divisor < 2 || divisor > most_residues || !residues.empty()) return;
        // The residue of a product follows from those of its factors.
        const Size& dividend = atom.operands()[0];
        const bool product = !dividend.constant() && dividend.monomials().front().factors.size() > 1;
        const Size remainder =
            floor_mod(product ? Size(dividend.monomials().front().factors.back()) : dividend, divisor);
        if (facts.range_of(remainder).only()) return;
        for (Int residue = 0; residue < divisor; ++residue) residues.push_back(eq(remainder, residue));
      } else if (const std::optional<Condition> first = first_operand_when(atom); first && !choice) {
        const Condition open = facts.reduce(*first);
        if (!open.is_true() && !open.is_false()) choice = open;
      }
    });
    if (choice) return {*choice, !*choice};
    if (!residues.empty() || !narrowest) return residues;
    const Size symbol(*narrowest);
    const SizeRange range = facts.range_of(*narrowest);
    if (range.has_lowest()) return {eq(symbol, range.lowest), gt(symbol, range.lowest)};
    if (range.has_highest()) return {eq(symbol, range.highest), lt(symbol, range.highest)};
    return {ge(symbol, 0), lt(symbol, 0)};
  }

  RewriteBudget budget_;
  Condition wanted_;
  int branches_;
};

SizeSearch Facts::find_sizes(const Condition& condition, int branches) const {
  TimeLimit::check();
  if (contradictory_ || condition.is_false()) return {std::nullopt, true};
  if (condition.is_true() && assumed_.is_true()) return {completed({})};
  try {
    return BranchSearch(condition, branches).run(*this, assumed_ && condition, 0);
  } catch (const Overflow&) {
    return {};
  } catch (const Undecided&) {
    return {};
  }
}

}  // namespace stridewise
