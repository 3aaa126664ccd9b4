// `einsum` on a caller's arrays as they lie: planned and proved once for their layouts, and then run many times.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <stridewise/gpu/device.hpp>
#include <stridewise/lowering/run/cpu.hpp>

namespace stridewise::api {

/// All that a plan depends on.
struct EinsumKind {
  std::string equation;
  DType dtype = DType::f32;
  std::vector<Layout<Int>> inputs;
  /// Without one the result is dense.
  std::optional<Layout<Int>> output;
  /// Of each array's address 0, in bytes.
  Int alignment = 0;
  /// Null for the CPU. It must outlive the einsum.
  gpu::Device* device = nullptr;
};

/// On the CPU, threads may share one. On a device, its runs must be enqueued one after the other on one stream.
class Einsum {
 public:
  /// Throws Error for layouts that do not fit the equation, or a type that is no f64, f32, f16, bf16 or i32.
  explicit Einsum(EinsumKind kind);

  [[nodiscard]] const Layout<Int>& output() const { return *kind_.output; }
  /// The products that it forms, roughly.
  [[nodiscard]] double work() const { return work_; }

  /// Each pointer is an address 0. The output may overlap inputs: it gets what they gave before the call.
  /// A Stoppable may leave the output half written, but never one that overlaps an input.
  void run(std::span<const std::byte* const> inputs, std::byte* output, gpu::Stream stream = nullptr) const;

 private:
  using Storage = std::shared_ptr<char>;
  using Bytes = AddressSpan<Int>;

  struct Stage {
    std::function<void(const lowering::Memory&, gpu::Stream)> run;
    lowering::PerOperand<std::size_t> slots;
  };

  [[nodiscard]] Storage allocate(Int bytes) const;
  [[nodiscard]] bool may_overlap(std::span<const std::byte* const> inputs, const std::byte* output) const;
  void run_apart(std::span<const std::byte* const> inputs, std::byte* output, gpu::Stream stream) const;

  EinsumKind kind_;
  std::vector<Stage> stages_;
  double work_ = 0;
  /// The first and the last byte of each input, and then of the output.
  std::vector<Bytes> spans_;
  /// The temporaries share one block. Where each starts in it, and where the last ends.
  std::vector<Int> temporary_starts_{0};
  /// A device keeps the block, since allocating there waits for it.
  Storage temporaries_;
  Storage one_;

  /// For an output that overlaps an input: the same into a dense buffer, and the copy from there.
  mutable std::once_flag detour_planned_;
  mutable std::unique_ptr<const Einsum> into_buffer_, out_of_buffer_;
};

}  // namespace stridewise::api
