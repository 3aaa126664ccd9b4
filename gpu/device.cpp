#include <filesystem>

#include <dlfcn.h>
#include <stridewise/gpu/device.hpp>

namespace stridewise::gpu {

std::unique_ptr<Device> open_device() {
  // Asking for the driver first saves loading half a gigabyte of cuBLAS where it is of no use.
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) throw Undecided("there is no GPU: no NVIDIA driver is installed");
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path module = program.parent_path().parent_path() / "lib" / "libstridewise_cuda.so";
  if (!std::filesystem::exists(module)) throw Undecided("there is no GPU part: nvcc was not found when this was built");
  void* const library = dlopen(module.c_str(), RTLD_NOW);
  void* const entry = library == nullptr ? nullptr : dlsym(library, "stridewise_open_cuda");
  if (entry == nullptr) throw Undecided(std::string("the GPU part needs the libraries of CUDA 13: ") + dlerror());
  return std::unique_ptr<Device>(reinterpret_cast<Device* (*)()>(entry)());
}

}  // namespace stridewise::gpu
