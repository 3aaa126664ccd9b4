// The plan checker: the trusted part of lowering. spec/plans.md states what it proves and what it takes on trust.
#pragma once

#include <stridewise/lowering/contraction.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

/// A plan that does not stand up to the checker. It may still be right, under a better witness.
class Refused : public Undecided {
 public:
  using Undecided::Undecided;
};

/// A plan that computes its contraction within its target's contract. Only the checker makes one.
class ProvedPlan {
 public:
  [[nodiscard]] const Contraction& contraction() const { return contraction_; }
  [[nodiscard]] const Target& target() const { return *target_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] DType type_of(const Pointer& pointer) const { return buffer_type(contraction_, plan_, pointer.buffer); }

  /// What the proof assumes of a call: each operand's address 0 is aligned, and the result overlaps no input.
  /// Throws Error otherwise, and for an addend that the epilogue has and the call lacks.
  void check_memory(const void* left_zero, const void* right_zero, const void* result_zero,
                    const void* bias_zero = nullptr, const void* residual_zero = nullptr) const;

 private:
  friend ProvedPlan prove(const Contraction& contraction, const Target& target, Plan plan);
  friend class GuardedPlan;
  ProvedPlan(Contraction&& contraction, const Target& target, Plan&& plan)
      : contraction_(std::move(contraction)), target_(&target), plan_(std::move(plan)) {}

  Contraction contraction_;
  const Target* target_;
  Plan plan_;
};

/// A caller's tensor, with the place of its address 0.
struct Placed {
  std::string_view name;
  const Layout<Int>& layout;
  DType dtype;
  const void* zero;
};

/// Throws Error unless both are aligned and share no byte.
void check_apart(const Placed& input, const Placed& output, Int alignment);

/// Throws Error for types that do not go together, or an alignment that they cannot have.
void check_types(DType inputs, DType results, Int alignment);
/// The same, and for types that the target lacks.
void check_types(DType inputs, DType results, Int alignment, const Target& target);

/// Throws Error if two elements of the result share an address.
void check_one_to_one(const Layout<Int>& output);

/// The contraction as a nest. Throws Error for one that no plan can compute on this target: its layouts do not fit its
/// equation, two elements of its result share an address, or the target lacks its types.
Nest check_valid(const Contraction& contraction, const Target& target);

/// Throws Refused, which names the obligation that failed. The target must outlive the proved plan.
ProvedPlan prove(const Contraction& contraction, const Target& target, Plan plan);

}  // namespace stridewise::lowering
