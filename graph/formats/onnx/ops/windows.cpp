// Convolution and pooling.
#include <algorithm>
#include <cmath>

#include <stridewise/graph/formats/onnx/ops/activations.hpp>
#include <stridewise/graph/formats/onnx/ops/windows.hpp>

namespace stridewise::onnx {
namespace {

Integers per_axis(Step& step, std::string_view name, Int count, Int otherwise) {
  Integers values = step.integers(name).value_or(Integers());
  if (values.empty()) values.resize(count, otherwise);
  if (std::ssize(values) != count) throw Error("'" + std::string(name) + "' does not fit the rank");
  if (std::ranges::any_of(values, [&](Int value) { return value < otherwise; }))
    throw Error("'" + std::string(name) + "' has a value below " + std::to_string(otherwise));
  return values;
}

struct Window {
  Window(Step& step, const Value& x, Sizes window)
      : image(extents_between(x, 2, x.rank())),
        taps(std::move(window)),
        strides(per_axis(step, "strides", std::ssize(image), 1)),
        dilations(per_axis(step, "dilations", std::ssize(image), 1)),
        auto_pad(step.text("auto_pad", "NOTSET")) {
    if (image.empty() || taps.size() != image.size()) throw Error("the window does not fit the rank");
    if (auto_pad.empty()) auto_pad = "NOTSET";
    const Integers given = per_axis(step, "pads", std::ssize(image) * 2, 0);
    if (auto_pad != "NOTSET" && std::ranges::count(given, 0) != std::ssize(given))
      Step::refuse("both pads and auto_pad");
    if (auto_pad != "NOTSET" && auto_pad != "VALID" && !is_same()) Step::refuse("auto_pad=" + auto_pad);
    for (std::size_t axis = 0; axis < image.size(); ++axis) pads.push_back({given[axis], given[axis + image.size()]});
  }

