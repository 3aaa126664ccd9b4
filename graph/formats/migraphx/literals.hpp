// Literals. MIGraphX prints six digits of a float, and no element at all of a literal that has more than ten.
#pragma once

#include <stridewise/graph/formats/migraphx/ops.hpp>

namespace stridewise::migraphx {

bool is_hidden_literal(const Instruction& instruction);

/// The literal of the printed shape whose elements are the nearest to those printed.
NodeId add_literal(const Site& site);

/// The elements whose printed form fits more than one value of their type.
std::vector<std::string> rounded_elements(const Instruction& literal);

/// For each hidden literal of `after`, the one of `before` that it presumably is. It is only ever an assumption.
std::map<const Instruction*, const Instruction*> match_hidden_literals(const Module& before, const Module& after);

}  // namespace stridewise::migraphx
