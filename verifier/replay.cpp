#include <algorithm>
#include <cfenv>
#include <cmath>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise {
namespace {

using Kind = Counterexample::Kind;

constexpr Int budget = 1 << 21;
constexpr Int max_drawn_elements = 1 << 18;
constexpr std::size_t probes_per_output = 12;
/// One element of attention at a sequence length of 2048 can take this many steps.
constexpr Int long_probe_budget = 1 << 26;
constexpr std::size_t long_probes = 1;

/// The kinds of input, in the order in which they are tried.
enum class Pattern {
  small,
  positive,
  rising,
  falling,
  ties,
  many_digits,
  zeros,
  extreme,
  least_positive,
  tiny,
  large_positive,
  at_constants,
  past_constants
};
static_assert(static_cast<int>(Pattern::past_constants) + 1 == input_kinds);

/// The element at each position of each input, for one kind of input.
class Draw {
 public:
  Draw(const Problem& problem, int kind) : kind_(static_cast<Pattern>(kind)) {
    for (const Graph* graph : {&problem.before, &problem.after}) {
      for (const Node& node : graph->nodes()) {
        if (node.op == nullptr || node.op->name != "constant") continue;
        if (const auto* number = node.arguments[0].as<Rational>()) constants_.push_back(to_number(*number));
        if (const auto* size = node.arguments[0].as<Size>())
          constants_.push_back(static_cast<Number>(size->constant_term()));
      }
    }
  }

  [[nodiscard]] Number operator()(DType type, const std::string& input, Int position) const {
    std::size_t bits = std::hash<std::string>{}(input);
    for (const Int word : {static_cast<Int>(kind_), position, Int{1}})
      bits = hash_combine(bits, static_cast<std::size_t>(word));
    const auto below = [&](std::size_t count) { return static_cast<Number>((bits >> 8U) % count); };
    const auto ramp = static_cast<Number>(position + 1);
    const Number sign = (bits & 1U) != 0 ? -1 : 1;
    const Number value = round_to(type, type == DType::boolean ? below(2)
                                        : is_float(type)       ? real(below, sign, ramp)
                                                               : integer(type, below, sign, ramp));
    return std::isfinite(value) ? value : sign;
  }

 private:
  [[nodiscard]] Number real(const auto& below, Number sign, Number ramp) const {
    switch (kind_) {
      case Pattern::small: return sign * (1 + below(24)) / 8;
      case Pattern::positive: return (1 + below(24)) / 8;
      case Pattern::rising: return ramp / 16;
      case Pattern::falling: return -ramp / 16;
      case Pattern::ties: return below(4) - 1;
      case Pattern::many_digits: return sign * (1 + below(1U << 30U)) / 0x1p29L;
      case Pattern::zeros: return 0;
      case Pattern::extreme: return sign * std::ldexp(1 + below(8) / 8, static_cast<int>(below(11)));
      case Pattern::least_positive: return (1 + below(15)) / 16;
      case Pattern::tiny: return sign * (1 + below(24)) / 4096;
      case Pattern::large_positive: return 2 + below(4096) / 16;
      default: return near_constant(below, sign);
    }
  }

  [[nodiscard]] Number integer(DType type, const auto& below, Number sign, Number ramp) const {
    switch (kind_) {
      case Pattern::small: return sign * below(9);
      case Pattern::positive: return below(2);
      case Pattern::rising: return ramp;
      case Pattern::falling: return -ramp;
      case Pattern::ties: return below(4) - 1;
      case Pattern::many_digits: return sign * below(1U << 30U);
      case Pattern::zeros: return 0;
      case Pattern::extreme: return std::ldexp(1.0L, info(type).digits) + below(4) - 2;
      case Pattern::least_positive: return 1 + below(3);
      case Pattern::tiny: return below(3);
      case Pattern::large_positive: return 1 + below(100);
      default: return near_constant(below, sign);
    }
  }

