#include <algorithm>
#include <cmath>

#include <stridewise/lowering/run/cpu/boxes.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>

namespace stridewise::lowering::cpu {

std::span<const Kernels* const> usable_kernels() {
  static const std::vector<const Kernels*> usable = [] {
    std::vector<const Kernels*> found;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) found.push_back(&avx512_kernels);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back(&avx2_kernels);
#endif
    found.push_back(&portable_kernels);
    return found;
  }();
  return usable;
}

Machine this_machine() { return {.threads = thread_count()}; }

Int grown_tile(const Axis& axis, Int granule) {
  if (axis.tile >= ceil_div(axis.extent, 2)) return axis.extent;
  const Int twice = 2 * axis.tile;
  if (axis.tile < granule) return std::min(twice, granule);
  return std::min(axis.extent, round_up(ceil_div(axis.extent, ceil_div(axis.extent, twice)), granule));
}

Footprint footprint(const BoxAxes& axes, Operand operand) {
  Footprint found;
  for (const Axis& axis : axes) found.elements *= axis.strides[operand] == 0 ? 1 : static_cast<double>(axis.tile);
  // Small gaps do not end a run, since memory moves in lines.
  constexpr double gap = 4;
  for (double reached = 0, span = 1;;) {
    const Axis* next = nullptr;
    for (const Axis& axis : axes) {
      const Int stride = std::abs(axis.strides[operand]);
      if (axis.extent == 1 || static_cast<double>(stride) <= reached) continue;
      if (next == nullptr || stride < std::abs(next->strides[operand])) next = &axis;
    }
    if (next == nullptr) return found;
    reached = std::abs(static_cast<double>(next->strides[operand]));
    if (reached > span + gap) return found;
    found.run *= static_cast<double>(next->tile);
    span += reached * static_cast<double>(next->tile - 1);
    if (next->tile < next->extent) {
      found.next = next;
      return found;
    }
  }
}

Work traffic(Operand operand, double elements, double run, Int element_bytes, double step_bytes) {
  constexpr double own_cache_bytes = 1 << 19;
  constexpr double last_cache_bytes = 16 << 20;
  Work work;
  if (step_bytes < own_cache_bytes) return work;
  const double runs = elements / run;
  const double bytes =
      elements * static_cast<double>(element_bytes) + runs * static_cast<double>(line_bytes - element_bytes);
  const double missed = std::max(0.0, 1 - last_cache_bytes / step_bytes);
  work[Work::cached_byte] = bytes;
  work[operand == result ? Work::written_byte : Work::read_byte] = bytes * missed;
  work[operand == result ? Work::written_run : Work::read_run] = runs * missed;
  return work;
}

std::pair<Work, bool> shared_among_threads(const Work& work, double units, const Machine& machine) {
  const bool shared = machine.threads > 1 && units > 1 && work.seconds() > machine.shared_seconds;
  Work share;
  // On average the last thread ends half a unit late, even where the units divide evenly.
  share.add(work, shared ? std::min(1.0, (std::ceil(units / static_cast<double>(machine.threads)) + 0.25) / units) : 1);
  share[Work::wake_up] = shared ? 1 : 0;
  share[Work::step] = 1;
  return {share, shared};
}

BoxWalk::BoxWalk(const BoxAxes& axes) {
  for (const Axis& axis : axes) {
    if (axis.boxes() > 1) cut_.insert(cut_.begin(), axis);
    size_ = checked_mul(size_, axis.boxes());
  }
}

BoxWalk::Box BoxWalk::operator[](Int number) const {
  Box box;
  for (const Axis& axis : cut_) {
    const Int boxes = axis.boxes();
    const Int counter = number % boxes;
    number /= boxes;
    for (const Operand operand : all_operands) box.offsets[operand] += counter * axis.tile * axis.strides[operand];
    if (axis.ragged()) box.shape = 2 * box.shape + (counter + 1 == boxes ? 1 : 0);
    if (axis.role != Role::term) continue;
    box.first_terms &= counter == 0;
    box.last_terms &= counter + 1 == boxes;
  }
  return box;
}

std::vector<BoxAxes> box_shapes(const BoxAxes& axes) {
  std::vector<BoxAxes> shapes{axes};
  for (std::size_t number = 0; number < axes.size(); ++number) {
    if (!axes[number].ragged()) continue;
    for (std::size_t shape = 0, known = shapes.size(); shape < known; ++shape) {
      shapes.push_back(shapes[shape]);
      shapes.back()[number].tile = axes[number].extent % axes[number].tile;
    }
  }
  return shapes;
}

}  // namespace stridewise::lowering::cpu
