// The CPU's kernels cut a nest into boxes, which take a tile of each loop and fit a core's cache.
#pragma once

#include <span>

#include <stridewise/algebra/small_vector.hpp>
#include <stridewise/lowering/plan.hpp>
#include <stridewise/lowering/run/cpu/kernels.hpp>
#include <stridewise/lowering/run/cpu/work.hpp>

namespace stridewise::lowering::cpu {

inline constexpr Int line_bytes = 64;

/// The kernels that this processor can run, the fastest first.
std::span<const Kernels* const> usable_kernels();

/// What a tiling is made for. Tests shrink the cache, so that small nests have many boxes.
struct Machine {
  const Kernels* kernels = usable_kernels()[0];
  Int threads = 1;
  Int box_bytes = Int{640} << 10;
  /// Less work than this is not worth waking threads for.
  double shared_seconds = 5e-5;
  /// Nothing stops a call of OpenBLAS, so a larger one is cut into blocks of the result.
  double most_call_products = 0x1p36;
  Int cut_call_side = 2048;
};

Machine this_machine();

enum class Role { batch, row, column, term };

struct Axis {
  Int extent = 1;
  PerOperand<Int> strides{};
  Int tile = 1;
  Role role = Role::batch;

  [[nodiscard]] Int boxes() const { return ceil_div(extent, tile); }
  [[nodiscard]] bool ragged() const { return extent % tile != 0; }
};

using BoxAxes = SmallVector<Axis>;

/// Each ragged axis doubles the number of shapes that boxes have.
inline constexpr int most_ragged_axes = 5;

/// Up to twice the tile, in equal pieces, and a multiple of `granule` where it is more than that.
Int grown_tile(const Axis& axis, Int granule);

/// The elements of one operand in a whole box.
struct Footprint {
  double elements = 1;
  double run = 1;              ///< How many of them lie side by side.
  const Axis* next = nullptr;  ///< The axis whose tile would make that run longer.
};

Footprint footprint(const BoxAxes& axes, Operand operand);

/// Bringing `elements` of an operand in, or writing them out, where the step touches `step_bytes` in all.
Work traffic(Operand operand, double elements, double run, Int element_bytes, double step_bytes);

/// Work in `units` equal parts as threads would share it, and whether they should.
std::pair<Work, bool> shared_among_threads(const Work& work, double units, const Machine& machine);

/// Numbers the boxes, the last axis fastest.
class BoxWalk {
 public:
  BoxWalk() = default;
  explicit BoxWalk(const BoxAxes& axes);

  struct Box {
    PerOperand<Int> offsets{};
    std::size_t shape = 0;
    bool first_terms = true, last_terms = true;
  };

  [[nodiscard]] Box operator[](Int number) const;
  [[nodiscard]] Int size() const { return size_; }

 private:
  BoxAxes cut_;
  Int size_ = 1;
};

/// For each shape of box, the axes with the tiles that it has. The first is the whole box.
std::vector<BoxAxes> box_shapes(const BoxAxes& axes);

}  // namespace stridewise::lowering::cpu
