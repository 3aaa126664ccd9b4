#include <algorithm>
#include <charconv>
#include <unordered_set>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/substitution.hpp>

namespace stridewise {
namespace {

constexpr char variable_mark = '$';
constexpr int steps_for_a_claim = 120;
constexpr int steps_for_lemmas = 400;
constexpr Int max_values = 8;
constexpr std::size_t max_neighbours = 5;
constexpr std::size_t max_split_products = 128;

/// Law product-sign.
Condition product_lemma(const Size& factor, const Size& slack) {
  return any({lt(factor, 0), lt(slack, 0), ge(factor * slack, 0)});
}

/// Law remainder-range.
Condition remainder_lemma(const Atom& remainder) {
  const Size& divisor = remainder.operands()[1];
  return implies(ge(divisor, 1), in_range(Size(remainder), divisor));
}

/// Law quotient-bound: `a // b >= k` says the same as `a >= k*b`.
Condition quotient_lemma(const Atom& quotient, const Size& k, bool reaches) {
  const Size& divisor = quotient.operands()[1];
  const Condition premise = ge(quotient.operands()[0], k * divisor);
  const Condition conclusion = ge(Size(quotient), k);
  return any({lt(divisor, 1), reaches ? !premise : premise, reaches ? conclusion : !conclusion});
}

/// Law extremum-bound.
Condition extremum_lemma(const Atom& extremum) {
  const Size value(extremum);
  const Size& a = extremum.operands()[0];
  const Size& b = extremum.operands()[1];
  const Condition beyond =
      extremum.kind() == Atom::Kind::minimum ? le(value, a) && le(value, b) : ge(value, a) && ge(value, b);
  return beyond && (eq(value, a) || eq(value, b));
}

/// The values of an atom that has few.
std::vector<Size> values_of(const Atom& atom) {
  const std::span<const Size> operands = atom.operands();
  if (atom.kind() >= Atom::Kind::minimum && atom.kind() <= Atom::Kind::select)
    return {operands.begin(), operands.end()};
  const Int modulus = atom.kind() == Atom::Kind::remainder ? operands[1].constant().value_or(0) : 0;
  std::vector<Size> values;
  for (Int value = 0; modulus <= max_values && value < modulus; ++value) values.emplace_back(value);
  return values;
}

/// Law product-congruence: a product with a factor of few values is one of as many smaller products.
void add_value_lemmas(const Size& size, std::set<std::vector<Atom>>& seen, std::vector<Condition>& lemmas) {
  for (const Monomial& monomial : size.monomials()) {
    if (monomial.factors.size() < 2 || seen.size() > max_split_products || !seen.insert(monomial.factors).second)
      continue;
    const Size whole(Monomial{1, monomial.factors});
    const auto factor =
        std::ranges::find_if(monomial.factors, [](const Atom& atom) { return !values_of(atom).empty(); });
    for (const Size& value : factor == monomial.factors.end() ? std::vector<Size>() : values_of(*factor)) {
      const Size smaller = coefficient_of(whole, *factor) * value;
      lemmas.push_back(implies(eq(Size(*factor), value), eq(whole, smaller)));
      add_value_lemmas(smaller, seen, lemmas);
    }
  }
}

/// Two quotients by one divisor are most often equal or next to each other, or opposite if their dividends are.
/// One quotient is most often near 0.
void add_neighbour_lemmas(std::span<const Condition> formulas, std::vector<Condition>& lemmas) {
  std::set<Atom> quotients;
  for (const Condition& formula : formulas) {
    for_each_atom(formula, [&](const Atom& atom) {
      if (atom.kind() == Atom::Kind::quotient && !atom.operands()[1].constant()) quotients.insert(atom);
    });
  }
  if (quotients.size() > max_neighbours) return;
  for (const Atom& first : quotients) {
    const Size& divisor = first.operands()[1];
    for (const Atom& second : quotients) {
      if (second < first || second.operands()[1] != divisor) continue;
      const bool opposed = exact_quotient(first.operands()[0] + second.operands()[0], divisor).has_value();
      const Size gap = first == second ? Size(first)
                       : opposed       ? Size(first) + Size(second)
                                       : Size(first) - Size(second);
      for (const Int step : {-1, 0, 1}) {
        lemmas.push_back(product_lemma(divisor, gap - step) && product_lemma(divisor, step - gap));
      }
      lemmas.push_back(product_lemma(divisor, gap - 2) && product_lemma(divisor, -gap - 2));
    }
  }
}

const Atom& innermost(const Size& size) {
  const Atom* best = nullptr;
  std::pair<int, std::size_t> best_rank;
  for (const Monomial& monomial : size.monomials()) {
    for (const Atom& factor : monomial.factors) {
      const std::pair rank(latest_variable(factor), factor.nodes());
      if (best == nullptr || rank > best_rank || (rank == best_rank && factor > *best)) {
        best = &factor;
        best_rank = rank;
      }
    }
  }
  return *best;
}

bool is_linear(const Size& size) { return size.monomials().empty() || size.monomials().front().factors.size() == 1; }

bool has_only_positive_terms(const Size& size) {
  return size.constant_term() >= 0 &&
         std::ranges::all_of(size.monomials(), [](const Monomial& monomial) { return monomial.coefficient > 0; });
}

void for_each_comparison(const Condition& condition, const std::function<void(const Condition&)>& visit) {
  if (condition.is_comparison()) visit(condition);
  for (const Condition& part : condition.parts()) for_each_comparison(part, visit);
}

}  // namespace

Size index_variable(int number) { return Size::symbol(variable_mark + std::to_string(number)); }

int latest_variable(const Atom& atom) {
  int latest = -1;
  if (atom.kind() == Atom::Kind::symbol) {
    const std::string& name = atom.name();
    if (name.starts_with(variable_mark)) std::from_chars(name.data() + 1, name.data() + name.size(), latest);
    return latest;
  }
  for (const Size& operand : atom.operands()) latest = std::max(latest, latest_variable(operand));
  if (atom.kind() == Atom::Kind::select) {
    for_each_comparison(atom.condition(),
                        [&](const Condition& part) { latest = std::max(latest, latest_variable(part.size())); });
  }
  return latest;
}

int latest_variable(const Size& size) {
  int latest = -1;
  for (const Monomial& monomial : size.monomials()) {
    for (const Atom& factor : monomial.factors) latest = std::max(latest, latest_variable(factor));
  }
  return latest;
}

Size coefficient_of(const Size& size, const Atom& atom) {
  std::vector<Monomial> cofactors;
  for (const Monomial& monomial : size.monomials()) {
    const auto found = std::ranges::find(monomial.factors, atom);
    if (found == monomial.factors.end()) continue;
    std::vector<Atom>& factors = cofactors.emplace_back(monomial).factors;
    factors.erase(factors.begin() + (found - monomial.factors.begin()));
  }
  return {std::move(cofactors), 0};
}

class Bounds::Search {
 public:
  Search(const Bounds& bounds, Evidence& evidence, int steps) : bounds_(bounds), evidence_(evidence), steps_(steps) {}

