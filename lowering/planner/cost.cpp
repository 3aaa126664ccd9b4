#include <algorithm>
#include <cmath>
#include <numeric>

#include <stridewise/lowering/planner/cost.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/run/cpu/steps.hpp>

namespace stridewise::lowering {
namespace {

double real(Int value) { return static_cast<double>(value); }
double padded(double extent, double multiple) { return std::ceil(extent / multiple) * multiple; }

/// A step with the types of its buffers.
struct Typed {
  Nest nest;
  DType inputs;
  DType results;
  Int alignment;

  [[nodiscard]] Int element_bytes(Operand operand) const { return info(operand == result ? results : inputs).bytes; }

  /// Bytes of memory that one pass over an operand touches, where memory moves in units of `line` bytes.
  [[nodiscard]] double footprint(Operand operand, double line) const {
    if (nest.copy && operand == right) return 0;
    double elements = 1;
    double gap = line;
    for (const Loops* loops : {&nest.kept, &nest.summed}) {
      for (const Loop& loop : *loops) {
        if (loop.strides[operand] == 0 || loop.extent == 1) continue;
        elements *= real(loop.extent);
        gap = std::min(gap, std::abs(real(loop.strides[operand])) * real(element_bytes(operand)));
      }
    }
    return elements * gap;
  }

  [[nodiscard]] double width(Operand operand) const {
    return real(vector_width(nest, operand, element_bytes(operand), alignment));
  }

  [[nodiscard]] double footprints(double line) const {
    return footprint(left, line) + footprint(right, line) + footprint(result, line);
  }
};

/// One call of a Gemm.
struct CallShape {
  explicit CallShape(const Gemm& gemm)
      : m(real(gemm.m.per_call)),
        n(real(gemm.n.per_call)),
        k(real(gemm.k.per_call)),
        matrices(real(gemm.batch.per_call) * real(count(gemm.pointer_array))),
        calls(real(count_calls(gemm))) {}

  /// Bytes of one matrix, each of whose rows takes whole lines.
  [[nodiscard]] double bytes(const Gemm& gemm, const Typed& step, Operand operand, double line) const {
    double rows = operand == right ? k : m;
    double columns = operand == left ? k : n;
    if (gemm.matrices[operand].transposed) std::swap(rows, columns);
    const double element = real(step.element_bytes(operand));
    return rows * std::min(padded(columns * element, line), real(gemm.matrices[operand].leading) * element);
  }

  [[nodiscard]] double bytes(const Gemm& gemm, const Typed& step, double line) const {
    return bytes(gemm, step, left, line) + bytes(gemm, step, right, line) + bytes(gemm, step, result, line);
  }

  /// The contiguous rows of the three matrices.
  [[nodiscard]] double rows(const Gemm& gemm) const {
    return (gemm.matrices[left].transposed ? k : m) + (gemm.matrices[right].transposed ? n : k) + m;
  }

