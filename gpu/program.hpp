// A proved program, prepared for a device: an einsum of any number of operands, a convolution, or two matmuls.
#pragma once

#include <stridewise/gpu/executable.hpp>
#include <stridewise/lowering/check/program.hpp>

namespace stridewise::gpu {

/// As with Executable, it owns its temporaries, so runs must not overlap in time.
class ProgramExecutable {
 public:
  /// Throws Error unless the target is cublas or cublaslt, and Undecided for a fused step that our kernel does not
  /// take.
  ProgramExecutable(Device& device, lowering::BoundProgram bound);

  /// Enqueues every stage, with no wait and no allocation on the device.
  /// Throws Error for memory that is misaligned, or an output that overlaps another tensor.
  void run(const lowering::Tensors& tensors, Stream stream = nullptr) const;

  /// What runs each step of each stage, in words.
  [[nodiscard]] std::vector<std::string> describe() const;

 private:
  void run_fused(const std::vector<std::byte*>& zeros, Stream stream) const;

  lowering::BoundProgram bound_;
  std::shared_ptr<char> one_;
  std::vector<std::shared_ptr<char>> temporaries_;
  std::vector<Executable> stages_;
  Launch fused_;
  std::string fused_words_;
};

}  // namespace stridewise::gpu
