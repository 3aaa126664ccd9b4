// A two-operand einsum on views: the question that a plan answers.
#pragma once

#include <string>
#include <vector>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/lowering/plan.hpp>

namespace stridewise::lowering {

struct Contraction {
  std::string equation;  ///< In NumPy's grammar.
  PerOperand<Layout<Int>> layouts;
  DType dtype = DType::f32;
  DType result_dtype = dtype;
  /// Each operand's address 0 lies at a multiple of this many bytes. Executors check it.
  Int alignment = 16;

  [[nodiscard]] DType type_of(Operand operand) const { return operand == result ? result_dtype : dtype; }
};

/// The equation of NumPy's `matmul` on operands of these shapes. Throws Error if they do not fit.
std::string matmul_equation(const Shape<Int>& left_shape, const Shape<Int>& right_shape);

/// The shape that the equation gives. Throws Error if the operands do not fit it.
Shape<Int> result_shape(const std::string& equation, const Shape<Int>& left_shape, const Shape<Int>& right_shape);

/// The contraction as one nest. Loop `j`, counting the result's axes first and then the summed
/// indices in the order of their first use, has the position `index_variable(j)`.
struct Indices {
  Nest nest;
  std::vector<std::string> names;
};

/// Throws Error if the layouts do not fit the equation, or an address overflows.
Indices indices_of(const Contraction& contraction);

/// The element type of one of a plan's buffers.
DType buffer_type(const Contraction& contraction, const Plan& plan, std::size_t buffer);

/// The addresses at which a nest writes, or reads one operand, over its kept loops.
Layout<Int> kept_layout(const Nest& nest, Operand operand);

}  // namespace stridewise::lowering
