// Checked statuses, and owners of CUDA's handles.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stridewise/algebra/error.hpp>

namespace stridewise::gpu {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw Error("the GPU is out of memory");
  throw Undecided(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

inline void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw Error("the GPU is out of memory");
  if (status != CUBLAS_STATUS_SUCCESS) throw Undecided(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

/// Calls `create(&handle, arguments...)`, and `destroy(handle)` when the last owner goes.
template <class Object, class Status, class... Parameters, class Destroy, class... Arguments>
std::shared_ptr<Object> make(Status (*create)(Object**, Parameters...), Destroy destroy, Arguments... arguments) {
  Object* handle = nullptr;
  check(create(&handle, arguments...));
  return {handle, destroy};
}

/// What `enqueue` launches, as a graph. None of it runs.
inline std::shared_ptr<CUgraph_st> capture(cudaStream_t stream, const std::function<void(void*)>& enqueue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  cudaGraph_t graph = nullptr;
  try {
    enqueue(stream);
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph));
  return {graph, cudaGraphDestroy};
}

}  // namespace stridewise::gpu