  bool shows(const Condition& claim) {
    return attempt([&] {
      const auto shown = [&](const Condition& part) { return shows(part); };
      switch (claim.kind()) {
        case Condition::Kind::nonnegative: return nonnegative(claim.size());
        case Condition::Kind::zero: return nonnegative(claim.size()) && nonnegative(-claim.size());
        case Condition::Kind::nonzero: return nonnegative(claim.size() - 1) || nonnegative(-claim.size() - 1);
        case Condition::Kind::all: return std::ranges::all_of(claim.parts(), shown);
        default: return std::ranges::any_of(claim.parts(), shown);
      }
    });
  }

  /// Collects the lemmas of every way down from `size` through the `guesses`, whether or not it ends well.
  void explore(const Size& size, const Bounds& guesses) {
    if (is_linear(size) || --steps_ < 0 || !explored_.insert(size).second) return;
    const Atom& atom = innermost(size);
    const Size coefficient = coefficient_of(size, atom);
    for (const bool upper : {false, true}) {
      const Size factor = upper ? -coefficient : coefficient;
      Evidence unused;
      if (bounds_.shows(lt(factor, 0), unused) || (factor != 0 && has_only_positive_terms(-factor))) continue;
      explore(factor, guesses);
      std::vector<Size> slacks;
      for (const Entry& entry : guesses.entries_) {
        if (entry.upper == upper && entry.atom == atom) slacks.push_back(entry.slack);
      }
      for (const Step& step : own_bounds(atom, upper)) {
        slacks.push_back(step.slack);
        evidence_.lemmas.push_back(step.lemma);
        explore_both_ways(step.lemma, guesses);
      }
      if (slacks.empty() && !upper) slacks.emplace_back(atom);
      for (const Size& slack : slacks) {
        if (!factor.constant()) evidence_.lemmas.push_back(product_lemma(factor, slack));
        explore(size - factor * slack, guesses);
      }
    }
  }

