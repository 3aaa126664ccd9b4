// Running cases on a device, and shrinking those that fail.
#pragma once

#include <stridewise/gpu/check/cases.hpp>

namespace stridewise::gpu {

/// What went wrong, if anything: a wrong element, a write outside the result, or a call that failed.
std::optional<std::string> failure_of(Device& device, const Case& test);

/// A failing case with the same strides and kind of plan, and sizes as small as keep it failing.
Case shrink(Device& device, Case failing);

/// `device`, but each library call with more than one term leaves out the last. It shows that the check can fail.
std::unique_ptr<Device> with_planted_fault(std::unique_ptr<Device> device);

}  // namespace stridewise::gpu
