#include <algorithm>
#include <cmath>

#include <stridewise/verifier/refutation/inputs.hpp>

namespace stridewise {
namespace {

using Kind = ModelInputs::Kind;

constexpr Int max_input_elements = 1 << 24;
/// An input that may be this great is no index.
constexpr Int greatest_index = 1 << 24;

bool is_mask(const Node& input) {
  std::string name = input.name;
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return input.type == DType::boolean || name.find("mask") != std::string::npos;
}

/// A row that is masked whole is rare in practice, and comes last.
bool mask_element(Kind kind, Int row, Int column, Int length, std::size_t bits) {
  switch (kind) {
    case Kind::plain: return column < length - (row + 1) % length;  // Padded on the right
    case Kind::negative: return column < length - row % length;
    case Kind::unmasked: return true;
    case Kind::zeros: return column == 0;
    case Kind::flags: return bits % 2 == 0;
    default: return column == 0 || bits % 2 == 0;
  }
}

Number real_element(Kind kind, std::size_t bits) {
  const Number magnitude = static_cast<Number>(1 + bits / 2 % 128) / 64;
  const Number value = bits % 2 == 0 ? magnitude : -magnitude;
  switch (kind) {
    case Kind::negative: return -magnitude;
    case Kind::positive: return magnitude;
    case Kind::tiny: return std::ldexp(value, -20);
    case Kind::large: return value * 32;
    case Kind::zeros: return 0;
    case Kind::flags: return static_cast<Number>(bits % 2);
    case Kind::wide: return std::ldexp(value, static_cast<int>(bits / 256 % 21) - 10);
    default: return value;
  }
}

Int integer_element(Kind kind, std::optional<Int> limit, std::size_t bits) {
  const auto below = [&](Int count) { return static_cast<Int>(bits % static_cast<std::size_t>(count)); };
  if (kind == Kind::zeros) return 0;
  if (kind == Kind::unmasked) return std::min<Int>(limit.value_or(1), 1);
  if (kind == Kind::flags) return below(std::min<Int>(limit.value_or(1), 1) + 1);
  if (limit) return kind == Kind::large ? *limit - below(std::min<Int>(*limit + 1, 3)) : below(*limit + 1);
  return kind == Kind::negative ? -below(9) : below(kind == Kind::large || kind == Kind::wide ? 1000 : 9);
}

}  // namespace

Array ModelInputs::drawn(NodeId id, const Bindings& sizes, Kind kind, const Limits& limits) const {
  const Node& input = graph_[id];
  Array array{input.type, shape_at(input, sizes)};
  const Int count = element_count(array.shape);
  if (count > max_input_elements) throw Undecided("the graph is too large to run at these sizes");
  array.values.resize(count);
  const bool mask = is_mask(input) && (!is_float(input.type) || kind != Kind::large);
  const std::optional<Int> limit = limits.contains(id) ? std::optional(limits.at(id)) : std::nullopt;
  const Int length = array.shape.empty() ? 1 : array.shape.back();
  const std::size_t seed = hash_combine(std::hash<std::string>{}(input.name), static_cast<std::size_t>(kind));
  for (Int position = 0; position < count; ++position) {
    const std::size_t bits = hash_combine(hash_combine(seed, static_cast<std::size_t>(position)), 1) >> 8U;
    Number& value = array.values[position];
    if (mask) {
      value = mask_element(kind, position / length, position % length, length, bits) ? 1 : 0;
    } else if (is_float(input.type)) {
      value = real_element(kind, bits);
      if (info(input.type).digits < info(DType::f32).digits) value = round_to(input.type, value);
      if (!std::isfinite(value)) value = 1;
    } else {
      const Int wish = favoured.empty() ? -1 : favoured[(position + static_cast<Int>(kind)) % std::ssize(favoured)];
      const Int counted = limit ? position % (*limit + 1) : position;  // Distinct, as the places of a scatter must be
      const bool granted = position < std::ssize(favoured) && limit && wish <= *limit;
      value = round_to(input.type, static_cast<Number>(granted                  ? wish
                                                       : kind == Kind::counting ? counted
                                                                                : integer_element(kind, limit, bits)));
    }
  }
  return array;
}

std::optional<Arrays> ModelInputs::accepted(const Bindings& sizes, RunOptions options) {
  if (!fits(sizes, options)) return std::nullopt;
  for (const Kind kind : {Kind::zeros, Kind::unmasked, Kind::flags, Kind::plain, Kind::positive, Kind::counting}) {
    Arrays inputs;
    for (const NodeId id : graph_.inputs) {
      if (requirements_.needs(id)) inputs[graph_[id].name] = drawn(id, sizes, kind, {});
    }
    if (requirements_.run(sizes, inputs, options).failed == nullptr) return inputs;
  }
  return std::nullopt;
}

bool ModelInputs::admits(const Bindings& sizes, RunOptions options) { return accepted(sizes, options).has_value(); }

/// The greatest value that each input may be filled with, by bisection.
ModelInputs::Limits ModelInputs::limits_at(const Bindings& sizes, RunOptions options) {
  Limits limits;
  std::optional<Arrays> inputs = accepted(sizes, options);
  for (const NodeId id : inputs ? graph_.inputs : std::vector<NodeId>()) {
    const Node& input = graph_[id];
    if (!is_integer(input.type) || is_mask(input) || !requirements_.needs(id)) continue;
    std::vector<Number>& values = inputs->at(input.name).values;
    const std::vector<Number> original = values;
    const auto allows = [&](Int value) {
      std::ranges::fill(values, static_cast<Number>(value));
      return requirements_.run(sizes, *inputs, options).failed == nullptr;
    };
    Int refused = static_cast<Int>(std::min<double>(greatest_index, info(input.type).largest));
    if (!allows(refused)) {
      // The limit is most often the same at all sizes.
      const Limits& earlier = limits_.empty() ? limits : limits_.begin()->second;
      Int& limit = limits[id];
      const Int guess = earlier.contains(id) ? earlier.at(id) : 0;
      for (Int round = 0; limit + 1 < refused; ++round) {
        const Int middle =
            round < 2 && guess + round > limit && guess + round < refused ? guess + round : (limit + refused) / 2;
        (allows(middle) ? limit : refused) = middle;
      }
    }
    values = original;
  }
  return limits;
}

Arrays ModelInputs::draw(const Bindings& sizes, Kind kind, RunOptions options) {
  if (!limits_.contains(sizes)) limits_.emplace(sizes, limits_at(sizes, options));
  Arrays inputs;
  for (const NodeId id : graph_.inputs) inputs[graph_[id].name] = drawn(id, sizes, kind, limits_.at(sizes));
  return inputs;
}

}  // namespace stridewise