  [[nodiscard]] Number near_constant(const auto& below, Number sign) const {
    if (constants_.empty()) return sign * (1 + below(64)) / 4;
    const Number constant = constants_[static_cast<std::size_t>(below(constants_.size() * 3)) / 3];
    return kind_ == Pattern::at_constants ? constant + (below(7) < 3 ? 0 : sign) : constant * 2 * sign;
  }

  Pattern kind_;
  std::vector<Number> constants_;
};

constexpr std::array precisions{Precision::f64, Precision::extended_up, Precision::extended_down};

/// An element before and after, at each precision.
using Readings = std::array<std::pair<Number, Number>, precisions.size()>;

/// A gap that rounding made changes with the precision.
bool is_real_gap(const Readings& readings, bool of_floats) {
  const auto [before, after] = readings.front();
  if (before == after || std::isnan(after)) return false;
  if (!of_floats || std::isinf(before) || std::isinf(after))
    return std::ranges::count(readings, readings.front()) == std::ssize(readings);
  const Number gap = std::fabs(after - before);
  // Below this, all precisions can round alike by chance.
  return gap > std::max(std::fabs(before), std::fabs(after)) * 0x1p-48L &&
         std::ranges::all_of(readings, [&](const auto& other) {
           return std::fabs(other.second - other.first - (readings.front().second - readings.front().first)) <=
                  gap / 64;
         });
}

class Trial {
 public:
  Trial(const Problem& problem, const Bindings& sizes, Solver::Clock::time_point deadline)
      : deadline_(deadline), problem_(problem), first_(problem.before), second_(problem.after), sizes_(sizes) {}

  [[nodiscard]] bool sizes_fit() const {
    return evaluate(problem_.given(), sizes_) && interpreter(first_).failed_requirement(sizes_, limits()) == nullptr;
  }

  [[nodiscard]] Arrays inputs(int kind, bool lazily) const {
    const Draw draw(problem_, kind);
    Arrays arrays;
    Int position = 0;
    if (!lazily)
      return make_inputs(first_, sizes_, [&](const Node& input) { return draw(input.type, input.name, position++); },
                         {.budget = max_drawn_elements});
    for (const NodeId id : first_.inputs) {
      const Node& input = first_[id];
      arrays[input.name] = {
          input.type, shape_at(input, sizes_), {}, [draw, type = input.type, name = input.name](Int at) {
            return draw(type, name, at);
          }};
    }
    return arrays;
  }

  [[nodiscard]] Run run(const Graph& graph, const Arrays& inputs, Precision precision = Precision::f64) const {
    return interpreter(graph).run(sizes_, inputs, limits(precision));
  }

  [[nodiscard]] std::optional<Counterexample> of_shapes() const {
    if (const Requirement* failed = interpreter(second_).failed_requirement(sizes_, limits()))
      return undefined_by(second_, *failed);
    return differing_outputs(problem_, sizes_);
  }

  [[nodiscard]] std::optional<Counterexample> of_values(const Arrays& inputs, const Run& before) const {
    const Run after = run(second_, inputs);
    if (after.failed != nullptr) return undefined_by(second_, *after.failed);
    if (std::ranges::equal(before.outputs, after.outputs, {}, &Array::values, &Array::values)) return std::nullopt;
    std::feclearexcept(FE_ALL_EXCEPT);
    std::vector<std::pair<Run, Run>> precise;
    for (const Precision precision : std::span(precisions).subspan(1)) {
      const auto& [left, right] = precise.emplace_back(run(first_, inputs, precision), run(second_, inputs, precision));
      if (has_undefined(left) || right.failed != nullptr) return std::nullopt;
    }
    const bool in_range = std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) == 0;
    for (std::size_t output = 0; output < before.outputs.size(); ++output) {
      for (std::size_t position = 0; position < before.outputs[output].values.size(); ++position) {
        const auto at = [&](const Run& left, const Run& right) {
          return std::pair(left.outputs[output].values[position], right.outputs[output].values[position]);
        };
        std::optional<Counterexample> found =
            judged(output, {at(before, after), std::apply(at, precise[0]), std::apply(at, precise[1])}, in_range);
        if (!found) continue;
        found->index = index_of(static_cast<Int>(position), before.outputs[output].shape);
        found->first_difference = parting(inputs, output);
        return found;
      }
    }
    return std::nullopt;
  }

