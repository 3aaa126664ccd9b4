// MIGraphX's printed programs, and the logs in which its passes print them. docs/trace.md says what is read.
//
//   Pass: simplify_reshapes
//   x = @param:x -> float_type, {6, 4}, {4, 1}
//   @1 = transpose[permutation={1, 0}](x) -> float_type, {4, 6}, {1, 4}
#pragma once

#include <algorithm>
#include <map>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise::migraphx {

/// `[1..4]`, `n[1..4]` or `3` in a dynamic shape.
struct SizeRange {
  Int least = 0;
  Int greatest = 0;
  std::string expression;
};

struct TensorType {
  std::string element;  ///< `float_type`
  /// Of rank 0 for a dynamic shape, which has `ranges` instead.
  Layout<Int> layout;
  std::vector<SizeRange> ranges;

  [[nodiscard]] bool is_dynamic() const { return !ranges.empty(); }

  /// Throws Undecided for an element type that is not modelled.
  [[nodiscard]] DType dtype() const;
};

struct Instruction {
  int line = 0;
  std::string name;
  std::string op;
  std::map<std::string, std::string> attributes;
  /// A parameter's own name, or what stands between a literal's braces.
  std::string content;
  /// Positions in the module.
  std::vector<std::size_t> operands;
  std::vector<std::string> modules;
  /// One, or the items of a tuple. None for `@return` and for a tuple of tuples.
  std::vector<TensorType> results;
  bool is_tuple = false;

  [[nodiscard]] bool is_static() const {
    return !results.empty() && std::ranges::none_of(results, &TensorType::is_dynamic);
  }

  /// These throw Error if the attribute is missing or of another kind.
  [[nodiscard]] Int integer(const std::string& attribute) const;
  [[nodiscard]] Shape<Int> integers(const std::string& attribute) const;
};

struct Module {
  std::string name;
  std::vector<Instruction> instructions;
  /// The first use of a name that it does not define. The branches of `if` and `loop` may do that.
  std::optional<PlacedError> foreign_operand;

  [[nodiscard]] bool has_return() const { return !instructions.empty() && instructions.back().op == "@return"; }
  /// The operands of `@return`, or else the last instruction.
  [[nodiscard]] std::vector<std::size_t> outputs() const;
  /// Whether an output depends on each instruction.
  [[nodiscard]] std::vector<bool> live() const;
};

struct Dump {
  std::string file;
  /// Those that ran since the dump before.
  std::vector<std::string> passes;
  Module main;
  std::map<std::string, Module> bodies;
  /// The file ends with its last instruction, which is no `@return`, so nothing shows that it is whole.
  bool open_ended = false;

  [[nodiscard]] int first_line() const { return main.instructions.front().line; }
  [[nodiscard]] int last_line() const { return main.instructions.back().line; }
};

struct Log {
  std::vector<Dump> dumps;
  /// The passes at the end that printed some message in place of a dump.
  std::vector<std::string> failed_passes;
};

/// Whether some line is an instruction.
bool is_migraphx_text(std::string_view text);

/// At least one dump, with every stride rechecked. Throws Error with the file and the line.
Log read_log(const Source& source);

/// Throws Error if a parameter lies otherwise in `after`. Its layout is the caller's, and no pass can change it.
void check_parameters(const Dump& before, const Dump& after);

/// What a call of a module whose body is not printed becomes.
enum class AbsentBodies {
  opaque,
  /// A simple function of the same axes, which the interpreter can run. Nothing is proved or refuted by that.
  stand_ins,
};

/// Two dumps as graphs, with the same name for what the text does not show and is taken to be the same in both.
struct Translation {
  Graph before;
  Graph after;
  std::vector<std::string> assumptions;
  /// The inputs that stand for literals whose elements are not printed.
  std::vector<std::string> hidden_literals;
  /// Some literal may have more digits than are printed.
  bool rounded_literals = false;
  /// The two sides do not have the same such literals.
  bool rounded_literals_differ = false;
  bool absent_bodies = false;
  /// Some parameter has elements at one address, other than along an axis of stride 0.
  bool overlapping_parameter = false;
};

/// Throws Error with the file and the line where a printed shape or type is wrong, and Undecided, naming them all,
/// if there are ops that are not known.
Translation translate(const Dump& before, const Dump& after, AbsentBodies absent = AbsentBodies::opaque);

}  // namespace stridewise::migraphx
