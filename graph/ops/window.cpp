// Convolution and pooling of tensors laid out as [batch, channels, spatial axes...].
#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

Sizes spatial(const Sizes& sizes) { return {sizes.begin() + 2, sizes.end()}; }

Sizes with_leading(const Size& first, const Size& second, Sizes rest) {
  rest.insert(rest.begin(), {first, second});
  return rest;
}

/// Output position `o` and tap `t` meet the padded input at `o*stride + t*dilation`.
class Window {
 public:
  Window(Call& call, const Sizes& image, const Sizes& taps, const Sizes& spacing)
      : image_(image),
        spacing_(spacing),
        strides_(call.sizes("stride", image.size(), 1)),
        dilations_(call.sizes("dilation", image.size(), 1)) {
    const auto* rows = call.argument("padding").as<Arguments>();
    if (taps.size() != image.size() || (rows != nullptr && rows->size() != image.size())) {
      call.fail(fmt::format("the window and the padding need {} axes", image.size()));
    }
    for (std::size_t axis = 0; axis < image.size(); ++axis) {
      Sizes widths{0};
      if (call.has("padding"))
        widths = call.sizes(rows != nullptr ? (*rows)[axis] : call.argument("padding"), "padding");
      if (widths.empty() || widths.size() > 2) call.fail("the padding of an axis is a width, or [low, high]");
      lows_.push_back(widths.front());
      call.require(all({ge(strides_[axis], 1), ge(dilations_[axis], 1), ge(taps[axis], 1), ge(spacing[axis], 1)}),
                   "a stride, a dilation or the window is less than 1");
      const Size spread = image[axis] + max(image[axis] - 1, 0) * (spacing[axis] - 1);
      const Size room = widths.front() + spread + widths.back() - (taps[axis] - 1) * dilations_[axis] - 1;
      call.require(ge(room, 0), "the window is larger than the padded input");
      positions.push_back(floor_div(room, strides_[axis]) + 1);
    }
  }

  [[nodiscard]] Sizes source(const Sizes& position, const Sizes& tap) const {
    Sizes result;
    for (std::size_t axis = 0; axis < image_.size(); ++axis)
      result.push_back(floor_div(offset(position, tap, axis), spacing_[axis]));
    return result;
  }

  /// That the tap meets an element, and not padding.
  [[nodiscard]] Condition inside(const Sizes& position, const Sizes& tap) const {
    Condition result;
    for (std::size_t axis = 0; axis < image_.size(); ++axis) {
      const Size at = offset(position, tap, axis);
      result = result && in_range(at, (image_[axis] - 1) * spacing_[axis] + 1) && eq(floor_mod(at, spacing_[axis]), 0);
    }
    return result;
  }

  Sizes positions;

 private:
  [[nodiscard]] Size offset(const Sizes& position, const Sizes& tap, std::size_t axis) const {
    return position[axis] * strides_[axis] + tap[axis] * dilations_[axis] - lows_[axis];
  }

  Sizes image_;
  Sizes spacing_;
  Sizes strides_;
  Sizes dilations_;
  Sizes lows_;
};

Tensor images(Call& call, std::string_view name) {
  Tensor x = call.tensor(name);
  if (x.rank() < 2 || x.type == DType::boolean)
    call.fail(fmt::format("'{}' needs two leading axes, and numbers", name));
  return x;
}

/// Cross-correlation with `w` of shape [filters, channels / groups, taps...].
Meaning conv(Call& call) {
  const Tensor x = images(call, "x");
  const Tensor w = images(call, "w");
  const DType type = promote(x.type, w.type);
  const Size groups = call.has("groups") ? call.size("groups") : 1;
  call.require(all({ge(groups, 1), eq(x.shape[1], w.shape[1] * groups), eq(floor_mod(w.shape[0], groups), 0)}),
               fmt::format("the channels of {} and {} do not fit", to_string(x.shape), to_string(w.shape)));
  const Window window(call, spatial(x.shape), spatial(w.shape), call.sizes("input_dilation", x.rank() - 2, 1));
  return {type, with_leading(x.shape[0], w.shape[0], window.positions), [=](Expander& e, const Sizes& index) {
            const Size group = groups == 1 ? 0 : floor_div(index[1], floor_div(w.shape[0], groups));
            const auto tap = [](const Sizes& along) { return Sizes(along.begin() + 1, along.end()); };
            return e.reduce(
                Function::add, "conv", tap(w.shape),
                [&](const Sizes& along) {
                  const Sizes source = window.source(spatial(index), tap(along));
                  const Scalar pixel = x(e, with_leading(index[0], group * w.shape[1] + along[0], source));
                  const Scalar weight = w(e, with_leading(index[1], along[0], tap(along)));
                  return make_apply(type, Function::multiply, {make_cast(type, pixel), make_cast(type, weight)});
                },
                [&](const Sizes& along) { return window.inside(spatial(index), tap(along)); });
          }};
}

/// Padding takes no part in the fold. An average divides by the whole window.
Op pool(const char* name, Function function, bool averages) {
  return {name, "&x window stride padding dilation", [=](Call& call) -> Meaning {
            const Tensor x = images(call, "x");
            if (!call.has("window")) call.fail("'window' needs an integer");
            if (averages && !is_float(x.type)) call.fail("it needs a float tensor");
            const Sizes taps = call.sizes("window", x.rank() - 2, 1);
            const Window window(call, spatial(x.shape), taps, Sizes(taps.size(), 1));
            return {x.type, with_leading(x.shape[0], x.shape[1], window.positions),
                    [=](Expander& e, const Sizes& index) {
                      const Scalar folded = e.reduce(
                          function, name, taps,
                          [&](const Sizes& tap) {
                            return x(e, with_leading(index[0], index[1], window.source(spatial(index), tap)));
                          },
                          [&](const Sizes& tap) { return window.inside(spatial(index), tap); });
                      return averages ? make_apply(x.type, Function::divide, {folded, e.value(x.type, product(taps))})
                                      : folded;
                    }};
          }};
}

}  // namespace

std::vector<Op> window_ops() {
  return {
      {"conv", "&x &w stride padding dilation groups input_dilation", conv},
      pool("max_pool", Function::maximum, false),
      pool("sum_pool", Function::add, false),
      pool("avg_pool", Function::add, true),
  };
}

}  // namespace stridewise
