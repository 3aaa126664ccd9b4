// Permuting copies on the CPU: of one box, and of a whole nest.
#pragma once

#include <cstddef>

#include <stridewise/lowering/run/cpu/boxes.hpp>

namespace stridewise::lowering::cpu {

struct Stretch {
  Int extent = 1;
  Hop hop;
};

using Stretches = SmallVector<Stretch, 10>;

Work box_copy_work(const Stretches& stretches, Int element_bytes, const Kernels& kernels);

/// Copies the points of some stretches, plane by plane, in the source's order.
class BoxCopy {
 public:
  BoxCopy(const Stretches& stretches, Hop start, Int element_bytes, const Kernels& kernels);

  void run(const void* from, void* to) const {
    Planes planes = planes_;
    planes.origins = origins_.data();
    kernel_(planes, from, to);
  }

 private:
  Planes planes_;
  std::vector<Hop> origins_;
  CopyKernel kernel_;
};

/// The nest is a copy that keeps its type, and is not empty.
Work copy_work(const Nest& nest, Int element_bytes, const Machine& machine);

class Copy {
 public:
  Copy(const Nest& nest, Int element_bytes, const Machine& machine);

  /// The pointers are to the nest's first point.
  void run(const std::byte* from, std::byte* to) const;

 private:
  BoxWalk walk_;
  std::vector<BoxCopy> shapes_;
  Int element_bytes_;
  bool shared_;
};

}  // namespace stridewise::lowering::cpu
