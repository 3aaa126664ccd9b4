// Runs two models side by side, with their constants as they are or moved by a rounding or two.
//
// A constant moves by an amount that its magnitude decides. So a weight that both graphs hold moves alike in both,
// whatever its layout, and a difference between the graphs stays. A folded constant moves apart from those that it was
// folded from, each by its own size, and a gap that only its rounding made changes by as much as it is large.
#pragma once

#include <stridewise/graph/interpreter.hpp>
#include <stridewise/verifier/problem.hpp>

namespace stridewise {

/// One of two, by position.
enum Side : std::size_t { original, rewritten };

/// Everything that decides the values of a run.
struct Experiment {
  Bindings sizes;
  Arrays inputs;
  Precision precision = Precision::f64;
  /// Which way the constants move. With 0 they stay.
  std::uint32_t perturbation = 0;
  /// AFTER takes BEFORE's values where it is proved to have them, which removes the roundings before that place.
  bool with_partners = false;
  Int budget = Int{1} << 32;
};

class ModelPair {
 public:
  ModelPair(const Solver& solver, const Problem& problem, std::span<const std::optional<NodeId>> partners);

  [[nodiscard]] const Graph& graph(Side side) const { return side == original ? problem_.before : problem_.after; }
  [[nodiscard]] RunOptions limits() const { return {.budget = Experiment().budget, .deadline = solver_.deadline}; }
  [[nodiscard]] bool has_partners() const { return !partners_.empty(); }
  /// Whether a run takes so long that few can be afforded.
  [[nodiscard]] bool is_heavy() const { return is_heavy_; }
  /// Counts the elements of a run at these sizes towards that.
  void weigh(const Bindings& sizes);
  /// Whether the tensors of a run at these sizes fit in modest memory.
  [[nodiscard]] bool can_run(const Bindings& sizes) const;
  /// Whether no input bears on the node.
  [[nodiscard]] bool is_constant(Side side, NodeId id) const;

  const Requirement* failed_requirement(Side side, const Bindings& sizes);
  Run run(Side side, const Experiment& experiment, const Visit& observe = nullptr);
  /// Heavy models run at the same time, AFTER on the calling thread.
  std::array<Run, 2> run_both(const Experiment& experiment, const std::array<Visit, 2>& observe = {});

 private:
  enum class Role { varying, moved_constant, literal, computed_constant };

  struct Half {
    explicit Half(const Graph& graph);

    Interpreter interpreter;
    std::vector<Role> roles;
    /// The constants that the latest plain run took for a literal of either graph.
    std::map<NodeId, Values> settled;
  };

  /// Of the tensors that are no weights: the greatest count of elements, and their total.
  [[nodiscard]] std::pair<double, double> elements_at(const Bindings& sizes) const;
  [[nodiscard]] std::optional<Values> literal_like(const Values& computed, DType type) const;
  void adjust_constant(Half& half, NodeId id, DType type, const Experiment& experiment, Values& values) const;
  void use_partner(Side side, NodeId id, Values& values);

  const Solver& solver_;
  const Problem& problem_;
  std::array<Half, 2> halves_;
  /// The small literals of both graphs, by their count and their first element.
  std::multimap<std::pair<Int, Number>, Values> literals_;
  /// For the last proved nodes of AFTER.
  std::map<NodeId, NodeId> partners_;
  std::map<NodeId, std::optional<Values>> partner_values_;
  bool is_heavy_ = false;
};

}  // namespace stridewise
