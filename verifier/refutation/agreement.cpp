#include <algorithm>

#include <stridewise/verifier/model/model_proof.hpp>
#include <stridewise/verifier/refutation/agreement.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_symbols = 5;
constexpr std::size_t max_alternatives = 4;
constexpr Int line_length = 8;
constexpr int kinds_to_agree = 3;
/// A gap can be much narrower at other sizes, and rounded constants leave one where the graphs agree.
constexpr Number least_clear_gap = 1e-7L;
constexpr Number greatest_rounding = 2e-6L;

/// The simplest first.
std::vector<Condition> simple_conditions(const Bindings& found) {
  std::vector<Condition> conditions;
  for (const auto& [name, value] : found) conditions.push_back(eq(Size::symbol(name), 1));
  for (const auto& [name, value] : found) {
    const Size size = Size::symbol(name);
    for (const auto& [other, unused] : found) {
      if (name < other) conditions.push_back(eq(size, Size::symbol(other)));
      if (name != other) conditions.push_back(ge(size, Size::symbol(other)));
    }
    for (const Int divisor : {2, 3, 4, 8}) {
      conditions.push_back(eq(floor_mod(size, divisor), 0));
      conditions.push_back(ne(floor_mod(size, divisor), 0));
    }
    conditions.push_back(lt(size, value));
  }
  return conditions;
}

}  // namespace

std::optional<SizesOfAgreement> observe_agreement(Judge& judge, const Problem& problem, const Sighting& sighting) {
  const Bindings& found = sighting.counterexample.sizes;
  if (found.empty() || found.size() > max_symbols || sighting.size < least_clear_gap) return std::nullopt;
  const Number tolerance = std::min(sighting.size / 64, greatest_rounding);
  std::vector<Bindings> agreeing;
  std::vector<Bindings> differing{found};
  std::set<Bindings> seen{found};
  const auto observe = [&](const Bindings& sizes) {
    if (!seen.insert(sizes).second) return;
    std::optional<bool> equal = judge.seem_equal(sizes, sighting.counterexample.input_kind, tolerance);
    for (int kind = 0; kind < kinds_to_agree && equal == true; ++kind) {
      if (kind != sighting.counterexample.input_kind) equal = judge.seem_equal(sizes, kind, tolerance).value_or(true);
    }
    if (equal) (*equal ? agreeing : differing).push_back(sizes);
  };
  const auto observe_lines = [&](const Bindings& through, Int length) {
    for (const auto& [name, value] : through) {
      Bindings sizes = through;
      const Int first = std::max(problem.least_size, value - length / 2);
      for (sizes[name] = first; sizes[name] < first + length; ++sizes[name]) observe(sizes);
      sizes[name] = problem.least_size;
      observe(sizes);
    }
  };
  observe_lines(found, line_length / 2);
  if (agreeing.empty()) return std::nullopt;
  observe_lines(found, line_length);
  // Lines through a second point, off the diagonals, tell `a == b` from `a == 2`.
  Bindings second = found;
  for (Int step = 1; auto& [name, value] : second) value += step++;
  observe_lines(second, line_length);

  std::vector<Condition> candidates = simple_conditions(found);
  std::erase_if(candidates, [&](const Condition& condition) {
    return std::ranges::any_of(differing, [&](const Bindings& sizes) { return evaluate(condition, sizes); });
  });
  SizesOfAgreement agreement{false, agreeing.size() + differing.size()};
  for (std::size_t round = 0; round < max_alternatives && !agreeing.empty() && !candidates.empty(); ++round) {
    const auto covered = [&](const Condition& condition) {
      return std::ranges::count_if(agreeing, [&](const Bindings& sizes) { return evaluate(condition, sizes); });
    };
    const Condition best = *std::ranges::max_element(candidates, {}, covered);
    agreement.condition = agreement.condition || best;
    std::erase_if(agreeing, [&](const Bindings& sizes) { return evaluate(best, sizes); });
  }
  return agreeing.empty() ? std::optional(agreement) : std::nullopt;
}

bool proves_agreement(Solver& solver, const Problem& problem, const Condition& condition) {
  const std::span<const Condition> alternatives =
      condition.kind() == Condition::Kind::any ? condition.parts() : std::span(&condition, 1);
  return std::ranges::all_of(alternatives, [&](const Condition& alternative) {
    Problem narrowed = problem;
    narrowed.assumed = problem.assumed && alternative;
    return model::ModelProof(solver, narrowed).prove(Effort::quick).has_value();
  });
}

}  // namespace stridewise
