#include <stridewise/api/plans.hpp>

#include "commands.hpp"
#include "contraction.hpp"

namespace stridewise::cli {

Command lower_command() {
  return {"lower", "Plan a matmul or an einsum on views as GEMM calls (for cublas by default), and prove the plan",
          with_contraction_options({{"a", Option::Kind::text, "A layout: [2,3], [2,3]:[1,2] or [2,3]:[1,2]+5", true},
                                    {"b", Option::Kind::text, "The other operand's layout", true}}),
          [](const Json& arguments) {
            Json request = plan_request(arguments);
            request["explain"] = true;
            return api::plan(request);
          },
          print_plan};
}

}  // namespace stridewise::cli
