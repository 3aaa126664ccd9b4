// The time to plan a contraction and prove the plan, on seeded random views, for each target.
#include <algorithm>
#include <chrono>
#include <random>

#include <fmt/core.h>
#include <stridewise/lowering/planner/planner.hpp>
#include <stridewise/lowering/run/samples.hpp>

int main(int argc, char** argv) {
  using namespace stridewise;
  using namespace stridewise::lowering;
  constexpr std::size_t cases = 300;
  const std::vector<std::string> arguments(argv, argv + argc);
  const auto seed = std::ranges::find(arguments, "--seed");
  std::mt19937_64 random(arguments.end() - seed > 1 ? std::strtoull(seed[1].c_str(), nullptr, 10) : 1);
  const Draw draw = [&](Int count) { return static_cast<Int>(random() >> 1U) % count; };
  fmt::print("{:10}{:>10}{:>10}  (ms, {} contractions each)\n", "target", "median", "99%", cases);
  for (const Target& target : targets()) {
    std::vector<double> times;
    while (times.size() < cases) {
      Contraction contraction = sample_contraction(draw, Int{1} << 34);
      const TypeRule& rule = target.types[times.size() % target.types.size()];
      contraction.dtype = rule.inputs;
      contraction.result_dtype = rule.results[0];
      const auto start = std::chrono::steady_clock::now();
      lower(contraction, target);
      times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times);
    fmt::print("{:10}{:10.2f}{:10.2f}\n", target.name, times[cases / 2], times[cases * 99 / 100]);
  }
}
