#include <algorithm>
#include <cmath>

#include <stridewise/graph/interpreter.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/cases.hpp>
#include <stridewise/verifier/domain.hpp>
#include <stridewise/verifier/expansion.hpp>
#include <stridewise/verifier/replay.hpp>
#include <stridewise/verifier/rules/necessity.hpp>
#include <stridewise/verifier/sums/arithmetic.hpp>
#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>

namespace stridewise {
namespace {

constexpr int max_witnesses = 8;
constexpr int candidates_once_one_works = 8;
constexpr int max_denominators = 4;
constexpr int max_case_depth = 6;
constexpr Int positions_at_each_end = 4;
constexpr std::size_t max_candidates = 24;
constexpr RunOptions small{.budget = 1 << 20};

/// Inputs and an element of an output.
struct Witness {
  Number fill;  ///< Of every input that has no spikes
  /// The few places at which an input is not 0, and its values there.
  std::map<std::string, std::map<Sizes, Int>> spikes;
  std::size_t output = 0;
  Sizes index;

  /// The places are given by their flat positions too, which see through a reshape but are nonlinear.
  bool flat = false;

  bool operator==(const Witness&) const = default;
};

/// A position found at one size, as a formula: the last of its axis, the value of `symbol`, or else itself.
struct Reading {
  bool from_end = false;
  std::string symbol;

  [[nodiscard]] Sizes of(const std::vector<Int>& index, const Node& node, const Bindings& sizes) const {
    Sizes result;
    for (const Size& extent : node.shape) {
      const Int position = index[result.size()];
      if (from_end && position > 0 && position == evaluate(extent, sizes) - 1) {
        result.push_back(extent - 1);
      } else {
        result.push_back(!symbol.empty() && position == sizes.at(symbol) ? Size::symbol(symbol) : position);
      }
    }
    return result;
  }
};

class Witnesses {
 public:
  Witnesses(const Problem& problem, const Bindings& sizes) : problem_(problem), graph_(problem.before), sizes_(sizes) {
    for (const std::string& symbol : problem.symbols()) {
      if (sizes.at(symbol) > 1) readings_.push_back({false, symbol});
    }
    add({}, 0);
    add({}, 1);
    if (std::ranges::all_of(graph_.inputs, [&](NodeId id) { return is_signed(graph_[id].type); })) add({}, -1);
    std::vector<Spike> places;
    for (const NodeId input : graph_.inputs) {
      const Int count = evaluate(product(graph_[input].shape), sizes);
      for (Int step = 0; step < std::min(count, 2 * positions_at_each_end); ++step) {
        places.push_back({input, step % 2 == 0 ? step / 2 : count - 1 - step / 2, 1});
      }
    }
    for (const auto& place : places) {
      add({place}, 1);
      if (graph_.inputs.size() > 1) add({place}, 0);
    }
    for (const auto& first : places) {
      for (const auto& second : places) {
        if (first.input < second.input) add({first, second}, 1);
        if (first.input != second.input || first.position >= second.position) continue;
        if (is_signed(graph_[first.input].type)) add({first, {second.input, second.position, -1}}, 1);
        add({first, second}, 1);
      }
    }
  }

  std::vector<Witness> found;

 private:
  struct Spike {
    NodeId input;
    Int position;
    Int height;
  };

  void add(const std::vector<Spike>& spikes, Number fill) {
    const bool large = std::ranges::any_of(sizes_, [](const auto& entry) { return entry.second > large_size; });
    if (found.size() >= (large ? 2 : max_candidates)) return;
    Arrays inputs = make_inputs(graph_, sizes_, [&](const Node&) { return fill; }, small);
    for (const Spike& spike : spikes) std::ranges::fill(inputs.at(graph_[spike.input].name).values, 0);
    for (const auto& [input, position, height] : spikes)
      inputs.at(graph_[input].name).values[position] = static_cast<Number>(height);
    const Run before = interpret(graph_, sizes_, inputs, small);
    const Run after = interpret(problem_.after, sizes_, inputs, small);
    for (std::size_t output = 0; output < std::min(before.outputs.size(), after.outputs.size()); ++output) {
      const Array& left = before.outputs[output];
      const auto close = [](Number a, Number b) { return std::isnan(a) || a == b || std::fabs(a - b) <= 0x1p-30L; };
      const auto [at, other] = std::ranges::mismatch(left.values, after.outputs[output].values, close);
      if (at == left.values.end() || other == after.outputs[output].values.end()) continue;
      for (const Reading& reading : readings_) {
        Witness witness{
            fill,
            {},
            output,
            reading.of(index_of(at - left.values.begin(), left.shape), graph_[graph_.outputs[output]], sizes_)};
        for (const auto& [input, position, height] : spikes) {
          const Node& node = graph_[input];
          witness.spikes[node.name][reading.of(index_of(position, shape_at(node, sizes_)), node, sizes_)] = height;
        }
        if (std::ranges::count(found, witness) == 0) found.push_back(std::move(witness));
      }
      return;
    }
  }

