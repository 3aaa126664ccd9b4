// ONNX's protobuf classes, for the two files that read and write them.
#pragma once

#include <onnx/onnx_pb.h>

namespace stridewise::onnx {

namespace proto = ::onnx;

// Fields that are newer than the classes. They are kept among the unknown fields.
inline constexpr int node_overload_field = 8;
inline constexpr int node_metadata_field = 9;
inline constexpr int function_defaults_field = 11;
inline constexpr int function_overload_field = 13;

}  // namespace stridewise::onnx
