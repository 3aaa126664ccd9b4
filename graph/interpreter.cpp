#include <algorithm>

#include <fmt/format.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/layout.hpp>
#include <stridewise/graph/expander.hpp>
#include <stridewise/graph/run/tables.hpp>

namespace stridewise {
std::vector<Int> shape_at(const Node& node, const Bindings& sizes) {
  std::vector<Int> shape;
  for (const Size& extent : node.shape) shape.push_back(std::max<Int>(evaluate(extent, sizes), 0));
  return shape;
}

Values view_of(const Array& array) {
  Values view{array.shape, row_major_strides(array.shape), 0, Values::Storage::numbers, array.values.data()};
  if (array.formula) {
    view.storage = Values::Storage::formula;
    view.data = &array.formula;
  }
  return view;
}

namespace {

constexpr Int steps_per_read_expanded = 64;
constexpr Int steps_per_node = 128;

std::size_t position_of(NodeId id) { return static_cast<std::size_t>(id); }

Values stored_values(const Node& node) { return Values::of(*node.arguments[0].as<StoredPointer>()); }

void require_symbols(const Graph& graph, const Bindings& sizes) {
  for (const Symbols* symbols : {&graph.sizes, &graph.integers}) {
    for (const std::string& symbol : *symbols) {
      if (!sizes.contains(symbol)) throw Error("no value is given for " + symbol);
    }
  }
}

/// Expands at given sizes.
class SizedExpander : public Expander {
 public:
  SizedExpander(const Graph& graph, const Bindings& sizes) : Expander(graph), constants_(sizes.begin(), sizes.end()) {}

 private:
  Size simplified(const Size& size) override { return substitute(size, constants_); }
  Condition simplified(const Condition& condition) override { return substitute(condition, constants_); }

  Substitution constants_;
};

/// Expands down to the inputs.
class Inliner : public SizedExpander {
 public:
  using SizedExpander::SizedExpander;

 private:
  Scalar element(NodeId id, const Sizes& index) override {
    budget_.spend(1);
    return Expander::element(id, index);
  }

  Budget budget_{{.budget = 1 << 16}};
};

/// Expands one node, whose operands are read as tensors. Without `sizes` the term holds for all sizes.
class NodeExpander : public SizedExpander {
 public:
  NodeExpander(const Graph& graph, const Bindings& sizes, Budget& budget, int first_variable)
      : SizedExpander(graph, sizes), budget_(budget), next_variable_(first_variable) {}

  Size new_variable() override { return index_variable(next_variable_++); }

 private:
  Scalar element(NodeId id, const Sizes& index) override {
    const Node& node = graph_[id];
    if (node.loop_variables.empty()) return make_read(node.type, name_of(id), index, {});
    budget_.spend(steps_per_read_expanded);
    return node.element(*this, index);
  }

  Budget& budget_;
  int next_variable_;
};

}  // namespace

struct Interpreter::Plan {
  static constexpr std::size_t to_the_end = std::numeric_limits<std::size_t>::max();

  const Graph& graph;
  std::vector<NodeId> results;
  std::vector<const Requirement*> on_sizes;
  std::vector<const Requirement*> on_values;
  /// By node: the last node that reads it, or 0 if it is not needed.
  std::vector<std::size_t> last_use;
  /// By node: its element at `axes`, for all sizes.
  std::vector<Scalar> terms;
  Sizes axes;
  /// Sizes at which the requirements on sizes are known to hold.
  std::optional<Bindings> fitting;
};

/// One run.
class Interpreter::Pass {
 public:
  Pass(Plan& plan, const Bindings& sizes, RunOptions options)
      : plan_(plan), graph_(plan.graph), sizes_(sizes), options_(options), budget_(options) {
    require_symbols(graph_, sizes);
  }

  const Requirement* failed_on_sizes() {
    if (plan_.fitting == sizes_) return nullptr;
    const Requirement* requirement = failed(plan_.on_sizes, false);
    if (requirement == nullptr) plan_.fitting = sizes_;
    return requirement;
  }

