// A device made of the host: the kernels' own source, run thread by thread, and the library as plain loops.
#pragma once

#include <stridewise/gpu/device.hpp>

namespace stridewise::gpu {

std::unique_ptr<Device> emulated_device();

}  // namespace stridewise::gpu
