#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include <stridewise/lowering/epilogue.hpp>

namespace stridewise::lowering {
namespace {

constexpr std::array<std::string_view, 4> activation_names{"none", "relu", "gelu_erf", "gelu_tanh"};

}  // namespace

std::string_view name_of(Activation activation) { return activation_names.at(static_cast<std::size_t>(activation)); }

Activation parse_activation(std::string_view name) {
  const auto* const found = std::ranges::find(activation_names, name);
  if (found == activation_names.end()) {
    throw Error("unknown activation '" + std::string(name) + "'; the activations are relu, gelu_erf and gelu_tanh");
  }
  return static_cast<Activation>(found - activation_names.begin());
}

double activate(Activation activation, double value) {
  constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  switch (activation) {
    case Activation::relu: return value < 0 ? 0 : value;
    case Activation::gelu_erf: return value / 2 * (1 + std::erf(value / std::numbers::sqrt2));
    case Activation::gelu_tanh:
      return value / 2 * (1 + std::tanh(root_of_two_over_pi * (value + 0.044715 * value * value * value)));
    default: return value;
  }
}

void check_epilogue(double scale, Activation activation, DType inputs) {
  const DTypeInfo compute = info(compute_type(inputs));
  const double least = is_float(inputs) ? -compute.largest : -compute.largest - 1;
  if (!(least <= scale && scale <= compute.largest) || (!is_float(inputs) && scale != std::trunc(scale))) {
    throw Error("the scale must be a value of " + std::string(compute.name));
  }
  if (!is_float(inputs) && activation > Activation::relu) throw Error("GELU needs floats");
}

}  // namespace stridewise::lowering
