#include <algorithm>
#include <map>

#include <stridewise/gpu/measure.hpp>
#include <stridewise/lowering/describe.hpp>

namespace stridewise::gpu {

using namespace lowering;

namespace {

Int touched_bytes(const Layout<Int>& layout, DType dtype) {
  Int bytes = info(dtype).bytes;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) bytes *= layout.strides[axis] == 0 ? 1 : layout.shape[axis];
  return bytes;
}

}  // namespace

DeviceTrial::DeviceTrial(Device& device, Trial& trial) : device_(device), tensors_(input_slots) {
  tensors_[output_slot] = &trial.tensors[result];
  for (const std::size_t addend : all_addends) tensors_[addend_slots + addend] = &trial.addends[addend];
  for (const Operand input : {left, right}) tensors_.push_back(&trial.tensors[input]);
  for (const Operand operand : all_operands)
    touched_bytes_ += touched_bytes(trial.contraction.layouts[operand], trial.contraction.type_of(operand));
  upload();
}

DeviceTrial::DeviceTrial(Device& device, ProgramTrial& trial) : device_(device) {
  for (HostTensor& tensor : trial.tensors) {
    const auto& [dtype, layout] = trial.bound.buffers()[tensors_.size()];
    touched_bytes_ += touched_bytes(layout, dtype);
    tensors_.push_back(&tensor);
  }
  upload();
}

void DeviceTrial::upload() {
  Buffers& buffers = copies_.emplace_back(tensors_.size());
  for (std::size_t slot = 0; slot < tensors_.size(); ++slot) {
    if (tensors_[slot] == nullptr) continue;
    const std::span<const std::byte> bytes = tensors_[slot]->bytes();
    buffers[slot] = device_.allocate(std::ssize(bytes));
    if (slot != output_slot) device_.copy(buffers[slot].get(), bytes.data(), std::ssize(bytes));
  }
}

DeviceTrial::Enqueue DeviceTrial::enqueuer(const Executable& executable) {
  return [&](const Tensors& tensors, Stream stream) {
    executable.run({tensors.inputs[left], tensors.inputs[right], tensors.output, tensors.addends}, stream);
  };
}

DeviceTrial::Enqueue DeviceTrial::enqueuer(const ProgramExecutable& executable) {
  return [&](const Tensors& tensors, Stream stream) { executable.run(tensors, stream); };
}

Tensors DeviceTrial::memory(const Buffers& buffers) const {
  const auto zero = [&](std::size_t slot) {
    return buffers[slot] ? reinterpret_cast<std::byte*>(buffers[slot].get()) + tensors_[slot]->zero_offset() : nullptr;
  };
  Tensors zeros{{},
                zero(output_slot),
                {zero(addend_slots), zero(addend_slots + 1)},
                {zero(inner_addend_slots), zero(inner_addend_slots + 1)}};
  for (std::size_t slot = input_slots; slot < buffers.size(); ++slot) zeros.inputs.push_back(zero(slot));
  return zeros;
}

void DeviceTrial::run(const Enqueue& enqueue) {
  tensors_[output_slot]->poison();
  const std::span<std::byte> bytes = tensors_[output_slot]->bytes();
  device_.copy(copies_[0][output_slot].get(), bytes.data(), std::ssize(bytes));
  enqueue(memory(copies_[0]), nullptr);
  device_.copy(bytes.data(), copies_[0][output_slot].get(), std::ssize(bytes));
}

double DeviceTrial::seconds(const Enqueue& enqueue) {
  // Five times an H100's L2 cache. bench/einsum_gpu.py gives the peers the same treatment.
  constexpr Int rotated_bytes = Int{256} << 20;
  constexpr Int most_copies = 32;
  constexpr std::size_t least_runs = 8;
  while (std::ssize(copies_) < std::clamp<Int>(ceil_div(rotated_bytes, touched_bytes_), 2, most_copies)) {
    Buffers copy(tensors_.size());
    for (std::size_t slot = 0; slot < tensors_.size(); ++slot) {
      if (tensors_[slot] == nullptr) continue;
      const Int bytes = std::ssize(tensors_[slot]->bytes());
      copy[slot] = device_.allocate(bytes);
      device_.copy(copy[slot].get(), copies_[0][slot].get(), bytes);
    }
    copies_.push_back(copy);
  }
  const std::size_t runs = (least_runs + copies_.size() - 1) / copies_.size() * copies_.size();
  const double total = device_.time([&](Stream stream) {
    for (std::size_t turn = 0; turn < runs; ++turn) enqueue(memory(copies_[turn % copies_.size()]), stream);
  });
  return total / static_cast<double>(runs);
}

std::vector<Variant> variants(const Contraction& contraction, const Target& target, Preferences preferences,
                              Breadth breadth) {
  constexpr std::size_t copy_tilings = 4;
  const std::vector<Candidate> all = candidates(contraction, target, preferences);
  std::vector<Variant> chosen;
  std::size_t plans = 0;
  bool tiled = false;
  std::map<std::string, int> alike;
  for (const Candidate& candidate : all) {
    if (preferences.no_copy && candidate.cost.copied_bytes > all[0].cost.copied_bytes) break;
    if (candidate.cost.seconds > breadth.slack * all[0].cost.seconds) break;
    const bool ours =
        std::ranges::none_of(candidate.plan.steps, [](const Step& step) { return std::holds_alternative<Gemm>(step); });
    if (!ours && (++alike[summary(candidate.plan)] > 2 || ++plans > breadth.plans)) continue;
    const ProvedPlan proved = prove(contraction, target, candidate.plan);
    const bool copies = chosen.empty() && candidate.cost.copied_bytes > 0;
    const bool close = ours && !std::exchange(tiled, true) && candidate.cost.seconds < 2 * all[0].cost.seconds;
    const std::size_t tilings = close ? breadth.tilings : copies ? copy_tilings : 1;
    for (std::size_t tiling = 0; tiling < tilings; ++tiling) chosen.emplace_back(proved, tiling);
  }
  return chosen;
}

Executable tune(Device& device, DeviceTrial& operands, const std::vector<Variant>& variants) {
  compile_ahead(device, variants);
  std::optional<Executable> best;
  double least = 0;
  for (const auto& [proved, tiling] : variants) {
    Executable executable(device, proved, tiling);
    const double seconds = operands.seconds(executable);
    if (best && seconds >= least) continue;
    best = std::move(executable);
    least = seconds;
  }
  return std::move(best).value();
}

}  // namespace stridewise::gpu
