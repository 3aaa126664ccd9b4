// A chain of views, taken as a whole.
//
// A reshape that is no view starts a new layout, whose addresses are positions in the one before. Later steps work on
// that one. Composing the stack at the end finds a view even where a step on the way has none.
#pragma once

#include <stridewise/algebra/questions.hpp>

namespace stridewise {

class ViewChain {
 public:
  ViewChain(Layout<Size> start, Facts facts)
      : facts_(facts), posed_facts_(std::move(facts)), inner_(std::move(start)) {}

  /// What the next step works on.
  [[nodiscard]] const Layout<Size>& current() const { return inner_; }
  [[nodiscard]] std::span<const Layout<Size>> outers() const { return outers_; }

  /// Where the arguments of every step fit.
  [[nodiscard]] const Condition& posed() const { return posed_; }

  /// Takes a step that never copies, such as `slice(current(), ...)`. Its condition joins the chain's.
  void take(const Conditional<Size>& step);
  void reshape(const Shape<Size>& shape);

  /// Where every step's arguments fit and the whole chain is one view.
  [[nodiscard]] ViewJudgement judgement() const;

 private:
  /// Throws `otherwise` if the condition can never hold.
  void require(const Condition& condition, const std::string& otherwise);
  /// Joins `current()` with the layouts before it, where that needs only a finer shape.
  void shorten();

  Facts facts_;
  Facts posed_facts_;
  Condition posed_;
  std::vector<Layout<Size>> outers_;
  Layout<Size> inner_;
};

}  // namespace stridewise
