#include <algorithm>
#include <cmath>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/labels.hpp>
#include <stridewise/lowering/run/reference.hpp>

namespace stridewise::lowering {
namespace {

constexpr double most_remembered_products = 2e9;
constexpr std::size_t most_remembered = 1 << 23;
/// No activation has a steeper slope.
constexpr double steepest = 1.13;
/// What an epilogue may lose, in terms of a sum.
constexpr double epilogue_roundings = 8;

/// The least positive value of a float type.
double tiniest(DType dtype) {
  const std::array<std::byte, 8> one{std::byte{1}};
  return load_element(dtype, one.data());
}

bool passes_range(DType dtype, double magnitude) { return std::isfinite(magnitude) && magnitude > info(dtype).largest; }

std::string term_of(const std::vector<int>& labels) {
  std::string term;
  for (const int label : labels)
    term += label == -1 ? "..." : label < 0 ? "" : std::string(1, static_cast<char>(label));
  return term;
}

/// From left to right.
std::vector<std::string> pairwise(const std::string& equation, std::span<const Layout<Size>> inputs) {
  std::vector<std::size_t> ranks;
  for (const Layout<Size>& input : inputs) ranks.push_back(input.rank());
  const EinsumLabels labels = parse_einsum_labels(equation, ranks);
  std::vector<std::string> terms(ranks.size());
  std::ranges::transform(labels.operands, terms.begin(), term_of);
  terms.resize(std::max<std::size_t>(terms.size(), 2));
  std::vector<std::string> equations;
  std::string partial = terms[0];
  for (std::size_t next = 1; next < terms.size(); ++next) {
    std::string needed = term_of(labels.output);
    for (const std::string& later : std::span(terms).subspan(next + 1)) needed += later;
    std::string kept = "...";
    for (const char letter : partial + terms[next]) {
      if (needed.find(letter) != std::string::npos && kept.find(letter) == std::string::npos) kept += letter;
    }
    equations.push_back(partial + "," + terms[next] + "->" + (next + 1 == terms.size() ? needed : kept));
    partial = kept;
  }
  return equations;
}

}  // namespace

double rounded(DType dtype, double value) {
  std::array<std::byte, 8> element{};
  store_element(dtype, element.data(), value);
  return load_element(dtype, element.data());
}

Reference::Reference(const Operation& operation, std::vector<std::byte*> zeros, bool small_integers, Int more_terms)
    : operation_(operation),
      zeros_(std::move(zeros)),
      small_integers_(small_integers),
      terms_(static_cast<double>(more_terms)) {
  for (const auto& [dtype, layout] : buffers_of(operation)) buffers_.push_back({dtype, evaluate(layout, {})});
  const std::vector<Layout<Size>>& inputs = operation.inputs;
  if (const Convolution* convolution = std::get_if<Convolution>(&operation.kind)) {
    for (const std::size_t slot : {input_slots + 0, input_slots + 1}) {
      buffers_[slot].layout = evaluate(convolution->channels_first(inputs[slot - input_slots]), {});
    }
    Shape<Int> weights = buffers_[input_slots + 1].layout.shape;
    weights[convolution->backward ? 1 : 0] = 1;
    weights[0] = ceil_div(weights[0], convolution->groups);
    products_ = terms_ = static_cast<double>(element_count(weights));
  } else if (const Einsum* einsum = std::get_if<Einsum>(&operation.kind)) {
    add_levels(pairwise(einsum->equation, inputs));
  } else {
    add_levels({symbolic_matmul_equation(inputs[0].shape, inputs[1].shape),
                symbolic_matmul_equation(matmul_shape(inputs[0].shape, inputs[1].shape), inputs[2].shape)});
  }
}

void Reference::add_levels(const std::vector<std::string>& equations) {
  Layout<Int> partial = buffers_[input_slots].layout;
  for (std::size_t slot = input_slots + 1; const std::string& equation : equations) {
    const Layout<Int>& next = buffers_[slot < buffers_.size() ? slot : one_slot].layout;
    const Layout<Int> made = dense(result_shape(equation, partial.shape, next.shape));
    const Nest nest = indices_of(Contraction{equation, {partial, next, made}}).nest;
    levels_.push_back({nest, {kept_layout(nest, left), kept_layout(nest, right)}, made.shape});
    terms_ += static_cast<double>(count(nest.summed));
    products_ *= static_cast<double>(count(nest.summed));
    partial = made;
    ++slot;
  }
}

Reference::Value Reference::load(std::size_t slot, Int offset) const {
  if (slot >= buffers_.size()) return {1, 1};
  const DType dtype = buffers_[slot].dtype;
  const double value = load_element(dtype, zeros_[slot] + offset * info(dtype).bytes);
  return {value, std::abs(value)};
}

void Reference::add_product(Value& sum, Value first, Value second) const {
  sum.magnitude += first.magnitude * second.magnitude;
  const auto whole = [](const Value& number) { return static_cast<Int>(number.value); };
  sum.value = is_float(operation_.dtype) ? sum.value + first.value * second.value
                                         : static_cast<std::int32_t>(whole(sum) + whole(first) * whole(second));
}

Reference::Value Reference::product(std::size_t level, const Shape<Int>& index) {
  const Nest& nest = levels_[level].nest;
  const Loop single;
  const Loop& inner = nest.summed.empty() ? single : nest.summed.back();
  const auto outer = std::span(nest.summed).first(std::max<std::size_t>(nest.summed.size(), 1) - 1);
  const PerOperand<Int> start{address(levels_[level].kept[left], index), address(levels_[level].kept[right], index), 0};
  Value sum;
  const bool reads_two_inputs = level == 0 && buffers_.size() > input_slots + 1;
  const auto add_row = [&]<class Real>(Real, const PerOperand<Int>& at) {
    const Real* const first = reinterpret_cast<const Real*>(zeros_[input_slots]) + at[left];
    const Real* const second = reinterpret_cast<const Real*>(zeros_[input_slots + 1]) + at[right];
    Value row;
    for (Int term = 0; term < inner.extent; ++term) {
      const double made = double{first[term * inner.strides[left]]} * second[term * inner.strides[right]];
      row = {row.value + made, row.magnitude + std::abs(made)};
    }
    sum = {sum.value + row.value, sum.magnitude + row.magnitude};
  };
  for_each_point(outer, start, [&](const PerOperand<Int>& at) {
    if (reads_two_inputs && operation_.dtype == DType::f32) return add_row(float{}, at);
    if (reads_two_inputs && operation_.dtype == DType::f64) return add_row(double{}, at);
    for (Int term = 0; term < inner.extent; ++term) {
      const Int first = at[left] + term * inner.strides[left];
      add_product(sum, level == 0 ? load(input_slots, first) : earlier(level - 1, first),
                  load(input_slots + 1 + level, at[right] + term * inner.strides[right]));
    }
  });
  return sum;
}

Reference::Value Reference::earlier(std::size_t level, Int offset) {
  auto& [nest, kept_layouts, shape, known] = levels_[level];
  if (const auto found = known.find(offset); found != known.end()) return found->second;
  remembered_products_ += static_cast<double>(count(nest.summed));
  if (remembered_products_ > most_remembered_products || known.size() > most_remembered) {
    throw Undecided("the reference multiplies from left to right, which for these operands would take too long");
  }
  const Shape<Int> index = index_at(shape, offset);
  Value value = product(level, index);
  if (const BackToBack* pair = std::get_if<BackToBack>(&operation_.kind)) {
    value = finished(value, pair->between, inner_addend_slots, shape, index);
  }
  // An intermediate that underflows loses as much as one of the least normal magnitude.
  const DType kept = intermediate_type(operation_.dtype);
  if (is_float(kept)) value.magnitude += std::ldexp(tiniest(kept), info(kept).digits);
  intermediate_may_overflow_ |= passes_range(kept, value.magnitude);
  return known[offset] = value;
}

Reference::Value Reference::convolved(const Convolution& convolution, Shape<Int> index) const {
  if (convolution.channels_last) std::rotate(index.begin() + 1, index.end() - 1, index.end());
  const Layout<Int>& data = buffers_[input_slots].layout;
  const Layout<Int>& weights = buffers_[input_slots + 1].layout;
  const Int filters = weights.shape[0] / convolution.groups;
  const Int own = convolution.backward ? weights.shape[1] : filters;
  const Int summed = convolution.backward ? filters : weights.shape[1];
  const Int first_channel = index[1] / own * summed;
  const Shape<Int> taps(weights.shape.begin() + 2, weights.shape.end());
  Value sum;
  for (Int number = 0; number < element_count(taps); ++number) {
    Shape<Int> source{index[0], first_channel};
    Shape<Int> weight = convolution.backward ? Shape<Int>{first_channel, index[1] % own} : Shape<Int>{index[1], 0};
    for (const Int tap : index_at(taps, number)) {
      const std::size_t axis = source.size();
      const auto& [stride, dilation, low, high] = convolution.axes[axis - 2];
      const Int shift = tap * dilation - low;
      const Int place = convolution.backward ? floor_div(index[axis] - shift, stride) : index[axis] * stride + shift;
      if (place < 0 || place >= data.shape[axis] || (convolution.backward && place * stride + shift != index[axis]))
        break;
      source.push_back(place);
      weight.push_back(tap);
    }
    if (source.size() < index.size()) continue;
    const Int pixel = address(data, source);
    const Int filter = address(weights, weight);
    for (Int channel = 0; channel < summed; ++channel) {
      add_product(sum, load(input_slots, pixel + channel * data.strides[1]),
                  load(input_slots + 1, filter + channel * weights.strides[convolution.backward ? 0 : 1]));
    }
  }
  return sum;
}

Reference::Value Reference::finished(Value sum, const Epilogue<Layout<Size>>& epilogue, std::size_t slots,
                                     const Shape<Int>& shape, const Shape<Int>& index) const {
  const double scale = rounded(compute_type(operation_.dtype), epilogue.scale);
  if (epilogue.empty()) return sum;
  Value total;
  add_product(total, sum, {scale, std::abs(scale)});
  for (const Addend addend : all_addends) {
    if (!epilogue.addends[addend]) continue;
    const Int offset = address(broadcast(buffers_[slots + addend].layout, shape).value(), index);
    add_product(total, load(slots + addend, offset), {1, 1});
  }
  return {activate(epilogue.activation, total.value), total.magnitude * steepest};
}

Reference::Expected Reference::at(const Shape<Int>& index) {
  const Convolution* convolution = std::get_if<Convolution>(&operation_.kind);
  const auto [value, magnitude] =
      finished(convolution != nullptr ? convolved(*convolution, index) : product(levels_.size() - 1, index),
               operation_.epilogue, addend_slots, output().layout.shape, index);
  const DType inputs = operation_.dtype;
  const DType results = operation_.result_dtype;
  if (!is_float(inputs)) return {rounded(results, value), 0};
  const BackToBack* pair = std::get_if<BackToBack>(&operation_.kind);
  const int epilogues = (operation_.epilogue.empty() ? 0 : 1) + (pair == nullptr || pair->between.empty() ? 0 : 1);
  // Tensor cores for 8-bit floats keep only about 14 bits of a running sum.
  const int digits = info(inputs).bytes == 1 ? 13 : info(compute_type(inputs)).digits;
  const double intermediates = std::max(0.0, static_cast<double>(operation_.inputs.size()) - 2);
  if (small_integers_ && epilogues == 0 && intermediates == 0 && magnitude <= std::ldexp(1, digits)) {
    return {rounded(results, value), 0};
  }
  // Each addition may truncate, in any order; that also covers the reference's own roundings.
  const double roundings = terms_ + 1 + epilogues * epilogue_roundings;
  const double summing = roundings * std::ldexp(magnitude, 1 - digits) +
                         intermediates * std::ldexp(magnitude, -info(intermediate_type(inputs)).digits);
  const double storing = std::ldexp(std::abs(value) + summing, -info(results).digits);
  return {value, summing + storing + roundings * tiniest(compute_type(inputs)) + tiniest(results),
          intermediate_may_overflow_ || passes_range(compute_type(inputs), magnitude)};
}

}  // namespace stridewise::lowering
