// Element types.
#pragma once

#include <array>
#include <string_view>

#include <stridewise/algebra/integer.hpp>

namespace stridewise {

enum class DType { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

struct DTypeInfo {
  std::string_view name;
  Int bytes;
  /// Significant binary digits: the hidden bit of a float counts, the sign does not.
  int digits;
  /// The greatest finite value.
  double largest;
};

/// Inside `info`, GCC would copy it to the stack in each call.
inline constexpr std::array<DTypeInfo, 15> dtype_table{{
    {"f64", 8, 53, 0x1.fffffffffffffp1023},
    {"f32", 4, 24, 0x1.fffffep127},
    {"f16", 2, 11, 65504},
    {"bf16", 2, 8, 0x1.fep127},
    {"f8e4m3", 1, 4, 448},
    {"f8e5m2", 1, 3, 57344},
    {"i8", 1, 7, 0x1p7 - 1},
    {"i16", 2, 15, 0x1p15 - 1},
    {"i32", 4, 31, 0x1p31 - 1},
    {"i64", 8, 63, 0x1p63},
    {"u8", 1, 8, 0x1p8 - 1},
    {"u16", 2, 16, 0x1p16 - 1},
    {"u32", 4, 32, 0x1p32 - 1},
    {"u64", 8, 64, 0x1p64},
    {"bool", 1, 1, 1},
}};

constexpr DTypeInfo info(DType type) { return dtype_table.at(static_cast<std::size_t>(type)); }

constexpr bool is_float(DType type) { return type <= DType::f8e5m2; }
constexpr bool is_integer(DType type) { return type >= DType::i8 && type <= DType::u64; }
constexpr bool is_signed(DType type) { return type <= DType::i64; }

/// Whether every value of `from` is a value of `to`.
constexpr bool holds_exactly(DType to, DType from) {
  return info(to).digits >= info(from).digits && info(to).largest >= info(from).largest &&
         (is_float(to) || !is_float(from)) && (is_signed(to) || !is_signed(from));
}

/// Throws Error, which lists the types.
DType parse_dtype(std::string_view name);

}  // namespace stridewise
