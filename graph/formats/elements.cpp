#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include <stridewise/graph/formats/elements.hpp>

namespace stridewise {
namespace {

template <class Stored>
Stored load(const std::byte* from) {
  Stored value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// A float of 8 or 16 bits: a sign, an exponent and a fraction.
struct NarrowFloat {
  explicit constexpr NarrowFloat(DType type)
      : fraction_bits(info(type).digits - 1),
        sign(1U << (8 * info(type).bytes - 1)),
        bias(static_cast<int>(sign >> (fraction_bits + 1)) - 1),
        not_a_number(sign - 1),
        overflow(type == DType::f8e4m3 ? not_a_number : not_a_number >> fraction_bits << fraction_bits) {}

  [[nodiscard]] double decode(unsigned bits) const {
    const unsigned magnitude = bits & (sign - 1);
    const int exponent = std::max(1, static_cast<int>(magnitude >> fraction_bits));
    double value = std::ldexp(magnitude - ((exponent - 1U) << fraction_bits), exponent - bias - fraction_bits);
    if (magnitude == overflow) value = std::numeric_limits<double>::infinity();
    if (magnitude > overflow || magnitude == not_a_number) value = std::numeric_limits<double>::quiet_NaN();
    return (bits & sign) != 0 ? -value : value;
  }

  [[nodiscard]] unsigned encode(double value) const {
    if (std::isnan(value)) return not_a_number;
    const unsigned negative = std::signbit(value) ? sign : 0;
    if (std::isinf(value)) return negative | overflow;
    const int exponent = std::max(1 - bias, std::ilogb(value));
    // A significand that rounds up to 2 carries into the exponent.
    const auto significand =
        static_cast<unsigned>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
    return negative | std::min(overflow, (static_cast<unsigned>(exponent + bias - 1) << fraction_bits) + significand);
  }

  int fraction_bits;
  unsigned sign;
  int bias;
  unsigned not_a_number;
  unsigned overflow;
};

std::uint64_t wrapped(double value) {
  if (!std::isfinite(value)) return 0;
  const auto magnitude = static_cast<std::uint64_t>(std::fmod(std::abs(value), 0x1p64));
  return value < 0 ? 0 - magnitude : magnitude;
}

}  // namespace

double load_element(DType type, const std::byte* from) {
  switch (type) {
    case DType::f64: return load<double>(from);
    case DType::f32: return load<float>(from);
    case DType::f16: return NarrowFloat(type).decode(load<std::uint16_t>(from));
    case DType::bf16: return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(from)} << 16U);
    case DType::f8e4m3:
    case DType::f8e5m2: return NarrowFloat(type).decode(load<std::uint8_t>(from));
    case DType::i8: return load<std::int8_t>(from);
    case DType::i16: return load<std::int16_t>(from);
    case DType::i32: return load<std::int32_t>(from);
    case DType::i64: return static_cast<double>(load<std::int64_t>(from));
    case DType::u8: return load<std::uint8_t>(from);
    case DType::u16: return load<std::uint16_t>(from);
    case DType::u32: return load<std::uint32_t>(from);
    case DType::u64: return static_cast<double>(load<std::uint64_t>(from));
    case DType::boolean: break;
  }
  return *from == std::byte{0} ? 0 : 1;
}

void store_element(DType type, std::byte* to, double value) {
  if (type == DType::f64) {
    std::memcpy(to, &value, sizeof value);
  } else if (type == DType::f32) {
    const auto single = static_cast<float>(value);
    std::memcpy(to, &single, sizeof single);
  } else {
    const std::uint64_t bits = is_float(type)     ? NarrowFloat(type).encode(value)
                               : is_integer(type) ? wrapped(value)
                                                  : static_cast<std::uint64_t>(value != 0);
    std::memcpy(to, &bits, static_cast<std::size_t>(info(type).bytes));
  }
}

}  // namespace stridewise
