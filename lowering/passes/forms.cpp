#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/passes/forms.hpp>

namespace stridewise::lowering {
namespace {

/// Of the expression of a constant, such as `sqrt(2 / (4*arctan(1)))`.
constexpr int max_constant_depth = 6;

class ReadRecorder : public Expander {
 public:
  using Expander::Expander;

  Sizes last_index;

 private:
  Scalar element(NodeId id, const Sizes& index) override {
    last_index = index;
    return make_read(graph_[id].type, name_of(id), index, {});
  }
};

std::optional<Number> value_within(const Graph& graph, NodeId id, int depth) {
  const Node& node = graph[id];
  if (node.op == nullptr || !std::ranges::all_of(node.shape, [](const Size& extent) { return extent == 1; }))
    return std::nullopt;
  if (const Stored* data = node.stored()) return (*data)[0];
  if (node.is("constant")) {
    if (const auto* number = node.arguments[0].as<Rational>()) return to_number(*number);
    const auto* size = node.arguments[0].as<Size>();
    return size != nullptr && size->constant() ? std::optional<Number>(size->constant_term()) : std::nullopt;
  }
  if (depth == 0 || (form_of(node) != Form::pointwise && !is_movement(node))) return std::nullopt;
  std::vector<Number> operands;
  for (const NodeId operand : node.operands) {
    const std::optional<Number> value = value_within(graph, operand, depth - 1);
    if (!value) return std::nullopt;
    operands.push_back(*value);
  }
  if (is_movement(node)) return operands[0];
  if (node.is("astype")) return round_to(node.type, operands[0]);
  using enum Function;
  for (const Function function : {add, subtract, multiply, divide, power, negative, sqrt, arctan}) {
    if (node.is(name_of(function))) return compute(function, node.type, operands);
  }
  return std::nullopt;
}

}  // namespace

Form form_of(const Node& node) {
  static const auto forms = [] {
    std::unordered_map<const Op*, Form> table;
    for (const Op& op : pointwise_ops()) table[find_op(op.name)] = Form::pointwise;
    for (const char* op : {"transpose", "swapaxes", "moveaxis"}) table[find_op(op)] = Form::permutation;
    for (const char* op : {"reshape", "ravel", "squeeze", "expand_dims", "copy"}) table[find_op(op)] = Form::reshape;
    for (const char* op : {"matmul", "einsum"}) table[find_op(op)] = Form::product;
    return table;
  }();
  const auto found = forms.find(node.op);
  return found == forms.end() ? Form::other : found->second;
}

Sizes source_index(const Graph& graph, const Node& node) {
  Sizes index;
  while (index.size() < node.shape.size()) index.push_back(axis_symbol(index.size()));
  ReadRecorder recorder(graph);
  node.element(recorder, index);
  return recorder.last_index;
}

std::vector<std::size_t> order_of(const Graph& graph, const Node& permutation) {
  const Sizes index = source_index(graph, permutation);
  std::vector<std::size_t> order;
  while (order.size() < index.size())
    order.push_back(std::ranges::find(index, axis_symbol(order.size())) - index.begin());
  return order;
}

EinsumLabels renumbered(EinsumLabels labels) {
  std::map<int, int> numbers;
  for (std::vector<int>& operand : labels.operands) {
    for (int& label : operand) label = numbers.emplace(label, static_cast<int>(numbers.size())).first->second;
  }
  for (int& label : labels.output) label = numbers.at(label);
  return labels;
}

EinsumLabels matmul_labels(std::size_t left_rank, std::size_t right_rank) {
  const bool rows = left_rank > 1;
  const bool columns = right_rank > 1;
  const std::string equation =
      fmt::format("{},{}->...{}{}", rows ? "...mk" : "k", columns ? "...kn" : "k", rows ? "m" : "", columns ? "n" : "");
  return renumbered(parse_einsum_labels(equation, std::array{left_rank, right_rank}));
}

EinsumLabels labels_of(const Graph& graph, const Node& product) {
  std::vector<std::size_t> ranks;
  ranks.reserve(product.operands.size());
  for (const NodeId operand : product.operands) ranks.push_back(graph[operand].shape.size());
  if (product.is("matmul")) return matmul_labels(ranks[0], ranks[1]);
  return renumbered(parse_einsum_labels(*product.arguments[0].as<std::string>(), ranks));
}

std::string equation_of(const EinsumLabels& labels) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string equation;
  const auto append = [&](const std::vector<int>& axes) {
    for (const int label : axes) {
      if (label >= std::ssize(letters)) throw Undecided("the product has more indices than there are letters");
      equation += letters[label];
    }
  };
  for (const std::vector<int>& operand : labels.operands) {
    append(operand);
    equation += &operand == &labels.operands.back() ? "->" : ",";
  }
  append(labels.output);
  return equation;
}

bool is_batch(const EinsumLabels& labels, int label) {
  const auto has = [&](const std::vector<int>& axes) { return std::ranges::count(axes, label) > 0; };
  return has(labels.output) && std::ranges::all_of(labels.operands, has);
}

std::optional<Number> scalar_value(const Graph& graph, NodeId id) {
  return value_within(graph, id, max_constant_depth);
}

std::string label_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (const Origin* origin = graph.origin_at(node.place)) return origin->name;
  return node.name.empty() ? graph.describe(node.place) : node.name;
}

Arguments map_leaves(Arguments arguments, const std::function<Argument(const Argument&)>& change) {
  for (Argument& argument : arguments) {
    const auto* list = argument.as<Arguments>();
    argument = list != nullptr ? Argument(map_leaves(*list, change)) : change(argument);
  }
  return arguments;
}

}  // namespace stridewise::lowering
