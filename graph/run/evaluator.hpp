// Evaluates a term whose only symbols are index variables, one element at a time.
#pragma once

#include <unordered_map>

#include <stridewise/algebra/stop.hpp>
#include <stridewise/graph/interpreter.hpp>

namespace stridewise {

/// Counts the work of a run.
class Budget {
 public:
  explicit Budget(const RunOptions& options) : left_(options.budget), next_look_(left_), deadline_(options.deadline) {}

  [[nodiscard]] bool allows(Int amount) const { return amount <= left_; }

  void spend(Int amount) {
    if (amount > left_) throw Undecided("the graph is too large to run at these sizes");
    left_ -= amount;
    if (left_ > next_look_) return;
    Stoppable::check();
    if (std::chrono::steady_clock::now() > deadline_) throw Undecided("the time limit was reached");
    next_look_ = left_ - steps_between_looks;
  }

 private:
  static constexpr Int steps_between_looks = 1 << 14;

  Int left_;
  Int next_look_;
  std::chrono::steady_clock::time_point deadline_;
};

/// Gives the tensor that a read or a lookup names.
using FindValues = std::function<const Values&(const std::string& name)>;

inline bool in_doubles(DType type, Precision precision) { return precision == Precision::f64 && is_float(type); }
inline Number rounded(DType type, Number value, Precision precision) {
  return in_doubles(type, precision) ? static_cast<double>(value) : value;
}
/// What an extended precision makes of an inexact result.
Number nudged(Number value, Precision precision);
/// The function of `term` on these operands.
Number computed(const Term& term, std::span<const Number> operands, Precision precision);
/// The value of a fold over nothing.
Number identity_of(Function function);

class Evaluator {
 public:
  Evaluator(FindValues find_array, Precision precision, Budget& budget);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  /// The term at every point of `loops`, whose extents are constants, in row-major order.
  std::vector<Number> tabulate(const Scalar& term, std::span<const Loop> loops);

 private:
  struct Integer;
  struct Code;

  Integer compile(const Size& size);
  Integer compile(const Atom& atom);
  Integer compile(const Condition& condition);
  Code& compile(const Scalar& term);
  std::size_t slot(const std::string& variable);

  Int run(const Integer& integer);
  Number run(Code& code);
  Number element(const Values& array, std::span<const Integer> index);
  void fold(Code& code, std::size_t depth, std::optional<Number>& total);

  FindValues find_array_;
  Precision precision_;
  Budget& budget_;
  std::unordered_map<std::string, std::size_t> slots_;
  std::vector<Int> variables_;
  std::unordered_map<Scalar, std::unique_ptr<Code>> codes_;
};

}  // namespace stridewise
