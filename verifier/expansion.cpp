#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/expansion.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_elements = 1 << 16;

/// Gives each node a read that stands for it, named by what it computes.
class Numbering : public Expander {
 public:
  Numbering(const Graph& graph, std::map<std::string, std::size_t>& numbers) : Expander(graph) {
    for (std::size_t position = 0; position < graph.size(); ++position) {
      const Node& node = graph[NodeId{position}];
      const std::string key =
          node.op == nullptr ? "input " + node.name : node.op->name + key_of(node.kernel) + key_of(node.arguments);
      Term read{.kind = Term::Kind::read,
                .type = node.type,
                .name = fmt::format("%cut {}", numbers.emplace(key, numbers.size()).first->second)};
      if (node.element) add_flags(node, read);
      reads.push_back(make_scalar(std::move(read)));
    }
  }

  std::vector<Scalar> reads;

 private:
  std::string key_of(const Argument& argument) const {
    if (const auto* size = argument.as<Size>()) return "(" + to_string(*size) + ")";
    if (const auto* number = argument.as<Rational>()) return "<" + number->get_str() + ">";
    if (const auto* word = argument.as<std::string>()) return fmt::format("'{}:{}", word->size(), *word);
    if (const auto* id = argument.as<NodeId>()) return reads[static_cast<std::size_t>(*id)]->name + ";";
    if (const auto* data = argument.as<StoredPointer>()) return (*data)->name + ";";
    if (argument.is_none()) return "-";
    std::string key = "[";
    for (const Argument& item : *argument.as<Arguments>()) key += key_of(item);
    return key + "]";
  }

  void add_flags(const Node& node, Term& read) {
    try {
      Sizes index(node.shape.size());
      std::ranges::generate(index, [&] { return new_variable(); });
      const Scalar term = node.element(*this, index);
      read.extreme = term->extreme;
      read.partial = term->partial;
      read.greatest_constant = term->greatest_constant;
    } catch (const Undecided&) {
      read.extreme = read.partial = true;
    }
  }

  Scalar element(NodeId id, const Sizes& /*index*/) override { return reads[static_cast<std::size_t>(id)]; }
};

/// The node's term, labelled so that to the bit it equals only a step of the same kernel.
Scalar in_kernel(const Node& node, const Scalar& term) {
  if (node.kernel.empty() || (term->kind != Term::Kind::apply && term->kind != Term::Kind::reduce)) return term;
  Term labelled = *term;
  labelled.name += " in " + node.kernel;
  return std::make_shared<const Term>(std::move(labelled));
}

Cuts cuts_of(const Graph& graph, const std::vector<Scalar>& own, const std::vector<Scalar>& others) {
  std::set<std::string_view> names;
  for (const Scalar& read : others) names.insert(read->name);
  Cuts cuts;
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Node& node = graph[NodeId{position}];
    // A constant stays open, and so does what only spreads one: ring laws need its value.
    const bool from_tensors =
        std::ranges::any_of(node.operands, [&](NodeId id) { return graph[id].op == nullptr || cuts.contains(id); });
    if (node.loop_variables.empty() && from_tensors && names.contains(own[position]->name))
      cuts[NodeId{position}] = own[position];
  }
  return cuts;
}

}  // namespace

std::pair<Cuts, Cuts> common_nodes(const Graph& before, const Graph& after) {
  std::map<std::string, std::size_t> numbers;
  const Numbering left(before, numbers);
  const Numbering right(after, numbers);
  return {cuts_of(before, left.reads, right.reads), cuts_of(after, right.reads, left.reads)};
}

bool have_same_outputs(const Graph& before, const Graph& after) {
  std::map<std::string, std::size_t> numbers;
  const Numbering left(before, numbers);
  const Numbering right(after, numbers);
  return std::ranges::equal(before.outputs, after.outputs, [&](NodeId a, NodeId b) {
    return left.reads[static_cast<std::size_t>(a)]->name == right.reads[static_cast<std::size_t>(b)]->name;
  });
}

Scalar Expansion::element(NodeId id, const Sizes& index) {
  if (const auto cut = cuts_.find(id); cut != cuts_.end()) {
    Term read = *cut->second;
    read.index = index;
    read.extents = resolve(graph_[id].shape);
    return make_scalar(std::move(read));
  }
  if (inputs && graph_[id].op == nullptr) return inputs(graph_[id], index);
  return defined(id, graph_[id], index);
}

Scalar Expansion::defined(NodeId id, const Node& node, const Sizes& index) {
  if (++count_ > max_elements) throw Undecided("the part of the graph that differs is too large to expand");
  scope_.solver().check_deadline();
  const auto expanded = [&] {
    return in_kernel(node, node.element ? node.element(*this, index) : Expander::element(id, index));
  };
  if (!node.loop_variables.empty()) return expanded();
  const std::pair key(id, index);
  if (const auto found = elements_.back().find(key); found != elements_.back().end()) return found->second;
  Scalar term = expanded();
  return elements_.back()[key] = std::move(term);
}

Scalar Expansion::within(const Condition& fact, const Build& build) {
  elements_.emplace_back();
  Scalar term = scope_.assuming(fact, build);
  elements_.pop_back();
  return term;
}

}  // namespace stridewise
