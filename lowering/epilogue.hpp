// What follows a sum: `activation(scale*sum + bias + residual)`, in the compute type and rounded once.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include <stridewise/graph/dtype.hpp>

namespace stridewise::lowering {

/// The two GELUs differ by up to 4.7e-4, so one never stands in for the other.
enum class Activation { none, relu, gelu_erf, gelu_tanh };

/// Tensors of the result's type. Libraries tell them apart: their bias is a vector, and their residual a matrix.
enum Addend : std::size_t { bias, residual };
inline constexpr std::array all_addends{bias, residual};

template <class Value>
using PerAddend = std::array<Value, 2>;

/// `Place` says where an addend's elements lie.
template <class Place>
struct Epilogue {
  double scale = 1;  ///< Rounded to the compute type.
  PerAddend<std::optional<Place>> addends;
  Activation activation = Activation::none;

  [[nodiscard]] bool only_scales() const {
    return !addends[bias] && !addends[residual] && activation == Activation::none;
  }
  [[nodiscard]] bool empty() const { return scale == 1 && only_scales(); }

  /// The same, with `move(addend, place)` for each place.
  template <class Move>
  [[nodiscard]] auto placed(const Move& move) const {
    Epilogue<decltype(move(bias, *addends[bias]))> moved{.scale = scale, .activation = activation};
    for (const Addend addend : all_addends) {
      if (const std::optional<Place>& place = addends[addend]) moved.addends[addend] = move(addend, *place);
    }
    return moved;
  }

  friend bool operator==(const Epilogue&, const Epilogue&) = default;
};

constexpr std::string_view name_of(Addend addend) { return addend == bias ? "bias" : "residual"; }
std::string_view name_of(Activation activation);
/// Throws Error, which lists the activations.
Activation parse_activation(std::string_view name);

double activate(Activation activation, double value);

/// The type in which products of these inputs are summed.
constexpr DType compute_type(DType inputs) {
  return inputs == DType::f64 ? inputs : is_float(inputs) ? DType::f32 : DType::i32;
}

/// Throws Error for a scale that the compute type cannot hold, or a GELU of integers.
void check_epilogue(double scale, Activation activation, DType inputs);

}  // namespace stridewise::lowering
