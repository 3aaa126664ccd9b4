// The CPU's contraction kernel: any nest of products in f32 or f64, by the boxes of a tiling.
#pragma once

#include <stridewise/lowering/run/cpu/tiling.hpp>

namespace stridewise::lowering::cpu {

class Product {
 public:
  Product(const Tiling& tiling, Int element_bytes, const Kernels& kernels);

  /// The pointers are to the nest's first point.
  void run(PerOperand<std::byte*> firsts) const;

 private:
  /// What is done for each box of one shape.
  struct Program {
    std::vector<Place> matrices, rows, columns;
    Products products;
    PerOperand<std::vector<BoxCopy>> staging;
  };

  [[nodiscard]] Program program_for(const BoxLayout& box, const PerOperand<bool>& staged, const Kernels& kernels) const;
  void run_boxes(const PerOperand<std::byte*>& firsts, Int first, Int end) const;

  BoxWalk walk_;
  Int boxes_per_unit_;
  bool exchanged_, shared_;
  Int element_bytes_;
  ProductKernel kernel_;
  std::vector<Program> programs_;
  /// The cache lines of a whole box of each input, where they are worth asking for a box ahead.
  std::array<std::vector<Index>, 2> lines_;
  /// Where each stage starts in a thread's memory, and where the last ends.
  std::array<Int, 4> stage_starts_{};
};

}  // namespace stridewise::lowering::cpu
