// Verdicts on MIGraphX's dumps, which say less than the programs that they print.
#pragma once

#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// `verdict_report`, with what the text leaves out among the assumptions, and with no refutation that rests on it.
/// What is not modelled makes the verdict unknown. Evidence is saved under `name`.
Report compare_dumps(const migraphx::Dump& before, const migraphx::Dump& after, const Json& request,
                     const std::string& name = "");

/// The same where at least one side is a dump.
Report compare_with_dump(const GraphFile& before, const GraphFile& after, const Json& request);

/// Whether `after` has other results in number, type or shape, or gives what `before` computes on its way.
/// The first lines of a dump that is right look like that.
bool stops_short(const migraphx::Dump& before, const migraphx::Dump& after);

}  // namespace stridewise::api
