// Why a polynomial is not negative.
//
// Replace the innermost atom by the bound that makes the polynomial least, and repeat until a constant is left. With
// `0 <= d < D` and `0 <= h < H`, `H*D - 1 - (h*D + d)` becomes `H*D - D - h*D` and then 0. The second step rests on
// the lemma `D*(H - 1 - h) >= 0`, and with that lemma the claim is linear in the monomials: a solver checks it at once.
//
// The search is not trusted. Its lemmas are: each is an instance of a law of spec/proofs.md, true of all integers.
#pragma once

#include <optional>
#include <vector>

#include <stridewise/algebra/size.hpp>

namespace stridewise {

/// An index variable: a symbol that no user can write. A later one is bounded by earlier ones and by sizes.
Size index_variable(int number);
/// The greatest number of an index variable within, or -1.
int latest_variable(const Atom& atom);
int latest_variable(const Size& size);

/// The `c` of `size == c*atom + rest`, where no monomial of `rest` has the factor `atom`.
Size coefficient_of(const Size& size, const Atom& atom);

/// What a claim follows from by linear reasoning alone.
struct Evidence {
  std::vector<Condition> facts;
  std::vector<Condition> lemmas;
};

class Bounds {
 public:
  /// Takes what it can use: the comparisons among the conjuncts.
  void assume(const Condition& fact);
  [[nodiscard]] std::size_t mark() const { return entries_.size(); }
  /// Forgets what was assumed since `mark`.
  void rewind(std::size_t mark);

  /// Whether the search shows `claim`. If so, `evidence` grows by the reasons.
  bool shows(const Condition& claim, Evidence& evidence) const;
  /// A guess at the greatest value of `size`, free of index variables.
  [[nodiscard]] std::optional<Size> greatest(const Size& size) const;

  /// Lemmas that may make the contradiction among `formulas` a linear one.
  static std::vector<Condition> lemmas_for(std::span<const Condition> formulas);

 private:
  class Search;

  struct Entry {
    Size slack;                ///< Not negative where `fact` holds.
    std::optional<Atom> atom;  ///< The innermost atom of `slack`, if its coefficient is 1 or -1.
    bool upper;
    Condition fact;
  };

  void add(const Size& slack, const Condition& fact);

  std::vector<Entry> entries_;
};

}  // namespace stridewise