  /// Compares a few elements of graphs that are too large to run whole.
  [[nodiscard]] std::optional<Counterexample> of_elements(const Arrays& inputs) const {
    for (std::size_t output = 0; output < first_.outputs.size(); ++output) {
      const std::vector<Int> shape = shape_at(first_[first_.outputs[output]], sizes_);
      for (std::size_t probe = 0; probe < probes_per_output && std::ranges::count(shape, 0) == 0; ++probe) {
        std::vector<Int> index = shape;
        for (std::size_t bits = probe; Int & position : index) {
          bits = hash_combine(bits, 1);
          position = probe == 0 ? position - 1 : static_cast<Int>(bits % static_cast<std::size_t>(position));
        }
        const auto at = [&](const Graph& graph, Precision precision) {
          return interpret_element(graph, sizes_, inputs, output, index,
                                   {precision, probe < long_probes ? long_probe_budget : budget, deadline_});
        };
        const auto both = [&](Precision precision) { return std::pair(at(first_, precision), at(second_, precision)); };
        const std::pair<Number, Number> plain = both(precisions[0]);
        if (plain.first == plain.second || std::isnan(plain.first)) continue;
        std::optional<Counterexample> found = judged(output, {plain, both(precisions[1]), both(precisions[2])}, false);
        if (!found) continue;
        found->index = index;
        return found;
      }
    }
    return std::nullopt;
  }

 private:
  Interpreter& interpreter(const Graph& graph) const {
    std::optional<Interpreter>& made = interpreters_.at(&graph == &first_ ? 0 : 1);
    return made ? *made : made.emplace(graph);
  }

  [[nodiscard]] RunOptions limits(Precision precision = Precision::f64) const { return {precision, budget, deadline_}; }

  /// `in_range` says that nothing overflowed or underflowed, which can make a value undefined that is not so.
  [[nodiscard]] std::optional<Counterexample> judged(std::size_t output, const Readings& readings,
                                                     bool in_range) const {
    const auto [before, after] = readings.front();
    const bool lost =
        in_range && std::ranges::all_of(readings, [](const auto& reading) { return std::isnan(reading.second); });
    if (!lost && !is_real_gap(readings, is_float(first_[first_.outputs[output]].type))) return std::nullopt;
    const std::string name = output_name(first_, output);
    return Counterexample{
        .kind = lost ? Kind::undefined : Kind::value,
        .reason = lost ? name + " has an element that is defined before and not after" : name + " changes its values",
        .output = output,
        .has_element = true,
        .before = before,
        .after = after};
  }

  [[nodiscard]] std::pair<NodeId, NodeId> parting(const Arrays& inputs, std::size_t output) const {
    const auto all_values = [&](const Graph& graph) {
      std::map<NodeId, Values> values;
      interpreter(graph).run(sizes_, inputs, limits(), [&](NodeId id, const Values& found) {
        if (found.count() <= budget) values[id] = found;
      });
      return values;
    };
    const std::map<NodeId, Values> before = all_values(first_);
    const std::map<NodeId, Values> after = all_values(second_);
    const auto differ = [&](NodeId a, NodeId b) {
      const auto close = [](Number u, Number v) { return u == v || std::fabs(u - v) <= 0x1p-44L * std::fabs(u); };
      return before.contains(a) && after.contains(b) && before.at(a).shape == after.at(b).shape &&
             !std::ranges::equal(before.at(a).numbers(), after.at(b).numbers(), close);
    };
    std::pair pair(first_.outputs[output], second_.outputs[output]);
    while (first_[pair.first].op == second_[pair.second].op) {
      const std::vector<NodeId>& left = first_[pair.first].operands;
      const std::vector<NodeId>& right = second_[pair.second].operands;
      const auto [a, b] = std::ranges::mismatch(left, right, std::not_fn(differ));
      if (a == left.end() || b == right.end() || first_[*a].op == nullptr || second_[*b].op == nullptr) break;
      pair = {*a, *b};
    }
    return pair;
  }

