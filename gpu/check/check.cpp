#include <algorithm>

#include <stridewise/gpu/check/check.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

/// The cases' equations have one letter for each axis.
Contraction with_extent(Contraction contraction, char letter, Int (*smaller)(Int)) {
  std::size_t operand = 0;
  std::size_t axis = 0;
  for (const char sign : contraction.equation) {
    if (sign == ',' || sign == '>') {
      ++operand;
      axis = 0;
    } else if (sign != '-') {
      Int& extent = contraction.layouts.at(operand).shape[axis++];
      if (sign == letter && extent > 1) extent = smaller(extent);
    }
  }
  return contraction;
}

std::optional<Case> smaller_failure(Device& device, const Case& failing) {
  const Contraction& whole = failing.proved.contraction();
  const Target& target = failing.proved.target();
  for (const auto smaller : {+[](Int extent) { return (extent + 1) / 2; }, +[](Int extent) { return extent - 1; }}) {
    for (const char letter : whole.equation.substr(0, whole.equation.find('-'))) {
      const Contraction part = with_extent(whole, letter, smaller);
      if (part.layouts == whole.layouts) continue;
      std::vector<Candidate> all = candidates(part, target);
      const auto same = std::ranges::find(all, kind_of(failing.proved.plan()),
                                          [](const Candidate& one) { return kind_of(one.plan); });
      if (same == all.end()) continue;
      Case test{failing.name, prove(part, target, std::move(same->plan)), failing.values, failing.tiling};
      if (failure_of(device, test)) return test;
    }
  }
  return std::nullopt;
}

class FaultyDevice final : public Device {
 public:
  explicit FaultyDevice(std::unique_ptr<Device> sound) : sound_(std::move(sound)) {}

  [[nodiscard]] std::string name() const override { return sound_->name() + " with a planted fault"; }
  std::shared_ptr<char> allocate(Int bytes) override { return sound_->allocate(bytes); }
  void copy(void* to, const void* from, Int bytes) override { sound_->copy(to, from, bytes); }
  Launch compile(const Kernel& kernel, const std::string& source) override { return sound_->compile(kernel, source); }
  double time(const std::function<void(Stream)>& enqueue) override { return sound_->time(enqueue); }

  Launch prepare(const LibraryCall& call) override {
    LibraryCall wrong = call;
    if (wrong.call.k > 1) --wrong.call.k;
    return sound_->prepare(wrong);
  }

 private:
  std::unique_ptr<Device> sound_;
};

}  // namespace

std::optional<std::string> failure_of(Device& device, const Case& test) {
  constexpr Int most_products = 8'000'000;
  Trial trial(test.proved.contraction(), test.values, 1);
  try {
    DeviceTrial(device, trial).run(Executable(device, test.proved, test.tiling));
  } catch (const Undecided& failure) {
    return failure.what();
  }
  const Judgement judgement = trial.judge(most_products);
  return judgement.right() ? std::nullopt : std::optional(to_string(judgement));
}

Case shrink(Device& device, Case failing) {
  // Each attempt may compile a kernel.
  constexpr int most_steps = 40;
  for (int step = 0; step < most_steps; ++step) {
    std::optional<Case> smaller = smaller_failure(device, failing);
    if (!smaller) break;
    failing = std::move(*smaller);
  }
  return failing;
}

std::unique_ptr<Device> with_planted_fault(std::unique_ptr<Device> device) {
  return std::make_unique<FaultyDevice>(std::move(device));
}

}  // namespace stridewise::gpu
