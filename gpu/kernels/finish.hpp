// Epilogues: `activation(scale*sum + bias + residual)` for one sum, and as a kernel with a thread for each element.
#pragma once

#include "plain.hpp"

namespace stridewise::gpu::kernels {

/// As in lowering::Activation.
enum Curve : Word { linear, relu, gelu_erf, gelu_tanh };

struct Ending {
  Word scale;  ///< The bits of a double.
  Word activation;
  Word addend_type;
  Word addend_bytes;
  Word has_addend[2];
};

template <class Gpu, class Real>
STRIDEWISE_KERNEL Real activated(Word activation, Real value) {
  if (activation == relu) return value < 0 ? 0 : value;
  if (activation == gelu_erf) return value / 2 * (1 + Gpu::error_function(value * Real(0.70710678118654752)));
  if (activation != gelu_tanh) return value;
  const Real inner = Real(0.79788456080286536) * (value + Real(0.044715) * value * value * value);
  return value / 2 * (1 + Gpu::hyperbolic_tangent(inner));
}

/// For every float but f64.
template <class Gpu>
STRIDEWISE_KERNEL float finished(const Ending& ending, float sum, const char* const (&addends)[2]) {
  sum *= static_cast<float>(Gpu::double_of(ending.scale));
  STRIDEWISE_UNROLL
  for (int addend = 0; addend < 2; ++addend) {
    if (ending.has_addend[addend]) sum += load_float<Gpu>(ending.addend_type, ending.addend_bytes, addends[addend]);
  }
  return activated<Gpu>(ending.activation, sum);
}

/// For f64 and for integers, whose addends have the sum's own type.
template <class Number>
STRIDEWISE_KERNEL Number with_addends(const Ending& ending, Number sum, const char* const (&addends)[2]) {
  STRIDEWISE_UNROLL
  for (int addend = 0; addend < 2; ++addend) {
    if (ending.has_addend[addend]) sum += *reinterpret_cast<const Number*>(addends[addend]);
  }
  return sum;
}

struct Finishing {
  Ending ending;
  PlainNest copy;
  /// The same loops, with the strides of the bias and of the residual as those of its first two operands.
  PlainNest addends;
};

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void run(const Finishing& finishing, const Arguments& arguments) {
  const auto& [ending, copy, addends] = finishing;
  for (Word point = Word{Gpu::block()} * plain_threads + Gpu::thread(); point < copy.points; point += copy.threads) {
    const Arguments at = at_point(copy, 0, copy.kept_rank, static_cast<Offset>(point), arguments);
    const Arguments added = at_point(addends, 0, copy.kept_rank, static_cast<Offset>(point),
                                     {{arguments.addends[0], arguments.addends[1]}});
    const char* const places[2] = {added.operands[0], added.operands[1]};
    const double scale = Gpu::double_of(ending.scale);
    if (copy.types[2] == f64) {
      element<double>(at, 2) =
          activated<Gpu>(ending.activation, with_addends(ending, scale * element<double>(at, 0), places));
    } else if (copy.types[2] == i32) {
      const unsigned scaled = static_cast<unsigned>(static_cast<int>(scale)) * load_integer(copy, at, 0);
      const auto sum = static_cast<int>(with_addends(ending, scaled, places));
      element<int>(at, 2) = ending.activation == relu && sum < 0 ? 0 : sum;
    } else {
      store_float<Gpu>(copy, at, finished<Gpu>(ending, load_float<Gpu>(copy, at, 0), places));
    }
  }
}

}  // namespace stridewise::gpu::kernels
