// What a user asks to have lowered, where one contraction may not be enough: the question that a program answers.
#pragma once

#include <stridewise/algebra/facts.hpp>
#include <stridewise/lowering/contraction.hpp>

namespace stridewise::lowering {

inline constexpr std::size_t max_operands = 32;

struct Einsum {
  std::string equation;  ///< In NumPy's grammar, of any number of operands.

  friend bool operator==(const Einsum&, const Einsum&) = default;
};

/// The cross-correlation of images [n, channels, spatial...] with weights [filters, channels / groups, taps...].
/// Output position `o` and tap `t` meet the image at `o*stride + t*dilation - low`.
struct Convolution {
  struct Axis {
    Int stride = 1;
    Int dilation = 1;
    Int low = 0;  ///< Zeros before the image
    Int high = 0;

    friend bool operator==(const Axis&, const Axis&) = default;
  };

  std::vector<Axis> axes;
  Int groups = 1;
  /// The gradient with respect to the images: the first operand has the output's shape, and the result the images'.
  bool backward = false;
  /// Each shape is written with its second axis last: NHWC, and weights [filters, taps..., channels / groups].
  bool channels_last = false;

  /// The layout with its axes in the order above.
  [[nodiscard]] Layout<Size> channels_first(const Layout<Size>& layout) const;

  friend bool operator==(const Convolution&, const Convolution&) = default;
};

/// `between(a @ b) @ c`, with NumPy's `matmul`. The addends of `between` have the intermediate type.
struct BackToBack {
  Epilogue<Layout<Size>> between;

  friend bool operator==(const BackToBack&, const BackToBack&) = default;
};

struct Operation {
  std::variant<Einsum, Convolution, BackToBack> kind;
  std::vector<Layout<Size>> inputs;
  Layout<Size> output;
  DType dtype = DType::f32;
  DType result_dtype = dtype;
  Int alignment = 16;
  Epilogue<Layout<Size>> epilogue;
  Facts facts;  ///< About the symbols
};

/// The type to which a product of some of the operands is rounded before it meets the next.
constexpr DType intermediate_type(DType inputs) { return info(inputs).bytes == 1 ? compute_type(inputs) : inputs; }

Operation operation_of(const Contraction& contraction);
/// The same, if it is an einsum of two operands at constant sizes.
std::optional<Contraction> contraction_of(const Operation& operation);

/// With the symbols replaced by their values. Throws Error for one that has none.
Operation at_sizes(Operation operation, const Bindings& sizes);

/// The result's shape; for a gradient, the least that would do. Throws Error if the inputs do not fit.
Shape<Size> output_shape(const Operation& operation);
/// The shape of `a @ b`.
Shape<Size> matmul_shape(const Shape<Size>& a, const Shape<Size>& b);

/// Throws Error for an operation that makes sense at no sizes, and Undecided for a symbolic spatial size.
void check_operation(const Operation& operation);

/// Buffers are numbered so. Temporaries follow the inputs.
enum Slot : std::size_t {
  output_slot,
  addend_slots,
  inner_addend_slots = addend_slots + 2,
  one_slot =
      inner_addend_slots + 2,  ///< The number 1, against which a lone operand is summed. The executor supplies it.
  input_slots,
};

template <class S>
struct BufferOf {
  DType dtype;
  Layout<S> layout;
};

/// Those that the operation lacks are empty.
std::vector<BufferOf<Size>> buffers_of(const Operation& operation);
std::vector<Layout<Size>> layouts_of(const Operation& operation);

/// `out`, `bias`, `inner_bias`, `in0`, `temporary0`, ... With two inputs they are `a` and `b`, and the output is `c`.
std::string slot_name(std::size_t slot, std::size_t inputs);

}  // namespace stridewise::lowering
