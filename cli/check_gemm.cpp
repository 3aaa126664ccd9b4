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
           {"--lda", integer, "The leading dimension of the call's A", true},
           {"--ldb", integer, "The leading dimension of the call's B", true},
           {"--ldc", integer, "The leading dimension of the call's C", true},
           {"--stride-a", integer, "Elements between the matrices of its A"},
           {"--stride-b", integer, "Elements between the matrices of its B"},
           {"--stride-c", integer, "Elements between the matrices of its C"},
           {"--trans-a", flag, "The call transposes its A"},
           {"--trans-b", flag, "The call transposes its B"},
           {"--order", text, "row (default) or col"},
           {"--b-first", flag, "The call passes b as its A and a as its B, as cuBLAS is called on row-major tensors"},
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
          [](const Json& report) {
            fmt::print("{}: {}\n", report.value("verdict", ""), report.value("reason", ""));
            if (report.contains("hint")) fmt::print("  hint: {}\n", report.value("hint", ""));
          }};
}

}  // namespace stridewise::cli
