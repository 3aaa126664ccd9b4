#include <numeric>

#include <fmt/core.h>
#include <stridewise/gpu/tiling/fused.hpp>
#include <stridewise/gpu/tiling/tiling.hpp>
#include <stridewise/lowering/planner/cost.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;
using kernels::fragment_columns;
using kernels::fragment_rows;
using kernels::fragment_terms;

constexpr Int warps = 8;
constexpr Int most_columns = 256;
constexpr Int first_terms = 32;
constexpr Int first_stages = 4;

/// In the order of `BatchAxis::strides`.
enum Tensor : std::size_t {
  a,
  b,
  c,
  output,
  inner_addends,
  outer_addends = inner_addends + 2,
  tensor_count = outer_addends + 2
};

/// A tensor at the batch's full shape, in which no axis of extent 1 has a stride.
struct Batched {
  Layout<Int> layout;
  Int element_bytes = 0;

  [[nodiscard]] Int row_stride() const { return layout.strides[layout.rank() - 2]; }
  [[nodiscard]] Int column_stride() const { return layout.strides.back(); }

  /// It is as aligned as the start of every matrix.
  [[nodiscard]] Pointer least_aligned_start() const {
    return {0, std::accumulate(layout.strides.begin(), layout.strides.end() - 2, layout.offset, std::gcd<Int, Int>)};
  }
};

/// The matrices of one product, and its tile.
class Half {
 public:
  Half(const Operation& operation, DType results, const PerOperand<Batched>& tensors, const std::array<Int, 3>& sizes,
       const std::array<Int, 3>& tile)
      : typed_{nest_of(tensors, sizes), operation.dtype, results, operation.alignment}, space_(typed_), tile_(3) {
    row_ = space_.loops[0].position == Size(0) ? 0 : 1;
    column_ = 1 - row_;
    tile_[row_] = tile[0];
    tile_[column_] = tile[1];
    tile_[term] = tile[2];
  }

  /// Its inputs' matrices follow each other in shared memory from `start`.
  [[nodiscard]] kernels::FusedHalf describe(Int row_warps, Int start) const {
    kernels::FusedHalf half{.row_axis = static_cast<Int>(row_), .column_axis = static_cast<Int>(column_)};
    kernels::TiledContraction& tiling = half.tiling;
    tiling = {.bfloat = typed_.inputs == DType::bf16,
              .result_bfloat = typed_.results == DType::bf16,
              .kept_rank = 2,
              .terms = tile_[term],
              .term_tiles = ceil_div(space_.loops[term].extent, tile_[term]),
              .passes = 1,
              .space = space_.describe(tile_)};
    tiling.rows = side(left, row_, row_warps, fragment_rows, start);
    tiling.columns = side(right, column_, warps / row_warps, fragment_columns, start);
    tiling.stage_bytes = start;
    return half;
  }

  /// Lays the sums out at `start` in the result's order, and gives their bytes.
  Int stage(kernels::TiledContraction& tiling, Int start) const {
    const Axes order = space_.in_order_of(result, {column_, row_});
    Shape<Int> strides(3);
    strides[order[0]] = 1;
    strides[order[1]] = pitch_for(tile_[order[0]]) / 2;
    tiling.staging_start = start;
    tiling.paired = order[0] == column_;
    tiling.store = space_.walk(result, tile_, order, strides);
    for (const auto& [side, axis] : {std::pair(&tiling.rows, row_), {&tiling.columns, column_}}) {
      side->rank = 1;
      side->staging[0] = {static_cast<Int>(axis), tile_[axis], 1, strides[axis]};
    }
    return strides[order[1]] * tile_[order[1]] * space_.element_bytes[result];
  }

  [[nodiscard]] bool needs_wide_offsets() const { return space_.needs_wide_offsets(tile_); }

 private:
  static constexpr std::size_t term = 2;

  /// The positions tell rows from columns, once the space has put them in its own order.
  static Nest nest_of(const PerOperand<Batched>& tensors, const std::array<Int, 3>& sizes) {
    const auto& [first, second, product] = tensors;
    return {.starts = {first.least_aligned_start(), second.least_aligned_start(), product.least_aligned_start()},
            .kept = {{sizes[0], {first.row_stride(), 0, product.row_stride()}, 0},
                     {sizes[1], {0, second.column_stride(), product.column_stride()}, 1}},
            .summed = {{sizes[2], {first.column_stride(), second.row_stride(), 0}}}};
  }

  kernels::Side side(Operand input, std::size_t axis, Int side_warps, Int fragment, Int& start) const {
    const bool terms_inside = space_.in_order_of(input, {term, axis})[0] == term;
    kernels::Side side = space_.side(input, tile_, {axis}, {term}, tile_[axis], terms_inside);
    side.warps = side_warps;
    side.fragments = tile_[axis] / (side_warps * fragment);
    side.start = std::exchange(start, start + side.pitch * tile_[terms_inside ? axis : term]);
    return side;
  }

  TypedNest typed_;
  TiledSpace space_;
  Tile tile_;
  std::size_t row_, column_;
};

bool has_partial_tile_last(const TileWalk& walk, Int longest) {
  const TileWalk own = TileWalk::partial_tile_last(longest);
  return walk.count == own.count && walk.begin == own.begin && walk.end == own.end;
}