  const Problem& problem_;
  const Graph& graph_;
  const Bindings& sizes_;
  std::vector<Reading> readings_{{false}, {true}};
};

/// Where a sum of counts, some of them times `exp(c)` or one `tanh(c)`, is not 0.
/// Law transcendence: those factors are independent over the rationals, so some count must differ from 0.
Condition where_nonzero(const Sum& sum, DType type) {
  std::map<std::pair<Function, Rational>, Sum> counts;
  for (Summand summand : sum) {
    std::pair<Function, Rational> key(Function::exp, 0);
    for (const Factor& factor : std::exchange(summand.factors, {})) {
      const Term& atom = *factor.atom;
      const std::optional<Rational> operand =
          atom.kind == Term::Kind::apply && !atom.operands.empty() ? constant_value(atom.operands[0]) : std::nullopt;
      if (!operand || key.second != 0) return false;
      if (atom.function == Function::exp) {
        key.second = *operand * factor.power;
      } else if (atom.function == Function::tanh && factor.power == 1 && *operand != 0) {
        key = {Function::tanh, *operand};
      } else {
        return false;
      }
    }
    counts[key].push_back(std::move(summand));
  }
  const std::size_t others = counts.size() - counts.count({Function::exp, 0});
  Condition differs = false;
  for (const auto& [key, part] : counts) {
    const std::optional<Summand> weight = sums::as_weight(part);
    if (!weight || (key.first == Function::tanh && others > 1)) return false;
    if (weight->coefficient == 0) continue;
    if (is_float(type) || type == DType::boolean) {
      differs = differs || ne(weight->numerator, 0);
    } else if (const std::optional<Int> scale = to_integer(weight->coefficient)) {
      differs = differs || ne(floor_mod(weight->numerator * *scale, 256), 0);  // No integer type wraps sooner.
    }
  }
  return differs;
}

class Refuter {
 public:
  Refuter(Solver& solver, const Problem& problem, std::span<const Bindings> failures)
      : solver_(solver), problem_(problem), failures_(failures) {}

  bool refutes_all(const Case& given, int depth) {
    if (solver_.check(given.facts, Effort::quick).verdict == Satisfiable::no) return true;
    const std::vector<Case> cases = depth < max_case_depth ? split(solver_, given) : std::vector<Case>();
    if (!cases.empty())
      return std::ranges::all_of(cases, [&](const Case& part) { return refutes_all(part, depth + 1); });
    Condition rest = given.facts;
    for (int round = 0; round < max_witnesses; ++round) {
      const Solver::Answer answer = solver_.smallest(rest);
      if (answer.verdict != Satisfiable::yes) return answer.verdict == Satisfiable::no;
      Bindings sizes = given.completed(answer.model);
      for (const std::string& name : problem_.symbols()) sizes.emplace(name, 1);
      const Condition refuted = best_refutation(given, rest, sizes);
      if (refuted.is_false()) {
        open = sizes;
        return false;
      }
      rest = rest && !refuted;
    }
    return false;
  }

  /// Whether BEFORE has a value for these inputs, at all the sizes of the scope.
  bool is_defined(Scope& scope, const Witness& witness) {
    return std::ranges::all_of(problem_.before.outputs, [&](NodeId output) {
      std::vector<Loop> loops;
      for (const Size& extent : problem_.before[output].shape)
        loops.push_back({scope.new_variable(), scope.simplify(extent)});
      return scope.assuming(ranges_of(loops), [&] {
        const Scalar term = element(scope, problem_.before, witness, output, variables_of(loops));
        Prover prover(scope, Exactness::reals);
        return !term->extreme && domain_includes(prover, scope, term, make_constant(DType::f64, 0));
      });
    });
  }

  [[nodiscard]] int first_variable() const {
    return std::max(problem_.before.variable_count(), problem_.after.variable_count());
  }

  std::optional<Bindings> open;

