// Integer expressions at all points of some loops at once. They stay affine for as long as they can.
#pragma once

#include <stridewise/graph/run/evaluator.hpp>

namespace stridewise {

/// `constant + steps[0]*i + steps[1]*j + ... + table[i, j, ...]`, which lies in `low..high`.
struct Index {
  Int constant = 0;
  Extents steps;
  std::optional<Values> table;
  Int low = 0;
  Int high = 0;

  [[nodiscard]] bool is_constant() const { return low == high; }
};

/// The loop variables of a term. At position `i` along an axis, its variable is `starts[axis] + i`.
/// Every function throws Unfit where doubles would not be exact.
class IndexSpace {
 public:
  IndexSpace(const Bindings& sizes, const FindValues& find, Budget& budget)
      : sizes_(sizes), find_(find), budget_(budget) {}

  /// Gives the variable an axis, if it has none.
  std::size_t declare(const Size& variable);

  Index of(const Size& size);
  /// 1 where it holds, and 0 elsewhere.
  Index of(const Condition& condition);
  Values table_of(const Index& index);
  /// NaN where the index is out of range.
  Values read(const std::string& tensor, std::span<const Size> index, bool as_doubles);

  Extents starts;
  Extents extents;

 private:
  [[nodiscard]] Index constant(Int value) const;
  [[nodiscard]] Index affine(Int constant, Extents steps) const;
  [[nodiscard]] Index tabled(Values table, Int low, Int high) const;
  [[nodiscard]] Values view_of(Values base, const Index& address) const;
  Index of(const Atom& atom);
  Index sum(const Index& a, const Index& b);
  Index product(const Index& a, const Index& b);
  Index divided(const Index& a, const Index& b, bool remainder);
  Index looked_up(const Atom& atom);
  Index combined(const Index& a, const Index& b, Int low, Int high, Int (*function)(Int, Int));

  const Bindings& sizes_;
  const FindValues& find_;
  Budget& budget_;
  std::vector<Atom> variables_;
};

}  // namespace stridewise
