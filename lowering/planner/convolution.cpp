// A convolution as contractions on views of its tensors, so that there is no im2col buffer and no stored padding.
//
// Along one axis, position `o` and tap `t` meet the data at `(o*stride + t*dilation - low) / spacing`, where that is
// whole and in range. Going forward the spacing is 1. In the gradient the stride becomes the spacing, so the positions
// fall into phases, each of which sees every `spacing / gcd(spacing, dilation)`th tap.
#include <algorithm>
#include <numeric>
#include <ranges>

#include <stridewise/lowering/planner/programs.hpp>

namespace stridewise::lowering {
namespace {

constexpr std::size_t most_parts = 4096;

void limit_parts(std::size_t parts) {
  if (parts > most_parts) throw Undecided("a convolution of more than 4096 phases and borders is not planned");
}

/// Positions of one phase that all see the same taps.
struct Run {
  Slice positions;
  Int length;
  Slice taps;
  Int tap_count;
};

struct Line {
  Int data, taps, positions, stride, dilation, low, spacing;

  [[nodiscard]] Int meeting(Int position, Int tap) const {
    return checked_add(checked_mul(position, stride), checked_sub(checked_mul(tap, dilation), low));
  }

  [[nodiscard]] std::vector<Run> runs() const {
    std::vector<Run> found;
    const Int step = spacing / std::gcd(spacing, dilation);
    limit_parts(static_cast<std::size_t>(std::min(spacing, positions)));
    for (Int phase = 0; phase < std::min(spacing, positions); ++phase) {
      Int first = 0;
      while (first < std::min(step, taps) && floor_mod(meeting(phase, first), spacing) != 0) ++first;
      const Int in_phase = first < std::min(step, taps) ? ceil_div(taps - first, step) : 0;
      // How many of the phase's taps fall before the data, and how many before its end. Neither ever grows.
      const auto seen = [&](Int number) {
        const auto below = [&](Int place) {
          const Int distance = checked_sub(place, meeting(phase + number * spacing, first));
          return std::clamp<Int>(ceil_div(distance, checked_mul(step, dilation)), 0, in_phase);
        };
        return std::pair(below(0), below(checked_mul(data - 1, spacing) + 1));
      };
      const Int length = ceil_div(positions - phase, spacing);
      for (Int start = 0, end = 0; start < length; start = end) {
        const auto same = [&](Int number) { return number < length && seen(number) == seen(start); };
        const auto rest = std::views::iota(start, length + 1);
        end = *std::ranges::partition_point(rest, same);
        const auto [skipped, reached] = seen(start);
        found.push_back(
            {{phase + start * spacing, spacing}, end - start, {first + skipped * step, step}, reached - skipped});
        limit_parts(found.size());
      }
    }
    return found;
  }
};

/// Axis `axis` as groups, and the channels within one.
Layout<Size> in_groups(const Layout<Size>& layout, std::size_t axis, Int groups, const Size& each) {
  Layout<Size> split = layout;
  split.shape[axis] = each;
  split.shape.insert(split.shape.begin() + axis, groups);
  split.strides.insert(split.strides.begin() + axis, each * layout.strides[axis]);
  return split;
}

void narrow(Layout<Size>& layout, std::size_t axis, const Slice& slice, Int length) {
  layout.offset += layout.strides[axis] * slice.start;
  layout.strides[axis] *= slice.step;
  layout.shape[axis] = length;
}

/// A GEMM needs stride 1 along some channels. Where an input has none, one copy of its own size serves all the parts.
std::size_t with_channels_adjacent(Builder& builder, const Convolution& convolution, Operand input) {
  const std::size_t slot = input_slots + std::size_t{input};
  const auto [dtype, layout] = builder.buffers[slot];
  const Layout<Size> ordered = convolution.channels_first(layout);
  const Shape<Size> weights = convolution.channels_first(builder.operation.inputs[right]).shape;
  const bool pointwise = product(std::span(weights).subspan(2)) == 1;
  const bool depthwise = weights[1] == 1 || weights[0] == convolution.groups;
  const bool adjacent = ordered.strides[1] == 1 || (input == right && ordered.strides[0] == 1);
  if (builder.preferences.no_copy || pointwise || depthwise || adjacent) return slot;
  Axes order(layout.rank());
  std::iota(order.begin(), order.end(), 0);
  if (!convolution.channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return builder.add_copy(slot, dtype, dense(layout.shape, order));
}

/// The three tensors with their channels in groups, and the weights as the convolution that is planned sees them.
struct Views {
  Views(const Builder& builder, const Convolution& convolution, const PerOperand<std::size_t>& slots) {
    const auto tensor = [&](Operand operand) {
      return convolution.channels_first(builder.buffers[slots[operand]].layout);
    };
    const Int groups = convolution.groups;
    weights = in_groups(tensor(right), 0, groups, floor_div(tensor(right).shape[0], groups));
    if (convolution.backward) {
      std::swap(weights.shape[1], weights.shape[2]);
      std::swap(weights.strides[1], weights.strides[2]);
      for (std::size_t axis = 3; axis < weights.rank(); ++axis) {
        const Int taps = weights.shape[axis].constant_term();
        narrow(weights, axis, {taps - 1, -1}, taps);
      }
    }
    data = in_groups(tensor(left), 1, groups, weights.shape[2]);
    const auto like_output = [&](const Layout<Size>& layout) {
      Layout<Size> split = in_groups(convolution.channels_first(layout), 1, groups, weights.shape[1]);
      split.shape[0] = data.shape[0];
      return split;
    };
    const Operation& operation = builder.operation;
    output = like_output(operation.output);
    epilogue = operation.epilogue.placed([&](Addend addend, const Layout<Size>& layout) {
      return like_output(broadcast_addend(addend, layout, operation.output.shape).layout);
    });
  }

  [[nodiscard]] Line line(const Convolution& convolution, std::size_t number) const {
    const auto size = [&](const Layout<Size>& layout) { return layout.shape[3 + number].constant_term(); };
    const auto& [stride, dilation, low, high] = convolution.axes[number];
    if (!convolution.backward) return {size(data), size(weights), size(output), stride, dilation, low, 1};
    return {size(data), size(weights), size(output), 1, dilation, (size(weights) - 1) * dilation - low, stride};
  }

  /// The data gets an axis of taps, after all the others.
  void keep(std::size_t number, const Line& line, const Run& run) {
    const std::size_t axis = 3 + number;
    const Size pitch = data.strides[axis];
    const Int first = run.tap_count == 0 ? 0 : line.meeting(run.positions.start, run.taps.start) / line.spacing;
    narrow(data, axis, {first, line.stride}, run.length);
    data.append(run.tap_count, pitch * (run.taps.step * line.dilation / line.spacing));
    narrow(weights, axis, run.taps, run.tap_count);
    narrow(output, axis, run.positions, run.length);
    for (auto& addend : epilogue.addends) {
      if (addend) narrow(*addend, axis, run.positions, run.length);
    }
  }

  Layout<Size> data, weights, output;
  Epilogue<Layout<Size>> epilogue;
};

}  // namespace

void add_products(Builder& builder, const Convolution& convolution) {
  if (is_empty(builder.operation.output.shape).is_true()) return;
  const PerOperand<std::size_t> slots{with_channels_adjacent(builder, convolution, left),
                                      with_channels_adjacent(builder, convolution, right), output_slot};
  const Views whole(builder, convolution, slots);
  std::vector<Line> lines;
  std::vector<std::vector<Run>> runs;
  Shape<Int> counts;
  for (std::size_t axis = 0; axis < convolution.axes.size(); ++axis) {
    counts.push_back(std::ssize(runs.emplace_back(lines.emplace_back(whole.line(convolution, axis)).runs())));
  }
  limit_parts(static_cast<std::size_t>(element_count(counts)));
  builder.preferences.left_in_place = std::ranges::any_of(lines, [](const Line& line) { return line.taps > 1; });
  for (Int number = 0; number < element_count(counts); ++number) {
    Views part = whole;
    std::vector<Slice> positions;
    std::vector<Slice> taps;
    for (std::size_t axis = 0; const Int choice : index_at(counts, number)) {
      const Run& run = runs[axis][static_cast<std::size_t>(choice)];
      part.keep(axis, lines[axis], run);
      positions.push_back(run.positions);
      taps.push_back(run.taps);
      ++axis;
    }
    Stage& stage =
        builder.add_stage(window_equation(lines.size()), slots, {part.data, part.weights, part.output}, part.epilogue);
    stage.positions = positions;
    stage.taps = taps;
  }
}

}  // namespace stridewise::lowering
