// Reading what a request asks to have lowered. docs/lowering.md gives the fields.
#pragma once

#include <stridewise/api/layout_json.hpp>
#include <stridewise/lowering/operation.hpp>
#include <stridewise/lowering/planner/planner.hpp>

namespace stridewise::api {

struct OperationRequest {
  OperationRequest(const Json& request, const std::string& default_target);

  const lowering::Target& target;
  lowering::Operation operation;
  lowering::Preferences preferences;
  Bindings sizes;  ///< Values of some of the symbols
};

/// An object, or a list of `NAME=VALUE`.
Bindings read_sizes(const Json& given);
lowering::Preferences read_preferences(const Json& request);

/// Throws Undecided if it is symbolic.
Int integer_field(const Json& object, const std::string& name, std::optional<Int> otherwise = std::nullopt);

/// Sets the types and the alignment of an operation or a contraction.
void read_types(auto& problem, const Json& request, const lowering::Target& target) {
  problem.dtype = parse_dtype(request.value("dtype", "f32"));
  problem.result_dtype = target.rule_for(problem.dtype).results[0];
  if (request.contains("output_dtype")) problem.result_dtype = parse_dtype(request.value("output_dtype", ""));
  problem.alignment = integer_field(request, "alignment", problem.alignment);
}

/// The fields of a request for it.
Json to_json(const lowering::Operation& operation);

}  // namespace stridewise::api
