#include <stridewise/api/plans.hpp>

#include "commands.hpp"
#include "contraction.hpp"
#include "usage.hpp"

namespace stridewise::cli {

Command lower_command() {
  return {
      "lower",
      "Plan a matmul, an einsum or a convolution on views as GEMM calls (for cublas by default), and prove the plan",
      with_contraction_options(
          {{"tensors", Option::Kind::texts,
            "The operands' layouts, then the result's unless it is dense: [2,3], [M,K]:[1,M] or [2,3]:[1,2]+5", true},
           {"--emit", Option::Kind::flag, "Print a C++ function that makes the plan's calls"},
           {"--name", Option::Kind::text, "With --emit: the function is stridewise_NAME (default: contract)"}}),
      [](const Json& arguments) {
        if (arguments.contains("name") && !arguments.contains("emit")) throw Error("--name needs --emit");
        refuse_extension(arguments["tensors"], ".npy", "`lower` takes layouts such as [2,3], and `run` arrays");
        Json request = plan_request(arguments);
        request["explain"] = true;
        return api::plan(request);
      },
      print_plan};
}

}  // namespace stridewise::cli
