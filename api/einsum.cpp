#include <cstdlib>

#include <fmt/core.h>
#include <stridewise/algebra/stop.hpp>
#include <stridewise/api/einsum.hpp>
#include <stridewise/gpu/executable.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/planner/programs.hpp>

namespace stridewise::api {
namespace {

using lowering::input_slots;

constexpr Int storage_alignment = 256;
constexpr Int most_stack_bytes = 8192;

lowering::BoundProgram planned(const EinsumKind& kind) {
  const DType dtype = kind.dtype;
  const bool integers = dtype == DType::i32 && kind.device == nullptr;
  if (!integers && (!is_float(dtype) || info(dtype).bytes == 1))
    throw Error(fmt::format("einsum takes f64, f32, f16, bf16 and on the CPU i32, and not {}", info(dtype).name));
  if (kind.inputs.empty() || kind.inputs.size() > lowering::max_operands)
    throw Error(fmt::format("einsum takes 1 to {} arrays", lowering::max_operands));
  lowering::Operation operation{.kind = lowering::Einsum{kind.equation}, .dtype = dtype, .alignment = kind.alignment};
  for (const Layout<Int>& input : kind.inputs) operation.inputs.push_back(symbolic(input));
  operation.output = kind.output ? symbolic(*kind.output) : dense(output_shape(operation));
  // BLAS has neither 16-bit types nor integers, and the CPU runs any target's plan.
  const bool blas = kind.device == nullptr && info(dtype).bytes >= 4;
  return lower(operation, lowering::find_target(integers ? "cutlass" : blas ? "cblas" : "cublas")).instantiate();
}

AddressSpan<Int> bytes_of(const Layout<Int>& layout, DType dtype) {
  if (is_empty(layout.shape)) return {0, -1};
  const auto [lowest, highest] = address_span(layout);
  return {checked_mul(lowest, info(dtype).bytes), checked_mul(highest + 1, info(dtype).bytes) - 1};
}

std::byte* start_of(const std::shared_ptr<char>& storage) { return reinterpret_cast<std::byte*>(storage.get()); }

}  // namespace

Einsum::Einsum(EinsumKind kind) : kind_(std::move(kind)) {
  const lowering::BoundProgram bound = planned(kind_);
  kind_.output = bound.buffers()[lowering::output_slot].layout;
  for (const Layout<Int>& input : kind_.inputs) spans_.push_back(bytes_of(input, kind_.dtype));
  spans_.push_back(bytes_of(output(), kind_.dtype));

  for (auto stage = bound.proved().program().stages.begin(); const lowering::ProvedPlan& plan : bound.plans()) {
    Stage& prepared = stages_.emplace_back(Stage{.slots = (stage++)->slots});
    if (kind_.device != nullptr) {
      prepared.run = std::bind_front(&gpu::Executable::run, gpu::Executable(*kind_.device, plan));
    } else {
      prepared.run = [on_cpu = lowering::CpuExecutable(plan)](const auto& memory, gpu::Stream) { on_cpu.run(memory); };
    }
    const lowering::Nest nest = indices_of(plan.contraction()).nest;
    work_ += static_cast<double>(count(nest.kept)) * static_cast<double>(std::max<Int>(count(nest.summed), 1));
  }

  for (const auto& [dtype, layout] : bound.buffers().subspan(input_slots + kind_.inputs.size())) {
    const Int end = checked_add(temporary_starts_.back(), bytes_of(layout, dtype).highest + 1);
    temporary_starts_.push_back(lowering::round_up(end, storage_alignment));
  }
  if (kind_.device != nullptr && temporary_starts_.size() > 1) temporaries_ = allocate(temporary_starts_.back());
  std::array<std::byte, sizeof(double)> one{};
  store_element(bound.buffers()[lowering::one_slot].dtype, one.data(), 1);
  const auto reads_one = [](const Stage& stage) { return stage.slots[lowering::right] == lowering::one_slot; };
  if (std::ranges::none_of(stages_, reads_one)) return;
  one_ = allocate(one.size());
  if (kind_.device != nullptr) {
    kind_.device->copy(one_.get(), one.data(), one.size());
  } else {
    std::ranges::copy(one, start_of(one_));
  }
}

Einsum::Storage Einsum::allocate(Int bytes) const {
  const Int whole = lowering::round_up(std::max<Int>(bytes, 1), storage_alignment);
  if (kind_.device != nullptr) return kind_.device->allocate(whole);
  void* const start = std::aligned_alloc(storage_alignment, static_cast<std::size_t>(whole));
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<char*>(start), &std::free};
}

bool Einsum::may_overlap(std::span<const std::byte* const> inputs, const std::byte* output) const {
  const Bytes written = spans_.back();
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    const Int ahead = reinterpret_cast<std::intptr_t>(inputs[number]) - reinterpret_cast<std::intptr_t>(output);
    if (ahead + spans_[number].lowest <= written.highest && written.lowest <= ahead + spans_[number].highest)
      return true;
  }
  return false;
}

void Einsum::run_apart(std::span<const std::byte* const> inputs, std::byte* output, gpu::Stream stream) const {
  alignas(storage_alignment) std::array<std::byte, most_stack_bytes> on_stack;
  const Int needed = temporary_starts_.back();
  const Storage kept = temporaries_ || needed <= most_stack_bytes ? temporaries_ : allocate(needed);
  std::byte* const block = kept ? start_of(kept) : on_stack.data();
  const auto zero = [&](std::size_t slot) -> std::byte* {
    if (slot < input_slots) return slot == lowering::output_slot ? output : start_of(one_);
    // The checker has shown that no stage writes an input.
    if (slot - input_slots < inputs.size()) return const_cast<std::byte*>(inputs[slot - input_slots]);
    return block + temporary_starts_[slot - input_slots - inputs.size()];
  };
  for (const auto& [run, slots] : stages_) run({zero(slots[0]), zero(slots[1]), zero(slots[2])}, stream);
}

void Einsum::run(std::span<const std::byte* const> inputs, std::byte* output, gpu::Stream stream) const {
  if (inputs.size() != kind_.inputs.size()) throw Error("the einsum was planned for another number of arrays");
  if (stages_.empty()) return;
  if (!may_overlap(inputs, output)) return run_apart(inputs, output, stream);
  std::call_once(detour_planned_, [&] {
    EinsumKind first = kind_;
    first.output.reset();
    into_buffer_ = std::make_unique<const Einsum>(first);
    EinsumKind second = kind_;
    second.equation = "...->...";
    second.inputs = {into_buffer_->output()};
    out_of_buffer_ = std::make_unique<const Einsum>(second);
  });
  // Freeing a device's memory waits for the work that uses it.
  const Storage buffer = allocate(into_buffer_->spans_.back().highest + 1);
  into_buffer_->run_apart(inputs, start_of(buffer), stream);
  const Stoppable to_the_end({});
  out_of_buffer_->run_apart(std::array<const std::byte*, 1>{start_of(buffer)}, output, stream);
}

}  // namespace stridewise::api