  double m, n, k, matrices, calls;
};

/// A plan without a library call is charged a little more, so that a tiny matmul is one plain call.
double cpu_seconds(const Plan& plan, const Contraction& contraction) {
  const bool calls =
      std::ranges::any_of(plan.steps, [](const Step& step) { return std::holds_alternative<Gemm>(step); });
  return cpu::work_of(plan, contraction, cpu::this_machine()).seconds() + (calls ? 0 : 2e-7);
}

namespace gpu {

constexpr double sector = 32;
constexpr double multiprocessors = 132;

/// Fitted to an H100, in seconds and in units a second.
namespace fitted {
constexpr double library_launch = 5.1e-6;
constexpr double memory_rate = 2.8e12;           ///< Bytes
constexpr double library_cache_rate = 5e12;      ///< Bytes
constexpr double library_line_rate = 4.2e10;     ///< Rows of matrices
constexpr double library_product_rate = 3.8e14;  ///< Multiply-adds of 16 bits or fewer
constexpr double wide_product_rate = 2e13;       ///< Multiply-adds of f32 or f64
constexpr double library_tile = 3.9e-8;          ///< Starting a tile of 128 x 128
constexpr double wide_tile = 6.2e-7;
constexpr double library_pointer = 7.2e-8;  ///< More, with a pointer array
constexpr double library_term = 1e-9;       ///< The latency of each term of a sum
constexpr double batched_term = 2e-9;       ///< The same in a batch, whose sums are never split
constexpr double half_aligned = 10;         ///< A factor, for 4 or 8 bytes of alignment
constexpr double unaligned = 19;
constexpr double kernel_launch = 3e-6;
constexpr double copy_rate = 3.1e12;         ///< Bytes
constexpr double copy_access_rate = 7.8e11;  ///< Loads and stores
constexpr double gap = 3.7;                  ///< A factor, for sectors that are written in part
constexpr double kernel_memory_rate = 3e12;
constexpr double kernel_product_rate = 1.6e14;
constexpr double kernel_access_rate = 6.2e11;
constexpr double kernel_line_rate = 1.6e11;  ///< Requests to the second-level cache
constexpr double kernel_term = 3e-9;
constexpr double reused_line = 0.33;  ///< The share of a small input's requests that get there
constexpr double split_line = 2.5;    ///< More requests, for a run that ends within a sector
constexpr double scatter = 0.74;      ///< Accesses for each element of a vector that is taken apart
}  // namespace fitted

/// A thread for each element, which waits for each of its terms. It is charged a library's launch as well as its own,
/// so that a tiny product takes one call, and is not compiled for the sake of a microsecond.
double plain_seconds(const Typed& step) {
  const double terms = real(count(step.nest.summed));
  return fitted::kernel_launch + fitted::library_launch + 2 * step.footprints(sector) / fitted::memory_rate +
         std::max(real(count(step.nest.kept)) * terms / 2e11, terms * 1e-7);
}

double seconds(const Gemm& gemm, const Typed& step) {
  const CallShape call(gemm);
  Int alignment = 16;
  for (const Operand operand : all_operands) {
    const Int bytes = step.element_bytes(operand);
    alignment = std::min(alignment, start_alignment(gemm, operand, bytes, step.alignment));
    // Padding a row does not help: its length must be aligned too.
    const bool transposed = gemm.matrices[operand].transposed;
    const Extent& row = operand == left ? (transposed ? gemm.m : gemm.k) : transposed ? gemm.k : gemm.n;
    alignment = std::gcd(alignment, std::gcd(gemm.matrices[operand].leading, row.per_call) * bytes);
  }
  const bool wide = step.element_bytes(left) > 2;
  const double slowdown = alignment == 16 || wide ? 1 : alignment >= 4 ? fitted::half_aligned : fitted::unaligned;
  // Tensor cores take 8-bit inputs only when both are contiguous along k. For much else, cuBLAS has no kernel at all.
  const bool along_k = !gemm.matrices[left].transposed && gemm.matrices[right].transposed && gemm.k.total % 4 == 0;
  if (step.element_bytes(left) == 1 && !along_k) return call.calls * fitted::library_launch + plain_seconds(step);
  const double tiles = call.matrices * std::ceil(call.m / 128) * std::ceil(call.n / 128);
  // The kernels for f32 and f64 come in tiles of 32, 64 and 128 only.
  const auto side = [&](double extent) { return padded(extent, wide && extent > 64 ? 128 : 32); };
  const double products = call.matrices * side(call.m) * side(call.n) * padded(call.k, wide ? 8 : 64);
  const double computing = slowdown * products / (wide ? fitted::wide_product_rate : fitted::library_product_rate);
  const double tile =
      (wide ? fitted::wide_tile : fitted::library_tile) + (gemm.pointer_array.empty() ? 0 : fitted::library_pointer);
  const double starting = slowdown * tiles * tile / multiprocessors;
  const double cached = call.matrices * (call.bytes(gemm, step, sector) / fitted::library_cache_rate +
                                         call.rows(gemm) / fitted::library_line_rate);
  const double moving = step.footprints(sector) / fitted::memory_rate / call.calls;
  const double launching = fitted::library_launch + (gemm.pointer_array.empty() ? 0 : fitted::kernel_launch);
  const double serial =
      call.matrices > 1 ? call.k * fitted::batched_term : std::min(call.k, 4096.0) * fitted::library_term;
  return call.calls * (launching + bound_by(bound_by(computing, starting), bound_by(serial, std::max(cached, moving))));
}

/// The elements that lie side by side in a tile of our contraction kernel, which takes one point of a batch.
double tile_run(const Loops& loops, Operand operand) {
  constexpr double longest = 64;
  double run = 1;
  for (bool grew = true; grew && run < longest;) {
    const auto next = std::ranges::find_if(loops, [&](const Loop& loop) {
      return loop.extent > 1 && std::abs(real(loop.strides[operand])) == run && std::ranges::count(loop.strides, 0) > 0;
    });
    grew = next != loops.end();
    if (grew) run *= real(next->extent);
  }
  return std::min(run, longest);
}

/// Whether two operands are contiguous along different loops of one role, which must then share a side of a tile.
bool compete(const Loops& loops, Operand first, Operand second) {
  const Loop* a = fastest(loops, first);
  const Loop* b = fastest(loops, second);
  const auto both_move = [&](const Loop* loop) {
    return loop != nullptr && loop->strides[first] != 0 && loop->strides[second] != 0;
  };
  return a != b && both_move(a) && both_move(b);
}

double contraction_seconds(const Typed& step) {
  const Loops loops = all_loops(step.nest);
  const double terms = real(count(step.nest.summed));
  std::array<double, 2> sides{1, 1};
  double batch = 1;
  for (const Loop& loop : step.nest.kept) {
    (loop.strides[right] == 0 ? sides[left] : loop.strides[left] == 0 ? sides[right] : batch) *= real(loop.extent);
  }
  PerOperand<double> runs{tile_run(loops, left), tile_run(loops, right), tile_run(loops, result)};
  for (const auto& [first, second] : {std::pair(left, result), {right, result}, {left, right}}) {
    if (!compete(loops, first, second)) continue;
    for (const Operand operand : {first, second})
      runs[operand] = std::min(runs[operand], second == result ? 20.0 : 10.0);
  }
  const double outputs = batch * sides[left] * sides[right];
  const bool split = std::fmod(runs[result] * real(step.element_bytes(result)), sector) != 0;
  double lines = outputs / runs[result] * (1 + (split ? fitted::split_line : 0));

  double accesses = outputs / step.width(result);
  // A small result is cut into small tiles, to give each multiprocessor two.
  const double tile_side = std::clamp(std::sqrt(outputs / (2 * multiprocessors)), 16.0, 128.0);
  for (const Operand input : {left, right}) {
    const bool small = 8 * step.footprint(input, sector) < step.footprints(sector);
    const double loaded = batch * terms * sides[input] * std::ceil(sides[1 - input] / tile_side);
    lines += loaded / runs[input] * (small ? fitted::reused_line : 1);
    // Of two inputs that are contiguous along different summed loops, the smaller is scattered.
    const bool scattered = compete(loops, left, right) &&
                           step.footprint(input, sector) <= step.footprint(input == left ? right : left, sector);
    accesses += loaded * (scattered ? fitted::scatter : 1 / step.width(input));
  }
  const auto [fewer, more] = std::minmax(sides[left], sides[right]);
  const double products = batch * padded(more, 16) * padded(fewer, 8) * padded(terms, 16);
  const double computing = products / fitted::kernel_product_rate + accesses / fitted::kernel_access_rate;
  const double moving =
      bound_by(step.footprints(sector) / fitted::kernel_memory_rate, lines / fitted::kernel_line_rate);
  return bound_by(bound_by(computing, moving), terms * fitted::kernel_term);
}

double copy_seconds(const Typed& step) {
  // Rows with padding between them end in sectors that must be read before they are written.
  double row = 1;
  bool gaps = false;
  for (auto loop = step.nest.kept.rbegin(); loop != step.nest.kept.rend() && !gaps; ++loop) {
    gaps = std::abs(real(loop->strides[result])) != row;
    if (!gaps) row *= real(loop->extent);
  }
  const double split = gaps ? std::min(1.0, sector / (row * real(step.element_bytes(result)))) : 0;
  const double accesses = real(count(step.nest.kept)) * (1 / step.width(left) + 1 / step.width(result));
  return bound_by(step.footprints(sector) / fitted::copy_rate * (1 + fitted::gap * split),
                  accesses / fitted::copy_access_rate);
}

double seconds(const Typed& step) {
  if (runs_in_tiles(step.nest, step.inputs, step.results)) {
    return fitted::kernel_launch + (step.nest.copy ? copy_seconds(step) : contraction_seconds(step));
  }
  return plain_seconds(step);
}

}  // namespace gpu

}  // namespace

bool runs_in_tiles(const Nest& nest, DType inputs, DType results) {
  constexpr Int most_points = Int{1} << 31;
  const auto fits = [](const Loop& loop) { return loop.extent > 0 && loop.extent < most_points / 2; };
  if (nest.kept.size() + nest.summed.size() > max_tiled_loops || count(nest.kept) >= most_points) return false;
  if (!std::ranges::all_of(nest.kept, fits) || !std::ranges::all_of(nest.summed, fits)) return false;
  if (nest.copy) return inputs == results;
  return (inputs == DType::f16 || inputs == DType::bf16) && !nest.summed.empty() && count(nest.summed) < most_points;
}

Cost cost_of(const Plan& plan, const Contraction& contraction, const Target& target) {
  Cost cost;
  for (const Step& step : plan.steps) {
    Typed typed{.nest = meaning(step), .alignment = contraction.alignment};
    typed.inputs = buffer_type(contraction, plan, typed.nest.starts[left].buffer);
    typed.results = buffer_type(contraction, plan, typed.nest.starts[result].buffer);
    if (typed.nest.starts[result].buffer >= first_scratch) {
      cost.copied_bytes =
          checked_add(cost.copied_bytes, checked_mul(count(typed.nest.kept), info(typed.results).bytes));
    }
    if (const Gemm* gemm = std::get_if<Gemm>(&step)) {
      cost.launches = checked_add(cost.launches, checked_mul(count_calls(*gemm), gemm->pointer_array.empty() ? 1 : 2));
      if (target.on_gpu) cost.seconds += gpu::seconds(*gemm, typed);
    } else {
      ++cost.launches;
      if (target.on_gpu)
        cost.seconds += std::holds_alternative<Finish>(step) ? gpu::plain_seconds(typed) : gpu::seconds(typed);
    }
  }
  if (!target.on_gpu) cost.seconds = cpu_seconds(plan, contraction);
  return cost;
}

}  // namespace stridewise::lowering
