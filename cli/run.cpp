#include <fmt/core.h>
#include <stridewise/api/runs.hpp>

#include "commands.hpp"
#include "contraction.hpp"

namespace stridewise::cli {
namespace {

void print_run(const Json& report) {
  print_plan(report["plan"]);
  fmt::print("ran on {} in {:.4g} ms\n", report.value("device", ""), 1e3 * report["seconds"].get<double>());
  fmt::print("{}: {}\n", report["agrees"] == true ? "agrees" : "WRONG", report.value("comparison", ""));
}

}  // namespace

Command run_command() {
  using enum Option::Kind;
  return {
      "run",
      "Run the proved plan of a matmul, an einsum or a convolution, and compare the result with a float64 reference",
      with_contraction_options({{"tensors", texts,
                                 "Each operand as a .npy file, or a layout such as [2,3]:[1,2] to fill at random; then "
                                 "the result's layout unless it is dense",
                                 true},
                                {"--a-values", text, "A .npy file of a's shape, whose values go into a's layout"},
                                {"--b-values", text, "The same for b"},
                                {"--seed", integer, "The seed of the random values (default: 1)"},
                                {"--device", text, "cpu (default; target cblas) or cuda (target cublas)"},
                                {"--tune", flag, "Time the best few plans on the GPU, and take the fastest"},
                                {"--compare-all", flag, "Compare every element, and not a sample of a large result"},
                                {"--save", text, "Write the result to this .npy file"}}),
      [](const Json& arguments) { return api::run(plan_request(arguments)); }, print_run};
}

}  // namespace stridewise::cli
