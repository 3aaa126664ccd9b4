// Formulas on values. None of these adds a step that does nothing.
#pragma once

#include <stridewise/graph/formats/onnx/value.hpp>

namespace stridewise::onnx {

inline constexpr std::string_view exact_floats_premise =
    "float arithmetic that computes sizes from sizes is exact, as it is below 2^24 in f32";

Value apply(std::string_view op, const Values& tensors, const Arguments& attributes = {});

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator-(const Value& x);
Value operator<(const Value& a, const Value& b);
Value where(const Value& condition, const Value& if_true, const Value& if_false);

/// Of the type of `like`.
Value number(const Value& like, const Rational& value);
Value number(const Value& like, const Size& value);
Value number(const Value& like, int value);
/// What no element is less than: minus infinity, for a float.
Value lowest(const Value& like);
Value scaled(const Value& x, const Rational& factor);
/// `bias` may be left out.
Value biased(const Value& x, const Value& bias);
Value cast(const Value& x, DType type);
/// Rounds toward 0 if they are integers.
Value quotient(const Value& a, const Value& b);
/// The elements of a small float tensor that depends on sizes alone.
std::optional<std::vector<Ratio>> ratios_of(const Value& x);

Value reshape(const Value& x, const Sizes& shape);
Value transpose(const Value& x, const std::vector<Int>& axes);
Value swap_last_axes(const Value& x);
Value unsqueeze(const Value& x, const std::vector<Int>& axes);
Value broadcast_to(const Value& x, const Sizes& shape);
/// `0 <= start <= stop <= extent`
Value slice(const Value& x, Int axis, const Size& start, const Size& stop, Int step = 1);
Value concatenate(const Values& parts, Int axis);
/// `op` is one of the gathers and scatters, and the indices are the second tensor.
Value indexed(std::string_view op, const Values& tensors, Arguments attributes);
Value gather(const Value& x, const Value& indices, Int axis);
/// A vector, shaped to meet axis 1 of a tensor of `rank`.
Value per_channel(const Value& vector, Int rank);

/// `op` is a reduction of the graph. The result has the type of `x`.
Value reduce(std::string_view op, const Value& x, const std::vector<Int>& axes, bool keep = true);
/// `first`, ..., `last - 1`
std::vector<Int> axes_between(Int first, Int last);
Sizes extents_between(const Value& x, Int first, Int last);

}  // namespace stridewise::onnx
