// The time to plan and prove, on seeded random views, and to instantiate a symbolic plan, for each target.
#include <algorithm>
#include <ctime>
#include <random>

#include <fmt/core.h>
#include <stridewise/lowering/planner/symbolic.hpp>
#include <stridewise/lowering/run/samples.hpp>

namespace {

using namespace stridewise;
using namespace stridewise::lowering;

constexpr std::size_t constant_cases = 300;
constexpr std::size_t symbolic_cases = 60;
constexpr std::size_t instances = 2000;

/// Of this thread's own time, so that other work on the machine does not count.
double milliseconds(const std::function<void()>& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  work();
  return now() - start;
}

void print_spread(std::vector<double> times) {
  std::ranges::sort(times);
  fmt::print("{:10.2f}{:8.2f}", times[times.size() / 2], times[times.size() * 95 / 100]);
}

void time_constant_plans(const Draw& draw, const Target& target) {
  std::vector<double> times;
  while (times.size() < constant_cases) {
    Contraction contraction = sample_contraction(draw, Int{1} << 34);
    const TypeRule& rule = target.types[times.size() % target.types.size()];
    contraction.dtype = rule.inputs;
    contraction.result_dtype = rule.results[0];
    times.push_back(milliseconds([&] { lower(contraction, target); }));
  }
  print_spread(times);
}

double microseconds_to_instantiate(const Draw& draw, const GuardedPlan& guarded) {
  std::vector<std::vector<Int>> sizes(instances, std::vector<Int>(guarded.space().symbols.size()));
  for (std::vector<Int>& values : sizes)
    std::ranges::generate(values, [&] { return (1 + draw(32)) * (1 + 15 * draw(2)); });
  const auto instantiate_all = [&] {
    for (const std::vector<Int>& values : sizes) (void)guarded.instantiate(values);
  };
  return 1e3 * milliseconds(instantiate_all) / instances;
}

void time_symbolic_plans(const Draw& draw, const Target& target) {
  std::vector<double> proving;
  std::vector<double> instantiating;
  while (proving.size() < symbolic_cases) {
    const TypeRule& rule = target.types[proving.size() % target.types.size()];
    const auto [kind, inputs, output, dtype, result_dtype, alignment, epilogue, facts] =
        sample_operation(draw, rule.inputs, rule.results[0], true);
    if (!std::holds_alternative<Einsum>(kind) || inputs.size() != 2 || constant(output)) continue;
    const ContractionOf<Size> contraction{
        std::get<Einsum>(kind).equation, {inputs[0], inputs[1], output}, dtype, result_dtype, alignment, epilogue};
    std::optional<GuardedPlan> guarded;
    proving.push_back(milliseconds([&] { guarded = lower(contraction, target); }));
    instantiating.push_back(microseconds_to_instantiate(draw, guarded.value()));
  }
  print_spread(proving);
  print_spread(instantiating);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const auto seed = std::ranges::find(arguments, "--seed");
  std::mt19937_64 random(arguments.end() - seed > 1 ? std::strtoull(seed[1].c_str(), nullptr, 10) : 1);
  const Draw draw = [&](Int count) { return static_cast<Int>(random() >> 1U) % count; };
  fmt::print("{:10}{:>18}{:>18}{:>18}\n{:10}", "", "constant, ms", "symbolic, ms", "instantiate, us", "target");
  fmt::print("{0:>10}{1:>8}{0:>10}{1:>8}{0:>10}{1:>8}\n", "median", "95%");
  for (const Target& target : targets()) {
    fmt::print("{:10}", target.name);
    time_constant_plans(draw, target);
    time_symbolic_plans(draw, target);
    fmt::print("\n");
  }
}
