// Runs a graph at given sizes, from the ops' definitions alone.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include <stridewise/graph/graph.hpp>
#include <stridewise/graph/run/values.hpp>

namespace stridewise {

/// A dense row-major tensor.
struct Array {
  DType type;
  std::vector<Int> shape;
  std::vector<Number> values;
  /// Where set, it gives the element at a position in place of `values`, so that the array takes no memory.
  std::function<Number(Int)> formula;
};

using Arrays = std::map<std::string, Array>;

/// Valid while `array` lives.
Values view_of(const Array& array);

/// What every float operation rounds to, whatever its type. Only `astype` rounds to a narrower type.
/// The last two are long double, with each inexact result moved a little away from 0, or toward it. A value that
/// depends on which is not known from a run.
enum class Precision { f64, extended_up, extended_down };

struct RunOptions {
  Precision precision = Precision::f64;
  /// Scalar operations and elements. Past it, or the deadline, the run throws Undecided.
  Int budget = Int{1} << 28;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// Evaluates each element by itself. It is slow, and the reference for the usual way.
  bool by_element = false;
};

struct Run {
  /// The requirement that fails. There are no values then.
  const Requirement* failed = nullptr;
  std::vector<Array> outputs;
};

/// Sees the values of each node as they are computed, and may replace them. Nodes within a comprehension have none.
using Visit = std::function<void(NodeId, Values&)>;

/// Runs one graph many times, at any sizes. Each definition is expanded once, and values are freed after their last
/// use.
class Interpreter {
 public:
  /// Computes the outputs, and what the requirements need.
  explicit Interpreter(const Graph& graph) : Interpreter(graph, graph.outputs) {}
  /// The same with `results` in place of the outputs.
  Interpreter(const Graph& graph, std::vector<NodeId> results);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  /// Throws as `interpret` does. An input that is not needed may be missing.
  Run run(const Bindings& sizes, const Arrays& inputs, RunOptions options = {}, const Visit& visit = nullptr);
  /// As the function of this name.
  const Requirement* failed_requirement(const Bindings& sizes, RunOptions options = {});
  [[nodiscard]] bool needs(NodeId id) const;

 private:
  struct Plan;
  class Pass;
  std::unique_ptr<Plan> plan_;
};

/// Throws Error if a symbol or an input is missing or misshapen, and Undecided if an output needs an opaque op.
Run interpret(const Graph& graph, const Bindings& sizes, const Arrays& inputs, RunOptions options = {},
              const Visit& visit = nullptr);

/// One element of an output, from only the elements that it depends on. The requirements are not checked.
Number interpret_element(const Graph& graph, const Bindings& sizes, const Arrays& inputs, std::size_t output,
                         std::span<const Int> index, RunOptions options = {});

/// The first requirement that fails at these sizes, among those that no tensor's values bear on.
const Requirement* failed_requirement(const Graph& graph, const Bindings& sizes, RunOptions options = {});

/// An array for each input, with `draw(input)` rounded to its type in each element. Throws Undecided past the budget.
Arrays make_inputs(const Graph& graph, const Bindings& sizes, const std::function<Number(const Node&)>& draw,
                   RunOptions options = {});

/// A negative extent, which a node in a branch that is not taken may have, counts as 0.
std::vector<Int> shape_at(const Node& node, const Bindings& sizes);

Int element_count(std::span<const Int> shape);

/// The index of a row-major position.
std::vector<Int> index_of(Int position, std::span<const Int> shape);

}  // namespace stridewise
