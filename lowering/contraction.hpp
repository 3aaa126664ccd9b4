// A two-operand einsum on views, with an epilogue: the question that a plan answers.
#pragma once

#include <string>
#include <vector>

#include <stridewise/lowering/plan.hpp>

namespace stridewise::lowering {

template <class S>
struct ContractionOf {
  /// In NumPy's grammar. With one operand it may only move elements, and the right layout is not used.
  std::string equation;
  PerOperand<Layout<S>> layouts;
  DType dtype = DType::f32;
  DType result_dtype = dtype;
  /// Each operand's address 0 lies at a multiple of this many bytes. Executors check it.
  Int alignment = 16;
  Epilogue<Layout<S>> epilogue;  ///< An addend broadcasts to the result's shape, as in NumPy.

  [[nodiscard]] DType type_of(Operand operand) const { return operand == result ? result_dtype : dtype; }
  [[nodiscard]] bool has(Operand operand) const { return operand != right || equation.find(',') != std::string::npos; }
};

using Contraction = ContractionOf<Int>;

ContractionOf<Size> with_symbols(const Contraction& contraction);
PlanOf<Size> with_symbols(const Plan& plan);
/// Throws Error for a symbol without a value.
Contraction at_sizes(const ContractionOf<Size>& contraction, const Bindings& sizes);

/// The equation of NumPy's `matmul` on operands of these shapes. Throws Error if they do not fit.
std::string matmul_equation(const Shape<Int>& left_shape, const Shape<Int>& right_shape);

/// The shape that the equation gives. Throws Error if the operands do not fit it.
Shape<Int> result_shape(const std::string& equation, const Shape<Int>& left_shape, const Shape<Int>& right_shape);

/// An addend as a layout of the result's shape, and when it is one. Throws Error if it never is.
Conditional<Size> broadcast_addend(Addend addend, const Layout<Size>& layout, const Shape<Size>& shape);

/// The contraction as one nest. Loop `j`, counting the result's axes first and then the summed
/// indices in the order of their first use, has the position `index_variable(j)`.
template <class S>
struct IndicesOf {
  NestOf<S> nest;
  std::vector<std::string> names;
  Epilogue<Layout<S>> epilogue;  ///< Its addends have the result's shape.
  Condition fits;                ///< Where the layouts fit the equation.
};

using Indices = IndicesOf<Int>;

/// Throws Error if the layouts do not fit the equation, or an address overflows.
Indices indices_of(const Contraction& contraction);
IndicesOf<Size> indices_of(const ContractionOf<Size>& contraction);

/// Sizes that must not overflow, since executors count bytes, and distances between addresses.
std::vector<Size> measures_of(const Layout<Size>& layout);

/// The element type of one of a plan's buffers.
template <class S>
DType buffer_type(const ContractionOf<S>& contraction, const PlanOf<S>& plan, std::size_t buffer) {
  return buffer < first_scratch ? contraction.type_of(static_cast<Operand>(buffer))
                                : plan.scratch.at(buffer - first_scratch).dtype;
}

}  // namespace stridewise::lowering
