// What each node of both graphs is: a view of the earliest node that is known to hold the same elements.
//
// With `t = transpose(reshape(y, [B, S, H, D]), [0, 2, 1, 3])`, the value of `t` has the base `y` and the view
// `[b, h, s, d] -> [b, s, h*D + d]`. Nodes with one op, one list of arguments and the same values as operands have one
// value, so a part that two graphs share is recognised in one pass, whatever chain of views leads into it.
#pragma once

#include <unordered_map>

#include <stridewise/verifier/model/joint.hpp>
#include <stridewise/verifier/scope.hpp>

namespace stridewise::model {

/// A number for each different thing, and a string of those.
using Id = char32_t;
using Key = std::u32string;

inline Id id_of(std::size_t number) { return static_cast<Id>(number); }

struct Value {
  Ref base;
  /// 0 is the base as it is.
  Id view = 0;

  friend bool operator==(const Value&, const Value&) = default;
};

/// What a cut keeps of the node that it stands for.
struct Summary {
  bool extreme = false;
  bool partial = false;
  Sign sign = Sign::any;
  double greatest_constant = 0;
  /// Its own op may leave its domain.
  bool restricted = false;
  /// Its sign, or that it is defined, follows from the sign of a weight.
  bool uses_weights = false;

  friend auto operator<=>(const Summary&, const Summary&) = default;
};

/// The index of a tensor of this shape in views and in proofs, and its range.
Sizes plain_index(const Sizes& shape);
Condition in_range(const Sizes& index, const Sizes& shape);

class Valuation {
 public:
  /// `scope` has the facts about sizes, and no variable below `max_tensor_rank` is its own.
  Valuation(const Joint& nodes, Scope& scope);

  /// Gives the node its form, and itself as its value. Its operands must have been added.
  void add(Ref ref);
  void assign(Ref ref, Value value) { entries_[ref].value = value; }
  /// The value of a view node.
  Value through_view(Ref ref);
  /// `value` at `index`, which is in terms of the plain index of `shape`.
  Value viewed(Value value, const Sizes& shape, const Sizes& index);

  Value operator[](Ref ref) const { return entries_[ref].value; }
  [[nodiscard]] Value operand(Ref user, NodeId id) const { return (*this)[joint.beside(user, id)]; }
  /// Simplified.
  [[nodiscard]] const Sizes& shape(Value value) const;
  /// Where the base is read.
  [[nodiscard]] Sizes source(Value value, const Sizes& index) const;
  /// A number for the type and the element count.
  [[nodiscard]] Id bulk(Ref ref) const { return entries_[ref].bulk; }
  /// A number for the type and the shape.
  [[nodiscard]] Id outline(Ref ref) const { return entries_[ref].outline; }
  /// A number for everything about a node but its operands.
  [[nodiscard]] Id form(Ref ref) const { return entries_[ref].form; }

  /// Nodes with one key compute the same bits.
  [[nodiscard]] Key key(Ref ref) const;
  /// Nodes with one loose key compute the same reals: it leaves out the kernel, and the order of a sum or a product.
  [[nodiscard]] Key loose_key(Ref ref) const;

  /// Whether it is always expanded: constants and masks, whose values the laws need.
  [[nodiscard]] bool is_open(Ref ref) const { return entries_[ref].open_depth > 0; }
  [[nodiscard]] const Summary& summary(Ref ref) const { return summaries_[entries_[ref].summary]; }
  [[nodiscard]] Id summary_id(Ref ref) const { return entries_[ref].summary; }
  void summarise(Ref ref, const Summary& summary);

  const Joint& joint;

 private:
  struct Entry {
    Value value;
    Id shape = 0;
    Id bulk = 0;
    Id outline = 0;
    Id form = 0;
    Id loose_form = 0;
    Id summary = 0;
    int open_depth = 0;
  };
  struct View {
    Id shape;
    Sizes index;
  };

  Id id_for(Key key);
  Id id_for(const std::string& word);
  Id id_for(const Size& size);
  Id shape_id(const Sizes& shape);
  void append(Key& key, const Argument& argument);
  [[nodiscard]] int open_depth(Ref ref) const;

  Scope& scope_;
  std::vector<Entry> entries_;
  std::unordered_map<Key, Id> keys_;
  std::unordered_map<std::string, Id> words_;
  std::unordered_map<Size, Id, ByHash> size_ids_;
  Sizes sizes_;
  std::unordered_map<Key, Id> shape_ids_;
  std::vector<Sizes> shapes_;
  std::vector<Id> counts_;
  std::map<std::pair<Id, Sizes>, Id> view_ids_;
  std::vector<View> views_{1};
  std::unordered_map<Key, Id> steps_;
  std::vector<Summary> summaries_{1};
};

}  // namespace stridewise::model
