#include <algorithm>
#include <cmath>
#include <future>

#include <stridewise/algebra/stop.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/refutation/pair.hpp>

namespace stridewise {
namespace {

constexpr Int max_literal_elements = 1 << 12;
constexpr Int least_heavy_elements = 1 << 23;
constexpr double max_tensor_elements = 1 << 25;
constexpr double max_run_elements = 1 << 29;
constexpr int max_literals_tried = 16;
/// A partner in another layout, or by another factor, is further off than this.
constexpr Number partner_tolerance = 0x1p-12L;

std::size_t position_of(NodeId id) { return static_cast<std::size_t>(id); }

/// Whether each element of the result is one of an operand, or its exact conversion.
bool only_moves(const Node& node) {
  static const std::set<std::string> names = [] {
    std::set<std::string> found{"where", "astype", "negative"};
    for (const std::vector<Op>& ops : {shape_ops(), slicing_ops()}) {
      for (const Op& op : ops) found.insert(op.name);
    }
    return found;
  }();
  return names.contains(node.op->name);
}

/// Its elements, if a file could hold them and they are few.
std::optional<Values> small_literal(const Node& node) {
  if (!is_float(node.type)) return std::nullopt;
  if (const Stored* data = node.stored()) {
    if (data->count() == 0 || data->count() > max_literal_elements) return std::nullopt;
    return Values::of(*node.arguments[0].as<StoredPointer>());
  }
  const Rational* number = node.is("constant") ? node.arguments[0].as<Rational>() : nullptr;
  if (number == nullptr || round_to(node.type, to_number(*number)) != to_number(*number)) return std::nullopt;
  Values literal = Values::uniform(to_number(*number), 0);
  literal.stored_type = node.type;
  return literal;
}

Values reshaped(Values dense, const Extents& shape) {
  dense.shape = shape;
  dense.strides = row_major_strides(shape);
  return dense;
}

}  // namespace

ModelPair::Half::Half(const Graph& graph) : interpreter(graph) {
  for (const Node& node : graph.nodes()) {
    const auto varies = [&](NodeId operand) { return roles[position_of(operand)] == Role::varying; };
    roles.push_back(node.op == nullptr || std::ranges::any_of(node.operands, varies) ? Role::varying
                    : !is_float(node.type) || only_moves(node)                       ? Role::moved_constant
                    : node.stored() != nullptr || small_literal(node)                ? Role::literal
                                                                                     : Role::computed_constant);
  }
}

ModelPair::ModelPair(const Solver& solver, const Problem& problem, std::span<const std::optional<NodeId>> partners)
    : solver_(solver), problem_(problem), halves_{Half(problem.before), Half(problem.after)} {
  Int weights = 0;
  for (const Side side : {original, rewritten}) {
    for (const Node& node : graph(side).nodes()) {
      if (node.stored() != nullptr) weights += node.stored()->count();
      const std::optional<Values> literal = small_literal(node);
      if (!literal || std::isnan(literal->at(0))) continue;
      const std::pair key(literal->count(), literal->at(0));
      if (key.first > 1 || !literals_.contains(key)) literals_.emplace(key, *literal);
    }
  }
  is_heavy_ = weights >= least_heavy_elements;
  const auto partner = [&](NodeId id) {
    return position_of(id) < partners.size() ? partners[position_of(id)] : std::nullopt;
  };
  for (std::size_t position = 0; position < problem.after.size(); ++position) {
    if (partner(NodeId{position})) continue;
    for (const NodeId operand : problem.after[NodeId{position}].operands) {
      const Node& node = problem.after[operand];
      if (!partner(operand) || node.op == nullptr || !is_float(node.type) || is_constant(rewritten, operand)) continue;
      partner_values_[partners_[operand] = *partner(operand)];
    }
  }
}

std::pair<double, double> ModelPair::elements_at(const Bindings& sizes) const {
  double greatest = 0;
  double total = 0;
  for (const Side side : {original, rewritten}) {
    for (const Node& node : graph(side).nodes()) {
      const bool is_weight = node.op != nullptr && (node.stored() != nullptr || only_moves(node)) &&
                             std::ranges::all_of(node.operands, [&](NodeId id) { return is_constant(side, id); });
      if (is_weight || !node.loop_variables.empty()) continue;
      double count = 1;
      for (const Size& extent : node.shape) count *= static_cast<double>(evaluate(extent, sizes));
      greatest = std::max(greatest, count);
      total += count;
    }
  }
  return {greatest, total};
}

void ModelPair::weigh(const Bindings& sizes) { is_heavy_ |= elements_at(sizes).second >= least_heavy_elements / 4.0; }

bool ModelPair::can_run(const Bindings& sizes) const {
  const auto [greatest, total] = elements_at(sizes);
  return greatest <= max_tensor_elements && total <= max_run_elements;
}

bool ModelPair::is_constant(Side side, NodeId id) const {
  return halves_.at(side).roles[position_of(id)] != Role::varying;
}

const Requirement* ModelPair::failed_requirement(Side side, const Bindings& sizes) {
  return halves_.at(side).interpreter.failed_requirement(sizes, limits());
}

/// A literal that `computed` may have been folded to. An element that no perturbation moves must be met exactly.
std::optional<Values> ModelPair::literal_like(const Values& computed, DType type) const {
  const Int count = computed.count();
  if (count == 0 || count > max_literal_elements) return std::nullopt;
  const Number first = computed.at(computed.offset);
  if (!std::isfinite(first)) return std::nullopt;
  const Number tolerance = std::ldexp(3.0L, -info(type).digits);
  const auto end = literals_.upper_bound({count, first + std::fabs(first) * tolerance});
  int tried = 0;
  for (auto entry = literals_.lower_bound({count, first - std::fabs(first) * tolerance});
       entry != end && tried++ < max_literals_tried; ++entry) {
    Values literal = entry->second;
    if (literal.stored_type != type) continue;
    const std::vector<Number> wanted = computed.numbers();
    const std::vector<Number> plain = literal.numbers();
    literal.perturbation = 1;
    const std::vector<Number> moved = literal.numbers();
    bool matches = true;
    for (std::size_t at = 0; at < wanted.size() && matches; ++at)
      matches = std::fabs(wanted[at] - plain[at]) <= (moved[at] == plain[at] ? 0 : std::fabs(plain[at]) * tolerance);
    if (matches) return reshaped(entry->second, computed.shape);
  }
  return std::nullopt;
}

void ModelPair::adjust_constant(Half& half, NodeId id, DType type, const Experiment& experiment, Values& values) const {
  if (half.roles[position_of(id)] == Role::computed_constant) {
    if (experiment.perturbation == 0) {
      half.settled.erase(id);
      if (std::optional<Values> literal = literal_like(values, type)) half.settled[id] = std::move(*literal);
    }
    const auto literal = half.settled.find(id);
    if (literal != half.settled.end() && literal->second.shape == values.shape) values = literal->second;
    if (values.storage == Values::Storage::stored && values.stored_type != type) values = values.copied<Number>();
  }
  values.stored_type = type;
  values.perturbation = experiment.perturbation;
}

void ModelPair::use_partner(Side side, NodeId id, Values& values) {
  if (side == original) {
    if (partner_values_.contains(id)) partner_values_[id] = values.copied<Number>();
    return;
  }
  const auto partner = partners_.find(id);
  if (partner == partners_.end()) return;
  const std::optional<Values>& proved = partner_values_.at(partner->second);
  if (!proved || proved->count() != values.count()) return;
  const std::vector<Number> own = values.numbers();
  Number scale = 0;
  for (const Number value : own) scale = std::max(scale, std::fabs(value) < 0x1p100L ? std::fabs(value) : 0);
  const auto close = [&](Number a, Number b) { return a == b || std::fabs(a - b) <= scale * partner_tolerance; };
  if (std::ranges::equal(own, proved->numbers(), close)) values = reshaped(*proved, values.shape);
}

Run ModelPair::run(Side side, const Experiment& experiment, const Visit& observe) {
  Half& half = halves_.at(side);
  const RunOptions options{experiment.precision, experiment.budget, solver_.deadline};
  return half.interpreter.run(experiment.sizes, experiment.inputs, options, [&](NodeId id, Values& values) {
    const Role role = half.roles[position_of(id)];
    if (role == Role::literal || role == Role::computed_constant)
      adjust_constant(half, id, graph(side)[id].type, experiment, values);
    if (experiment.with_partners) use_partner(side, id, values);
    if (observe) observe(id, values);
  });
}

std::array<Run, 2> ModelPair::run_both(const Experiment& experiment, const std::array<Visit, 2>& observe) {
  std::future<Run> before =
      std::async(is_heavy_ && !experiment.with_partners ? std::launch::async : std::launch::deferred,
                 [&, token = Stoppable::token()] {
                   const Stoppable stoppable(token);
                   return run(original, experiment, observe[original]);
                 });
  if (!is_heavy_ || experiment.with_partners) before.wait();
  Run after = run(rewritten, experiment, observe[rewritten]);
  return {before.get(), std::move(after)};
}

}  // namespace stridewise