  Solver::Clock::time_point deadline_;
  const Problem& problem_;
  const Graph& first_;
  const Graph& second_;
  const Bindings& sizes_;
  mutable std::array<std::optional<Interpreter>, 2> interpreters_;
};

bool needs_values(const Graph& graph) { return std::ranges::any_of(graph.requirements, &Requirement::needs_values); }

/// With `compare` false it stops at the first inputs for which BEFORE is defined.
Replay tried(const Solver& solver, const Problem& problem, const Bindings& sizes, int kinds, bool compare) {
  const Trial trial(problem, sizes, solver.deadline);
  Replay result;
  Arrays inputs;
  try {
    if (!trial.sizes_fit()) return result;
    try {
      // Where BEFORE was defined for none of the kinds asked for, the others are tried too.
      for (int kind = 0; kind < (result.admitted ? kinds : input_kinds) && !result.difference; ++kind) {
        inputs = trial.inputs(kind, false);
        const Run before = trial.run(problem.before, inputs);
        if (has_undefined(before)) continue;
        result.admitted = true;
        if (!compare) return result;
        result.difference = trial.of_shapes();
        if (!result.difference) result.difference = trial.of_values(inputs, before);
        if (result.difference) result.difference->input_kind = kind;
        result.compared = true;
      }
    } catch (const Undecided&) {
      solver.check_deadline();
      result.admitted = true;
      if (!compare) return result;
      inputs = trial.inputs(0, true);
      result.difference = trial.of_shapes();
      if (!result.difference && !needs_values(problem.before)) result.difference = trial.of_elements(inputs);
      result.compared = true;
    }
  } catch (const Undecided&) {
    return result;
  } catch (const Overflow&) {
    return {};
  }
  if (result.difference) {
    result.difference->sizes = sizes;
    result.difference->inputs = std::move(inputs);
  }
  return result;
}

}  // namespace

bool has_undefined(const Run& run) {
  return run.failed != nullptr || std::ranges::any_of(run.outputs, [](const Array& output) {
           return std::ranges::any_of(output.values, [](Number value) { return std::isnan(value); });
         });
}

Counterexample undefined_by(const Graph& after, const Requirement& requirement) {
  if (requirement.is_limit) throw Undecided(requirement.failure);
  return {.kind = Kind::undefined,
          .reason = fmt::format("the rewritten side is undefined at {}: {}", after.describe(requirement.place),
                                requirement.failure),
          .undefined_at = requirement.place};
}

std::optional<Counterexample> differing_outputs(const Problem& problem, const Bindings& sizes) {
  if (problem.before.outputs.size() != problem.after.outputs.size()) {
    return Counterexample{
        Kind::shape, fmt::format("{} results become {}", problem.before.outputs.size(), problem.after.outputs.size())};
  }
  for (std::size_t output = 0; output < problem.before.outputs.size(); ++output) {
    const auto described = [&](const Graph& graph) {
      const Node& node = graph[graph.outputs[output]];
      return fmt::format("{}[{}]", info(node.type).name, fmt::join(shape_at(node, sizes), ", "));
    };
    if (described(problem.before) == described(problem.after)) continue;
    return Counterexample{.kind = Kind::shape,
                          .reason = fmt::format("{} is {} before and {} after", output_name(problem.before, output),
                                                described(problem.before), described(problem.after)),
                          .output = output};
  }
  return std::nullopt;
}

Replay replay(const Solver& solver, const Problem& problem, const Bindings& sizes, int kinds) {
  return tried(solver, problem, sizes, kinds, true);
}

bool admits(const Solver& solver, const Problem& problem, const Bindings& sizes) {
  return tried(solver, problem, sizes, 1, false).admitted;
}

}  // namespace stridewise
