// Checked statuses, and owners of CUDA's handles.
#pragma once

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

}  // namespace stridewise::gpu
