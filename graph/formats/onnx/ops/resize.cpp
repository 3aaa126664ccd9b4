// Resize and Upsample, with coordinates in exact arithmetic.
#include <algorithm>
#include <cmath>

#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

constexpr Int max_short_denominator = 256;
constexpr int hair_bits = 20;

/// The denominator is positive.
struct Fraction {
  Size numerator;
  Size denominator;
};

struct Scaling {
  Int axis;
  Fraction scale;
  Size extent;
  /// The scale was given, and not derived from sizes.
  bool is_float = false;
};

/// Runtimes multiply in f32 or in f64. A scale at which that could change the extent is refused.
Scaling scaled_by(Step& step, Int axis, Number scale) {
  if (!(scale > 0x1p-20L && scale < 0x1p20L)) throw Error("a scale is not positive, or is absurd");
  const Size given = step.input(0).extent(axis);
  const Rational exact = to_rational(scale);
  const Fraction fraction{exact.get_num().get_si(), exact.get_den().get_si()};
  const Size extent = floor_div(given * fraction.numerator, fraction.denominator);
  if (given.constant()) {
    const Number rounded = std::floor(round_to(DType::f32, scale * static_cast<Number>(given.constant_term())));
    if (extent != static_cast<Int>(rounded)) Step::refuse("an extent that depends on rounding");
  } else if (exact != 1) {
    if (exact.get_den() > max_short_denominator) Step::refuse("an extent that depends on rounding");
    step.builder.add_premise(std::string(exact_floats_premise));
  }
  return {axis, fraction, extent, true};
}

std::vector<Scaling> scaled_to(Step& step, const Integers& axes, const Sizes& extents, const std::string& policy) {
  std::vector<Scaling> scalings;
  for (const Int axis : axes) {
    const Size given = step.input(0).extent(axis);
    const Size& extent = extents[scalings.size()];
    step.require(ge(extent, 0) && (eq(extent, 0) || ge(given, 1)), "a size is negative, or an axis is empty");
    scalings.push_back({axis, {max(extent, 1), max(given, 1)}, extent});
  }
  if (policy == "stretch") return scalings;
  if (policy != "not_larger" && policy != "not_smaller") Step::refuse("keep_aspect_ratio_policy=" + policy);
  Fraction common = scalings.at(0).scale;
  for (const Scaling& scaling : scalings) {
    const Condition less =
        lt(scaling.scale.numerator * common.denominator, common.numerator * scaling.scale.denominator);
    const Condition taken = policy == "not_larger" ? less : !less;
    common = {select(taken, scaling.scale.numerator, common.numerator),
              select(taken, scaling.scale.denominator, common.denominator)};
  }
  for (Scaling& scaling : scalings) {
    const Size doubled = step.input(0).extent(scaling.axis) * common.numerator * 2;
    scaling = {scaling.axis, common, floor_div(doubled + common.denominator, common.denominator * 2)};
  }
  return scalings;
}

std::vector<Scaling> scalings_of(Step& step) {
  Integers axes = axes_between(0, step.input(0).rank());
  if (step.opset >= 18) axes = step.integers("axes").value_or(axes);
  std::set<std::size_t> distinct;
  for (const Int axis : axes) distinct.insert(step.input(0).axis(axis));
  if (distinct.size() != axes.size() || axes.empty()) throw Error("an axis is repeated, or there is none");
  const std::string policy = step.opset >= 18 ? step.text("keep_aspect_ratio_policy", "stretch") : "stretch";
  const auto given = [&](std::size_t position) {
    return step.optional(position) && step.input(position).shape() != Sizes{0} ? step.input(position) : Value();
  };
  const Value scales = given(step.opset >= 11 ? 2 : 1);
  if (step.opset >= 11 && given(3)) {
    if (scales || step.sizes(3).size() != axes.size()) throw Error("it needs one size or one scale for each axis");
    return scaled_to(step, axes, step.sizes(3), policy);
  }
  std::vector<Number> numbers;
  if (const auto* listed = step.opset < 9 ? step.attribute<std::vector<float>>("scales") : nullptr) {
    numbers.assign(listed->begin(), listed->end());
  } else if (scales && scales->data) {
    while (std::ssize(numbers) < scales->data->count()) numbers.push_back((*scales->data)[std::ssize(numbers)]);
  } else if (scales) {
    if (!scales->ratios) Step::refuse("scales that are not constants");
    for (const Ratio& ratio : *scales->ratios) {
      if (!ratio.numerator.constant() || ratio.rounded) Step::refuse("scales that are not constants");
      numbers.push_back(static_cast<Number>(ratio.numerator.constant_term()) / static_cast<Number>(ratio.denominator));
    }
  }
  if (numbers.size() != axes.size()) throw Error("it needs one size or one scale for each axis");
  std::vector<Scaling> scalings;
  for (const Int axis : axes) scalings.push_back(scaled_by(step, axis, numbers[scalings.size()]));
  return scalings;
}

