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

/// alpha or beta, in the compute type.
class Factor {
 public:
  Factor(DType compute, double value) {
    if (compute == DType::f64) wide_ = value;
    if (compute == DType::f32) narrow_ = static_cast<float>(value);
    if (compute == DType::i32) whole_ = static_cast<std::int32_t>(value);
  }

  [[nodiscard]] const void* get() const { return &wide_; }

 private:
  union {
    double wide_ = 0;
    float narrow_;
    std::int32_t whole_;
  };
};

Factor alpha_of(const LibraryCall& shape) { return {shape.compute, shape.epilogue.scale}; }

/// C is the result so far, or else the residual.
Factor beta_of(const LibraryCall& shape) {
  return {shape.compute, shape.call.accumulate || shape.epilogue.addends[residual] ? 1.0 : 0.0};
}

/// cuBLASLt's GELU is the tanh form, and its contract lets no other get here.
cublasLtEpilogue_t epilogue_name(const Epilogue<Int>& epilogue) {
  const bool biased = epilogue.addends[bias].has_value();
  switch (epilogue.activation) {
    case Activation::relu: return biased ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::gelu_tanh: return biased ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    default: return biased ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }
}

cublasOperation_t operation(const Matrix& matrix) { return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
int narrow(Int value) { return static_cast<int>(value); }

template <class Setter, class Object, class Attribute, class Value>
void set(Setter setter, const std::shared_ptr<Object>& object, Attribute attribute, Value value) {
  check(setter(object.get(), attribute, static_cast<const void*>(&value), sizeof value));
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
    const Factor alpha = alpha_of(shape);
    const Factor beta = beta_of(shape);
    if (shape.pointer_array) {
      const auto array = [&](Operand operand) {
        return reinterpret_cast<void* const*>(arguments.table + static_cast<Int>(operand) * call.batch);
      };
      return cublasGemmBatchedEx(handle.get(), operation(b), operation(a), narrow(call.n), narrow(call.m),
                                 narrow(call.k), alpha.get(), array(right), inputs, narrow(b.leading), array(left),
                                 inputs, narrow(a.leading), beta.get(), array(result), data_type(shape.results),
                                 narrow(c.leading), narrow(call.batch), compute_type(shape.compute),
                                 CUBLAS_GEMM_DEFAULT);
    }
    return cublasGemmStridedBatchedEx(
        handle.get(), operation(b), operation(a), narrow(call.n), narrow(call.m), narrow(call.k), alpha.get(),
        arguments.operands[right], inputs, narrow(b.leading), b.batch_stride, arguments.operands[left], inputs,
        narrow(a.leading), a.batch_stride, beta.get(), arguments.operands[result], data_type(shape.results),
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
  const auto& [bias_alignment, residual_alignment] = shape.epilogue.addends;
  if (!shape.epilogue.only_scales())
    set(cublasLtMatmulDescSetAttribute, product, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_name(shape.epilogue));
  const auto point_to_bias = [product](const char* vector) {
    set(cublasLtMatmulDescSetAttribute, product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, vector);
  };
  // The heuristic takes the bias's alignment from its pointer.
  if (bias_alignment) point_to_bias(static_cast<char*>(workspace_.get()) + *bias_alignment);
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
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, narrow(residual_alignment.value_or(shape.alignments[result])));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, narrow(shape.alignments[result]));
  cublasLtMatmulHeuristicResult_t heuristic{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(light_.get(), product.get(), b.get(), a.get(), c.get(),
                                                               c.get(), preference.get(), 1, &heuristic, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
  if (found == 0) return {};

  return [=, handle = light_, workspace = workspace_](const kernels::Arguments& arguments, Stream stream) {
    if (shape.epilogue.addends[bias]) point_to_bias(arguments.addends[bias]);
    const char* const added =
        shape.epilogue.addends[residual] ? arguments.addends[residual] : arguments.operands[result];
    check(cublasLtMatmul(handle.get(), product.get(), alpha_of(shape).get(), arguments.operands[right], b.get(),
                         arguments.operands[left], a.get(), beta_of(shape).get(), added, c.get(),
                         arguments.operands[result], c.get(), &heuristic.algo, workspace.get(), workspace_bytes,
                         static_cast<cudaStream_t>(stream)));
  };
}

}  // namespace stridewise::gpu
