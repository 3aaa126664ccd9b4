#include <fmt/core.h>
#include <stridewise/api/plans.hpp>

#include "commands.hpp"

namespace stridewise::cli {

Command check_gemm_command() {
  using enum Option::Kind;
  return {"check-gemm",
          "Judge one strided batched GEMM call against the matmul that it should compute",
          {{"a", text, "The left operand's layout, such as [2,3,4]:[12,1,3]", true},
           {"b", text, "The right operand's layout", true},
           {"c", text, "The result's layout", true},
           {"--m", integer, "Rows of each result matrix", true},
           {"--n", integer, "Columns of each result matrix", true},
           {"--k", integer, "Terms of each sum", true},
           {"--batch", integer, "Matrices (default: 1)"},
           {"--lda", integer, "The leading dimension of a", true},
           {"--ldb", integer, "The leading dimension of b", true},
           {"--ldc", integer, "The leading dimension of c", true},
           {"--stride-a", integer, "Elements between the matrices of a"},
           {"--stride-b", integer, "Elements between the matrices of b"},
           {"--stride-c", integer, "Elements between the matrices of c"},
           {"--trans-a", flag, "The call transposes a"},
           {"--trans-b", flag, "The call transposes b"},
           {"--order", text, "row (default) or col"},
           {"--offset-bits", integer, "The width of the signed integer that holds element offsets (default: 64)"},
           {"--dtype", text, "The inputs' type (default: f32)"},
           {"--output-dtype", text, "The result's type"},
           {"--alignment", integer, "Bytes to which each tensor's address 0 is aligned (default: 16)"},
           {"--target", text, "cblas, cublas (default), cublaslt, rocblas, hipblaslt or cutlass"}},
          [](const Json& arguments) {
            Json request = arguments;
            request["call"] = arguments;
            return api::check_gemm(request);
          },
          [](const Json& report) { fmt::print("{}: {}\n", report.value("verdict", ""), report.value("reason", "")); }};
}

}  // namespace stridewise::cli