void check_supported(const BoundProgram& bound) {
  const DType dtype = bound.proved().operation().dtype;
  if (dtype != DType::f16 && dtype != DType::bf16) {
    throw Undecided(fmt::format("the GPU fuses two matmuls in f16 and bf16, and not in {}", info(dtype).name));
  }
  const TileSchedule& schedule = bound.proved().program().fused.value();
  if (!has_partial_tile_last(schedule.rows, gpu_fused_tile) ||
      !has_partial_tile_last(schedule.produced, gpu_fused_tile)) {
    throw Undecided(fmt::format("the GPU's fused kernel walks in tiles of {}, the partial one last", gpu_fused_tile));
  }
}

}  // namespace

Kernel fused_kernel(const BoundProgram& bound) {
  check_supported(bound);
  const Operation& operation = bound.proved().operation();
  const auto shape_of = [&](std::size_t slot) -> const Shape<Int>& { return bound.buffers()[slot].layout.shape; };
  const Shape<Int> batch(shape_of(output_slot).begin(), shape_of(output_slot).end() - 2);
  const Int rows = shape_of(output_slot)[batch.size()];
  const Int terms = shape_of(input_slots).back();
  const Int middle = shape_of(input_slots + 1).back();
  const Int columns = shape_of(output_slot).back();
  const auto batched = [&](Layout<Int> layout, DType dtype, Int height, Int width) {
    Shape<Int> shape = batch;
    shape.push_back(height);
    shape.push_back(width);
    layout = broadcast(layout, shape).value();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) layout.strides[axis] *= shape[axis] > 1 ? 1 : 0;
    return Batched{layout, info(dtype).bytes};
  };
  const auto in_slot = [&](std::size_t slot, Int height, Int width) {
    return batched(bound.buffers()[slot].layout, bound.buffers()[slot].dtype, height, width);
  };
  std::array<Batched, tensor_count> tensors{in_slot(input_slots, rows, terms), in_slot(input_slots + 1, terms, middle),
                                            in_slot(input_slots + 2, middle, columns),
                                            in_slot(output_slot, rows, columns)};

  // The first product lies in shared memory, row by row. A short K takes a short tile.
  Batched between = batched(dense({rows, middle}), operation.dtype, rows, middle);
  between.layout.strides.back() = 1;
  between.layout.strides[batch.size()] = std::max<Int>(middle, 2);
  const Int middle_tile = std::clamp<Int>(round_up(middle, fragment_terms), fragment_terms, gpu_fused_tile);
  const Int column_tile = round_up(ceil_div(columns, ceil_div(columns, most_columns)), warps / 2 * fragment_columns);
  const Half first(operation, operation.dtype, {tensors[a], tensors[b], between}, {rows, middle, terms},
                   {gpu_fused_tile, middle_tile, first_terms});
  const Half second(operation, operation.result_dtype, {between, tensors[c], tensors[output]}, {rows, columns, middle},
                    {gpu_fused_tile, column_tile, middle_tile});

  kernels::FusedPair pair{ceil_div(rows, gpu_fused_tile), ceil_div(middle, middle_tile),
                          ceil_div(columns, column_tile)};
  pair.first = first.describe(4, 0);
  pair.first.tiling.stages = first_stages;
  const Int product_start = first_stages * pair.first.tiling.stage_bytes;
  first.stage(pair.first.tiling, product_start);
  pair.second = second.describe(2, product_start);
  const Int shared_bytes = std::max(pair.second.tiling.stage_bytes, second.stage(pair.second.tiling, 0));

  const auto add_epilogue = [&](kernels::FusedHalf& half, const Epilogue<Layout<Size>>& epilogue, std::size_t slots,
                                std::size_t places, Int width) {
    half.ending = ending_of(epilogue, bound.buffers()[slots].dtype);
    for (const std::size_t addend : all_addends) {
      if (!epilogue.addends[addend]) continue;
      const Batched& tensor = tensors.at(places + addend) = in_slot(slots + addend, rows, width);
      half.addend_strides[addend][0] = tensor.row_stride();
      half.addend_strides[addend][1] = tensor.column_stride();
    }
  };
  add_epilogue(pair.first, std::get<BackToBack>(operation.kind).between, inner_addend_slots, inner_addends, middle);
  add_epilogue(pair.second, operation.epilogue, addend_slots, outer_addends, columns);

  const Int blocks = checked_mul(element_count(batch), checked_mul(pair.row_tiles, pair.column_tiles));
  const auto moving = std::ranges::count_if(batch, [](Int extent) { return extent > 1; });
  if (std::max({rows, terms, middle, columns, blocks / 2}) >= Int{1} << 30 || moving > kernels::max_axes) {
    throw Undecided("the GPU's fused kernel takes sizes below 2^30, fewer than 2^31 tiles, and up to 10 batch axes");
  }
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    if (batch[axis] == 1) continue;
    kernels::BatchAxis& along = pair.batch[pair.batch_rank++] = {batch[axis]};
    for (std::size_t tensor = 0; tensor < tensor_count; ++tensor) {
      const auto& [layout, element_bytes] = tensors.at(tensor);
      if (element_bytes > 0) along.strides[tensor] = layout.strides[axis] * element_bytes;
    }
  }
  return {pair, blocks, 32 * warps, shared_bytes, first.needs_wide_offsets() || second.needs_wide_offsets()};
}

}  // namespace stridewise::gpu