  Run run(const Arrays& inputs, const Visit& visit) {
    if (const Requirement* requirement = failed_on_sizes()) return {requirement};
    values_.resize(graph_.size());
    for (std::size_t position = 0; position < graph_.size(); ++position) {
      const NodeId id{position};
      const Node& node = graph_[id];
      if (plan_.last_use[position] == 0 || !node.loop_variables.empty()) continue;
      values_[position] = std::make_unique<Values>(node.element ? computed(id) : given(node, inputs));
      if (visit) visit(id, *values_[position]);
      for (const NodeId operand : node.operands) {
        if (plan_.last_use[position_of(operand)] == position) values_[position_of(operand)].reset();
      }
    }
    if (const Requirement* requirement = failed(plan_.on_values, true)) return {requirement};
    Run result;
    for (const NodeId id : plan_.results) {
      const Values& values = *values_[position_of(id)];
      budget_.spend(values.count());
      result.outputs.push_back({graph_[id].type, {values.shape.begin(), values.shape.end()}, values.numbers()});
    }
    return result;
  }

 private:
  const Requirement* failed(std::span<const Requirement* const> requirements, bool on_values) {
    const auto found = std::ranges::find_if(requirements, [&](const Requirement* requirement) {
      if (requirement->loops.empty() && requirement->some.empty() && !on_values)
        return !evaluate(requirement->condition, sizes_);
      const Values truth = at_sizes(expander(sizes_, 0).truth_of(*requirement), {});
      return truth.at(truth.offset) != 1;
    });
    return found == requirements.end() ? nullptr : *found;
  }

  NodeExpander expander(const Bindings& sizes, std::size_t rank) {
    while (plan_.axes.size() < rank)
      plan_.axes.push_back(index_variable(graph_.variable_count() + static_cast<int>(plan_.axes.size())));
    return {graph_, sizes, budget_, graph_.variable_count() + static_cast<int>(rank)};
  }

  Scalar element_of(const Node& node, const Bindings& sizes) {
    NodeExpander at_sizes = expander(sizes, node.shape.size());
    return node.element(at_sizes, {plan_.axes.begin(), plan_.axes.begin() + std::ssize(node.shape)});
  }

  std::optional<Values> by_tables(const Scalar& term, const Extents& shape) {
    if (options_.by_element) return std::nullopt;
    return tabulate(term, std::span(plan_.axes).first(shape.size()), shape, sizes_, find_, options_.precision, budget_);
  }

  Values by_element(const Scalar& term, const Extents& shape) {
    std::vector<Loop> loops;
    for (const Int extent : shape) loops.push_back({plan_.axes[loops.size()], extent});
    const auto numbers = std::make_shared<const std::vector<Number>>(
        Evaluator(find_, options_.precision, budget_).tabulate(term, loops));
    return {shape, row_major_strides(shape), 0, Values::Storage::numbers, numbers->data(), numbers};
  }

  Values at_sizes(const Scalar& term, const Extents& shape) {
    std::optional<Values> values = by_tables(term, shape);
    return values ? std::move(*values) : by_element(term, shape);
  }

  Values computed(NodeId id) {
    const Node& node = graph_[id];
    if (node.stored() != nullptr) return stored_values(node);
    budget_.spend(steps_per_node);
    Extents shape;
    for (const Size& extent : node.shape) shape.push_back(std::max<Int>(evaluate(extent, sizes_), 0));
    if (std::ranges::count(shape, 0) > 0) return {shape, Extents(shape.size())};
    // Within a comprehension the sizes decide many branches, so its term is much smaller when it is made for them.
    if (std::ranges::any_of(node.operands, [&](NodeId operand) { return !graph_[operand].loop_variables.empty(); }))
      return at_sizes(element_of(node, sizes_), shape);
    Scalar& term = plan_.terms[position_of(id)];
    if (!term) term = element_of(node, {});
    std::optional<Values> values = by_tables(term, shape);
    return values ? std::move(*values) : by_element(element_of(node, sizes_), shape);
  }

  [[nodiscard]] Values given(const Node& node, const Arrays& inputs) const {
    const std::vector<Int> shape = shape_at(node, sizes_);
    const auto found = inputs.find(node.name);
    if (found == inputs.end() || found->second.shape != shape ||
        (!found->second.formula && element_count(shape) != std::ssize(found->second.values))) {
      throw Error(fmt::format("the input '{}' needs an array of shape [{}]", node.name, fmt::join(shape, ", ")));
    }
    const Values view = view_of(found->second);
    return in_doubles(node.type, options_.precision) && !found->second.formula ? view.copied<double>() : view;
  }

