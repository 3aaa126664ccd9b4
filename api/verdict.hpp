// What `verify`, `prove` and `trace` share: their options, and a verdict as JSON and as files.
#pragma once

#include <filesystem>

#include <stridewise/api/report.hpp>
#include <stridewise/verifier/verify.hpp>

namespace stridewise::api {

/// From "assume", "allow_empty", "timeout" (seconds) and "emit_smt".
VerifyOptions verify_options(const Json& request);

/// A proof weaker than the request's "require" is reported as unknown.
Report verdict_report(const Verdict& verdict, const Graph& before, const Graph& after, const Json& request);

/// Writes a counterexample's inputs into the request's "save_inputs" folder, or its subfolder `name` if there is a
/// name, and a proof's obligations as one script into its "emit_smt" folder.
void save_evidence(const Verdict& verdict, const Json& request, const std::string& name = "");

}  // namespace stridewise::api
