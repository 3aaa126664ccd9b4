// What is known at one place in a proof: facts about sizes, and the ranges and guards of the index variables.
#pragma once

#include <stridewise/algebra/digits.hpp>
#include <stridewise/graph/scalar.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise {

class Scope {
 public:
  /// `facts` speak of sizes, with `definitions` already put in. Every size that is simplified gets them too.
  /// Index variables from `first_variable` on are the scope's own.
  Scope(Solver& solver, const Condition& facts, int first_variable, Substitution definitions = {});
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// Runs `action` with one more fact. Whatever is learned within is forgotten after.
  template <class Action>
  auto assuming(const Condition& fact, const Action& action) {
    const Entered entered(*this, fact);
    return action();
  }

  Size new_variable() { return index_variable(next_variable_++); }
  /// The loops with new variables. `renaming` gets the replacements.
  std::vector<Loop> renamed(std::span<const Loop> loops, Substitution& renaming);

  /// Whether bounds alone show the claim, and Z3 confirms them. A claim that fails costs no call to Z3.
  bool evident(const Condition& claim);
  /// For the search: a claim that fails is no sign that the rule is false.
  bool shows(const Condition& claim);
  /// For a claim on which the proof depends. Where it fails, a doubt is noted.
  bool demands(const Condition& claim);

  Size simplify(const Size& size);
  /// True or False where the facts decide it.
  Condition simplify(const Condition& condition);
  Scalar simplify(const Scalar& term);

  /// Two terms, and whether they are equal to the bit. Terms are shared, so one pair comes up many times.
  using Equality = std::tuple<Scalar, Scalar, bool>;
  void remember(const Equality& equality);
  [[nodiscard]] bool recalls(const Equality& equality) const;

  [[nodiscard]] Condition facts() const;
  [[nodiscard]] Solver& solver() const { return solver_; }

  /// Some laws move a scale or a function out of a term. Where they apply to one side only, they hide that the two
  /// sides match, so a proof is first tried without them.
  enum class Moving { not_asked, refused, allowed };
  bool may_move_functions() {
    if (moving == Moving::not_asked) moving = Moving::refused;
    return moving == Moving::allowed;
  }
  Moving moving = Moving::not_asked;

  /// How hard `demands` tries.
  Effort effort = Effort::thorough;
  /// For each demand that failed, the facts with its negation. Their models are likely counterexamples.
  std::vector<Condition> doubts;

 private:
  struct Frame;

  class Entered {
   public:
    Entered(Scope& scope, const Condition& fact);
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    Scope& scope_;
    bool pushed_;
  };

  void push(const Condition& fact);
  bool decide(const Condition& claim, bool with_solver);
  std::optional<Size> simplified(const Atom& atom);
  Condition tidied(const Condition& condition);

  Solver& solver_;
  Substitution definitions_;
  int next_variable_;
  Bounds bounds_;
  std::vector<std::unique_ptr<Frame>> frames_;
  /// Knows only the facts about sizes, so that what it learns is never forgotten. It has none itself.
  std::unique_ptr<Scope> root_;
};

}  // namespace stridewise
