#include <algorithm>
#include <cfenv>
#include <cmath>

#include <fmt/format.h>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/refutation/judge.hpp>

namespace stridewise {
namespace {

using Kind = Counterexample::Kind;

constexpr Number infinity = std::numeric_limits<Number>::infinity();
constexpr int all_kinds = static_cast<int>(ModelInputs::Kind::count);

/// Gaps as parts of the output's magnitude. Below the first, a second precision must confirm one; below the second,
/// double precision says nothing of it; below the third, nothing does.
constexpr Number wide_gap = 0x1p-26L;
constexpr Number least_gap_in_doubles = 0x1p-42L;
constexpr Number least_gap = 0x1p-55L;
constexpr Number promising_gap = 0x1p-14L;
/// No perturbation and no precision may change a gap by more than this part of it.
constexpr Number greatest_change = 1.0L / 16;
/// A gap that rounding made changes by less than the part `p` with a chance below `luck * p`.
constexpr Number luck = 4;
constexpr Number negligible_chance = 1e-8;
constexpr Number negligible_chance_when_heavy = 1e-5;
constexpr std::uint32_t max_perturbations = 12;
/// Runs that take no more steps than this are confirmed at a second precision whatever their gap.
constexpr Int small_run = 1 << 15;

Number difference(Number before, Number after) { return before == after ? 0 : after - before; }

}  // namespace

/// The differences in one output.
struct Judge::Gap {
  Gap(const Runs& runs, std::size_t which) : output(which) {
    const Array& left = runs[original].outputs[output];
    const std::vector<Number>& right = runs[rewritten].outputs[output].values;
    Number scale = 0;
    for (std::size_t at = 0; at < right.size(); ++at) {
      const Number distance = std::fabs(differences.emplace_back(difference(left.values[at], right[at])));
      for (const Number magnitude : {std::fabs(left.values[at]), std::fabs(right[at])}) {
        if (magnitude < info(left.type).largest / 2) scale = std::max(scale, magnitude);
      }
      if (widest == infinity || distance <= widest) continue;
      widest = std::isnan(distance) ? infinity : distance;
      position = at;
    }
    before = right.empty() ? 0 : left.values[position];
    after = right.empty() ? 0 : right[position];
    size = widest == 0 ? 0 : is_float(left.type) ? widest / scale : infinity;
  }

  /// How far another experiment is from this one, as a part of the widest difference.
  [[nodiscard]] Number change_in(const std::optional<Runs>& runs) const {
    if (!runs || (*runs)[rewritten].failed != nullptr) return infinity;
    const std::vector<Number> other = Gap(*runs, output).differences;
    if (size == infinity)
      return other[position] == differences[position] || (std::isnan(other[position]) && std::isnan(after)) ? 0 : 1;
    Number change = 0;
    for (std::size_t at = 0; at < other.size(); ++at) {
      if (!std::isfinite(other[at])) return infinity;
      change = std::max(change, std::fabs(other[at] - differences[at]));
    }
    return change / widest;
  }

