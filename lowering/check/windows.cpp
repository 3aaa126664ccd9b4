// The parts' boxes of output positions are a partition. Within a box, the taps that meet the image are exactly the
// part's, and each of its products is the definition's at that tap.
#include <algorithm>

#include <stridewise/algebra/overlap.hpp>
#include <stridewise/graph/expander.hpp>
#include <stridewise/lowering/check/windows.hpp>
#include <stridewise/lowering/labels.hpp>

namespace stridewise::lowering {
namespace {

Shape<Size> joined(Shape<Size> first, std::span<const Size> more) {
  for (const Size& size : more) first.push_back(size);
  return first;
}

std::span<const Size> spatial(const Shape<Size>& shape, std::size_t axes) { return std::span(shape).last(axes); }

/// The graph's `conv`, with its inputs read from memory. The gradient is the convolution of the spread-out output with
/// the weights flipped, and with the two kinds of channel exchanged within each group.
class Definition : public Expander {
 public:
  Definition(const Graph& graph, const Convolution& convolution, std::array<Layout<Size>, 2> inputs)
      : Expander(graph), convolution_(convolution), inputs_(std::move(inputs)) {}

 protected:
  Scalar element(NodeId id, const Sizes& index) override {
    if (graph_[id].element) return Expander::element(id, index);
    const auto operand = static_cast<std::size_t>(id);
    const Layout<Size>& layout = inputs_.at(operand);
    Shape<Size> at(index.begin(), index.end());
    if (operand == right && convolution_.backward) {
      const bool grouped = convolution_.groups > 1;
      at[0] = index[1] + (grouped ? floor_div(index[0], layout.shape[1]) * graph_[id].shape[1] : 0);
      at[1] = grouped ? floor_mod(index[0], layout.shape[1]) : index[0];
      for (std::size_t axis = 2; axis < at.size(); ++axis) at[axis] = layout.shape[axis] - 1 - index[axis];
    }
    return read_memory(operand, address(layout, at));
  }

 private:
  const Convolution& convolution_;
  std::array<Layout<Size>, 2> inputs_;
};

class Windows {
 public:
  Windows(const Operation& operation, const Layout<Size>& images, const Layout<Size>& weights, Hypotheses& sizes)
      : operation_(operation),
        convolution_(std::get<Convolution>(operation.kind)),
        axes_(convolution_.axes.size()),
        output_(convolution_.channels_first(operation.output)),
        sizes_(sizes) {
    const std::array inputs{convolution_.channels_first(images), convolution_.channels_first(weights)};
    const Size groups = convolution_.groups;
    Graph graph;
    const NodeId node = add_definition(graph, inputs[left].shape, inputs[right].shape);
    for (const Requirement& needed : graph.requirements) sizes.rely_on(needed.condition, "the operands fit");
    sizes.rely_on(same_shape(graph[node].shape, output_.shape) && eq(floor_mod(inputs[right].shape[0], groups), 0),
                  "the result has its shape");
    const Shape<Size> split{inputs[left].shape[0], groups, floor_div(graph[node].shape[1], groups)};
    for (const Size& extent : joined(split, spatial(output_.shape, axes_)))
      kept_.push_back({graph.new_variable(), extent});
    index_ = variables_of(kept_);
    index_[2] += index_[1] * split[2];
    index_.erase(index_.begin() + 1);
    defined_ = Definition(graph, convolution_, inputs).read(node, index_);
    require(defined_->kind == Term::Kind::reduce && defined_->function == Function::add &&
                defined_->loops.size() == 1 + axes_,
            "the convolution is a sum over channels and taps");
    variables_ = graph.variable_count() + static_cast<int>(defined_->loops.size());
  }

  void check_part(const Stage& part) {
    const ContractionOf<Size>& contraction = part.plan.contraction();
    const auto& [x, w, y] = contraction.layouts;
    require(contraction.equation == window_equation(axes_) && part.positions.size() == axes_ &&
                part.taps.size() == axes_ && y.rank() == 3 + axes_ && w.rank() == 3 + axes_,
            "a stage is a part of the convolution");
    std::vector<stridewise::Loop> kept = kept_;
    std::vector<stridewise::Loop> terms = defined_->loops;
    Substitution to_position;
    Substitution to_tap;
    Condition own_tap;
    std::vector<Layout<Int>>& box = boxes_.emplace_back();
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      box.push_back(narrow(kept[3 + axis], part.positions[axis], y.shape[3 + axis], to_position));
      require(box.back().shape[0] > 0, "a part has some positions");
      const Layout<Int> taps = narrow(terms[1 + axis], part.taps[axis], w.shape[3 + axis], to_tap);
      const Size distance = terms[1 + axis].variable - taps.offset;
      own_tap = own_tap && eq(floor_mod(distance, taps.strides[0]), 0) &&
                in_range(floor_div(distance, taps.strides[0]), taps.shape[0]);
    }
    const auto operands = [&](Size stridewise::Loop::* member) {
      Shape<Size> outer;
      Shape<Size> inner;
      for (const stridewise::Loop& loop : kept) outer.push_back(loop.*member);
      for (const stridewise::Loop& loop : terms) inner.push_back(loop.*member);
      return PerOperand<Shape<Size>>{
          joined(joined({outer[0], outer[1], inner[0]}, spatial(outer, axes_)), spatial(inner, axes_)),
          joined({outer[1], outer[2]}, inner), outer};
    };
    require(operands(&stridewise::Loop::extent) == PerOperand<Shape<Size>>{x.shape, w.shape, y.shape},
            "a part takes all images and channels");
    const PerOperand<Shape<Size>> at = operands(&stridewise::Loop::variable);