  [[nodiscard]] bool is_same() const { return auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER"; }
  [[nodiscard]] Size reach(std::size_t axis) const { return (taps[axis] - 1) * dilations[axis] + 1; }

  void share(std::size_t axis, const Size& total) {
    const Size half = floor_div(total, 2);
    pads[axis] = auto_pad == "SAME_UPPER" ? Sizes{half, total - half} : Sizes{total - half, half};
  }

  /// The padding that leaves `ceil(extent / stride)` positions.
  void pad_to_same(SizeFacts& facts) {
    for (std::size_t axis = 0; is_same() && axis < image.size(); ++axis)
      share(axis, facts.simplify(max(reach(axis) - 1 - floor_mod(image[axis] - 1, strides[axis]), 0)));
  }

  [[nodiscard]] Value pooled(std::string_view op, const Value& x, const std::vector<Sizes>& padding) const {
    return apply(op, {x}, {taps, strides, padding, dilations});
  }

  Sizes image;
  Sizes taps;
  Integers strides;
  Integers dilations;
  std::string auto_pad;
  /// Low and high.
  std::vector<Sizes> pads;
};

Window filter_window(Step& step, const Value& w) {
  const Sizes taps = extents_between(w, 2, w.rank());
  const Integers stated = step.integers("kernel_shape").value_or(Integers());
  if (!stated.empty() && stated.size() != taps.size()) throw Error("'kernel_shape' does not fit the rank");
  for (std::size_t axis = 0; axis < stated.size(); ++axis)
    step.require(eq(taps[axis], stated[axis]), "'kernel_shape' is not the shape of the filters");
  return {step, step.input(0), taps};
}

Value with_bias(Step& step, const Value& y) {
  const Value bias = step.optional_like_first(2);
  if (bias) step.require_shape(bias, {y.extent(1)}, "the bias");
  return bias ? y + per_channel(bias, y.rank()) : y;
}

Values conv(Step& step) {
  if (step.optional(2) || step.node.op != "Conv") step.fuse();
  return {with_bias(step, convolved(step, step.input(0), step.like_first(1)))};
}

Values fused_conv(Step& step) {
  Value y = conv(step)[0];
  if (step.optional(3)) step.require_shape(step.input(3), y.shape(), "the summand");
  y = biased(y, step.optional_like_first(3));
  const std::string op = step.text("activation", "");
  const auto* parameters = step.attribute<std::vector<float>>("activation_params");
  const std::size_t needed = op == "Clip" || op == "HardSigmoid" ? 2 : op == "LeakyRelu" ? 1 : 0;
  if (needed > 0 && (parameters == nullptr || parameters->size() != needed))
    throw Error("the activation's parameters do not fit");
  if (op.empty()) return {y};
  if (needed == 0 && op != "Relu" && op != "Sigmoid" && op != "Tanh") Step::refuse("the activation " + op);
  if (op == "Clip")
    return {clipped(y, step.builder.rounded(y.type(), parameters->front()),
                    step.builder.rounded(y.type(), parameters->back()))};
  return {activated(y, op, [&](std::string_view name, float) {
    const float value = name == "alpha" ? parameters->front() : parameters->back();
    if (!std::isfinite(value)) Step::refuse("the activation " + op);
    return to_rational(value);
  })};
}

/// A convolution of the input, spread out by the strides, with the filters turned round.
Values conv_transpose(Step& step) {
  const Value x = step.input(0);
  Window window = filter_window(step, step.like_first(1));
  const Int count = std::ssize(window.image);
  const Int groups = step.integer("group", 1);
  if (groups < 1) throw Error("'group' is less than 1");
  const Integers extra = per_axis(step, "output_padding", count, 0);
  const std::optional<Integers> wanted = step.integers("output_shape");
  if (wanted && std::ssize(*wanted) != count) Step::refuse("an output shape with other than the spatial axes");
  for (Int axis = 0; axis < count; ++axis) {
    const Size full = (window.image[axis] - 1) * window.strides[axis] + window.reach(axis) + extra[axis];
    Size short_by;
    if (wanted || window.is_same()) {
      const Size total = full - (wanted ? (*wanted)[axis] : window.image[axis] * window.strides[axis]);
      if (!wanted && !step.builder.facts.shows(ge(total, 0))) Step::refuse("auto_pad with a stride beyond the window");
      window.share(axis, step.builder.facts.simplify(max(total, 0)));
      short_by = step.builder.facts.simplify(max(-total, 0));
    }
    Sizes& pads = window.pads[axis];
    pads = {window.reach(axis) - 1 - pads[0], window.reach(axis) - 1 - pads[1] + extra[axis] + short_by};
  }
  Value w = step.like_first(1);
  step.require(eq(w.extent(0), x.extent(1)) && eq(floor_mod(w.extent(0), groups), 0), "the channels do not fit");
  const auto with_taps = [&](Sizes leading) {
    leading.insert(leading.end(), window.taps.begin(), window.taps.end());
    return leading;
  };
  const Size channels = floor_div(w.extent(0), groups);
  const Size filters = w.extent(1);
  if (groups > 1) w = reshape(w, with_taps({groups, channels, filters}));
  w = apply("swapaxes", {w}, {-count - 2, -count - 1});
  w = apply("flip", {reshape(w, with_taps({filters * groups, channels}))}, {axes_between(2, count + 2)});
  if (step.optional(2)) step.fuse();
  return {with_bias(step, apply("conv", {x, w}, {1, window.pads, window.dilations, groups, window.strides}))};
}

Value root(const Value& sum, Int order) {
  return order == 1 ? sum : order == 2 ? apply("sqrt", {sum}) : apply("power", {sum, number(sum, Rational(1, order))});
}

Value magnitude_to(const Value& x, Int order) {
  if (order < 1) throw Error("'p' is less than 1");
  return order == 2   ? x * x
         : order == 1 ? apply("abs", {x})
                      : apply("power", {apply("abs", {x}), number(x, Size(order))});
}

Values pool(Step& step) {
  const Value x = step.input(0);
  SizeFacts& facts = step.builder.facts;
  const Integers taps = step.integers("kernel_shape").value_or(Integers());
  Window window(step, x, {taps.begin(), taps.end()});
  for (std::size_t axis = 0; axis < taps.size(); ++axis) {
    if (std::ranges::any_of(window.pads[axis], [&](const Size& pad) { return pad.constant_term() >= taps[axis]; }))
      step.builder.add_premise("the runtime pools with a padding as wide as the window, which ONNX Runtime does not");
  }
  window.pad_to_same(facts);
  // With ceil_mode the last window may pass the padding, but it starts before the high padding.
  std::vector<Sizes> extended = window.pads;
  std::vector<Sizes> overhang(taps.size(), {0, 0});
  if (step.flag("ceil_mode") && !window.is_same()) {
    for (std::size_t axis = 0; axis < taps.size(); ++axis) {
      const Int stride = window.strides[axis];
      const Size through_image = window.pads[axis][0] + window.image[axis];
      const Size room = through_image + window.pads[axis][1] - window.reach(axis);
      Size last = floor_div(room + stride - 1, stride) * stride;
      last = facts.simplify(select(ge(last, through_image), last - stride, last));
      overhang[axis][1] = facts.simplify(last - room);
      extended[axis][1] += overhang[axis][1];
      if (window.auto_pad == "VALID" && overhang[axis][1] != 0) Step::refuse("ceil_mode with auto_pad=VALID");
    }
  }
  if (step.node.op == "MaxPool") {
    step.ignore("storage_order");
    const Value y = window.pooled("max_pool", x, extended);
    return {y, step.wants(1) ? step.opaque(1, DType::i64, y.shape()) : Value()};
  }
  step.floats();
  if (step.node.op == "LpPool") {
    step.fuse();
    const Int order = step.integer("p", 2);
    return {root(window.pooled("sum_pool", magnitude_to(x, order), extended), order)};
  }
  const bool counts_padding = step.flag("count_include_pad");
  // There ONNX's own test counts the taps past the padding, and runtimes do not.
  if (counts_padding && step.flag("ceil_mode") && std::ranges::max(window.dilations) > 1)
    Step::refuse("count_include_pad, ceil_mode and dilations together");
  const std::vector<Sizes>& uncounted = counts_padding ? overhang : extended;
  if (std::ranges::count(uncounted, Sizes{0, 0}) == std::ssize(taps)) return {window.pooled("avg_pool", x, extended)};
  Sizes counted{1, 1};
  for (std::size_t axis = 0; axis < taps.size(); ++axis)
    counted.push_back(window.image[axis] + (counts_padding ? window.pads[axis][0] + window.pads[axis][1] : 0));
  step.fuse();
  const Value total = window.pooled("sum_pool", x, extended);
  return {total / window.pooled("sum_pool", broadcast_to(number(x, 1), counted), uncounted)};
}

Values global_pool(Step& step) {
  const Value x = step.floats();
  if (x.rank() < 3) throw Error("it needs a spatial axis");
  const Integers axes = axes_between(2, x.rank());
  if (step.node.op == "GlobalMaxPool") return {reduce("max", x, axes)};
  step.fuse();
  if (step.node.op == "GlobalAveragePool") return {reduce("mean", x, axes)};
  const Int order = step.integer("p", 2);
  return {root(reduce("sum", magnitude_to(x, order), axes), order)};
}

constexpr auto translations = std::to_array<Translation>({
    {"AveragePool", pool},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"GlobalAveragePool", global_pool},
    {"GlobalLpPool", global_pool},
    {"GlobalMaxPool", global_pool},
    {"LpPool", pool},
    {"MaxPool", pool},
    {"com.microsoft.FusedConv", fused_conv},
});

}  // namespace

Value convolved(Step& step, const Value& x, const Value& filters) {
  Window window = filter_window(step, filters);
  if (window.auto_pad != "NOTSET" && step.integers("pads"))
    step.opset_lacks(step.node.op + " with both pads and auto_pad");
  window.pad_to_same(step.builder.facts);
  return apply("conv", {x, filters}, {window.strides, window.pads, window.dilations, step.integer("group", 1)});
}

std::span<const Translation> window_translations() { return translations; }

}  // namespace stridewise::onnx
