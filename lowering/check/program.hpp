// A program is a list of stages, each a contraction with its proved plans, on views of an operation's buffers.
//
// Running example: a 3 x 3 convolution with padding 1. The inner pixels see all nine taps, and are one stage on a view
// of overlapping windows. Each edge and each corner is another, with fewer taps. So padding is never stored.
#pragma once

#include <memory>

#include <stridewise/lowering/check/guarded.hpp>
#include <stridewise/lowering/check/schedule.hpp>
#include <stridewise/lowering/operation.hpp>

namespace stridewise::lowering {

/// A witness: index `i` of a stage is index `start + step*i` of the convolution.
struct Slice {
  Int start = 0;
  Int step = 1;
};

/// One that writes the output has the operation's addends, and any other the inner ones.
struct Stage {
  GuardedPlan plan;
  PerOperand<std::size_t> slots;
  /// Of a part of a convolution, for each spatial axis. A gradient's taps are counted from the last.
  std::vector<Slice> positions, taps;

  [[nodiscard]] std::size_t slot_of(Addend addend) const {
    return (slots[result] == output_slot ? addend_slots : inner_addend_slots) + std::size_t{addend};
  }
};

struct Program {
  std::vector<BufferOf<Size>> temporaries;
  std::vector<Stage> stages;
  std::optional<TileSchedule> fused;  ///< In place of stages, for two matmuls back to back.
};

/// `ngcxyrs,gkcrs->ngkxy`: the equation of a part of a convolution.
std::string window_equation(std::size_t spatial_axes);

class BoundProgram;

/// A program that computes its operation, at all sizes that satisfy the facts and the guard. Only `prove` makes one.
class ProvedProgram {
 public:
  [[nodiscard]] const Operation& operation() const { return proved_->operation; }
  [[nodiscard]] const Target& target() const { return *proved_->target; }
  [[nodiscard]] const Program& program() const { return proved_->program; }
  [[nodiscard]] const SizeSpace& space() const { return proved_->space; }
  /// Where the shapes fit, and the result's elements lie apart.
  [[nodiscard]] const Condition& guard() const { return proved_->guard; }
  /// By slot, with the temporaries.
  [[nodiscard]] std::span<const BufferOf<Size>> buffers() const { return proved_->buffers; }

  /// `sizes` are in the order of `space().symbols`. Throws Error for sizes at which it is not proved.
  [[nodiscard]] BoundProgram instantiate(std::span<const Int> sizes = {}) const;

 private:
  friend ProvedProgram prove(const Operation& operation, const Target& target, Program program);

  struct Proved {
    Operation operation;
    const Target* target;
    Program program;
    SizeSpace space;
    Condition guard;
    std::vector<BufferOf<Size>> buffers;
    Formulas formulas;
    Int passes;
    std::vector<BufferOf<Int>> numbered;  ///< With the number of a register in place of each size.
  };

  explicit ProvedProgram(Proved proved) : proved_(std::make_shared<const Proved>(std::move(proved))) {}

  std::shared_ptr<const Proved> proved_;
};

/// Where address 0 of each of an operation's tensors lies.
struct Tensors {
  std::vector<const std::byte*> inputs;
  std::byte* output;
  PerAddend<const std::byte*> addends{};
  PerAddend<const std::byte*> inner_addends{};

  /// By slot. The 1 is null.
  [[nodiscard]] std::vector<std::byte*> zeros() const;
};

/// A proved program at given sizes.
class BoundProgram {
 public:
  [[nodiscard]] const ProvedProgram& proved() const { return proved_; }
  [[nodiscard]] std::span<const BufferOf<Int>> buffers() const { return buffers_; }
  /// One for each stage, or none at all if the result is empty.
  [[nodiscard]] std::span<const ProvedPlan> plans() const { return plans_; }

  /// Throws Error unless each tensor is aligned, and the output overlaps none of the others.
  void check_memory(const Tensors& tensors) const;

 private:
  friend class ProvedProgram;
  explicit BoundProgram(ProvedProgram proved) : proved_(std::move(proved)) {}

  ProvedProgram proved_;
  std::vector<BufferOf<Int>> buffers_;
  std::vector<ProvedPlan> plans_;
};

/// Throws Refused, which names the obligation that failed. The target must outlive the proved program.
ProvedProgram prove(const Operation& operation, const Target& target, Program program);

}  // namespace stridewise::lowering
