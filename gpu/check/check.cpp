#include <algorithm>

#include <stridewise/gpu/check/check.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

constexpr std::array shrinkings{+[](Int extent) { return (extent + 1) / 2; }, +[](Int extent) { return extent - 1; }};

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
  for (const auto smaller : shrinkings) {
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

std::optional<OperationCase> smaller_failure(Device& device, const OperationCase& failing) {
  for (const auto smaller : shrinkings) {
    for (std::size_t axis = 0; axis < failing.sizes.size(); ++axis) {
      if (failing.sizes[axis] == 1) continue;
      OperationCase test = failing;
      test.sizes[axis] = smaller(test.sizes[axis]);
      try {
        if (failure_of(device, test)) return test;
      } catch (const Error&) {  // Such as an image that is smaller than its filter.
        continue;
      }
    }
  }
  return std::nullopt;
}

class TamperedDevice final : public Device {
 public:
  TamperedDevice(std::unique_ptr<Device> sound, std::string note, std::function<Launch(Device&, LibraryCall)> prepare)
      : sound_(std::move(sound)), note_(std::move(note)), prepare_(std::move(prepare)) {}

  [[nodiscard]] std::string name() const override { return sound_->name() + note_; }
  std::shared_ptr<char> allocate(Int bytes) override { return sound_->allocate(bytes); }
  void copy(void* to, const void* from, Int bytes) override { sound_->copy(to, from, bytes); }
  Launch compile(const Kernel& kernel, const std::string& source) override { return sound_->compile(kernel, source); }
  double time(const std::function<void(Stream)>& enqueue) override { return sound_->time(enqueue); }
  Launch prepare(const LibraryCall& call) override { return prepare_(*sound_, call); }

 private:
  std::unique_ptr<Device> sound_;
  std::string note_;
  std::function<Launch(Device&, LibraryCall)> prepare_;
};

template <class Prepare>
std::optional<std::string> judged(Device& device, auto trial, const Prepare& prepare) {
  constexpr Int most_products = 8'000'000;
  try {
    DeviceTrial(device, trial).run(prepare(trial));
  } catch (const Undecided& failure) {
    return failure.what();
  }
  const Judgement judgement = trial.judge(most_products);
  return judgement.right() ? std::nullopt : std::optional(to_string(judgement));
}

template <class Test>
Test shrunk(Device& device, Test failing) {
  // Each attempt may compile a kernel.
  constexpr int most_steps = 40;
  for (int step = 0; step < most_steps; ++step) {
    std::optional<Test> smaller = smaller_failure(device, failing);
    if (!smaller) break;
    failing = std::move(*smaller);
  }
  return failing;
}

}  // namespace

std::optional<std::string> failure_of(Device& device, const Case& test) {
  return judged(device, Trial(test.proved.contraction(), test.values, 1),
                [&](const Trial&) { return Executable(device, test.proved, test.tiling); });
}

std::optional<std::string> failure_of(Device& device, const OperationCase& test) {
  return judged(device, ProgramTrial(test.proved(), {}, test.values, 1),
                [&](const ProgramTrial& trial) { return ProgramExecutable(device, trial.bound); });
}

Case shrink(Device& device, Case failing) { return shrunk(device, std::move(failing)); }
OperationCase shrink(Device& device, OperationCase failing) { return shrunk(device, std::move(failing)); }

std::unique_ptr<Device> tampered(std::unique_ptr<Device> device, const std::string& note,
                                 std::function<Launch(Device&, LibraryCall)> prepare) {
  return std::make_unique<TamperedDevice>(std::move(device), note, std::move(prepare));
}

std::unique_ptr<Device> with_planted_fault(std::unique_ptr<Device> device) {
  return tampered(std::move(device), " with a planted fault", [](Device& sound, LibraryCall wrong) {
    if (wrong.call.k > 1) --wrong.call.k;
    return sound.prepare(wrong);
  });
}

std::unique_ptr<Device> for_probe(std::unique_ptr<Device> device, std::string_view name) {
  if (name != empty_sum_probe) return device;
  // No such plan is proved. That of the probe has the scale 0, which should give the same result.
  return tampered(std::move(device), "", [](Device& sound, LibraryCall empty) {
    empty.call.k = 0;
    empty.epilogue.scale = 1;
    Launch launch = sound.prepare(empty);
    if (!launch) throw Undecided("the library has no kernel for k = 0 with a bias");
    return launch;
  });
}

}  // namespace stridewise::gpu
