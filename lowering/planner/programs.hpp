// The search for a program. Nothing here is trusted.
#pragma once

#include <stridewise/lowering/check/program.hpp>
#include <stridewise/lowering/planner/planner.hpp>

namespace stridewise::lowering {

/// Any einsum, a convolution or two matmuls, proved. With symbolic sizes, costs are compared at the `typical` ones.
/// Throws Error for an operation that is not valid, or a type that the target lacks.
ProvedProgram lower(const Operation& operation, const Target& target, Preferences preferences = {},
                    const Bindings& typical = {});

/// A program in the making.
class Builder {
 public:
  Builder(const Operation& asked, const Target& target, Preferences wished, const Bindings& given);

  /// Gives its slot.
  std::size_t new_temporary(DType dtype, const Layout<Size>& layout);
  /// A stage on these views of its buffers.
  Stage& add_stage(const std::string& equation, const PerOperand<std::size_t>& slots,
                   const PerOperand<Layout<Size>>& views, const Epilogue<Layout<Size>>& epilogue);
  /// A stage on whole buffers. One that writes the output gets the operation's epilogue.
  void add_whole(const std::string& equation, const PerOperand<std::size_t>& slots,
                 const Epilogue<Layout<Size>>& inner = {});
  /// Copies a buffer into a new temporary, whose slot it gives.
  std::size_t add_copy(std::size_t slot, DType dtype, const Layout<Size>& layout);

  [[nodiscard]] const Target& target() const { return target_; }

  const Operation& operation;
  Preferences preferences;
  SizeSpace space;
  Bindings typical;
  std::vector<BufferOf<Size>> buffers;
  Program program;

 private:
  const Target& target_;
};

/// The operands two at a time, in the order of least work.
void add_products(Builder& builder, const Einsum& einsum);
void add_products(Builder& builder, const BackToBack& pair);
/// A stage for each box of positions that see the same taps.
void add_products(Builder& builder, const Convolution& convolution);

}  // namespace stridewise::lowering
