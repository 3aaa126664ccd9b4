#include "compiler.hpp"

#include <array>
#include <memory>

#include <nvrtc.h>
#include <stridewise/algebra/error.hpp>

namespace stridewise::gpu {
namespace {

// `header_names` and `header_texts`: the files of kernels/.
#include "kernels.inc"

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) throw Undecided(std::string("NVRTC failed: ") + nvrtcGetErrorString(status));
}

template <class SizeOf, class Get>
std::string fetch(nvrtcProgram program, SizeOf size_of, Get get) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string compile_to_cubin(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", header_names.size(), header_texts.data(),
                           header_names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  const std::array options{target.c_str(), "--std=c++20", "--device-as-default-execution-space", "--minimal"};
  if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    throw Undecided("a kernel does not compile: " + fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  }
  return fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

}  // namespace stridewise::gpu
