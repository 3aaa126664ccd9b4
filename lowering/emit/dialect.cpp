#include <map>
#include <sstream>

#include <stridewise/lowering/emit/dialect.hpp>

namespace stridewise::lowering {
namespace {

std::string runtime(const std::string& name) {
  static const std::map<std::string, std::string> files{
#include "runtime.inc"
  };
  return files.at(name);
}

std::string includes(std::initializer_list<const char*> headers) {
  std::string text;
  for (const std::string header : headers) text += "#include <" + header + ">\n";
  return text;
}

std::string types(const std::string& f16, const std::string& bf16, const std::string& e4m3 = "",
                  const std::string& e5m2 = "") {
  const std::string wide = "using f16 = " + f16 + ";\nusing bf16 = " + bf16 + ";\n";
  return e4m3.empty() ? wide : wide + "using f8e4m3 = " + e4m3 + ";\nusing f8e5m2 = " + e5m2 + ";\n";
}

/// The support code is written with NVIDIA's names, which AMD's follow. `// For AMD`, `// For NVIDIA`
/// and `// For both` say who gets the lines that follow.
std::string for_vendor(const std::string& text, bool amd) {
  std::string kept;
  std::istringstream lines(text);
  bool wanted = true;
  for (std::string line; std::getline(lines, line);) {
    const bool marks = line.starts_with("  // For ");
    if (marks) wanted = !line.ends_with(amd ? "NVIDIA" : "AMD");
    if (wanted && !marks) kept += line + "\n";
  }
  if (!amd) return kept;
  for (const auto& [from, to] : {std::pair<std::string, std::string>("cublas", "hipblas"),
                                 {"CUBLAS", "HIPBLAS"},
                                 {"cuda", "hip"},
                                 {"CUDA", "HIP"}}) {
    for (std::size_t at = 0; (at = kept.find(from, at)) != std::string::npos; at += to.size())
      kept.replace(at, from.size(), to);
  }
  return kept;
}

/// Its support is the library's own part, and `element_types` gets the rest.
Dialect library_of(const std::string& name, std::string& element_types) {
  if (name == "cblas") return {includes({"cblas.h"}), runtime(name), "", ""};
  const std::string stream = "cudaStream_t stream, ";
  const std::string with_handle = "handle, stream, late_failure";
  if (name == "cublas" || name == "cublaslt") {
    element_types = types("__half", "__nv_bfloat16", "__nv_fp8_e4m3", "__nv_fp8_e5m2");
    return {includes({name == "cublas" ? "cublas_v2.h" : "cublasLt.h", "cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h",
                      "cuda_runtime.h"}),
            runtime("blas_types") + runtime(name),
            (name == "cublas" ? "cublasHandle_t handle, " : "cublasLtHandle_t handle, ") + stream, with_handle};
  }
  if (name == "hipblaslt") {
    element_types = types("__half", "hip_bfloat16", "__hip_fp8_e4m3", "__hip_fp8_e5m2");
    return {includes({"hip/hip_runtime.h", "hip/hip_bfloat16.h", "hip/hip_fp16.h", "hip/hip_fp8.h",
                      "hipblaslt/hipblaslt.h"}),
            runtime("blas_types") + runtime("cublaslt"), "cublasLtHandle_t handle, " + stream, with_handle};
  }
  if (name == "rocblas") {
    element_types = types("__half", "hip_bfloat16");
    return {includes({"hip/hip_runtime.h", "hip/hip_bfloat16.h", "hip/hip_fp16.h", "rocblas/rocblas.h"}), runtime(name),
            "rocblas_handle handle, " + stream, with_handle};
  }
  if (name != "cutlass") throw Undecided("no code is emitted for the target " + name);
  element_types = types("cutlass::half_t", "cutlass::bfloat16_t", "cutlass::float_e4m3_t", "cutlass::float_e5m2_t");
  return {includes({"cutlass/epilogue/thread/linear_combination_generic.h", "cutlass/gemm/device/gemm_universal.h"}),
          runtime(name), stream, "stream, late_failure"};
}

}  // namespace

Dialect dialect_of(const Target& target, bool with_fused_step) {
  std::string element_types;
  Dialect dialect = library_of(target.name, element_types);
  dialect.includes =
      includes({"cmath", "cstdint", "cstdlib", "initializer_list", "type_traits"}) + "\n" + dialect.includes;
  std::string support =
      "using f64 = double;\nusing f32 = float;\nusing i8 = std::int8_t;\nusing i32 = std::int32_t;\n" + element_types;
  support +=
      target.on_gpu ? "\n#define STRIDEWISE_ANYWHERE __host__ __device__\n\n" : "\n#define STRIDEWISE_ANYWHERE\n\n";
  support += runtime("sizes") + runtime(target.on_gpu ? "device" : "host") + runtime("loops") + dialect.support;
  if (with_fused_step) {
    support += target.on_gpu ? runtime("fused")
                             : "#define STRIDEWISE_TILES_BY_LIBRARY\n\n" + runtime("fused") +
                                   "#undef STRIDEWISE_TILES_BY_LIBRARY\n";
  }
  const bool amd = target.name == "rocblas" || target.name == "hipblaslt";
  dialect.support = for_vendor(support + "#undef STRIDEWISE_ANYWHERE\n", amd);
  if (target.on_gpu) (dialect.parameters = for_vendor(dialect.parameters, amd)).pop_back();
  return dialect;
}

}  // namespace stridewise::lowering
