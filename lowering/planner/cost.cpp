#include <algorithm>
#include <cmath>

#include <stridewise/lowering/planner/cost.hpp>
#include <stridewise/lowering/planner/loops.hpp>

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

  double m, n, k, matrices, calls;
};

/// Round figures for one server core with AVX2.
namespace cpu {

constexpr double call_seconds = 2e-7;
constexpr double byte_seconds = 1e-10;
constexpr double line = 64;

double seconds(const Gemm& gemm, const Typed& step) {
  const CallShape call(gemm);
  const double products = padded(call.m, 4) * padded(call.n, 8) * call.k;
  const double each = products * real(step.element_bytes(left)) * 8e-12 + call.bytes(gemm, step, line) * byte_seconds;
  return call.calls * (call_seconds + call.matrices * each);
}

double seconds(const Typed& step) {
  const double points = real(count(step.nest.kept));
  const double moving = step.footprints(line) * byte_seconds;
  return call_seconds + moving + points * (step.nest.copy ? 7e-10 : 4e-9 + 3e-9 * real(count(step.nest.summed)));
}

}  // namespace cpu

namespace gpu {

constexpr double launch_seconds = 2.5e-6;
constexpr double memory_rate = 2.7e12;
constexpr double cache_rate = 5e12;
constexpr double sector = 32;
constexpr double multiprocessors = 132;

/// Multiply-adds a second.
double product_rate(DType inputs) {
  const Int bytes = info(inputs).bytes;
  return bytes == 1 ? 600e12 : bytes == 2 ? 350e12 : 25e12;
}

double seconds(const Gemm& gemm, const Typed& step) {
  const CallShape call(gemm);
  Int alignment = 16;
  for (const Operand operand : all_operands) {
    const Int bytes = step.element_bytes(operand);
    alignment = std::min(alignment, start_alignment(gemm, operand, bytes, step.alignment));
    while (gemm.matrices[operand].leading * bytes % alignment != 0) alignment /= 2;
  }
  const double slowdown = alignment == 16 || step.element_bytes(left) > 2 ? 1 : alignment >= 4 ? 2.5 : 4;
  const double tiles = call.matrices * std::ceil(call.m / 128) * std::ceil(call.n / 128);
  const double products = call.matrices * padded(call.m, 64) * padded(call.n, 64) * padded(call.k, 64);
  const double computing = slowdown * products / product_rate(step.inputs) + tiles * 0.5e-6 / multiprocessors;
  const double cached = call.matrices * call.bytes(gemm, step, sector) / cache_rate;
  const double moving = step.footprints(sector) / memory_rate / call.calls;
  const double launches = gemm.pointer_array.empty() ? 1.5 : 2.5;
  return call.calls * (launches * launch_seconds + std::hypot(computing, std::max(cached, moving)));
}

double seconds(const Typed& step) {
  const Nest& nest = step.nest;
  const double moving = step.footprints(sector) / memory_rate;
  const double terms = real(count(nest.summed));
  if (!runs_in_tiles(nest, step.inputs, step.results)) {
    return launch_seconds + 2 * moving + std::max(real(count(nest.kept)) * terms / 2e11, terms * 1e-7);
  }
  if (nest.copy) return launch_seconds + moving;
  double m = 1;
  double n = 1;
  double batch = 1;
  for (const Loop& loop : nest.kept) (loop.strides[right] == 0 ? m : loop.strides[left] == 0 ? n : batch) *= real(loop.extent);
  const Loops loops = all_loops(nest);
  double cached = 0;
  for (const Operand operand : all_operands) {
    const Loop* along = fastest(loops, operand);
    const bool across_batch = along != nullptr && std::ranges::count(along->strides, 0) == 0;
    const double width = real(vector_width(nest, operand, step.element_bytes(operand), step.alignment));
    const double elements = operand == result ? m * n : terms * (operand == left ? m * std::ceil(n / 128) : n * std::ceil(m / 128));
    cached += batch * elements * (across_batch ? sector : width == 1 ? 4 : 2) / cache_rate;
  }
  const double computing = batch * padded(std::max(m, n), 16) * padded(std::min(m, n), 8) * padded(terms, 16) / 130e12;
  return launch_seconds + std::hypot(computing, std::max({moving, cached, terms * 5e-9}));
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
      cost.copied_bytes = checked_add(cost.copied_bytes, checked_mul(count(typed.nest.kept), info(typed.results).bytes));
    }
    if (const Gemm* gemm = std::get_if<Gemm>(&step)) {
      cost.launches = checked_add(cost.launches, checked_mul(count_calls(*gemm), gemm->pointer_array.empty() ? 1 : 2));
      cost.seconds += target.on_gpu ? gpu::seconds(*gemm, typed) : cpu::seconds(*gemm, typed);
    } else {
      ++cost.launches;
      cost.seconds += target.on_gpu ? gpu::seconds(typed) : cpu::seconds(typed);
    }
  }
  return cost;
}

}  // namespace stridewise::lowering