    const Condition given = ranges_of(kept);
    check_results(contraction, at[result], to_position, given);
    const Condition meets = substitute(defined_->condition, to_position);
    require(sizes_.prove(given && ranges_of(defined_->loops), implies(meets, own_tap) && implies(own_tap, meets)),
            "a part has the taps that meet the image, and no others");
    if (is_empty(w.shape).is_true()) return;
    const Scalar product =
        make_apply(DType::f64, Function::multiply,
                   {read_memory(left, address(x, at[left])), read_memory(right, address(w, at[right]))});
    to_tap.merge(to_position);
    require(
        sizes_.prove_equal(given && ranges_of(terms), variables_, substitute(defined_->operands[0], to_tap), product),
        "a part's products are the convolution's");
  }

  void check_partition() const {
    Size covered;
    for (auto box = boxes_.begin(); box != boxes_.end(); ++box) {
      Size positions = 1;
      for (const Layout<Int>& side : *box) positions *= side.shape[0];
      covered += positions;
      const auto meets = [](const Layout<Int>& a, const Layout<Int>& b) { return find_overlap(a, b).has_value(); };
      for (auto other = boxes_.begin(); other != box; ++other) {
        require(!std::ranges::equal(*box, *other, meets), "no position is in two parts");
      }
    }
    require(covered == product(spatial(output_.shape, axes_)), "each position is in some part");
  }

 private:
  NodeId add_definition(Graph& graph, const Shape<Size>& data, Shape<Size> weights) const {
    Sizes strides;
    Sizes dilations;
    std::vector<Sizes> padding;
    for (std::size_t axis = 2; const auto& [stride, dilation, low, high] : convolution_.axes) {
      strides.emplace_back(stride);
      dilations.emplace_back(dilation);
      padding.push_back(convolution_.backward ? Sizes{(weights[axis] - 1) * dilation - low,
                                                      output_.shape[axis] + low - 1 - (data[axis] - 1) * stride}
                                              : Sizes{low, high});
      ++axis;
    }
    const Size groups = convolution_.groups;
    if (convolution_.backward) weights[0] = std::exchange(weights[1], floor_div(weights[0], groups)) * groups;
    const NodeId x = graph.add_input("x", DType::f64, Sizes(data.begin(), data.end()));
    const NodeId w = graph.add_input("w", DType::f64, Sizes(weights.begin(), weights.end()));
    Sizes spacing(axes_, 1);
    if (convolution_.backward) std::swap(spacing, strides);
    return graph.add("conv", {x, w, strides, padding, dilations, groups, spacing});
  }

  /// Makes the loop one over a slice of itself, and gives that slice.
  static Layout<Int> narrow(stridewise::Loop& loop, const Slice& slice, const Size& extent, Substitution& to_whole) {
    const Int length = extent.constant().value_or(-1);
    const Size last = Size(length - 1) * slice.step + slice.start;
    require(length >= 0 && slice.step >= 1 && (length == 0 || (slice.start >= 0 && lt(last, loop.extent).is_true())),
            "a part's positions and taps are the convolution's");
    to_whole[loop.name()] = loop.variable * slice.step + slice.start;
    loop.extent = extent;
    return {{length}, {slice.step}, slice.start};
  }

  /// A part writes its elements of the output, with their own epilogue.
  void check_results(const ContractionOf<Size>& part, const Shape<Size>& own, const Substitution& to_position,
                     const Condition& given) {
    const auto same_place = [&](const Layout<Size>& view, const Layout<Size>& whole) {
      return view.shape == part.layouts[result].shape &&
             sizes_.prove(given, eq(address(view, own), substitute(address(whole, index_), to_position)));
    };
    require(same_place(part.layouts[result], output_), "a part writes its own elements");
    const Epilogue<Layout<Size>>& wanted = operation_.epilogue;
    require(part.epilogue.scale == wanted.scale && part.epilogue.activation == wanted.activation,
            "the scale and the activation are the convolution's");
    for (const Addend addend : all_addends) {
      const auto& view = part.epilogue.addends[addend];
      const auto& tensor = wanted.addends[addend];
      require(view.has_value() == tensor.has_value(), "a part has the convolution's addends");
      if (!view || !tensor) continue;
      const Conditional<Size> stretched = broadcast_addend(addend, *tensor, operation_.output.shape);
      sizes_.rely_on(stretched.when, "an addend broadcasts to the result");
      require(same_place(*view, convolution_.channels_first(stretched.layout)), "each element gets its own addends");
    }
  }

  const Operation& operation_;
  const Convolution& convolution_;
  std::size_t axes_;
  Layout<Size> output_;
  Hypotheses& sizes_;
  /// Image, group, channel within it, and positions.
  std::vector<stridewise::Loop> kept_;
  Sizes index_;
  Scalar defined_;
  int variables_;
  std::vector<std::vector<Layout<Int>>> boxes_;
};

}  // namespace

std::string window_equation(std::size_t spatial_axes) {
  const std::string positions = std::string("xyz").substr(0, spatial_axes);
  const std::string taps = std::string("rst").substr(0, spatial_axes);
  return "ngc" + positions + taps + ",gkc" + taps + "->ngk" + positions;
}

void check_windows(const Operation& operation, const Layout<Size>& images, const Layout<Size>& weights,
                   std::span<const Stage> parts, Hypotheses& sizes) {
  Windows windows(operation, images, weights, sizes);
  for (const Stage& part : parts) windows.check_part(part);
  windows.check_partition();
}

}  // namespace stridewise::lowering
