// Our side of the einsum-cpu benchmark: a module that einsum_cpu.py loads, so that both sides read the same memory.
#include <chrono>
#include <iostream>
#include <map>

#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/planner.hpp>
#include <stridewise/lowering/run/cpu.hpp>
#include <stridewise/lowering/run/cpu/steps.hpp>
#include <stridewise/lowering/run/cpu/tiling.hpp>

namespace {

using namespace stridewise;
using namespace stridewise::lowering;

struct Variant {
  CpuExecutable executable;
  std::string summary;
  cpu::Work work;
};

/// The plans of the case at hand, the model's choice first.
std::vector<Variant> variants;

Variant variant_of(const ProvedPlan& proved) {
  std::string words = summary(proved.plan());
  const Nest* nest = std::get_if<Nest>(&proved.plan().steps.at(0));
  if (nest != nullptr && !nest->copy) words = "kernel: " + to_string(cpu::best_tiling(*nest, 4, cpu::this_machine()));
  return {CpuExecutable(proved), words, cpu::work_of(proved.plan(), proved.contraction(), cpu::this_machine())};
}

}  // namespace

extern "C" {

/// `layouts` holds, for each operand, its rank and then the size and stride of each axis. Gives the number of plans:
/// up to `most`, each of another kind, and modelled at no more than `slack` times the best. 0 is a failure.
Int plan_case(const char* equation, const Int* layouts, bool library_only, Int most, double slack) {
  variants.clear();
  try {
    Contraction contraction{.equation = equation, .alignment = 4};
    for (Layout<Int>& layout : contraction.layouts) {
      for (Int axes = *layouts++; axes > 0; --axes, layouts += 2) layout.append(layouts[0], layouts[1]);
    }
    const Target& target = find_target("cblas");
    const std::vector<Candidate> all = candidates(contraction, target, {.library_only = library_only});
    std::map<std::string, int> alike;
    for (const Candidate& candidate : all) {
      if (std::ssize(variants) == most || candidate.cost.seconds > slack * all[0].cost.seconds) break;
      if (++alike[summary(candidate.plan)] == 1)
        variants.push_back(variant_of(prove(contraction, target, candidate.plan)));
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 0;
  }
  return std::ssize(variants);
}

const char* plan_summary(std::size_t number) { return variants.at(number).summary.c_str(); }
double plan_work(std::size_t number, std::size_t item) { return variants.at(number).work.counts.at(item); }

const char* kernels_name() { return cpu::this_machine().kernels->name; }
Int thread_count() { return cpu::this_machine().threads; }
Int price_count() { return std::ssize(cpu::prices); }
const char* price_name(std::size_t item) { return cpu::prices.at(item).name.data(); }
double price(std::size_t item) { return cpu::prices.at(item).nanoseconds; }

/// The seconds that each of `runs` runs takes.
double run_plan(std::size_t number, const std::byte* a, const std::byte* b, std::byte* c, Int runs) {
  const auto start = std::chrono::steady_clock::now();
  for (Int run = 0; run < runs; ++run) variants.at(number).executable.run({a, b, c});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / static_cast<double>(runs);
}
}
