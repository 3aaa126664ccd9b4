// Verdicts on MIGraphX's dumps, which say less than the programs that they print.
#pragma once

#include <stridewise/api/report.hpp>
#include <stridewise/graph/formats/migraphx.hpp>

namespace stridewise::api {

/// `verdict_report`, with what the text leaves out among the assumptions, and with no refutation that rests on it.
/// Evidence is saved under `name`.
Report compare_translated(migraphx::Translation translation, const Json& request, const std::string& name = "");

/// The same for two dumps. What is not modelled makes the verdict unknown.
Report compare_dumps(const migraphx::Dump& before, const migraphx::Dump& after, const Json& request,
                     const std::string& name = "");

/// Whether `after` has other results in number, type or shape, or gives what `before` computes on its way.
/// The first lines of a dump that is right look like that.
bool stops_short(const migraphx::Dump& before, const migraphx::Dump& after);

}  // namespace stridewise::api
