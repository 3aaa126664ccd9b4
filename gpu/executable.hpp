// A proved plan, prepared for a device.
#pragma once

#include <stridewise/gpu/device.hpp>
#include <stridewise/lowering/run/cpu.hpp>

namespace stridewise::gpu {

/// It owns its scratch and shares its device's workspace, so runs must not overlap in time.
class Executable {
 public:
  /// Compiles kernels, asks the library's heuristics and allocates. `tiling` is as in `kernel_for`.
  /// Throws Error unless the plan's target is cublas or cublaslt.
  Executable(Device& device, lowering::ProvedPlan proved, std::size_t tiling = 0);

  /// Enqueues the plan, with no wait and no allocation on the device, so it can be captured in a CUDA graph.
  /// Throws Error for memory that is misaligned, or a result that overlaps an input.
  void run(const lowering::Memory& memory, Stream stream = nullptr) const;

  [[nodiscard]] const lowering::ProvedPlan& proved() const { return proved_; }
  /// What runs each step, in words.
  [[nodiscard]] std::vector<std::string> describe() const;

 private:
  struct Stage {
    lowering::PerOperand<lowering::Pointer> starts;
    lowering::PerOperand<Int> element_bytes;
    lowering::PerAddend<std::optional<Int>> addend_offsets;
    Launch launch;
    std::string words;
  };

  /// False if the library has no kernel for a call with its epilogue.
  bool prepare(Device& device, const lowering::Plan& plan, std::size_t tiling);

  lowering::ProvedPlan proved_;
  std::vector<std::shared_ptr<char>> scratch_;
  std::vector<Stage> stages_;
};

/// Throws Error unless it is cublas or cublaslt.
void check_runs_on_cuda(const lowering::Target& target);

TypedNest typed_nest(const lowering::ProvedPlan& proved, const lowering::Step& step);

/// A plan and the choice of its kernels' tiles.
using Variant = std::pair<lowering::ProvedPlan, std::size_t>;

/// Compiles their kernels on all cores, so that preparing them later finds those ready.
void compile_ahead(Device& device, std::span<const Variant> variants);

/// Calls `work` with each number below `count`, on all cores.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace stridewise::gpu
