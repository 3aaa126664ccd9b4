#include <stridewise/gpu/program.hpp>
#include <stridewise/gpu/tiling/fused.hpp>
#include <stridewise/graph/formats/elements.hpp>

namespace stridewise::gpu {

using namespace lowering;

ProgramExecutable::ProgramExecutable(Device& device, BoundProgram bound) : bound_(std::move(bound)) {
  check_runs_on_cuda(bound_.proved().target());
  if (is_empty(bound_.buffers()[output_slot].layout.shape)) return;
  if (bound_.proved().program().fused) {
    const Kernel kernel = fused_kernel(bound_);
    fused_ = device.compile(kernel, source_of(kernel));
    fused_words_ = to_string(kernel);
    return;
  }
  std::array<std::byte, sizeof(double)> one{};
  store_element(bound_.buffers()[one_slot].dtype, one.data(), 1);
  one_ = device.allocate(one.size());
  device.copy(one_.get(), one.data(), one.size());
  for (const auto& [dtype, layout] :
       bound_.buffers().subspan(input_slots + bound_.proved().operation().inputs.size())) {
    const Int elements = is_empty(layout.shape) ? 1 : address_span(layout).highest + 1;
    temporaries_.push_back(device.allocate(checked_mul(elements, info(dtype).bytes)));
  }
  // The parts of a convolution each have kernels of their own.
  std::vector<Variant> variants;
  for (const ProvedPlan& plan : bound_.plans()) variants.emplace_back(plan, 0);
  compile_ahead(device, variants);
  for (const ProvedPlan& plan : bound_.plans()) stages_.emplace_back(device, plan);
}

void ProgramExecutable::run_fused(const std::vector<std::byte*>& zeros, Stream stream) const {
  const auto first = [&](std::size_t slot) {
    const auto& [dtype, layout] = bound_.buffers()[slot];
    return reinterpret_cast<char*>(zeros[slot]) + layout.offset * info(dtype).bytes;
  };
  fused_({.operands = {first(input_slots), first(input_slots + 1), first(output_slot)},
          .addends = {first(addend_slots), first(addend_slots + 1)},
          .third = first(input_slots + 2),
          .inner_addends = {first(inner_addend_slots), first(inner_addend_slots + 1)}},
         stream);
}

void ProgramExecutable::run(const Tensors& tensors, Stream stream) const {
  bound_.check_memory(tensors);
  std::vector<std::byte*> zeros = tensors.zeros();
  if (fused_) return run_fused(zeros, stream);
  zeros[one_slot] = reinterpret_cast<std::byte*>(one_.get());
  for (const std::shared_ptr<char>& temporary : temporaries_)
    zeros.push_back(reinterpret_cast<std::byte*>(temporary.get()));
  for (auto stage = bound_.proved().program().stages.begin(); const Executable& executable : stages_) {
    const auto [a, b, c] = stage->slots;
    executable.run({zeros[a], zeros[b], zeros[c], {zeros[stage->slot_of(bias)], zeros[stage->slot_of(residual)]}},
                   stream);
    ++stage;
  }
}

std::vector<std::string> ProgramExecutable::describe() const {
  if (fused_) return {fused_words_};
  std::vector<std::string> words;
  for (const Executable& stage : stages_) std::ranges::move(stage.describe(), std::back_inserter(words));
  return words;
}

}  // namespace stridewise::gpu
