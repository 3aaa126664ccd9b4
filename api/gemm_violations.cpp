#include <algorithm>

#include <fmt/core.h>
#include <stridewise/api/gemm_violations.hpp>
#include <stridewise/lowering/single_call.hpp>

namespace stridewise::api {

void Violations::check(const MatmulCall& call, Json place, Json& found) {
  const std::string key = std::string(info(call.type).name) + to_string(call.a) + to_string(call.b) + to_string(call.c);
  if (!obstacles_.contains(key)) obstacles_.emplace(key, obstacle_to(call));
  if (obstacles_.at(key).is_null()) return;
  place["new"] = earlier_.extract(*standing_.insert(key)).empty();
  place.update(obstacles_.at(key));
  found.push_back(std::move(place));
}

/// Null if there is none.
Json Violations::obstacle_to(const MatmulCall& call) const {
  const DType type = call.type;
  if (std::ranges::count(target.types, type, &lowering::TypeRule::inputs) == 0)
    return {{"reason", fmt::format("{} has no GEMM for {}", target.name, info(type).name)}};
  const auto obstacle = lowering::single_call_obstacle(call.a, call.b, call.c, type, target);
  if (!obstacle) return nullptr;
  Json report{{"reason", obstacle->reason}, {"plan", obstacle->remedy}, {"copied_bytes", obstacle->copied_bytes}};
  if (Json repair = smallest_contiguous(call); !repair.is_null()) report["contiguous"] = std::move(repair);
  return report;
}

/// The operands to make row-major so that one call can run it, if that is enough.
Json Violations::smallest_contiguous(const MatmulCall& call) const {
  const DType type = call.type;
  Json best;
  for (const std::vector<std::size_t>& copied : {std::vector<std::size_t>{0}, {1}, {0, 1}}) {
    lowering::Contraction contraction{lowering::matmul_equation(call.a.shape, call.b.shape),
                                      {call.a, call.b, call.c},
                                      type,
                                      target.rule_for(type).results[0]};
    Int bytes = 0;
    for (const std::size_t operand : copied) {
      Layout<Int>& layout = contraction.layouts[operand];
      layout = dense(layout.shape);
      bytes = checked_add(bytes, checked_mul(element_count(layout.shape), info(type).bytes));
    }
    if ((best.is_null() || bytes < best["copied_bytes"]) && !lowering::why_no_single_call(contraction, target))
      best = {{"operands", copied}, {"copied_bytes", bytes}};
  }
  return best;
}

bool has_new_violation(const Json& found) {
  return std::ranges::any_of(found, [](const Json& violation) { return violation["new"] == true; });
}

}  // namespace stridewise::api
