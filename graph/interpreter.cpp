#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/evaluator.hpp>
#include <stridewise/graph/expander.hpp>

namespace stridewise {
std::vector<Int> shape_at(const Node& node, const Bindings& sizes) {
  std::vector<Int> shape;
  for (const Size& extent : node.shape) shape.push_back(std::max<Int>(evaluate(extent, sizes), 0));
  return shape;
}

namespace {

constexpr Int steps_per_read_expanded = 64;

Array as_array(const StoredPointer& data) {
  return {data->type, data->shape, {}, [data](Int position) { return (*data)[position]; }};
}

/// Expands at given sizes.
class SizedExpander : public Expander {
 public:
  SizedExpander(const Graph& graph, const Bindings& sizes) : Expander(graph), constants_(sizes.begin(), sizes.end()) {
    for (const Symbols* symbols : {&graph.sizes, &graph.integers}) {
      for (const std::string& symbol : *symbols) evaluate(Size::symbol(symbol), sizes);
    }
  }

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

class Interpreter : public SizedExpander {
 public:
  Interpreter(const Graph& graph, const Bindings& sizes, RunOptions options)
      : SizedExpander(graph, sizes),
        sizes_(sizes),
        precision_(options.precision),
        budget_(options),
        values_(graph.size()) {}

  const Requirement* failed(bool on_values) {
    for (const Requirement& requirement : graph_.requirements) {
      if (requirement.needs_values() != on_values) continue;
      const bool plain = requirement.loops.empty() && requirement.some.empty() && !on_values;
      if (plain ? !evaluate(requirement.condition, sizes_) : tabulate(truth_of(requirement), {})[0] != 1)
        return &requirement;
    }
    return nullptr;
  }

  Run run(const Arrays& inputs) {
    if (const Requirement* requirement = failed(false)) return {requirement};
    const std::vector<bool> live = live_nodes(graph_);
    for (std::size_t id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[NodeId{id}];
      try {
        if (node.loop_variables.empty()) values_[id] = node.element ? computed(node) : given(node, inputs);
      } catch (const Undecided&) {
        if (live[id]) throw;
      }
    }
    if (const Requirement* requirement = failed(true)) return {requirement};
    Run result{nullptr, std::move(values_)};
    for (const NodeId output : graph_.outputs) {
      Array& array = result.outputs.emplace_back(*result.values[static_cast<std::size_t>(output)]);
      while (array.formula && std::ssize(array.values) < element_count(array.shape))
        array.values.push_back(array.formula(std::ssize(array.values)));
    }
    return result;
  }

 private:
  Scalar element(NodeId id, const Sizes& index) override {
    const Node& node = graph_[id];
    budget_.spend(steps_per_read_expanded);
    return node.loop_variables.empty() ? make_read(node.type, name_of(id), index, {}) : node.element(*this, index);
  }

  std::vector<Number> tabulate(const Scalar& term, std::span<const Loop> loops) {
    const auto find_array = [&](const std::string& name) -> const Array& {
      const std::optional<Array>& array = values_[static_cast<std::size_t>(*node_named(name))];
      if (!array) throw Undecided("a tensor of indices could not be computed");
      return *array;
    };
    return Evaluator(find_array, precision_, budget_).tabulate(term, loops);
  }

  Array computed(const Node& node) {
    if (node.stored() != nullptr) return as_array(*node.arguments[0].as<StoredPointer>());
    Array array{node.type, shape_at(node, sizes_)};
    if (std::ranges::count(array.shape, 0) > 0) return array;
    std::vector<Loop> loops;
    loops.reserve(array.shape.size());
    for (const Int extent : array.shape) loops.push_back({new_variable(), extent});
    array.values = tabulate(node.element(*this, variables_of(loops)), loops);
    return array;
  }

  [[nodiscard]] Array given(const Node& node, const Arrays& inputs) const {
    const std::vector<Int> shape = shape_at(node, sizes_);
    const auto found = inputs.find(node.name);
    if (found == inputs.end() || found->second.shape != shape ||
        element_count(shape) != std::ssize(found->second.values)) {
      throw Error(fmt::format("the input '{}' needs an array of shape [{}]", node.name, fmt::join(shape, ", ")));
    }
    return found->second;
  }

  const Bindings& sizes_;
  Precision precision_;
  Budget budget_;
  std::vector<std::optional<Array>> values_;
};

}  // namespace

Run interpret(const Graph& graph, const Bindings& sizes, const Arrays& inputs, RunOptions options) {
  return Interpreter(graph, sizes, options).run(inputs);
}

Number interpret_element(const Graph& graph, const Bindings& sizes, const Arrays& inputs, std::size_t output,
                         std::span<const Int> index, RunOptions options) {
  const Scalar term = Inliner(graph, sizes).read(graph.outputs[output], {index.begin(), index.end()});
  Budget budget(options);
  Arrays weights;
  for (const Node& node : graph.nodes()) {
    if (node.stored() != nullptr) weights[node.stored()->name] = as_array(*node.arguments[0].as<StoredPointer>());
  }
  const auto find_array = [&](const std::string& name) -> const Array& {
    return (weights.contains(name) ? weights : inputs).at(name);
  };
  return Evaluator(find_array, options.precision, budget).tabulate(term, {}).front();
}

const Requirement* failed_requirement(const Graph& graph, const Bindings& sizes, RunOptions options) {
  return Interpreter(graph, sizes, options).failed(false);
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
  std::vector<Int> index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) index[axis] = position % shape[axis];
  return index;
}

}  // namespace stridewise
