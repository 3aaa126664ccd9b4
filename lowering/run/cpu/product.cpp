#include <algorithm>
#include <memory>

#include <stridewise/algebra/stop.hpp>
#include <stridewise/lowering/run/cpu/product.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>

namespace stridewise::lowering::cpu {
namespace {

/// A thread keeps its stages from call to call. Lanes that are not in use hold what was there before, and are never
/// stored.
std::byte* stage_memory(Int bytes) {
  struct alignas(line_bytes) Line {
    std::byte bytes[line_bytes];
  };
  thread_local std::vector<Line> lines;
  if (std::ssize(lines) * line_bytes < bytes) lines.resize(static_cast<std::size_t>(bytes / line_bytes));
  return reinterpret_cast<std::byte*>(lines.data());
}

std::vector<Place> places_of(const BoxLayout& box, Role role, const PerOperand<bool>& staged) {
  std::vector<Place> places(1);
  for (const BoxLayout::Part& part : box.parts) {
    if (part.role != role) continue;
    const auto stride = [&](Operand operand) { return staged[operand] ? part.staged[operand] : part.own[operand]; };
    for (std::size_t earlier = 0, end = places.size() * static_cast<std::size_t>(part.extent - 1); earlier < end;
         ++earlier) {
      const Place place = places[earlier];
      places.push_back(
          {place.left + stride(left), place.right + stride(right), place.result + stride(result), place.lanes});
    }
    for (Int vector = 0; part.vectors && vector < part.extent; ++vector)
      places[static_cast<std::size_t>(vector)].lanes = std::min(box.width, box.lane_extent - vector * box.width);
  }
  return places;
}

/// An offset in each line of a box, in ascending order, wherever within a line the box starts.
std::vector<Index> lines_of(const BoxAxes& axes, Operand input, Int element_bytes) {
  std::vector<Index> offsets{0};
  for (const Axis& axis : axes) {
    const Int stride = axis.strides[input] * element_bytes;
    if (stride == 0) continue;
    const Int skip = std::max<Int>(1, line_bytes / std::abs(stride));
    const std::size_t known = offsets.size();
    for (Int counter = skip; counter < axis.tile + skip - 1; counter += skip) {
      for (std::size_t earlier = 0; earlier < known; ++earlier)
        offsets.push_back(offsets[earlier] + std::min(counter, axis.tile - 1) * stride);
    }
  }
  std::ranges::sort(offsets);
  std::vector<Index> lines;
  for (std::size_t number = 0; number < offsets.size(); ++number) {
    if (lines.empty() || number + 1 == offsets.size() || offsets[number + 1] - lines.back() > line_bytes)
      lines.push_back(offsets[number]);
  }
  return lines;
}

}  // namespace

Product::Product(const Tiling& tiling, Int element_bytes, const Kernels& kernels)
    : walk_(tiling.axes),
      boxes_per_unit_(tiling.boxes_per_unit),
      exchanged_(tiling.exchanged),
      shared_(tiling.shared),
      element_bytes_(element_bytes),
      kernel_(kernels.multiply[element_bytes / 8]) {
  PerOperand<Int> stage_bytes{};
  for (const BoxAxes& shape : box_shapes(tiling.axes)) {
    const BoxLayout box(shape, tiling.lane_axis, kernels.vector_bytes / element_bytes);
    PerOperand<bool> staged = tiling.staged;
    staged[right] |= box.has_partial_columns();
    programs_.push_back(program_for(box, staged, kernels));
    for (const Operand operand : all_operands)
      stage_bytes[operand] =
          std::max(stage_bytes[operand], staged[operand] ? box.stage_elements[operand] * element_bytes : 0);
  }
  for (const Operand operand : all_operands)
    stage_starts_[operand + 1] = stage_starts_[operand] + round_up(stage_bytes[operand], line_bytes);
  for (const Operand input : {left, right}) {
    if (tiling.fetched_ahead[input] && walk_.size() > 1) lines_[input] = lines_of(tiling.axes, input, element_bytes);
  }
}

Product::Program Product::program_for(const BoxLayout& box, const PerOperand<bool>& staged,
                                      const Kernels& kernels) const {
  const auto step = [&](Operand input) {
    return !staged[input] ? box.term_step(input).value() : box.has_lanes(input) ? box.width : 1;
  };
  Program program{
      places_of(box, Role::batch, staged),
      places_of(box, Role::row, staged),
      places_of(box, Role::column, staged),
      {.lanes = box.lanes, .terms = box.count(Role::term), .left_step = step(left), .right_step = step(right)}};
  for (const Operand operand : all_operands) {
    if (!staged[operand]) continue;
    const auto add = [&](Int vectors, Int lanes, Hop start) {
      if (vectors * lanes > 0)
        program.staging[operand].emplace_back(box.staging(operand, vectors, lanes), start, element_bytes_, kernels);
    };
    if (!box.has_lanes(operand)) {
      add(1, 1, {});
      continue;
    }
    const Int whole = box.lane_extent / box.width;
    const Int own = whole * box.parts[0].own[operand];
    const Int in_stage = whole * box.parts[0].staged[operand];
    add(whole, box.width, {});
    add(1, box.lane_extent % box.width, operand == result ? Hop{in_stage, own} : Hop{own, in_stage});
  }
  return program;
}

void Product::run_boxes(const PerOperand<std::byte*>& firsts, Int first, Int end) const {
  std::byte* const stages = stage_starts_.back() > 0 ? stage_memory(stage_starts_.back()) : nullptr;
  // An input's stage is kept while the box's place in it and the box's shape stay the same.
  std::array<std::pair<const std::byte*, std::size_t>, 2> held{};
  BoxWalk::Box next = walk_[first];
  for (Int number = first; number < end; ++number) {
    Stoppable::check();
    const BoxWalk::Box box = next;
    if (number + 1 < end) next = walk_[number + 1];
    const Program& program = programs_[box.shape];
    const auto own = [&](const BoxWalk::Box& of, Operand operand) {
      return firsts[operand] + of.offsets[operand] * element_bytes_;
    };
    const auto used = [&](Operand operand) {
      return !program.staging[operand].empty() ? stages + stage_starts_[operand] : own(box, operand);
    };
    Products products = program.products;
    for (const Operand input : {left, right}) {
      const std::pair<const std::byte*, std::size_t> wanted{own(box, input), box.shape};
      if (std::exchange(held[input], wanted) != wanted) {
        for (const BoxCopy& copy : program.staging[input]) copy.run(own(box, input), used(input));
      }
      if (next.offsets[input] == box.offsets[input]) continue;
      const std::vector<Index>& lines = lines_[input];
      products.ahead[input] = {reinterpret_cast<std::uintptr_t>(own(next, input)), lines.data(),
                               lines.data() + lines.size()};
    }
    products.matrices = {program.matrices.data(), std::ssize(program.matrices)};
    products.rows = {program.rows.data(), std::ssize(program.rows)};
    products.columns = {program.columns.data(), std::ssize(program.columns)};
    products.left = used(left);
    products.right = used(right);
    products.result = used(result);
    products.accumulate = !box.first_terms;
    kernel_(products);
    if (!box.last_terms) continue;
    for (const BoxCopy& copy : program.staging[result]) copy.run(used(result), own(box, result));
  }
}

void Product::run(PerOperand<std::byte*> firsts) const {
  if (exchanged_) std::swap(firsts[left], firsts[right]);
  if (!shared_) return run_boxes(firsts, 0, walk_.size());
  share_out(walk_.size() / boxes_per_unit_,
            [&](Int first, Int end) { run_boxes(firsts, first * boxes_per_unit_, end * boxes_per_unit_); });
}

}  // namespace stridewise::lowering::cpu