/// Where position `at` of the result lies along the input's axis.
Fraction source_of(const std::string& mode, const Scaling& scaling, const Size& given, const Size& at) {
  const auto& [up, down] = scaling.scale;
  const Size centred = (at * 2 + 1) * down - up;
  if (mode == "asymmetric") return {at * down, up};
  if (mode == "align_corners") return {at * (given - 1), max(scaling.extent - 1, 1)};
  if (mode == "half_pixel") return {centred, up * 2};
  if (mode == "pytorch_half_pixel") return {select(gt(scaling.extent, 1), centred, 0), up * 2};
  if (mode != "half_pixel_symmetric") Step::refuse("coordinate_transformation_mode=" + mode);
  return {centred + given * up - scaling.extent * down, up * 2};
}

Size nearest(const std::string& mode, const Fraction& source) {
  const auto& [numerator, denominator] = source;
  if (mode == "floor") return floor_div(numerator, denominator);
  if (mode == "ceil") return floor_div(numerator + denominator - 1, denominator);
  if (mode != "round_prefer_floor" && mode != "round_prefer_ceil") Step::refuse("nearest_mode=" + mode);
  return floor_div(numerator * 2 + denominator - (mode == "round_prefer_floor" ? 1 : 0), denominator * 2);
}

/// A scale such as the float nearest to 1/3 puts coordinates a hair from a pixel's edge, where a runtime's rounding
/// decides.
bool is_on_an_edge(const std::string& mode, const Fraction& source, const Scaling& scaling) {
  if (scaling.scale.denominator.constant().value_or(0) <= max_short_denominator || !scaling.is_float) return false;
  const Int hair = source.denominator.constant_term() >> hair_bits;
  for (Int at = 1; at < scaling.extent.constant_term(); ++at) {
    const Size numerator = substitute(source.numerator, {{axis_symbol(0).atom()->name(), at}});
    if (nearest(mode, {numerator - hair * at, source.denominator}) !=
        nearest(mode, {numerator + hair * at, source.denominator}))
      return true;
  }
  return false;
}

/// `x` at `position` along the axis, or at the edge where that lies outside.
Value sampled(const Value& x, const Scaling& scaling, const Size& position) {
  Builder& builder = *x->builder;
  const Condition inside = in_range(axis_symbol(0), scaling.extent);
  const Size last = x.extent(scaling.axis) - 1;
  Size clamped = builder.facts.simplify(position);
  if (!builder.facts.shows(implies(inside, ge(clamped, 0)))) clamped = max(clamped, 0);
  if (!builder.facts.shows(implies(inside, le(clamped, last)))) clamped = min(clamped, last);
  return gather(x, builder.formula(DType::i64, {scaling.extent}, clamped), scaling.axis);
}

Value interpolated(const Value& x, const Scaling& scaling, const Fraction& source) {
  const Size below = floor_div(source.numerator, source.denominator);
  const Value rest = x->builder->formula(DType::i64, {scaling.extent}, floor_mod(source.numerator, source.denominator));
  const Value weight = unsqueeze(cast(rest, x.type()) / number(x, source.denominator),
                                 axes_between(1, x.rank() - static_cast<Int>(x.axis(scaling.axis))));
  const Value first = sampled(x, scaling, below) * (number(x, 1) - weight);
  return first + sampled(x, scaling, below + 1) * weight;
}

Values resize(Step& step) {
  Value x = step.input(0);
  SizeFacts& facts = step.builder.facts;
  const bool modern = step.opset >= 11;
  const std::string mode = step.text("mode", "nearest");
  const std::string coordinates = modern ? step.text("coordinate_transformation_mode", "half_pixel") : "asymmetric";
  const std::string rounding = modern ? step.text("nearest_mode", "round_prefer_floor") : "floor";
  // These bear only on the forms that are left opaque.
  for (const char* name : {"cubic_coeff_a", "exclude_outside", "extrapolation_value"}) step.ignore(name);
  if (modern) step.optional(1);
  if (coordinates == "tf_crop_and_resize") Step::refuse("coordinate_transformation_mode=" + coordinates);
  std::vector<Scaling> scalings = scalings_of(step);
  if (step.flag("antialias") || (mode != "nearest" && (mode != "linear" || !is_float(x.type())))) {
    Sizes shape = x.shape();
    for (const Scaling& scaling : scalings) shape[x.axis(scaling.axis)] = scaling.extent;
    return {step.opaque(0, x.type(), shape)};
  }
  if (mode == "linear") step.fuse();
  for (Scaling& scaling : scalings) {
    auto& [up, down] = scaling.scale;
    for (Size* size : {&up, &down, &scaling.extent}) *size = facts.simplify(*size);
    if (const std::optional<Size> whole = exact_quotient(up, down)) scaling.scale = {*whole, 1};
    if (up == down) continue;
    if (!modern && !facts.shows(ge(up, down))) Step::refuse("a scale below 1 before opset 11");
    const Fraction source = source_of(coordinates, scaling, x.extent(scaling.axis), axis_symbol(0));
    if (mode == "nearest" && is_on_an_edge(rounding, source, scaling)) Step::refuse("pixels that depend on rounding");
    x = mode == "nearest" ? sampled(x, scaling, nearest(rounding, source)) : interpolated(x, scaling, source);
  }
  return {x};
}

constexpr auto translations = std::to_array<Translation>({{"Resize", resize}, {"Upsample", resize}});

}  // namespace

std::span<const Translation> resize_translations() { return translations; }

}  // namespace stridewise::onnx
