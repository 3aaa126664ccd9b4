#include <algorithm>
#include <map>

#include <stridewise/gpu/measure.hpp>
#include <stridewise/lowering/describe.hpp>

namespace stridewise::gpu {

using namespace lowering;

DeviceTrial::DeviceTrial(Device& device, Trial& trial) : device_(device), trial_(trial), copies_(1) {
  for (const Operand operand : all_operands) {
    const std::span<const std::byte> bytes = trial.tensors[operand].bytes();
    copies_[0][operand] = device.allocate(std::ssize(bytes));
    if (operand != result) device.copy(copies_[0][operand].get(), bytes.data(), std::ssize(bytes));
  }
}

Memory DeviceTrial::memory(const Buffers& buffers) const {
  const auto zero = [&](Operand operand) {
    return reinterpret_cast<std::byte*>(buffers[operand].get()) + trial_.tensors[operand].zero_offset();
  };
  return {zero(left), zero(right), zero(result)};
}

void DeviceTrial::run(const Executable& executable) {
  trial_.tensors[result].poison();
  const std::span<std::byte> bytes = trial_.tensors[result].bytes();
  device_.copy(copies_[0][result].get(), bytes.data(), std::ssize(bytes));
  executable.run(memory(copies_[0]));
  device_.copy(bytes.data(), copies_[0][result].get(), std::ssize(bytes));
}

double DeviceTrial::seconds(const Executable& executable) {
  // Five times an H100's L2 cache. bench/einsum_gpu.py gives the peers the same treatment.
  constexpr Int rotated_bytes = Int{256} << 20;
  constexpr Int most_copies = 32;
  constexpr std::size_t least_runs = 8;
  Int touched = 1;
  for (const Operand operand : all_operands) {
    const Layout<Int>& layout = trial_.contraction.layouts[operand];
    Int bytes = info(trial_.contraction.type_of(operand)).bytes;
    for (std::size_t axis = 0; axis < layout.rank(); ++axis)
      bytes *= layout.strides[axis] == 0 ? 1 : layout.shape[axis];
    touched += bytes;
  }
  while (std::ssize(copies_) < std::clamp<Int>(ceil_div(rotated_bytes, touched), 2, most_copies)) {
    Buffers copy;
    for (const Operand operand : all_operands) {
      const Int bytes = std::ssize(trial_.tensors[operand].bytes());
      copy[operand] = device_.allocate(bytes);
      device_.copy(copy[operand].get(), copies_[0][operand].get(), bytes);
    }
    copies_.push_back(copy);
  }
  const std::size_t runs = (least_runs + copies_.size() - 1) / copies_.size() * copies_.size();
  const double total = device_.time([&](Stream stream) {
    for (std::size_t turn = 0; turn < runs; ++turn) executable.run(memory(copies_[turn % copies_.size()]), stream);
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
