// That some stages, on views of the images and the weights, are a convolution.
#pragma once

#include <stridewise/lowering/check/hypotheses.hpp>
#include <stridewise/lowering/check/program.hpp>

namespace stridewise::lowering {

/// The parts read `images` and `weights`, which hold the operation's inputs. Throws Refused.
void check_windows(const Operation& operation, const Layout<Size>& images, const Layout<Size>& weights,
                   std::span<const Stage> parts, Hypotheses& sizes);

}  // namespace stridewise::lowering
