// What the executor needs of a GPU. The CUDA one is a module that is loaded on demand, so that nothing else depends on
// CUDA's libraries; the tests have one that runs the same kernels on the host.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <stridewise/gpu/kernel.hpp>

namespace stridewise::gpu {

/// A cudaStream_t.
using Stream = void*;

/// Enqueues work. It neither waits for the device nor allocates there.
using Launch = std::function<void(const kernels::Arguments&, Stream)>;

/// One row-major library call, but for its pointers.
struct LibraryCall {
  bool light;  ///< cuBLASLt, and not cuBLAS.
  DType inputs, results, compute;
  lowering::Call call;  ///< Its offsets are unused.
  lowering::PerOperand<lowering::Matrix> matrices;
  /// The matrices are those of `Arguments::table`, and not a strided batch.
  bool pointer_array;
  lowering::Epilogue<Int> epilogue;  ///< Each addend is given by its alignment.
  lowering::PerOperand<Int> alignments;
};

/// Failures throw Undecided, but for a lack of memory, which is an Error. Only `compile` may be called by several
/// threads at once.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Aligned to 256 bytes.
  virtual std::shared_ptr<char> allocate(Int bytes) = 0;
  /// Among host and device memory, after all earlier work and before any later.
  virtual void copy(void* to, const void* from, Int bytes) = 0;

  virtual Launch compile(const Kernel& kernel, const std::string& source) = 0;
  /// Empty if the library has no kernel for these arguments.
  virtual Launch prepare(const LibraryCall& call) = 0;

  /// Captures what `enqueue` launches in a graph, and gives the median seconds of its replays.
  virtual double time(const std::function<void(Stream)>& enqueue) = 0;
};

/// The first CUDA device. Throws Undecided, which says what is missing.
std::unique_ptr<Device> open_device();

}  // namespace stridewise::gpu
