// The two halves of `prove`, for a caller that needs the rules too: a pipe cannot be read again.
#pragma once

#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/sw.hpp>

namespace stridewise::api {

std::vector<RuleText> chosen_rules(const Json& request);
Report prove_rules(const std::vector<RuleText>& rules, const Json& request, const Progress& progress = nullptr);

}  // namespace stridewise::api
