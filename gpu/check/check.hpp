// Running cases on a device, and shrinking those that fail.
#pragma once

#include <stridewise/gpu/check/cases.hpp>
#include <stridewise/gpu/check/operations.hpp>

namespace stridewise::gpu {

/// What went wrong, if anything: a wrong element, a write outside the result, or a call that failed.
std::optional<std::string> failure_of(Device& device, const Case& test);
std::optional<std::string> failure_of(Device& device, const OperationCase& test);

/// A failing case with the same strides and kind of plan, and sizes as small as keep it failing.
Case shrink(Device& device, Case failing);
OperationCase shrink(Device& device, OperationCase failing);

/// `device`, but each library call is prepared by `prepare`, which is given the real device.
std::unique_ptr<Device> tampered(std::unique_ptr<Device> device, const std::string& note,
                                 std::function<Launch(Device&, LibraryCall)> prepare);

/// `device`, but each library call with more than one term leaves out the last. It shows that the check can fail.
std::unique_ptr<Device> with_planted_fault(std::unique_ptr<Device> device);

/// `device` as that probe needs it.
std::unique_ptr<Device> for_probe(std::unique_ptr<Device> device, std::string_view name);

}  // namespace stridewise::gpu
