// The libraries are column-major, where the same memory holds the transposes: they compute C^T = B^T * A^T.
// So their first operand is our right one, and their m is our n.
#include "libraries.hpp"

#include <cstdint>

namespace stridewise::gpu {
namespace {

using namespace lowering;

/// What NVIDIA advises for Hopper.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

cudaDataType data_type(DType type) {
  switch (type) {
    case DType::f64: return CUDA_R_64F;
    case DType::f32: return CUDA_R_32F;
    case DType::f16: return CUDA_R_16F;
    case DType::bf16: return CUDA_R_16BF;
    case DType::f8e4m3: return CUDA_R_8F_E4M3;
    case DType::f8e5m2: return CUDA_R_8F_E5M2;
    case DType::i8: return CUDA_R_8I;
    default: return CUDA_R_32I;
  }
}

cublasComputeType_t compute_type(DType type) {
  return type == DType::f64 ? CUBLAS_COMPUTE_64F : type == DType::f32 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32I;
}

/// 0 or 1 in the compute type.
const void* scale(DType compute, bool one) {
  static constexpr std::array<double, 2> doubles{0, 1};
  static constexpr std::array<float, 2> floats{0, 1};
  static constexpr std::array<std::int32_t, 2> integers{0, 1};
  const std::size_t which = one ? 1 : 0;
  if (compute == DType::f64) return &doubles.at(which);
  if (compute == DType::f32) return &floats.at(which);
  return &integers.at(which);
}

cublasOperation_t operation(const Matrix& matrix) { return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
int narrow(Int value) { return static_cast<int>(value); }

template <class Setter, class Object, class Attribute, class Value>
void set(Setter setter, const std::shared_ptr<Object>& object, Attribute attribute, Value value) {
  check(setter(object.get(), attribute, &value, sizeof value));
}

std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout_of(const LibraryCall& shape, Operand operand) {
  const Matrix& matrix = shape.matrices[operand];
  auto inner = static_cast<std::uint64_t>(operand == left ? shape.call.k : shape.call.n);
  auto outer = static_cast<std::uint64_t>(operand == right ? shape.call.k : shape.call.m);
  if (matrix.transposed) std::swap(inner, outer);
  auto layout = make(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy,
                     data_type(operand == result ? shape.results : shape.inputs), inner, outer, matrix.leading);
  set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, narrow(shape.call.batch));
  set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  return layout;
}

}  // namespace

Libraries::Libraries()
    : workspace_(make(cudaMalloc, cudaFree, workspace_bytes)),
      classic_(make(cublasCreate, cublasDestroy)),
      light_(make(cublasLtCreate, cublasLtDestroy)) {
  check(cublasSetMathMode(classic_.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}

Launch Libraries::prepare_classic(const LibraryCall& shape) const {
  const auto enqueue = [shape, handle = classic_, workspace = workspace_](const kernels::Arguments& arguments,
                                                                          Stream stream) {
    check(cublasSetStream(handle.get(), static_cast<cudaStream_t>(stream)));
    check(cublasSetWorkspace(handle.get(), workspace.get(), workspace_bytes));
    const auto& [a, b, c] = shape.matrices;
    const Call& call = shape.call;
    const cudaDataType inputs = data_type(shape.inputs);
    const void* const alpha = scale(shape.compute, true);
    const void* const beta = scale(shape.compute, call.accumulate);
    if (shape.pointer_array) {
      const auto array = [&](Operand operand) {
        return reinterpret_cast<void* const*>(arguments.table + static_cast<Int>(operand) * call.batch);
      };
      return cublasGemmBatchedEx(handle.get(), operation(b), operation(a), narrow(call.n), narrow(call.m),
                                 narrow(call.k), alpha, array(right), inputs, narrow(b.leading), array(left), inputs,
                                 narrow(a.leading), beta, array(result), data_type(shape.results), narrow(c.leading),
                                 narrow(call.batch), compute_type(shape.compute), CUBLAS_GEMM_DEFAULT);
    }
    return cublasGemmStridedBatchedEx(
        handle.get(), operation(b), operation(a), narrow(call.n), narrow(call.m), narrow(call.k), alpha,
        arguments.operands[right], inputs, narrow(b.leading), b.batch_stride, arguments.operands[left], inputs,
        narrow(a.leading), a.batch_stride, beta, arguments.operands[result], data_type(shape.results),
        narrow(c.leading), c.batch_stride, narrow(call.batch), compute_type(shape.compute), CUBLAS_GEMM_DEFAULT);
  };

  // cuBLAS says that it has no kernel only when it is called, so it is called once into a graph that never runs.
  char* const somewhere = static_cast<char*>(workspace_.get());
  kernels::Arguments rehearsed{{}, reinterpret_cast<char**>(somewhere)};
  for (const Operand operand : all_operands) rehearsed.operands[operand] = somewhere + shape.alignments[operand];
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  capture(make(cudaStreamCreate, cudaStreamDestroy).get(), [&](Stream stream) { status = enqueue(rehearsed, stream); });
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check(status);
  return [enqueue](const kernels::Arguments& arguments, Stream stream) { check(enqueue(arguments, stream)); };
}

Launch Libraries::prepare_light(const LibraryCall& shape) const {
  const auto product =
      make(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, compute_type(shape.compute), data_type(shape.compute));
  set(cublasLtMatmulDescSetAttribute, product, CUBLASLT_MATMUL_DESC_TRANSA, operation(shape.matrices[right]));
  set(cublasLtMatmulDescSetAttribute, product, CUBLASLT_MATMUL_DESC_TRANSB, operation(shape.matrices[left]));
  const auto a = layout_of(shape, left);
  const auto b = layout_of(shape, right);
  const auto c = layout_of(shape, result);

  const auto preference = make(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  const auto prefer = [&](auto attribute, auto value) {
    set(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, narrow(shape.alignments[right]));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, narrow(shape.alignments[left]));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, narrow(shape.alignments[result]));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, narrow(shape.alignments[result]));
  cublasLtMatmulHeuristicResult_t heuristic{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(light_.get(), product.get(), b.get(), a.get(), c.get(),
                                                               c.get(), preference.get(), 1, &heuristic, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
  if (found == 0) return {};

  return [=, handle = light_, workspace = workspace_](const kernels::Arguments& arguments, Stream stream) {
    check(cublasLtMatmul(handle.get(), product.get(), scale(shape.compute, true), arguments.operands[right], b.get(),
                         arguments.operands[left], a.get(), scale(shape.compute, shape.call.accumulate),
                         arguments.operands[result], c.get(), arguments.operands[result], c.get(), &heuristic.algo,
                         workspace.get(), workspace_bytes, static_cast<cudaStream_t>(stream)));
  };
}

}  // namespace stridewise::gpu
