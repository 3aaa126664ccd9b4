// A constant tensor, such as a weight, that stays where it lies.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <stridewise/graph/function.hpp>

namespace stridewise {

/// Dense, row-major and little-endian, at any alignment. Safe to share among threads.
class Stored {
 public:
  /// `owner` keeps `bytes` alive: a mapped file, say. Throws Error if their number does not fit the shape.
  Stored(DType element_type, std::vector<Int> extents, std::span<const std::byte> data,
         std::shared_ptr<const void> owner);

  /// Exact, also for 64-bit integers.
  [[nodiscard]] Number operator[](Int position) const;
  [[nodiscard]] Int count() const { return std::ssize(bytes) / info(type).bytes; }
  /// Whether there is an element, and all have the same bits.
  [[nodiscard]] bool is_uniform() const;

  struct Range {
    double least;
    double greatest;
  };
  /// Both ends are infinite if an element is NaN. The first call reads every element.
  [[nodiscard]] Range range() const;

  const DType type;
  const std::vector<Int> shape;
  const std::span<const std::byte> bytes;
  /// What terms read it by. No other tensor of this process has it.
  const std::string name;

 private:
  std::shared_ptr<const void> owner_;
  mutable std::once_flag scanned_;
  mutable Range range_{};
};

using StoredPointer = std::shared_ptr<const Stored>;

/// A tensor that owns `values`, each rounded to `type`.
StoredPointer make_stored(DType type, std::vector<Int> shape, std::span<const Number> values);

/// The bytes of `values`, each rounded to `type`.
std::vector<std::byte> encode_elements(DType type, std::span<const Number> values);

}  // namespace stridewise
