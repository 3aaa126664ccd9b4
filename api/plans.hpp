// Requests about contractions: `plan` and `check_gemm`. docs/lowering.md gives their fields.
#pragma once

#include <stridewise/api/operations.hpp>
#include <stridewise/lowering/check/program.hpp>

namespace stridewise::api {

Report plan(const Json& request);
Report check_gemm(const Json& request);

/// A request for one contraction at constant sizes. Throws Undecided for any other operation.
struct PlanRequest {
  PlanRequest(const Json& request, const std::string& default_target);
  explicit PlanRequest(const OperationRequest& asked);

  const lowering::Target& target;
  lowering::Contraction contraction;
  lowering::Preferences preferences;
};

Json to_json(const lowering::Contraction& contraction);
Json to_json(const lowering::ProvedPlan& proved);
Json to_json(const lowering::ProvedProgram& proved);

}  // namespace stridewise::api
