#include <algorithm>
#include <bit>

#include <stridewise/algebra/stop.hpp>
#include <stridewise/lowering/run/cpu/copy.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>

namespace stridewise::lowering::cpu {
namespace {

double real(Int value) { return static_cast<double>(value); }

/// Without those of extent 1, fused where both sides allow, and with the least stride of the source first.
Stretches coalesced(const Stretches& stretches) {
  Stretches sorted;
  for (const Stretch& stretch : stretches) {
    if (stretch.extent == 1) continue;
    const auto later = [&](const Stretch& other) { return std::abs(other.hop.from) > std::abs(stretch.hop.from); };
    sorted.insert(std::ranges::find_if(sorted, later), stretch);
  }
  Stretches fused;
  for (const Stretch& stretch : sorted) {
    const bool continues = !fused.empty() && stretch.hop.from == fused.back().extent * fused.back().hop.from &&
                           stretch.hop.to == fused.back().extent * fused.back().hop.to;
    if (continues) fused.back().extent *= stretch.extent;
    if (!continues) fused.push_back(stretch);
  }
  return fused;
}

/// Takes the two stretches of a plane out of `outer`.
Planes take_plane(Stretches& outer, Int element_bytes, const Kernels& kernels) {
  const auto take = [&](Stretch* taken) {
    if (taken == outer.end()) return Stretch{};
    const Stretch stretch = *taken;
    outer.erase(taken);
    return stretch;
  };
  const auto read_along = [&] { return std::ranges::find(outer, 1, [](const Stretch& one) { return one.hop.from; }); };
  const auto longest = [&] { return std::ranges::max_element(outer, {}, &Stretch::extent); };
  Stretch* const written_along = std::ranges::find(outer, 1, [](const Stretch& one) { return one.hop.to; });
  Planes::Kind kind = Planes::Kind::scattered;
  if (written_along != outer.end() && written_along->hop.from == 1) {
    kind = Planes::Kind::runs;
  } else if (written_along != outer.end() && read_along() != outer.end() && element_bytes >= 4 &&
             written_along->extent * read_along()->extent >= 3 * (kernels.vector_bytes / element_bytes)) {
    kind = Planes::Kind::transposed;
  }
  const Stretch columns = take(kind == Planes::Kind::scattered ? longest() : written_along);
  const Stretch rows = take(kind == Planes::Kind::runs         ? outer.begin()
                            : kind == Planes::Kind::transposed ? read_along()
                                                               : longest());
  return {kind, rows.extent, columns.extent, rows.hop, columns.hop};
}

Stretches stretches_of(const BoxAxes& axes) {
  Stretches stretches;
  for (const Axis& axis : axes) stretches.push_back({axis.tile, {axis.strides[left], axis.strides[result]}});
  return stretches;
}

/// The side with the shorter runs grows first, until the box fills a share of the cache.
BoxAxes copy_tiling(const Nest& nest, Int element_bytes, const Machine& machine) {
  BoxAxes axes;
  for (const Loop& loop : nest.kept) axes.push_back({loop.extent, loop.strides});
  for (Int elements = 1; elements * element_bytes < machine.box_bytes / 12;) {
    const Footprint read = footprint(axes, left);
    const Footprint written = footprint(axes, result);
    const Axis* chosen =
        written.next == nullptr || (read.next != nullptr && read.run < written.run) ? read.next : written.next;
    for (std::size_t number = axes.size(); chosen == nullptr && number-- > 0;) {
      if (axes[number].boxes() > 1) chosen = &axes[number];
    }
    if (chosen == nullptr) break;
    Axis& axis = axes[static_cast<std::size_t>(chosen - axes.begin())];
    const Int before = std::exchange(axis.tile, grown_tile(axis, 16));
    if (std::ranges::count_if(axes, &Axis::ragged) > most_ragged_axes) {
      axis.tile = before;
      break;
    }
    elements = elements / before * axis.tile;
  }
  return axes;
}

std::pair<Work, bool> tiled_copy_work(const BoxAxes& axes, Int element_bytes, const Machine& machine) {
  double boxes = 1;
  double elements = 1;
  double whole_boxes = 1;
  for (const Axis& axis : axes) {
    boxes *= real(axis.boxes());
    elements *= real(axis.extent);
    whole_boxes *= real(axis.extent) / real(axis.tile);
  }
  Work work;
  work[Work::box] = boxes;
  work.add(box_copy_work(stretches_of(axes), element_bytes, *machine.kernels), whole_boxes);
  for (const Operand operand : {left, result})
    work.add(
        traffic(operand, elements, footprint(axes, operand).run, element_bytes, 2 * elements * real(element_bytes)));
  return shared_among_threads(work, boxes, machine);
}

}  // namespace

Work box_copy_work(const Stretches& stretches, Int element_bytes, const Kernels& kernels) {
  Stretches outer = coalesced(stretches);
  const Planes planes = take_plane(outer, element_bytes, kernels);
  double count = 1;
  for (const Stretch& stretch : outer) count *= real(stretch.extent);
  const Int width = kernels.vector_bytes / element_bytes;
  const double vectors = count * real(ceil_div(planes.columns, width));
  Work work;
  work[Work::plane] = count;
  if (planes.kind == Planes::Kind::runs) work[Work::vector_move] = vectors * real(planes.rows);
  if (planes.kind == Planes::Kind::transposed)
    work[Work::vector_transposed] = vectors * real(round_up(planes.rows, width));
  if (planes.kind == Planes::Kind::scattered)
    work[Work::element_move] = count * real(planes.rows * (planes.columns + 1));
  return work;
}

BoxCopy::BoxCopy(const Stretches& stretches, Hop start, Int element_bytes, const Kernels& kernels)
    : origins_{start}, kernel_(kernels.copy[std::countr_zero(static_cast<std::uint64_t>(element_bytes))]) {
  Stretches outer = coalesced(stretches);
  planes_ = take_plane(outer, element_bytes, kernels);
  for (const auto& [extent, hop] : outer) {
    for (std::size_t earlier = 0, end = origins_.size() * static_cast<std::size_t>(extent - 1); earlier < end;
         ++earlier)
      origins_.push_back({origins_[earlier].from + hop.from, origins_[earlier].to + hop.to});
  }
  planes_.origin_count = std::ssize(origins_);
}

Work copy_work(const Nest& nest, Int element_bytes, const Machine& machine) {
  return tiled_copy_work(copy_tiling(nest, element_bytes, machine), element_bytes, machine).first;
}

Copy::Copy(const Nest& nest, Int element_bytes, const Machine& machine) : element_bytes_(element_bytes) {
  const BoxAxes axes = copy_tiling(nest, element_bytes, machine);
  walk_ = BoxWalk(axes);
  for (const BoxAxes& shape : box_shapes(axes))
    shapes_.emplace_back(stretches_of(shape), Hop{}, element_bytes, *machine.kernels);
  shared_ = tiled_copy_work(axes, element_bytes, machine).second;
}

void Copy::run(const std::byte* from, std::byte* to) const {
  const auto copy_boxes = [&](Int first, Int end) {
    for (Int number = first; number < end; ++number) {
      Stoppable::check();
      const BoxWalk::Box box = walk_[number];
      shapes_[box.shape].run(from + box.offsets[left] * element_bytes_, to + box.offsets[result] * element_bytes_);
    }
  };
  shared_ ? share_out(walk_.size(), copy_boxes) : copy_boxes(0, walk_.size());
}

}  // namespace stridewise::lowering::cpu
