// Rewrites sizes and conditions into simpler ones that are equal wherever the facts hold. Use it through Facts.
//
// Each part of an `and` is rewritten given the parts before it, each part of an `or` given that those fail, and each
// branch of a selection given its condition.
#pragma once

#include <stridewise/algebra/facts.hpp>

namespace stridewise {

/// Limits the time and the stack of one request. The outermost scope on a thread opens a budget that the scopes within
/// share. Past it, expressions stay as they are, which is always right.
class RewriteBudget {
 public:
  RewriteBudget() {
    if (depth_++ == 0) steps_ = most_steps;
  }
  ~RewriteBudget() { --depth_; }
  RewriteBudget(const RewriteBudget&) = delete;
  RewriteBudget& operator=(const RewriteBudget&) = delete;

  /// A step costs as much as its expression has nodes.
  static bool take_step(const auto& expression) {
    steps_ -= static_cast<Int>(expression.nodes());
    return depth_ < most_depth && steps_ >= 0;
  }
  static bool is_spent() { return steps_ < 0; }

 private:
  static constexpr Int most_steps = 300'000;
  static constexpr int most_depth = 300;
  static inline thread_local Int steps_ = 0;
  static inline thread_local int depth_ = 0;
};

class Simplifier {
 public:
  /// A result may show the first `shown` hidden symbols, and no later one.
  Simplifier(const Facts& facts, int shown) : facts_(facts), shown_(shown) {}

  [[nodiscard]] Size size(const Size& size) const;
  [[nodiscard]] Condition condition(const Condition& condition) const;
  /// `4*(N // 4)` as `N - N % 4`, where the whole becomes smaller that way.
  [[nodiscard]] Size with_remainders(const Size& size) const;

 private:
  [[nodiscard]] bool shows_all() const { return shown_ >= facts_.hidden_count_; }
  [[nodiscard]] bool may_show(const auto& expression) const;
  [[nodiscard]] Facts given(const Condition& condition) const;
  [[nodiscard]] bool nonnegative(const Size& size) const;

  [[nodiscard]] bool may_change(const Atom& atom) const;
  [[nodiscard]] std::optional<Size> atom(const Atom& atom) const;
  [[nodiscard]] Size compound(const Atom& atom) const;
  [[nodiscard]] Size selection(const Atom& atom) const;
  /// The quotient and the remainder.
  [[nodiscard]] std::pair<Size, Size> division(const Size& dividend, const Size& divisor) const;
  [[nodiscard]] std::optional<Size> known_remainder(const Size& dividend, const Size& divisor) const;

  [[nodiscard]] Condition junction(const Condition& condition) const;
  [[nodiscard]] Condition comparison(const Condition& comparison) const;
  [[nodiscard]] std::optional<Condition> on_one_symbol(const Condition& comparison) const;
  /// Each of these gives nothing where it does not apply. They take `==` and `>=` only.
  [[nodiscard]] std::optional<Condition> by_range(const Condition& comparison) const;
  [[nodiscard]] std::optional<Condition> by_choice(const Condition& comparison) const;
  [[nodiscard]] std::optional<Condition> by_factors(const Condition& comparison) const;
  [[nodiscard]] std::optional<Condition> by_quotient(const Condition& comparison) const;
  [[nodiscard]] std::optional<Condition> by_residue(const Condition& comparison) const;
  [[nodiscard]] std::optional<Condition> by_sign(const Condition& comparison) const;

  RewriteBudget budget_;
  const Facts& facts_;
  int shown_;
};

/// The greatest monomial that divides every term, with the coefficient 1.
Monomial common_factor(std::span<const Size> sizes);

bool Simplifier::may_show(const auto& expression) const {
  bool allowed = true;
  for_each_atom(expression, [&](const Atom& atom) { allowed = allowed && Facts::hidden_number(atom) < shown_; });
  return allowed;
}

}  // namespace stridewise
