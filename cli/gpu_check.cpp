#include <map>

#include <fmt/core.h>
#include <stridewise/algebra/integer.hpp>
#include <stridewise/api/runs.hpp>

#include "commands.hpp"
#include "contraction.hpp"
#include "usage.hpp"

namespace stridewise::cli {
namespace {

api::Report check(const Json& arguments) {
  const bool judging = arguments.contains("result");
  for (const auto& item : arguments.items()) {
    const std::string& key = item.key();
    if (key == "a" || key == "b" || key == "result") continue;
    if ((key == "einsum" || key == "dtype" || key == "output_dtype") != judging)
      throw Error(flag_of(key) + (judging ? " does not apply with --result" : " needs --result"));
  }
  if (judging ? !arguments.contains("b") : arguments.contains("a"))
    throw Error("a result is judged as in: gpu-check A.npy B.npy --result C.npy");
  return judging ? api::judge_result(plan_request(arguments)) : api::gpu_check(arguments);
}

void print_failure(const Json& failure, const Json& request) {
  fmt::print("FAILED {}: {} on {}\n", failure.value("name", ""), failure.value("plan", ""),
             failure.value("target", ""));
  print_contraction(failure["contraction"], "  ");
  fmt::print("  {}\n", failure.value("failure", ""));
  if (failure.contains("smallest")) {
    fmt::print("  the smallest case found that still fails:\n");
    print_contraction(failure["smallest"], "    ");
    fmt::print("    {}\n", failure["smallest"].value("failure", ""));
  }
  if (request.contains("probe")) return;
  std::string flags;
  for (const char* name : {"seed", "random"})
    flags += request.contains(name) ? fmt::format(" --{} {}", name, request[name].dump()) : "";
  fmt::print("  rerun: stridewise gpu-check{}{} --case {}\n", flags,
             request.contains("plant_fault") ? " --plant-fault" : "", failure["case"].dump());
}

void print_check(const Json& report) {
  constexpr std::size_t most_shown = 5;
  if (report.contains("agrees"))
    return fmt::print("{}: {}\n", report["agrees"] == true ? "agrees" : "WRONG", report.value("comparison", ""));
  std::map<std::string, int> counts;
  for (const Json& test : report["passed"]) ++counts[test["name"]];
  for (const auto& [name, count] : counts) fmt::print("ok {:>4}  {}\n", count, name);
  const Json& failures = report["failures"];
  for (std::size_t number = 0; number < std::min(most_shown, failures.size()); ++number)
    print_failure(failures[number], report["request"]);
  fmt::print("{} of {} plans agree with float64 on {}\n", report["passed"].size(),
             report["passed"].size() + failures.size(), report.value("device", ""));
}

}  // namespace

Command gpu_check_command() {
  using enum Option::Kind;
  return {"gpu-check",
          "Run plans on the GPU against a float64 reference, or judge a result of your own",
          {{"--seed", integer, "The seed of the random cases (default: 1)"},
           {"--random", integer, "How many random plans (default: 240), and a third as many other operations"},
           {"--case", integer, "Run only the case of this number"},
           {"--skip-large", flag, "Leave out the offsets above 2^31, which take 4 GiB on the host and the GPU"},
           {"--plant-fault", flag, "Make the library calls wrong, to see the check fail"},
           {"--probe", text, "Try one call outside cuBLAS's contract: see docs/gpu.md"},
           {"--result", text, "Judge this .npy file as the product of a and b, with no GPU"},
           {"a", text, "With --result: a .npy file"},
           {"b", text, "With --result: a .npy file"},
           {"--einsum", text, "With --result: the equation (default: NumPy's matmul)"},
           {"--dtype", text, "With --result: the type that your kernel read (default: the files')"},
           {"--output-dtype", text, "With --result: the type that it wrote"}},
          check,
          print_check};
}

}  // namespace stridewise::cli
