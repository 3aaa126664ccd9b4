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
    Launch launch;
    std::string words;
  };

  lowering::ProvedPlan proved_;
  std::vector<std::shared_ptr<char>> scratch_;
  std::vector<Stage> stages_;
};

/// Compiles the kernels of these plans and tilings on all cores, so that preparing them later finds them ready.
void compile_ahead(Device& device, std::span<const std::pair<lowering::ProvedPlan, std::size_t>> plans);

}  // namespace stridewise::gpu
