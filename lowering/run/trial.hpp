// Operands in host memory for trying a plan, and the judgement of what it wrote.
//
// Every byte that is no element of an input is poison (NaN, as a float): the result, the gaps between elements, and a
// guard zone at each end. So a read of a gap spoils a sum, a missed element stays poison, and a stray write shows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/lowering/run/programs.hpp>

namespace stridewise::lowering {

enum class Values {
  /// From -2 to 2, so that every sum is exact and the result must match to the last bit.
  small_integers,
  /// Uniform in [-1, 1], or over the whole range of an i8.
  random,
};

class HostTensor {
 public:
  /// All poison. Throws Error for more than `most_bytes`.
  HostTensor(DType dtype, const Layout<Int>& layout);

  static constexpr Int most_bytes = Int{16} << 30;

  void fill(Values values, std::uint64_t seed);
  /// The array has the layout's shape. Its values are rounded to this tensor's type. Throws Error.
  void assign(const NpyArray& array);
  [[nodiscard]] NpyArray to_array() const;
  void poison();

  /// Everything, guard zones included. It starts at a multiple of 256 bytes from address 0.
  [[nodiscard]] std::span<std::byte> bytes() const { return {bytes_.get(), static_cast<std::size_t>(size_)}; }
  /// The distance from the start of `bytes` to address 0, which may lie outside.
  [[nodiscard]] Int zero_offset() const { return zero_offset_; }
  [[nodiscard]] std::byte* zero() const { return bytes_.get() + zero_offset_; }

  struct Poison {
    Int in_elements = 0;
    Int missing_elsewhere = 0;  ///< In elements' worth.
  };
  [[nodiscard]] Poison count_poison() const;

 private:
  /// Visits the elements in row-major order.
  template <class Visit>
  void for_each_element(const Visit& visit) const;

  DType dtype_;
  Layout<Int> layout_;
  Int size_;
  Int zero_offset_;
  std::unique_ptr<std::byte[], void (*)(void*)> bytes_;
};

struct Mismatch {
  Shape<Int> index;
  double got;
  double expected;
};

struct Judgement {
  Int elements = 0;
  Int compared = 0;  ///< With the reference. All are checked for poison.
  Int wrong = 0;
  Int unwritten = 0;
  Int stray_writes = 0;
  double largest_error = 0;
  /// The greatest error over its bound. Above 1 is wrong.
  double worst_ratio = 0;
  std::optional<Mismatch> first_wrong;
  /// The smallest box of indices that holds the wrong elements.
  Shape<Int> wrong_from, wrong_to;

  [[nodiscard]] bool right() const { return wrong == 0 && unwritten == 0 && stray_writes == 0; }
};

std::string to_string(const Judgement& judgement);

struct Trial {
  /// Seeded inputs and a poisoned result.
  Trial(const Contraction& contraction, Values values, std::uint64_t seed);

  [[nodiscard]] Memory memory() const {
    return {tensors[left].zero(),
            tensors[right].zero(),
            tensors[result].zero(),
            {addends[bias].zero(), addends[residual].zero()}};
  }

  /// Compares the result with plain loops in f64, under the error bound of docs/lowering.md. Where all the elements
  /// would take more than `most_products`, it takes a seeded sample that includes the first and the last.
  [[nodiscard]] Judgement judge(Int most_products = 50'000'000) const;

  Contraction contraction;
  Values values;
  PerOperand<HostTensor> tensors;
  PerAddend<HostTensor> addends;  ///< Empty where the epilogue has none.
};

/// The same for a program.
struct ProgramTrial {
  ProgramTrial(const ProvedProgram& proved, const Bindings& sizes, Values values, std::uint64_t seed);

  [[nodiscard]] Tensors memory() const;
  [[nodiscard]] Judgement judge(Int most_products = 50'000'000) const;

  BoundProgram bound;
  Operation operation;  ///< At the sizes
  Values values;
  std::vector<HostTensor> tensors;  ///< By slot
};

}  // namespace stridewise::lowering
