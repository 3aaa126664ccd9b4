// What is known about the symbols: ranges, equalities and divisibility.
//
// A fact is kept in one of three forms. A bound confines one symbol. A definition solves for a symbol: `N % 8 == 0`
// becomes `N = 8*k` and `L >= N` becomes `L = N + k`, with a hidden k, so `N % 4 == 0` follows by arithmetic alone.
// A relation is any other comparison.
//
// Invariant: all three follow from what was assumed. The reasoning is sound and incomplete: what it does not show may
// still be true.
#pragma once

#include <optional>
#include <vector>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/algebra/size_range.hpp>

namespace stridewise {

/// The outcome of a search for values of the symbols. With neither member set, the search gave up.
struct SizeSearch {
  std::optional<Bindings> sizes;  ///< Checked by evaluation.
  bool impossible = false;
};

class Facts {
 public:
  /// The branches that one search may take.
  static constexpr int default_branches = 400;

  /// Makes the symbols of `size` known, so that every example gives them a value. Each is at least `least`.
  void declare(const Size& size, Int least = -SizeRange::infinity);
  /// Each symbol of a shape is at least `least`.
  void declare(const Shape<Size>& shape, Int least = 1);
  /// The same, and no size is negative. A symbol that is only in a stride or the offset is any integer.
  void declare(const Layout<Size>& layout, Int least = 1);

  void assume(const Condition& fact);
  [[nodiscard]] Facts with(const Condition& fact) const;

  /// All that was declared and assumed.
  [[nodiscard]] Condition stated() const;
  /// `sizes`, with a value for each declared symbol that it lacks.
  [[nodiscard]] Bindings completed(const Bindings& sizes) const;

  /// Holds every value that `size` can have.
  [[nodiscard]] SizeRange range(const Size& size) const;

  /// An expression that is equal wherever the facts hold. Law simplify.
  [[nodiscard]] Size simplify(const Size& size) const;
  [[nodiscard]] Condition simplify(const Condition& condition) const;
  [[nodiscard]] Shape<Size> simplify(Shape<Size> sizes) const;
  /// The stride of an axis is simplified for the sizes at which that axis moves.
  [[nodiscard]] Layout<Size> simplify(Layout<Size> layout) const;

  /// Looks for small values at which the facts and `condition` hold.
  [[nodiscard]] SizeSearch find_sizes(const Condition& condition, int branches = default_branches) const;
  /// False means not shown.
  [[nodiscard]] bool proves(const Condition& claim) const { return rules_out(!claim); }
  [[nodiscard]] bool rules_out(const Condition& event) const { return find_sizes(event, proof_branches).impossible; }
  /// Whether symbols were only declared, and nothing was assumed.
  [[nodiscard]] bool is_plain() const { return assumed_.is_true(); }

 private:
  friend class BranchSearch;
  friend class Samples;
  friend class Simplifier;

  static constexpr int proof_branches = 48;

  struct Known {
    Atom symbol;
    SizeRange range;
    Int declared_least = -SizeRange::infinity;
    std::optional<Size> definition;
  };

  /// The number of a hidden symbol, or -1 for any other atom.
  static int hidden_number(const Atom& atom);
  Size hidden_symbol();
  [[nodiscard]] const Known* find(const Atom& symbol) const;
  Known& entry(const Atom& symbol);

  /// With every definition put in, so that hidden symbols may show.
  [[nodiscard]] Size reduce(const Size& size) const;
  [[nodiscard]] Condition reduce(const Condition& condition) const;

  /// Takes in the comparisons among the conjuncts, and leaves the other parts out.
  void learn(const Condition& fact);
  void record(const Condition& comparison);
  bool record_bound(const Condition& comparison);
  bool record_divisibility(const Size& zero);
  bool solve(const Size& size, bool slack);
  void propagate(const Condition& comparison);
  void confine(const Atom& symbol, const SizeRange& range);
  void revisit(const Atom& symbol);

  /// These take reduced sizes.
  [[nodiscard]] SizeRange range_of(const Atom& atom) const;
  [[nodiscard]] SizeRange range_of(const Monomial& monomial) const;
  [[nodiscard]] SizeRange range_of(const Size& size) const;
  [[nodiscard]] SizeRange related_range(const Size& size) const;
  [[nodiscard]] bool shows_nonnegative(const Size& size) const;
  [[nodiscard]] bool shows_nonnegative(const Size& size, int& steps) const;
  [[nodiscard]] std::optional<bool> eliminate(const Size& size, const Atom& atom, int& steps) const;

  std::vector<Known> known_;
  std::vector<Condition> relations_;
  Condition assumed_;
  int hidden_count_ = 0;
  int steps_left_ = 0;
  bool contradictory_ = false;
};

/// The condition under which a minimum, maximum or selection is its first operand. Nothing for any other atom.
std::optional<Condition> first_operand_when(const Atom& atom);

/// The symbol of a size that is `symbol + constant` or `constant - symbol`.
const Atom* lone_symbol(const Size& size);

}  // namespace stridewise
