// The op graph: what readers, writers, passes and reports work on.
//
// A node is an op with its arguments. Its type, shape, requirements and meaning follow from the op's definition.
// Nodes are in an order in which operands come first. Those in the body of a comprehension mention its loop variables.
#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include <stridewise/graph/formats/source.hpp>
#include <stridewise/graph/scalar.hpp>
#include <stridewise/graph/stored.hpp>

namespace stridewise {

inline constexpr std::size_t max_tensor_rank = 64;
inline constexpr std::size_t max_graph_nodes = 1 << 20;
/// Of one extent or argument, written out.
inline constexpr std::size_t max_size_nodes = 1 << 13;

enum class NodeId : std::size_t {};

struct Argument;
using Arguments = std::vector<Argument>;

/// None, an integer, a number, a word, a tensor, a list or stored elements.
struct Argument {
  Argument() = default;
  Argument(Size size) : value(std::move(size)) {}
  Argument(std::signed_integral auto integer) : value(Size(integer)) {}
  Argument(Rational number) : value(std::move(number)) {}
  Argument(std::string word) : value(std::move(word)) {}
  Argument(DType type) : value(std::string(info(type).name)) {}
  Argument(NodeId tensor) : value(tensor) {}
  Argument(Arguments list) : value(std::move(list)) {}
  Argument(StoredPointer data) : value(std::move(data)) {}
  template <class Item>
  Argument(const std::vector<Item>& list) : value(Arguments(list.begin(), list.end())) {}

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&value);
  }
  [[nodiscard]] bool is_none() const { return value.index() == 0; }

  std::variant<std::monostate, Size, Rational, std::string, NodeId, Arguments, StoredPointer> value;
};

/// Without `condition` the graph is undefined. It must hold at every point of `loops`.
/// `lookup(name_of(id), index)` in it is an element of that node.
struct Requirement {
  Condition condition;
  std::vector<Loop> loops;
  std::string failure;  ///< What is wrong where it does not hold
  Place place;
  /// Where there are any, the condition need only hold at some point of these, and only where `reached` does.
  std::vector<Loop> some;
  Condition reached;
  /// Where it fails the graph may have a meaning, but not one that is modelled. It is never assumed and never refutes.
  bool is_limit = false;

  /// Whether it speaks of the elements of a tensor, and not only of sizes.
  [[nodiscard]] bool needs_values() const;
  /// Whether each round of it is a fact wherever the graph is defined.
  [[nodiscard]] bool is_fact() const { return some.empty() && !is_limit; }
};

class Expander;
struct Op;

/// The element at an index that is in range.
using Element = std::function<Scalar(Expander&, const Sizes& index)>;

struct Node {
  const Op* op;
  Arguments arguments;  ///< One for each parameter of the op
  std::vector<NodeId> operands;
  std::string name;  ///< The user's, if it has one
  Place place;
  DType type;
  Sizes shape;
  Element element;  ///< Empty for an input
  /// The variables of enclosing comprehensions that it depends on.
  Symbols loop_variables;
  /// It is evaluated only within a comprehension or a branch.
  bool nested = false;
  /// The fused op that it is a step of. Such a step equals the same step elsewhere in the reals, and not to the bit.
  std::string kernel;

  [[nodiscard]] bool is(std::string_view op_name) const;
  /// The elements, if it is a stored tensor.
  [[nodiscard]] const Stored* stored() const;
};

/// A node of a file that has no lines, as its user knows it. It may have become many nodes, or none.
struct Origin {
  std::string name;
  std::string op;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// For each output, the node that holds it, if one does.
  std::vector<std::optional<NodeId>> results;
};

/// `%7`: how terms and lookups name a node that is held as a whole tensor.
std::string name_of(NodeId id);
std::optional<NodeId> node_named(std::string_view name);

class Graph {
 public:
  /// Each symbol in `shape` that is no integer parameter becomes a size.
  NodeId add_input(const std::string& name, DType type, const Sizes& shape, Place place = {});
  /// Arguments are in the order of the op's parameters, and those left off are None. Throws Error for a call that
  /// makes no sense at any size; what depends on sizes becomes a requirement.
  NodeId add(std::string_view op, Arguments arguments, Place place = {});
  void rename(NodeId id, std::string name) { nodes_[static_cast<std::size_t>(id)].name = std::move(name); }

  /// `shape` must equal the node's wherever the assumptions and the requirements so far hold.
  void restate_shape(NodeId id, Sizes shape) { nodes_[static_cast<std::size_t>(id)].shape = std::move(shape); }
  /// Nothing where places are lines.
  [[nodiscard]] const Origin* origin_at(Place place) const;
  /// `line 3`, or `node 'q' (MatMul)`.
  [[nodiscard]] std::string describe(Place place) const;

  const Node& operator[](NodeId id) const { return nodes_.at(static_cast<std::size_t>(id)); }
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  /// Adds a requirement that applies where the nodes being added are evaluated.
  void require(Requirement requirement);
  void require(const Condition& condition, std::string failure, Place place) {
    require({condition, {}, std::move(failure), place});
  }
  /// Throws PlacedError if some requirement is plainly false.
  void check_requirements() const;

  Size new_variable();
  [[nodiscard]] int variable_count() const { return variables_; }

  std::string name;
  std::string file;
  std::vector<NodeId> inputs;
  std::vector<NodeId> outputs;
  /// Empty, or one for each output.
  std::vector<std::string> output_names;
  /// The values of inputs that the caller may leave out.
  std::map<std::string, StoredPointer> defaults;
  /// Where there are any, the line of a place is a position here, counted from 1.
  std::vector<Origin> origins;
  /// What the reader took for granted, in words. A proof prints them.
  std::vector<std::string> premises;
  /// Symbols that are at least 1, or at least 0 where empty tensors are allowed.
  Symbols sizes;
  /// Symbols that are any integer.
  Symbols integers;
  /// What the user narrows the symbols to.
  std::vector<Condition> assumptions;
  std::vector<Requirement> requirements;
  /// When the nodes being added are evaluated: the loops and conditions around them.
  std::vector<Loop> open_loops;
  Condition reached = true;
  /// The kernel of the nodes being added.
  std::string kernel;

 private:
  std::vector<Node> nodes_;
  int variables_ = 0;
};

/// `before` may be rewritten to `after`. Both hold the rule's inputs and statements.
struct Rule {
  std::string name;
  Graph before;
  Graph after;
  /// How many nodes come before the two sides.
  std::size_t shared_nodes = 0;
  /// `before` without the statements that it does not use, if those have requirements.
  std::optional<Graph> left_alone;
};

/// Visits the integers, numbers, words and tensors of an argument.
void for_each_leaf(const Argument& argument, const std::function<void(const Argument&)>& visit);

/// Visits the integers among the arguments of all nodes.
void for_each_size(const Graph& graph, const std::function<void(const Size&)>& visit);

/// Whether an output depends on each node.
std::vector<bool> live_nodes(const Graph& graph);

}  // namespace stridewise
