// Activations, which are ops of their own and also the last step of fused ones.
#pragma once

#include <stridewise/graph/formats/onnx/step.hpp>

namespace stridewise::onnx {

Value error_function(const Value& x);
Value erf_gelu(const Value& x);
Value tanh_gelu(const Value& x);

/// The activation `op`. `parameter` gives "alpha", "beta" or "gamma", from the name and the default.
Value activated(const Value& x, std::string_view op, const std::function<Rational(std::string_view, float)>& parameter);

/// A bound may be left out.
Value clipped(const Value& x, const Value& low, const Value& high);

}  // namespace stridewise::onnx
