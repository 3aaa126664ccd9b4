// What the checkers have in common: what is known of the sizes, and how memory is read in a proof.
#pragma once

#include <stridewise/algebra/facts.hpp>
#include <stridewise/graph/scalar.hpp>
#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

/// Throws Refused unless it holds.
void require(bool holds, std::string_view obligation);

/// An obligation that speaks of sizes alone need not hold at all of them: what is not proved is checked when the sizes
/// are given. One that speaks of indices is proved under `known`.
class Hypotheses {
 public:
  explicit Hypotheses(const Facts& facts) : facts_(facts), known_(facts.stated()) {}

  /// What the facts do not show of it joins the guard. Throws Refused if they show it false.
  void demand(const Condition& condition, std::string_view obligation);
  /// The same, and later proofs may use it.
  void rely_on(const Condition& condition, std::string_view obligation);
  void demand_one_to_one(const Layout<Size>& layout, std::string_view obligation);

  /// Whether Z3 proves the claim for all indices and sizes that satisfy `given`.
  [[nodiscard]] bool prove(const Condition& given, const Condition& claim) const;
  /// Index variables are numbered below `variables`.
  [[nodiscard]] bool prove_equal(const Condition& given, int variables, const Scalar& defined,
                                 const Scalar& computed) const;

  [[nodiscard]] const Condition& guard() const { return guard_; }

 private:
  Facts facts_;
  Condition known_;
  Condition guard_;
};

/// Values are reasoned about as reals, whatever their types. What may be rounded is checked apart.
Scalar read_memory(std::size_t buffer, const Size& address);

/// Throws Refused if a size could be taken for an index, or has no value once the symbols have.
void require_plain(const Size& size);

/// Where the plan computes the contraction, among the sizes that satisfy the facts. Throws Refused.
Condition check_plan(const ContractionOf<Size>& contraction, const Target& target, const PlanOf<Size>& plan,
                     const Facts& facts);

}  // namespace stridewise::lowering
