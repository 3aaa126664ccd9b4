#include <dlfcn.h>
#include <stridewise/gpu/device.hpp>

namespace stridewise::gpu {

std::unique_ptr<Device> open_device() {
  // Asking for the driver first saves loading half a gigabyte of cuBLAS where it is of no use.
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) throw Undecided("there is no GPU: no NVIDIA driver is installed");
  void* const module = dlopen("libstridewise_cuda.so", RTLD_NOW);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "stridewise_open_cuda");
  if (entry == nullptr)
    throw Undecided(std::string("the GPU part needs CUDA 13, when built and when run: ") + dlerror());
  return std::unique_ptr<Device>(reinterpret_cast<Device* (*)()>(entry)());
}

}  // namespace stridewise::gpu
