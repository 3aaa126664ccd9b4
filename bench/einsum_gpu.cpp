// Our side of the einsum-gpu benchmark: a `plan` request on each line in, its time on the GPU on each line out.
// With --all it also times the plans and tiles that the cost model passed over, and each copy alone.
// With --programs a request may be any operation: a convolution, two matmuls, or a product with an epilogue.
#include <iostream>
#include <map>
#include <mutex>

#include <stridewise/api/plans.hpp>
#include <stridewise/gpu/measure.hpp>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/programs.hpp>

namespace stridewise {
namespace {

using namespace lowering;
using api::Json;

constexpr Int most_products = 4'000'000;

/// The model's choice, and with `all` the best few plans of each kind and the kernel's other tilings.
std::vector<gpu::Variant> variants_of(const api::PlanRequest& asked, bool all) {
  if (!all) return {{lower(asked.contraction, asked.target, asked.preferences), 0}};
  return gpu::variants(asked.contraction, asked.target, asked.preferences, {.plans = 10, .tilings = 16, .slack = 8});
}

/// A copy kernel alone, between buffers that rotate.
Json time_copy(gpu::Device& device, const gpu::TypedNest& typed, std::size_t tiling) {
  constexpr Int runs = 8;
  const gpu::Kernel kernel = gpu::kernel_for(typed, tiling);
  const std::string source = gpu::source_of(kernel);
  // Many plans share a copy.
  static std::map<std::string, Json> timed;
  if (timed.contains(source)) return timed[source];
  const gpu::Launch launch = device.compile(kernel, source);
  const Int width = info(typed.results).bytes;
  const auto [least_read, greatest_read] = reach(typed.nest, left);
  const auto [least_written, greatest_written] = reach(typed.nest, result);
  const Int room = round_up((std::max(greatest_read, greatest_written) + 1) * width, 256);
  if (std::min(least_read, least_written) < 0) return nullptr;
  const std::shared_ptr<char> memory = device.allocate(2 * runs * room);
  const double seconds = device.time([&](gpu::Stream stream) {
    for (Int turn = 0; turn < runs; ++turn) {
      char* const from = memory.get() + 2 * turn * room;
      launch({{from + typed.nest.starts[left].offset * width, nullptr,
               from + room + typed.nest.starts[result].offset * width}},
             stream);
    }
  });
  return timed[source] = {
             {"kernel", to_string(kernel)}, {"bytes", count(typed.nest.kept) * width}, {"seconds", seconds / runs}};
}

Json time_copies(gpu::Device& device, const ProvedPlan& proved, std::size_t tiling) {
  Json copies = Json::array();
  for (const Step& step : proved.plan().steps) {
    const gpu::TypedNest typed = gpu::typed_nest(proved, step);
    if (typed.nest.copy && typed.inputs == typed.results) copies.push_back(time_copy(device, typed, tiling));
  }
  return copies;
}

/// The host's share of the work overlaps among cases. The device serves one at a time.
Json measure(gpu::Device& device, std::mutex& turn, const std::vector<gpu::Variant>& variants) {
  Trial trial(variants[0].first.contraction(), Values::random, 1);
  Json timed = Json::array();
  {
    const std::scoped_lock lock(turn);
    gpu::DeviceTrial operands(device, trial);
    for (const auto& [proved, tiling] : variants) {
      const gpu::Executable executable(device, proved, tiling);
      if (timed.empty()) operands.run(executable);
      timed.push_back({{"seconds", operands.seconds(executable)},
                       {"modelled", cost_of(proved.plan(), proved.contraction(), proved.target()).seconds},
                       {"plan", api::to_json(proved)},
                       {"tiling", tiling},
                       {"kernels", executable.describe()},
                       {"copies", time_copies(device, proved, tiling)}});
    }
  }
  const Judgement judgement = trial.judge(most_products);
  return {{"agrees", judgement.right()}, {"comparison", to_string(judgement)}, {"variants", timed}};
}

void benchmark_programs() {
  const std::unique_ptr<gpu::Device> device = gpu::open_device();
  for (std::string line; std::getline(std::cin, line);) {
    const auto [target, operation, preferences, sizes] = api::OperationRequest(Json::parse(line), "cublas");
    ProgramTrial trial(lower(operation, target, preferences, sizes), sizes, Values::random, 1);
    gpu::DeviceTrial operands(*device, trial);
    const gpu::ProgramExecutable executable(*device, trial.bound);
    operands.run(executable);
    const Judgement judgement = trial.judge(most_products);
    std::cout << api::to_line({{"agrees", judgement.right()},
                               {"comparison", to_string(judgement)},
                               {"plan", summary(trial.bound.proved())},
                               {"seconds", operands.seconds(executable)}})
              << '\n';
  }
}

void benchmark(bool all) {
  const std::unique_ptr<gpu::Device> device = gpu::open_device();
  std::vector<std::vector<gpu::Variant>> cases;
  std::vector<gpu::Variant> everything;
  for (std::string line; std::getline(std::cin, line);) {
    cases.push_back(variants_of(api::PlanRequest(Json::parse(line), "cublas"), all));
    everything.insert(everything.end(), cases.back().begin(), cases.back().end());
  }
  gpu::compile_ahead(*device, everything);

  std::vector<Json> results(cases.size());
  std::mutex turn;
  gpu::in_parallel(cases.size(), [&](std::size_t number) { results[number] = measure(*device, turn, cases[number]); });
  for (const Json& result : results) std::cout << api::to_line(result) << '\n';
}

}  // namespace
}  // namespace stridewise

int main(int argc, char** argv) {
  try {
    const std::string_view flag = argc > 1 ? argv[1] : "";
    flag == "--programs" ? stridewise::benchmark_programs() : stridewise::benchmark(flag == "--all");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return dynamic_cast<const stridewise::Undecided*>(&error) != nullptr ? 3 : 2;
  }
}