  std::size_t output;
  std::vector<Number> differences;
  std::size_t position = 0;
  Number widest = 0;
  Number size = 0;
  Number before = 0;
  Number after = 0;
};

Experiment Judge::experiment_at(const Bindings& sizes, int kind) {
  if (!pair_.can_run(sizes)) throw Undecided("the graph is too large to run at these sizes");
  return {sizes, inputs.draw(sizes, static_cast<ModelInputs::Kind>(kind), pair_.limits())};
}

/// Nothing if BEFORE is undefined.
std::optional<Judge::Runs> Judge::both(const Experiment& experiment) {
  Runs runs = pair_.run_both(experiment);
  return has_undefined(runs[original]) ? std::nullopt : std::optional(std::move(runs));
}

bool Judge::outlasts_perturbation(Experiment& experiment, const Gap& gap) {
  Experiment moved = experiment;
  Number chance = 1;
  Number greatest = -1;
  for (moved.perturbation = 1; moved.perturbation <= max_perturbations; ++moved.perturbation) {
    if (moved.precision != Precision::f64)
      moved.precision = moved.perturbation % 2 == 0 ? Precision::extended_up : Precision::extended_down;
    const Number change = gap.change_in(both(moved));
    if (change > greatest_change) return false;
    if (change > std::exchange(greatest, std::max(greatest, change))) experiment.perturbation = moved.perturbation;
    // A tie that rounding broke comes out the same way half of the time.
    chance *= gap.size == infinity && std::isfinite(gap.widest) ? 0.5L : luck * change;
    if (pair_.is_heavy() ? chance <= negligible_chance_when_heavy
                         : chance <= negligible_chance && moved.perturbation >= 2)
      return true;
  }
  return gap.size == infinity;
}

bool Judge::outlasts_precision(Experiment experiment, const Gap& gap) {
  if (experiment.precision != Precision::f64) return true;
  const bool needed = gap.size < wide_gap;
  experiment.perturbation = 0;
  if (!needed) experiment.budget = small_run;
  try {
    for (const Precision precision : {Precision::extended_up, Precision::extended_down}) {
      experiment.precision = precision;
      if (gap.change_in(both(experiment)) > greatest_change) return false;
      if (pair_.is_heavy()) break;
    }
  } catch (const Undecided&) {
    solver_.check_deadline();
    return !needed;
  }
  return true;
}

std::optional<Sighting> Judge::by_values(Experiment experiment, Runs runs) {
  std::vector<Gap> gaps;
  gaps.reserve(runs[original].outputs.size());
  for (std::size_t output = 0; output < runs[original].outputs.size(); ++output) gaps.emplace_back(runs, output);
  std::ranges::stable_sort(gaps, std::greater(), &Gap::size);
  if (gaps.empty() || gaps[0].size == 0) return std::nullopt;
  const Number least = experiment.precision == Precision::f64 ? least_gap_in_doubles : least_gap;
  if (gaps[0].size < least) {
    if (!looks_closely || experiment.precision != Precision::f64) return std::nullopt;
    experiment.precision = Precision::extended_up;
    std::optional<Runs> precise = both(experiment);
    if (!precise || (*precise)[rewritten].failed != nullptr) return std::nullopt;
    return by_values(std::move(experiment), std::move(*precise));
  }
  if (gaps[0].size > promising_gap && on_promising_gap) on_promising_gap();
  // Rounding may cover the widest gap and not that of another output.
  for (const Gap& gap : std::span(gaps).first(std::min<std::size_t>(gaps.size(), looks_closely ? 4 : 1))) {
    if (gap.size < least || !outlasts_perturbation(experiment, gap) || !outlasts_precision(experiment, gap)) continue;
    const std::string name = output_name(problem_.before, gap.output);
    const bool lost = std::isnan(gap.after);
    return Sighting{
        {.kind = lost ? Kind::undefined : Kind::value,
         .reason = name + (lost ? " has an element that is defined before and not after" : " changes its values"),
         .output = gap.output,
         .has_element = true,
         .index = index_of(static_cast<Int>(gap.position), runs[original].outputs[gap.output].shape),
         .before = gap.before,
         .after = gap.after},
        std::move(experiment),
        gap.size};
  }
  if (!looks_closely || experiment.with_partners || !pair_.has_partners()) return std::nullopt;
  experiment.perturbation = 0;
  experiment.with_partners = true;
  std::optional<Runs> joined = both(experiment);
  if (!joined || (*joined)[rewritten].failed != nullptr) return std::nullopt;
  return by_values(std::move(experiment), std::move(*joined));
}

std::optional<Counterexample> Judge::by_shapes(const Bindings& sizes) {
  if (const Requirement* failed = pair_.failed_requirement(rewritten, sizes))
    return undefined_by(problem_.after, *failed);
  return differing_outputs(problem_, sizes);
}

std::optional<Sighting> Judge::compare(const Bindings& sizes, int kind) {
  Experiment experiment = experiment_at(sizes, kind);
  std::optional<Sighting> found;
  if (std::optional<Counterexample> misshapen = by_shapes(sizes)) {
    try {
      if (has_undefined(pair_.run(original, experiment))) return std::nullopt;
    } catch (const Undecided&) {
      solver_.check_deadline();  // An opaque op hides the values, and not the shapes.
    }
    found = {std::move(*misshapen), std::move(experiment), infinity};
  } else {
    std::feclearexcept(FE_OVERFLOW);
    std::optional<Runs> runs = both(experiment);
    if (!runs) return std::nullopt;
    state_.admitted = state_.compared = true;
    if (std::fetestexcept(FE_OVERFLOW) != 0 && has_undefined((*runs)[rewritten])) return std::nullopt;
    if (const Requirement* failed = (*runs)[rewritten].failed) {
      found = {undefined_by(problem_.after, *failed), std::move(experiment), infinity};
    } else {
      found = by_values(std::move(experiment), std::move(*runs));
    }
  }
  if (!found) return std::nullopt;
  state_.admitted = true;
  found->counterexample.sizes = sizes;
  found->counterexample.input_kind = kind;
  return found;
}

Replay Judge::replay(const Bindings& sizes, int kinds) {
  state_ = {};
  try {
    if (!evaluate(problem_.given(), sizes) || !inputs.fits(sizes, pair_.limits())) return {};
    if (kinds == 0) return {inputs.admits(sizes, pair_.limits())};
    // Where BEFORE was defined for none of the kinds asked for, the others are tried too.
    for (int kind = 0; kind < (state_.admitted ? std::min(kinds, all_kinds) : all_kinds); ++kind) {
      const std::tuple key(sizes, kind, looks_closely, inputs.favoured);
      if (cleared_.contains(key)) {
        state_.admitted = true;
      } else if (std::optional<Sighting> found = compare(sizes, kind)) {
        return {true, state_.compared, (sightings_[sizes] = std::move(*found)).counterexample};
      } else if (state_.admitted) {
        cleared_.insert(key);
      }
    }
  } catch (const Undecided&) {
    return state_;
  } catch (const Overflow&) {
    return {};
  }
  return state_;
}

std::optional<bool> Judge::seem_equal(const Bindings& sizes, int kind, Number tolerance,
                                      std::optional<std::size_t> only) {
  if (!evaluate(problem_.given(), sizes) || !inputs.fits(sizes, pair_.limits())) return std::nullopt;
  if (by_shapes(sizes)) return false;
  const std::optional<Runs> runs = both(experiment_at(sizes, kind));
  if (!runs) return std::nullopt;
  if ((*runs)[rewritten].failed != nullptr) return false;
  for (std::size_t output = 0; output < (*runs)[original].outputs.size(); ++output) {
    if (only.value_or(output) == output && Gap(*runs, output).size > tolerance) return false;
  }
  return true;
}

}  // namespace stridewise
