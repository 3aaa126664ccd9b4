// What a plan costs. Times come from a model of the target's machine, and serve only to rank plans.
#pragma once

#include <cmath>

#include <stridewise/lowering/contraction.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

struct Cost {
  double seconds = 0;
  Int copied_bytes = 0;  ///< Tensor elements written to scratch.
  Int launches = 0;      ///< Library calls and kernels, among them those that fill pointer arrays.
};

Cost cost_of(const Plan& plan, const Contraction& contraction, const Target& target);

/// The time of work that two units share: near the greater, and somewhat more where they are close.
inline double bound_by(double a, double b) { return std::sqrt(std::hypot(a * a, b * b)); }

/// The most loops that the GPU's tiled kernels take.
inline constexpr std::size_t max_tiled_loops = 10;

/// The rows, and the length along K, of a tile of the GPU's kernel for two matmuls back to back.
inline constexpr Int gpu_fused_tile = 64;

/// Whether the GPU runs this nest tile by tile (on tensor cores, unless it is a copy), and not element by element.
bool runs_in_tiles(const Nest& nest, DType inputs, DType results);

}  // namespace stridewise::lowering
