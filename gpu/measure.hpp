// Checking and timing plans on a device.
#pragma once

#include <stridewise/gpu/program.hpp>
#include <stridewise/lowering/planner/planner.hpp>
#include <stridewise/lowering/run/trial.hpp>

namespace stridewise::gpu {

/// A trial's operands on a device, with their guard zones.
class DeviceTrial {
 public:
  DeviceTrial(Device& device, lowering::Trial& trial);
  DeviceTrial(Device& device, lowering::ProgramTrial& trial);

  /// Poisons the result, runs the plan, and brings the result back into the trial.
  void run(const Executable& executable) { run(enqueuer(executable)); }
  void run(const ProgramExecutable& executable) { run(enqueuer(executable)); }

  /// The time of one run. Runs rotate among copies of the operands, so that none is found in the cache.
  double seconds(const Executable& executable) { return seconds(enqueuer(executable)); }
  double seconds(const ProgramExecutable& executable) { return seconds(enqueuer(executable)); }

 private:
  using Buffers = std::vector<std::shared_ptr<char>>;
  using Enqueue = std::function<void(const lowering::Tensors&, Stream)>;

  static Enqueue enqueuer(const Executable& executable);
  static Enqueue enqueuer(const ProgramExecutable& executable);

  void upload();
  [[nodiscard]] lowering::Tensors memory(const Buffers& buffers) const;
  void run(const Enqueue& enqueue);
  double seconds(const Enqueue& enqueue);

  Device& device_;
  /// By slot. Those that the trial lacks are null.
  std::vector<lowering::HostTensor*> tensors_;
  Int touched_bytes_ = 1;
  std::vector<Buffers> copies_;
};

struct Breadth {
  std::size_t plans = 6;
  std::size_t tilings = 8;
  /// Plans that the model takes for this many times slower than its best are left out.
  double slack = 3;
};

/// The model's best few plans, its choice first. That plan's copies, and our contraction kernel, come in several
/// tilings.
std::vector<Variant> variants(const lowering::Contraction& contraction, const lowering::Target& target,
                              lowering::Preferences preferences, Breadth breadth = {});

/// The fastest of them on this device.
Executable tune(Device& device, DeviceTrial& operands, const std::vector<Variant>& variants);

}  // namespace stridewise::gpu
