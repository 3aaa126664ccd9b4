// One line of a dump:  NAME = OP[KEY=VALUE,...](OPERAND,...), [MODULE, ...] -> TYPE, {SIZES}, {STRIDES}
#pragma once

#include <stridewise/graph/formats/migraphx.hpp>

namespace stridewise::migraphx {

struct InstructionLine {
  Instruction instruction;
  std::vector<std::string> operand_names;
};

/// Whether it is meant as an instruction, well formed or not.
bool is_instruction(std::string_view line);
/// Throws Error.
InstructionLine parse_instruction(std::string_view line, int number);

std::string_view trimmed(std::string_view text);
/// The parts between the commas that are in no bracket.
std::vector<std::string_view> items_of(std::string_view list);

/// Runs `action`, and puts the instruction's line and name to an Error that has no place.
template <class Action>
auto at_instruction(const Instruction& instruction, const Action& action) {
  try {
    return action();
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError({instruction.line}, instruction.name + " = " + instruction.op + ": " + error.what());
  }
}

}  // namespace stridewise::migraphx
