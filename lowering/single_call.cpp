#include <algorithm>

#include <fmt/format.h>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/planner/planner.hpp>
#include <stridewise/lowering/single_call.hpp>

namespace stridewise::lowering {
namespace {

constexpr Preferences in_place{.no_copy = true, .library_only = true};

bool is_single_call(const Candidate& candidate) {
  const std::vector<Step>& steps = candidate.plan.steps;
  return steps.empty() || (candidate.cost.launches == 1 && std::holds_alternative<Gemm>(steps[0]));
}

/// Puts a contraction's loops in the roles that they have as written, and finds the first that does not fit.
class Diagnosis {
 public:
  explicit Diagnosis(const Contraction& contraction) : contraction_(contraction), indices_(indices_of(contraction)) {
    loops_ = all_loops(indices_.nest);
    for (std::size_t number = 0; number < loops_.size(); ++number) {
      const Loop& loop = loops_[number];
      if (loop.extent < 2) continue;
      const bool summed = number >= indices_.nest.kept.size();
      (summed ? k_ : loop.strides[right] == 0 ? m_ : loop.strides[left] == 0 ? n_ : batch_).push_back(number);
    }
    // One axis each is enough for m and n. The others may be batch axes.
    for (Axes* side : {&m_, &n_}) {
      while (side->size() > 1 && gap(*side, "")) {
        batch_.push_back((*side)[0]);
        *side = Axes(side->begin() + 1, side->end());
      }
    }
  }

  [[nodiscard]] std::optional<std::string> reason() const {
    if (auto found = gap(k_, "summed")) return found;
    if (auto found = no_matrix(left, m_, k_)) return found;
    if (auto found = no_matrix(right, k_, n_)) return found;
    if (auto found = no_matrix(result, m_, n_)) return found;
    return gap(batch_, "batch");
  }

 private:
  [[nodiscard]] std::string operand_words(Operand operand) const {
    const Layout<Int>& layout = contraction_.layouts[operand];
    return fmt::format("{} (shape {}, strides {})",
                       std::array{"the left operand", "the right operand", "the result"}[operand],
                       to_string(layout.shape), to_string(layout.strides));
  }

  [[nodiscard]] std::optional<std::string> gap(Axes axes, std::string_view role) const {
    std::ranges::stable_sort(axes, std::greater(), [&](std::size_t number) {
      return std::pair(std::abs(loops_[number].strides[result]), std::abs(loops_[number].strides[left]));
    });
    for (std::size_t next = 1; next < axes.size(); ++next) {
      const Loop& outer = loops_[axes[next - 1]];
      const Loop& inner = loops_[axes[next]];
      for (const Operand operand : all_operands) {
        if (continues(outer, inner, operand)) continue;
        return fmt::format("the {} axes of sizes {} and {} do not merge in {}: {} != {}*{}", role, outer.extent,
                           inner.extent, operand_words(operand), outer.strides[operand], inner.extent,
                           inner.strides[operand]);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> no_matrix(Operand operand, const Axes& rows, const Axes& columns) const {
    if (rows.empty() || columns.empty()) return std::nullopt;
    const auto least = [&](const Axes& axes) {
      const auto stride = [&](std::size_t number) { return loops_[number].strides[operand]; };
      return stride(std::ranges::min(axes, {}, stride));
    };
    const Int down = least(rows);
    const Int across = least(columns);
    if (std::min(down, across) == 1 && down != across) return std::nullopt;
    return fmt::format("the matrices of {} have strides {} and {}, but one must be 1 and the other span a whole row",
                       operand_words(operand), down, across);
  }

  const Contraction& contraction_;
  Indices indices_;
  Loops loops_;
  Axes m_, n_, k_, batch_;
};

}  // namespace

std::optional<std::string> why_no_single_call(const Contraction& contraction, const Target& target) {
  if (count(check_valid(contraction, target).summed) == 0) return std::nullopt;
  for (Candidate& candidate : candidates(contraction, target, in_place)) {
    if (!is_single_call(candidate)) continue;
    prove(contraction, target, std::move(candidate.plan));
    return std::nullopt;
  }
  const auto& [a, b, c] = contraction.layouts;
  return Diagnosis(contraction)
      .reason()
      .value_or(fmt::format("the strides {}, {} and {} with these sizes break {}'s limits, signs or alignment",
                            to_string(a.strides), to_string(b.strides), to_string(c.strides), target.name));
}

std::optional<Obstacle> single_call_obstacle(const Layout<Int>& a, const Layout<Int>& b, const Layout<Int>& c,
                                             DType dtype, const Target& target) {
  const Contraction contraction{matmul_equation(a.shape, b.shape), {a, b, c}, dtype, target.rule_for(dtype).results[0]};
  const std::optional<std::string> reason = why_no_single_call(contraction, target);
  if (!reason) return std::nullopt;
  const ProvedPlan proved = lower(contraction, target, in_place);
  return Obstacle{*reason, fmt::format("{}", fmt::join(describe_steps(proved), "; then ")),
                  cost_of(proved.plan(), contraction, target).copied_bytes};
}

}  // namespace stridewise::lowering
