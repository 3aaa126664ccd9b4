#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/stored.hpp>
#include <stridewise/graph/vectorised.hpp>

namespace stridewise {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::string next_name() {
  static std::atomic<std::uint64_t> serial;
  return fmt::format("%stored {}", serial++);
}

/// The bits of the least and the greatest float. Flipping a negative one's magnitude orders them as integers.
template <class Bits>
[[gnu::always_inline]] inline std::pair<Bits, Bits> extreme_bits(std::span<const std::byte> bytes) {
  const auto ordered = [](Bits bits) {
    return static_cast<Bits>(bits < 0 ? bits ^ std::numeric_limits<Bits>::max() : bits);
  };
  Bits least = std::numeric_limits<Bits>::max();
  Bits greatest = std::numeric_limits<Bits>::min();
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    least = std::min(least, ordered(bits));
    greatest = std::max(greatest, ordered(bits));
  }
  return {ordered(least), ordered(greatest)};
}

template <class Bits>
[[gnu::always_inline]] inline Stored::Range range_by_bits(DType type, std::span<const std::byte> bytes) {
  const auto [least, greatest] = extreme_bits<Bits>(bytes);
  const auto value = [&](Bits bits) { return load_element(type, std::as_bytes(std::span(&bits, 1)).data()); };
  return {value(least), value(greatest)};
}

STRIDEWISE_VECTORISED Stored::Range range_of_floats(DType type, std::span<const std::byte> bytes) {
  switch (info(type).bytes) {
    case 1: return range_by_bits<std::int8_t>(type, bytes);
    case 2: return range_by_bits<std::int16_t>(type, bytes);
    case 4: return range_by_bits<std::int32_t>(type, bytes);
    default: return range_by_bits<std::int64_t>(type, bytes);
  }
}

}  // namespace

Stored::Stored(DType element_type, std::vector<Int> extents, std::span<const std::byte> data,
               std::shared_ptr<const void> owner)
    : type(element_type), shape(std::move(extents)), bytes(data), name(next_name()), owner_(std::move(owner)) {
  Int needed = info(type).bytes;
  bool valid = true;
  for (const Int extent : shape) valid &= extent >= 0 && !__builtin_mul_overflow(needed, extent, &needed);
  if (!valid || needed != std::ssize(bytes)) {
    throw Error(fmt::format("{} bytes are no tensor {}[{}]", bytes.size(), info(type).name, fmt::join(shape, ", ")));
  }
}

Number Stored::operator[](Int position) const {
  const std::byte* place = &bytes[position * info(type).bytes];
  if (type != DType::i64 && type != DType::u64) return load_element(type, place);
  std::uint64_t bits = 0;
  std::memcpy(&bits, place, sizeof bits);
  return type == DType::i64 ? static_cast<Number>(static_cast<Int>(bits)) : static_cast<Number>(bits);
}

bool Stored::is_uniform() const {
  const auto width = static_cast<std::size_t>(info(type).bytes);
  return !bytes.empty() && std::memcmp(bytes.data(), bytes.data() + width, bytes.size() - width) == 0;
}

Stored::Range Stored::range() const {
  std::call_once(scanned_, [&] {
    range_ = {infinity, -infinity};
    if (is_float(type) && count() > 0) range_ = range_of_floats(type, bytes);
    for (Int position = 0; !is_float(type) && position < count(); ++position) {
      const auto value = static_cast<double>((*this)[position]);
      range_ = {std::min(range_.least, value), std::max(range_.greatest, value)};
    }
    if (std::isnan(range_.least) || std::isnan(range_.greatest)) range_ = {-infinity, infinity};
  });
  return range_;
}

std::vector<std::byte> encode_elements(DType type, std::span<const Number> values) {
  const auto width = static_cast<std::size_t>(info(type).bytes);
  std::vector<std::byte> bytes(values.size() * width);
  for (std::byte* place = bytes.data(); const Number value : values) {
    if (is_float(type)) {
      store_element(type, place, static_cast<double>(value));
    } else {
      const auto bits = static_cast<Int>(round_to(DType::i64, round_to(type, std::isfinite(value) ? value : 0)));
      std::memcpy(place, &bits, width);
    }
    place += width;
  }
  return bytes;
}

StoredPointer make_stored(DType type, std::vector<Int> shape, std::span<const Number> values) {
  const auto bytes = std::make_shared<const std::vector<std::byte>>(encode_elements(type, values));
  return std::make_shared<const Stored>(type, std::move(shape), *bytes, bytes);
}

}  // namespace stridewise
