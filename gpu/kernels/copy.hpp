// The permuting copy: a block reads a tile in the source's order, and writes it in the destination's.
#pragma once

#include "tiles.hpp"

namespace stridewise::gpu::kernels {

struct TiledCopy {
  Word threads;
  Space space;
  Walk source;
  Walk destination;
};

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void run(const TiledCopy& copy, const Arguments& arguments) {
  const auto threads = static_cast<int>(copy.threads);
  Origin origin = {};
  move_to_tile(origin, copy.space, 0, copy.space.rank, Gpu::block());
  load_tile<Gpu, Offset>(copy.space, copy.source, origin, threads, arguments.operands[0], 0);
  Gpu::commit();
  Gpu::wait(0);
  Gpu::barrier();
  store_tile<Gpu, Offset>(copy.space, copy.destination, origin, threads, 0, arguments.operands[2]);
}

}  // namespace stridewise::gpu::kernels