  void explore_both_ways(const Condition& formula, const Bounds& guesses) {
    for_each_comparison(formula, [&](const Condition& comparison) {
      explore(-comparison.size(), guesses);
      if (comparison.kind() != Condition::Kind::nonnegative) explore(comparison.size(), guesses);
    });
  }

 private:
  /// A bound that an atom has by its definition: `lemma` gives `slack >= 0` from `premise`.
  struct Step {
    Size slack;
    Condition premise;
    Condition lemma;
  };

  [[nodiscard]] std::vector<Step> own_bounds(const Atom& atom, bool upper) const {
    const Size value(atom);
    const std::span<const Size> operands = atom.operands();
    switch (atom.kind()) {
      case Atom::Kind::remainder:
        return {{upper ? operands[1] - 1 - value : value, ge(operands[1], 1), remainder_lemma(atom)}};
      case Atom::Kind::quotient: {
        const Condition positive = ge(operands[1], 1);
        if (!upper) return {{value, positive && ge(operands[0], 0), quotient_lemma(atom, 0, true)}};
        const std::optional<Size> most = bounds_.greatest(value);
        if (!most || *most == value) return {};
        return {{*most - value, positive && lt(operands[0], (*most + 1) * operands[1]),
                 quotient_lemma(atom, *most + 1, false)}};
      }
      case Atom::Kind::minimum:
      case Atom::Kind::maximum: {
        const Int sign = upper ? -1 : 1;
        const bool free = upper == (atom.kind() == Atom::Kind::minimum);
        std::vector<Step> steps;
        for (const int side : {0, 1}) {
          const Condition premise = free ? Condition(true) : ge((operands[1 - side] - operands[side]) * sign, 0);
          steps.push_back({(value - operands[side]) * sign, premise, extremum_lemma(atom)});
        }
        if (!free && !upper) steps.push_back({value, ge(operands[0], 0) && ge(operands[1], 0), extremum_lemma(atom)});
        return steps;
      }
      default: return {};
    }
  }

  /// Runs `try_it`, and takes back its evidence if it fails.
  bool attempt(const auto& try_it) {
    const std::size_t facts = evidence_.facts.size();
    const std::size_t lemmas = evidence_.lemmas.size();
    if (try_it()) return true;
    evidence_.facts.resize(facts);
    evidence_.lemmas.resize(lemmas);
    return false;
  }

  bool nonnegative(const Size& size) {
    if (size.constant()) return size.constant_term() >= 0;
    if (--steps_ < 0) return false;
    for (const Entry& entry : bounds_.entries_) {
      if (entry.slack.constant_term() <= size.constant_term() &&
          std::ranges::equal(entry.slack.monomials(), size.monomials())) {
        evidence_.facts.push_back(entry.fact);
        return true;
      }
    }
    const Atom& atom = innermost(size);
    const Size coefficient = coefficient_of(size, atom);
    const bool falls = has_only_positive_terms(-coefficient);
    return attempt([&] { return step_down(size, atom, falls ? -coefficient : coefficient, falls); }) ||
           (!falls && !has_only_positive_terms(coefficient) &&
            attempt([&] { return step_down(size, atom, -coefficient, true); }));
  }