 private:
  static Scalar element(Scope& scope, const Graph& graph, const Witness& witness, NodeId output, const Sizes& index) {
    const Cuts none;
    Expansion expansion(graph, scope, none);
    expansion.inputs = [&](const Node& input, const Sizes& at) {
      if (!witness.spikes.contains(input.name)) return make_constant(input.type, to_rational(witness.fill));
      Scalar value = make_constant(input.type, 0);
      for (const auto& [place, height] : witness.spikes.at(input.name)) {
        Condition here = !witness.flat || eq(flat_position(at, input.shape), flat_position(place, input.shape));
        for (std::size_t axis = 0; axis < at.size(); ++axis) here = here && eq(at[axis], place[axis]);
        value = make_choice(scope.simplify(here), make_constant(input.type, height), value);
      }
      return value;
    };
    return expansion.read(output, index);
  }

  /// Sizes at which the witness shows the two sides to differ, unless the right one is undefined there.
  Condition refutation(Scope& scope, const Witness& witness) {
    const NodeId output = problem_.before.outputs[witness.output];
    Condition exists;
    for (std::size_t axis = 0; axis < witness.index.size(); ++axis)
      exists = exists && in_range(witness.index[axis], problem_.before[output].shape[axis]);
    exists = scope.simplify(exists);
    return exists && scope.assuming(exists, [&]() -> Condition {
      const Scalar before = element(scope, problem_.before, witness, output, witness.index);
      const Scalar after =
          element(scope, problem_.after, witness, problem_.after.outputs[witness.output], witness.index);
      if (before->extreme || after->extreme || !is_defined(scope, witness)) return false;
      Sum gap = normal_form(scope, make_apply(before->type, Function::subtract, {before, after}));
      for (int round = 0; round < max_denominators && clear_denominator(scope, gap, false);) ++round;
      return scope.simplify(where_nonzero(gap, before->type) || !size_domain(scope, after));
    });
  }

  /// Of the witnesses at `sizes`, the one that also refutes the most of the known failures.
  Condition best_refutation(const Case& given, const Condition& rest, const Bindings& sizes) {
    Scope scope(solver_, given.facts, first_variable(), given.definitions);
    const auto holds_at = [&](const Condition& condition, const Bindings& point) {
      const Symbols symbols = symbols_of(condition);
      return std::ranges::all_of(symbols, [&](const std::string& name) { return point.contains(name); }) &&
             evaluate(condition, point);
    };
    Condition best = false;
    std::ptrdiff_t most = -1;
    int tried = 0;
    for (Witness& witness : Witnesses(problem_, sizes).found) {
      if (most >= 0 && ++tried > candidates_once_one_works) break;
      Condition refuted = refutation(scope, witness);
      witness.flat = refuted.is_false() && !witness.spikes.empty();
      if (witness.flat) refuted = refutation(scope, witness);
      if (refuted.is_true() || solver_.proves(rest, refuted, Effort::quick)) return refuted;
      const auto count =
          std::ranges::count_if(failures_, [&](const Bindings& point) { return holds_at(rest && refuted, point); });
      if (holds_at(refuted, sizes) && (count > most || (count == most && refuted.nodes() < best.nodes()))) {
        best = refuted;
        most = count;
      }
    }
    return best;
  }

  Solver& solver_;
  const Problem& problem_;
  std::span<const Bindings> failures_;
};

}  // namespace

Condition shape_condition(const Problem& problem) {
  const Graph& first = problem.before;
  const Graph& second = problem.after;
  Condition needed = first.outputs.size() == second.outputs.size();
  for (const Requirement& requirement : second.requirements) {
    if (requirement.is_fact() && !requirement.needs_values())
      needed = needed && (requirement.loops.empty() ? requirement.condition : at_corners(requirement));
  }
  for (std::size_t output = 0; output < first.outputs.size() && !needed.is_false(); ++output) {
    const Node& left = first[first.outputs[output]];
    const Node& right = second[second.outputs[output]];
    if (left.type != right.type || left.shape.size() != right.shape.size()) return false;
    for (std::size_t axis = 0; axis < left.shape.size(); ++axis)
      needed = needed && eq(left.shape[axis], right.shape[axis]);
  }
  return needed;
}

Necessity prove_necessary(Solver& solver, const Problem& problem, const Condition& condition,
                          std::span<const Bindings> failures) {
  if (std::ranges::any_of(problem.before.requirements, &Requirement::needs_values) ||
      std::ranges::any_of(problem.after.requirements, &Requirement::is_limit)) {
    return {};
  }
  Refuter refuter(solver, problem, failures);
  // A wrong shape refutes only where the left side has a value for some input.
  const Condition outside = problem.given() && !condition;
  Scope scope(solver, outside, refuter.first_variable());
  if (!refuter.is_defined(scope, {1}) && !refuter.is_defined(scope, {0})) return {};
  const bool proved = refuter.refutes_all(solved(solver, {outside && shape_condition(problem), {}}), 0);
  return {proved, refuter.open};
}

}  // namespace stridewise
