// The elements of a tensor during a run: a strided view of numbers that were computed, given or stored.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include <stridewise/algebra/small_vector.hpp>
#include <stridewise/graph/stored.hpp>

namespace stridewise {

using Extents = SmallVector<Int>;

struct Values {
  enum class Storage {
    doubles,
    numbers,
    stored,   ///< Elements of `stored_type`, at any alignment
    formula,  ///< A function from an address to a Number
  };

  /// Row-major, and not yet filled.
  template <class Real>
  static std::pair<Values, Real*> allocate(const Extents& shape);
  /// One number at every index of `rank` axes of extent 1.
  static Values uniform(Number value, std::size_t rank);
  static Values of(const StoredPointer& tensor);

  [[nodiscard]] Int count() const;
  [[nodiscard]] Number at(Int address) const;
  /// The elements at `address`, `address + step` and so on. They are in `buffer` unless they lie so already.
  template <class Real>
  const Real* row(Int address, Int step, Int length, Real* buffer) const;
  /// The same for a range of row-major positions. `buffer` grows as needed.
  template <class Real>
  const Real* range(Int first, Int length, std::vector<Real>& buffer) const;
  [[nodiscard]] std::vector<Number> numbers() const;
  /// The same elements in memory of their own.
  template <class Real>
  [[nodiscard]] Values copied() const;

  Extents shape;
  Extents strides;
  Int offset = 0;
  Storage storage = Storage::doubles;
  const void* data = nullptr;
  std::shared_ptr<const void> owner;
  DType stored_type = DType::f64;
  /// Unless it is 0, each element is read as moved by up to two roundings of `stored_type`, by an amount that only
  /// this number and the element's magnitude decide. Elements of few digits, and extreme ones, stay as they are.
  std::uint32_t perturbation = 0;
};

Extents row_major_strides(const Extents& shape);

/// Up to `row_capacity` consecutive row-major positions, along which each operand's address moves by a fixed step.
struct Row {
  static constexpr std::size_t max_operands = 3;

  Int position;
  Int length;
  std::array<Int, max_operands> addresses;
  std::array<Int, max_operands> steps;
};
inline constexpr Int row_capacity = 512;

/// Covers `length` positions of `shape` from `first` on. An operand's axis of extent 1 is repeated.
void for_each_row(const Extents& shape, std::span<const Values* const> operands, Int first, Int length,
                  const std::function<void(const Row&)>& visit);

}  // namespace stridewise