  /// Writes `size` as `factor*slack + rest`, for a slack between `atom` and one of its bounds.
  bool step_down(const Size& size, const Atom& atom, const Size& factor, bool upper) {
    const auto by = [&](const Size& slack) {
      if (!nonnegative(size - factor * slack)) return false;
      if (!factor.constant()) evidence_.lemmas.push_back(product_lemma(factor, slack));
      return nonnegative(factor);
    };
    for (auto entry = bounds_.entries_.rbegin(); entry != bounds_.entries_.rend(); ++entry) {
      if (entry->upper == upper && entry->atom == atom && attempt([&] { return by(entry->slack); })) {
        evidence_.facts.push_back(entry->fact);
        return true;
      }
    }
    return std::ranges::any_of(own_bounds(atom, upper), [&](const Step& step) {
      if (!attempt([&] { return by(step.slack) && shows(step.premise); })) return false;
      evidence_.lemmas.push_back(step.lemma);
      return true;
    });
  }

  const Bounds& bounds_;
  Evidence& evidence_;
  int steps_;
  std::unordered_set<Size, ByHash> explored_;
};

void Bounds::add(const Size& slack, const Condition& fact) {
  if (std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.slack == slack; })) return;
  const Atom& atom = innermost(slack);
  const Int coefficient = coefficient_of(slack, atom).constant().value_or(0);
  const bool unit = coefficient == 1 || coefficient == -1;
  entries_.push_back({slack, unit ? std::optional(atom) : std::nullopt, coefficient < 0, fact});
}

void Bounds::assume(const Condition& fact) {
  for (const Condition& part : conjuncts(fact)) {
    if (part.kind() == Condition::Kind::nonnegative || part.kind() == Condition::Kind::zero) add(part.size(), part);
    if (part.kind() == Condition::Kind::zero) add(-part.size(), part);
  }
}

void Bounds::rewind(std::size_t mark) { entries_.resize(mark); }

bool Bounds::shows(const Condition& claim, Evidence& evidence) const {
  try {
    return Search(*this, evidence, steps_for_a_claim).shows(claim);
  } catch (const Overflow&) {
    return false;
  }
}

std::optional<Size> Bounds::greatest(const Size& size) const {
  if (latest_variable(size) < 0) return size;
  const Atom& atom = innermost(size);
  const Size coefficient = coefficient_of(size, atom);
  const bool upper = !has_only_positive_terms(-coefficient);
  std::optional<Size> bound;
  if (atom.kind() == Atom::Kind::remainder) {
    bound = upper ? atom.operands()[1] - 1 : 0;
  } else if (atom.kind() == Atom::Kind::quotient) {
    const Size& divisor = atom.operands()[1];
    if (!upper) {
      bound = 0;
    } else if (const std::optional<Size> most = greatest(atom.operands()[0]); most && latest_variable(divisor) < 0) {
      const std::optional<Size> count = exact_quotient(*most + 1, divisor);
      bound = count ? *count - 1 : floor_div(*most, divisor);
    }
  } else {
    const auto entry =
        std::ranges::find_if(entries_, [&](const Entry& known) { return known.upper == upper && known.atom == atom; });
    if (entry != entries_.end()) bound = upper ? Size(atom) + entry->slack : Size(atom) - entry->slack;
  }
  return bound ? greatest(size + coefficient * (*bound - Size(atom))) : std::nullopt;
}

std::vector<Condition> Bounds::lemmas_for(std::span<const Condition> formulas) {
  Bounds known;
  Bounds guesses;
  for (const Condition& formula : formulas) {
    known.assume(formula);
    for_each_comparison(formula, [&](const Condition& comparison) {
      const Size& size = comparison.size();
      const Int gap = comparison.kind() == Condition::Kind::nonzero ? 1 : 0;
      guesses.add(size - gap, comparison);
      if (comparison.kind() != Condition::Kind::nonnegative) guesses.add(-size - gap, comparison);
    });
  }
  Evidence evidence;
  Search search(known, evidence, steps_for_lemmas);
  try {
    add_neighbour_lemmas(formulas, evidence.lemmas);
    std::set<std::vector<Atom>> products;
    for (const Entry& entry : guesses.entries_) add_value_lemmas(entry.slack, products, evidence.lemmas);
    for (auto formula = formulas.rbegin(); formula != formulas.rend(); ++formula) {
      search.explore_both_ways(*formula, guesses);
    }
  } catch (const Overflow&) {
    return evidence.lemmas;
  }
  return evidence.lemmas;
}

}  // namespace stridewise
