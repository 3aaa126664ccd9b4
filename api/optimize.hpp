#pragma once

#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// Runs the passes on the file "input", proves the result equal to it, and only then writes the file "output".
/// The files in "rules" are proved first. "skip" names passes and rules, and the other options are those of
/// verdict.hpp. With "list" it only names the passes.
Report optimize(const Json& request);

}  // namespace stridewise::api
