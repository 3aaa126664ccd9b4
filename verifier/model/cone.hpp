// The small part of both graphs that one proof is about: from its roots down to the nodes that they share.
#pragma once

#include <stridewise/verifier/expansion.hpp>
#include <stridewise/verifier/model/valuation.hpp>

namespace stridewise::model {

struct Cone {
  enum Side : unsigned { before = 1, after = 2, both = 3 };

  struct Member {
    Ref ref;
    unsigned sides;
    /// A leaf stands for itself.
    bool is_leaf;
  };

  /// Opens `widening` levels of shared nodes too. Nothing if that takes more than `limit` members.
  static std::optional<Cone> between(const Valuation& values, Value old_value, Value new_value, int widening,
                                     std::size_t limit);
  /// One node, over its operands.
  static Cone under(const Valuation& values, Ref ref);

  [[nodiscard]] std::size_t number_of(Ref ref) const;
  /// Whether that side alone reads some stored floats.
  [[nodiscard]] bool has_own_weight(const Valuation& values, Side side) const;
  /// Cones with one key differ only in what their leaves hold, so one proof serves all the layers of a model.
  [[nodiscard]] Key key(const Valuation& values) const;

  std::vector<Value> roots;
  /// In the order in which a walk from the roots meets them.
  std::vector<Member> members;
};

/// Expands nodes of either graph through their values.
class CutExpansion : public Expansion {
 public:
  /// The number that a node is read by, if it is cut.
  using Cut = std::function<std::optional<std::size_t>(Ref)>;

  /// The ids of `read` and `truth_of` are of the graph that `neighbour` is in.
  CutExpansion(const Valuation& values, Scope& scope, Cut cut, Ref neighbour = 0);

  Scalar at(Value value, const Sizes& index);

  static std::optional<std::size_t> number_in(const std::string& name);

  /// Only the flags of the term are wanted: cuts count as defined everywhere, and indices are left as written.
  bool for_flags = false;

 private:
  Scalar element(NodeId id, const Sizes& index) override { return at(values_.operand(user_, id), index); }

  Size simplified(const Size& size) override { return for_flags ? size : Expansion::simplified(size); }
  Condition simplified(const Condition& condition) override {
    return for_flags ? condition : Expansion::simplified(condition);
  }

  const Valuation& values_;
  Cut cut_;
  Ref user_;
};

/// Cuts at the leaves.
CutExpansion::Cut leaves_of(const Cone& cone);

}  // namespace stridewise::model
