// What is known of the sizes while a model is read: that symbols are at least 1, the assumptions, and the requirements
// so far. Each requirement is restated by those before it, so together they say what the ops asked for.
#pragma once

#include <unordered_map>

#include <stridewise/algebra/facts.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise::onnx {

class SizeFacts {
 public:
  SizeFacts();

  void declare(const Size& extent) { facts_.declare(extent, 1); }
  void assume(const Condition& fact);
  /// It changes whenever something is assumed.
  [[nodiscard]] int revision() const { return revision_; }

  /// The symbols of axes may occur, and are not negative.
  Size simplify(const Size& size);
  Condition simplify(const Condition& condition);
  /// A formula in the symbols of the axes, for the indices of a tensor of `shape`.
  Size simplify(const Size& formula, const Sizes& shape);
  bool shows(const Condition& claim) { return simplify(claim).is_true(); }

  /// Restates a requirement that has no lookups, on sizes alone if it can, and assumes it then.
  void settle(Requirement& requirement);

 private:
  Condition by_cases(const Condition& condition);
  std::optional<Condition> at_worst(const Condition& condition, std::span<const Loop> loops);

  Facts facts_;
  int revision_ = 0;
  std::unordered_map<Size, Size, ByHash> sizes_;
  std::unordered_map<Condition, Condition, ByHash> conditions_;
};

}  // namespace stridewise::onnx
