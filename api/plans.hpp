// Requests about contractions: `plan` and `check_gemm`. docs/lowering.md gives their fields.
#pragma once

#include <stridewise/api/report.hpp>
#include <stridewise/lowering/planner/planner.hpp>

namespace stridewise::api {

Report plan(const Json& request);
Report check_gemm(const Json& request);

/// What the requests that plan a contraction have in common.
struct PlanRequest {
  PlanRequest(const Json& request, const std::string& default_target);

  const lowering::Target& target;
  lowering::Contraction contraction;
  lowering::Preferences preferences;
};

Json to_json(const lowering::Contraction& contraction);
Json to_json(const lowering::ProvedPlan& proved);

}  // namespace stridewise::api
