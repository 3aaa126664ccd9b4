// The two graphs of a problem in one numbering, with what each node is used for.
#pragma once

#include <stridewise/verifier/problem.hpp>

namespace stridewise::model {

/// A node of either graph. Those of BEFORE come first, so operands still precede their users.
using Ref = std::size_t;

/// What an op does to its operands, as far as the search for partners cares.
enum class Role {
  leaf,  ///< It has no operands
  view,  ///< Each element is one element of its only operand
  ring,  ///< Ring laws open it, or it puts tensors side by side
  contraction,
  reduction,  ///< A sum or a mean
  function,   ///< Anything else
};

class Joint {
 public:
  explicit Joint(const Problem& problem);

  [[nodiscard]] std::size_t size() const { return traits_.size(); }
  [[nodiscard]] Ref first_after() const { return problem.before.size(); }
  [[nodiscard]] bool in_before(Ref ref) const { return ref < first_after(); }
  [[nodiscard]] const Graph& graph_of(Ref ref) const { return in_before(ref) ? problem.before : problem.after; }
  /// The node `id` of the graph that `neighbour` is in.
  [[nodiscard]] Ref beside(Ref neighbour, NodeId id) const {
    return (in_before(neighbour) ? 0 : first_after()) + static_cast<Ref>(id);
  }
  const Node& operator[](Ref ref) const { return graph_of(ref)[NodeId{in_before(ref) ? ref : ref - first_after()}]; }
  /// In the user's terms.
  [[nodiscard]] std::string describe(Ref ref) const;

  struct Traits {
    Role role = Role::leaf;
    /// An output or a requirement depends on it.
    bool needed = false;
    /// It depends on no input and no size.
    bool is_static = false;
    /// It is static, and made from a stored tensor of floats.
    bool from_weights = false;
    /// It reaches a comparison, a floor, an index or an unknown op, where a rounding can change everything.
    bool sharp = false;
    /// A polynomial ends here, so another graph probably has the same value too.
    bool anchor = false;
    /// A requirement reads every element, so each is defined wherever its graph is.
    bool is_index = false;
  };
  [[nodiscard]] const Traits& traits(Ref ref) const { return traits_[ref]; }

  /// Ring laws stop at an infinity, so what is added to a mask is an anchor too. A stored tensor's range is its twin's.
  void mark_masked(const std::function<Ref(Ref)>& twin_of);

  const Problem& problem;

 private:
  void mark_roots(Ref first);
  void mark_uses(Ref user, std::vector<int>& users);

  std::vector<Traits> traits_;
};

bool is_empty(const Sizes& shape);
/// Whether a requirement speaks of some element of a tensor.
bool is_on_elements(const Requirement& requirement);
/// The nodes whose elements a requirement speaks of.
std::vector<NodeId> subjects_of(const Requirement& requirement);

}  // namespace stridewise::model
