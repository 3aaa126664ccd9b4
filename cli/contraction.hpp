// What the commands about contractions have in common.
#pragma once

#include "command.hpp"

namespace stridewise::cli {

/// `own`, then the flags that describe a contraction and how to plan it.
std::vector<Option> with_contraction_options(std::vector<Option> own);

/// The arguments, with the operands and the preferences in the fields of a `plan` request.
Json plan_request(Json arguments);

/// `ij,jk->ik in f32: a [2, 3]:[3, 1], ...`, on lines that start with `indent`.
void print_contraction(const Json& contraction, const std::string& indent);
void print_plan(const Json& plan);

}  // namespace stridewise::cli
