// Plans for symbolic sizes: each is proved once, for all sizes at which its guard holds.
#pragma once

#include <stridewise/algebra/facts.hpp>
#include <stridewise/lowering/check/checker.hpp>
#include <stridewise/lowering/check/formulas.hpp>

namespace stridewise::lowering {

/// The symbols in the order in which their values are passed, and what is assumed of them.
struct SizeSpace {
  std::vector<std::string> symbols;
  Facts facts;

  /// Throws Error for any other name.
  void require_symbol(const std::string& name) const;
  /// Throws Error for a symbol without a value, or a value without a symbol.
  [[nodiscard]] std::vector<Int> values_of(const Bindings& sizes) const;
  [[nodiscard]] Bindings bindings_of(std::span<const Int> sizes) const;
  /// Throws Error, which names a part of the condition that fails.
  [[noreturn]] void refuse(std::span<const Int> sizes, const Condition& needed) const;
};

/// The symbols of the layouts and of the facts, by name. No size of a layout is negative.
SizeSpace space_of(std::span<const Layout<Size>> layouts, Facts facts = {});

std::vector<Layout<Size>> layouts_of(const ContractionOf<Size>& contraction);

class GuardedPlan {
 public:
  struct Case {
    Condition guard;  ///< Beside the facts.
    PlanOf<Size> plan;
  };

  /// With no case yet. The target must outlive it.
  GuardedPlan(ContractionOf<Size> contraction, const Target& target, SizeSpace space);

  /// Proves the plan where `when` holds and the symbols of `equal` have those values, and adds it as the last case.
  /// What else the proof needs of the sizes joins its guard. Throws Refused.
  void add(PlanOf<Size> plan, const Condition& when = true, const Substitution& equal = {});

  /// The first case whose guard holds, with no further proof. Throws Error if the sizes break the facts, or there is
  /// none.
  [[nodiscard]] ProvedPlan instantiate(std::span<const Int> sizes) const;

  [[nodiscard]] const ContractionOf<Size>& contraction() const { return contraction_; }
  [[nodiscard]] const Target& target() const { return *target_; }
  [[nodiscard]] const SizeSpace& space() const { return space_; }
  [[nodiscard]] std::span<const Case> cases() const { return cases_; }

 private:
  /// A case, with the number of a register in place of each size.
  struct Compiled {
    Formulas test;
    Int passes;
    Formulas values;
    Contraction contraction;
    Plan plan;
  };

  ContractionOf<Size> contraction_;
  const Target* target_;
  SizeSpace space_;
  std::vector<Case> cases_;
  std::vector<Compiled> compiled_;
};

}  // namespace stridewise::lowering
