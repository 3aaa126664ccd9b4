// Calls of cuBLAS and cuBLASLt, with TF32 and reduced-precision sums off.
#pragma once

#include <cublasLt.h>
#include <stridewise/gpu/device.hpp>

#include "status.hpp"

namespace stridewise::gpu {

class Libraries {
 public:
  Libraries();

  [[nodiscard]] Launch prepare(const LibraryCall& call) const {
    return call.light ? prepare_light(call) : prepare_classic(call);
  }

 private:
  [[nodiscard]] Launch prepare_classic(const LibraryCall& call) const;
  [[nodiscard]] Launch prepare_light(const LibraryCall& call) const;

  std::shared_ptr<void> workspace_;
  std::shared_ptr<cublasContext> classic_;
  std::shared_ptr<cublasLtContext> light_;
};

}  // namespace stridewise::gpu
