// Follows the matmuls that a GEMM library cannot run in one call from pass to pass.
#pragma once

#include <set>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/api/report.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::api {

struct MatmulCall {
  DType type;
  Layout<Int> a, b, c;
};

/// Layers and passes repeat their layouts, so each is planned once.
class Violations {
 public:
  explicit Violations(const lowering::Target& library) : target(library) {}

  /// Those that were reported so far count as standing, and are not new when they come again.
  void begin_next_graph() { earlier_ = std::exchange(standing_, {}); }
  /// Adds `place` to `found` if one call cannot run the matmul, with "new", the reason and the ways out.
  void check(const MatmulCall& call, Json place, Json& found);

  const lowering::Target& target;

 private:
  [[nodiscard]] Json obstacle_to(const MatmulCall& call) const;
  [[nodiscard]] Json smallest_contiguous(const MatmulCall& call) const;

  std::map<std::string, Json> obstacles_;
  std::multiset<std::string> earlier_;
  std::multiset<std::string> standing_;
};

bool has_new_violation(const Json& found);

}  // namespace stridewise::api
