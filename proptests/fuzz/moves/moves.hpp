// A move adds an op or a pattern to a draft. One that does not suit the value's extents returns the value itself.
#pragma once

#include <stridewise/fuzz/draft.hpp>

namespace stridewise::fuzz {

inline constexpr Int most_axes = 5;

/// What a move can take. ONNX Runtime has kernels for all of it.
struct Need {
  Int least_rank = 0;
  Int most_rank = most_axes;
  /// Otherwise also f64, i32 and i64.
  bool only_f32 = false;
  bool may_be_empty = false;
  /// The axis of the channels, if their number must be a constant. A negative one counts from the end.
  std::optional<Int> channels;
};

struct Move {
  std::string_view name;
  Value (*make)(Draft&, const Value&);
  Need need;
};

std::vector<Move> layout_moves();
std::vector<Move> slicing_moves();
std::vector<Move> arithmetic_moves();
std::vector<Move> layer_moves();
std::vector<Move> pattern_moves();

Value transposed(Draft& draft, const Value& x, const Integers& axes);
Value reduced(Draft& draft, const char* op, const Value& x, const Integers& axes, bool keep_axes);
/// The shape with some leading axes left out, and 1 for some extents and for all that an input cannot have.
Extents narrowed(Draft& draft, Extents shape);

}  // namespace stridewise::fuzz