  Plan& plan_;
  const Graph& graph_;
  const Bindings& sizes_;
  RunOptions options_;
  Budget budget_;
  std::vector<std::unique_ptr<Values>> values_;
  const FindValues find_ = [this](const std::string& name) -> const Values& {
    const std::unique_ptr<Values>& values = values_.at(position_of(*node_named(name)));
    if (!values) throw Undecided("a tensor of indices could not be computed");
    return *values;
  };
};

Interpreter::Interpreter(const Graph& graph, std::vector<NodeId> results)
    : plan_(std::make_unique<Plan>(Plan{graph, std::move(results)})) {
  std::vector<std::size_t>& last_use = plan_->last_use;
  last_use.resize(graph.size());
  plan_->terms.resize(graph.size());
  for (const NodeId id : plan_->results) last_use[position_of(id)] = Plan::to_the_end;
  for (const Requirement& requirement : graph.requirements) {
    bool on_values = false;
    for_each_atom(requirement.condition, [&](const Atom& atom) {
      if (atom.kind() != Atom::Kind::lookup) return;
      on_values = true;
      last_use[position_of(*node_named(atom.name()))] = Plan::to_the_end;
    });
    (on_values ? plan_->on_values : plan_->on_sizes).push_back(&requirement);
  }
  for (std::size_t position = graph.size(); position-- > 0;) {
    if (last_use[position] == 0) continue;
    const Node& node = graph[NodeId{position}];
    // A node within a comprehension is expanded where it is read.
    const std::size_t reader = node.loop_variables.empty() ? position : last_use[position];
    for (const NodeId operand : node.operands)
      last_use[position_of(operand)] = std::max(last_use[position_of(operand)], reader);
  }
}

Interpreter::~Interpreter() = default;

Run Interpreter::run(const Bindings& sizes, const Arrays& inputs, RunOptions options, const Visit& visit) {
  return Pass(*plan_, sizes, options).run(inputs, visit);
}

const Requirement* Interpreter::failed_requirement(const Bindings& sizes, RunOptions options) {
  return Pass(*plan_, sizes, options).failed_on_sizes();
}

bool Interpreter::needs(NodeId id) const { return plan_->last_use[position_of(id)] != 0; }

Run interpret(const Graph& graph, const Bindings& sizes, const Arrays& inputs, RunOptions options, const Visit& visit) {
  return Interpreter(graph).run(sizes, inputs, options, visit);
}

Number interpret_element(const Graph& graph, const Bindings& sizes, const Arrays& inputs, std::size_t output,
                         std::span<const Int> index, RunOptions options) {
  require_symbols(graph, sizes);
  const Scalar term = Inliner(graph, sizes).read(graph.outputs[output], {index.begin(), index.end()});
  Budget budget(options);
  std::map<std::string, Values> tensors;
  for (const auto& [name, array] : inputs) tensors[name] = view_of(array);
  for (const Node& node : graph.nodes()) {
    if (node.stored() != nullptr) tensors[node.stored()->name] = stored_values(node);
  }
  const auto find_array = [&](const std::string& name) -> const Values& { return tensors.at(name); };
  return Evaluator(find_array, options.precision, budget).tabulate(term, {}).front();
}

const Requirement* failed_requirement(const Graph& graph, const Bindings& sizes, RunOptions options) {
  return Interpreter(graph, {}).failed_requirement(sizes, options);
}

Arrays make_inputs(const Graph& graph, const Bindings& sizes, const std::function<Number(const Node&)>& draw,
                   RunOptions options) {
  Budget budget(options);
  for (const NodeId id : graph.inputs) budget.spend(element_count(shape_at(graph[id], sizes)));
  Arrays inputs;
  for (const NodeId id : graph.inputs) {
    const Node& node = graph[id];
    Array& array = inputs[node.name] = {node.type, shape_at(node, sizes)};
    array.values.resize(element_count(array.shape));
    for (Number& value : array.values) value = round_to(node.type, draw(node));
  }
  return inputs;
}

Int element_count(std::span<const Int> shape) { return product(Sizes(shape.begin(), shape.end())).constant_term(); }

std::vector<Int> index_of(Int position, std::span<const Int> shape) {
  const Shape<Int> index = index_at(Shape<Int>(shape), position);
  return {index.begin(), index.end()};
}

}  // namespace stridewise
