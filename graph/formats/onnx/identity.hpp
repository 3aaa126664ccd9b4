// The names of opaque ops. Two calls with one name and equal operands are taken to give equal results.
#pragma once

#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::onnx {

/// In the name of a result of which not even the type and the rank are known.
inline constexpr std::string_view token_mark = " untyped";
/// In the name of a modelled op that is opaque only because an operand is such a result.
inline constexpr std::string_view follower_mark = " after an unknown op";

/// `ai.onnx.MatMul`
std::string qualified_name(const Operation& node);

/// The qualified name, the version and a number. Within a process, that number is the same for two nodes only if their
/// attributes and bodies, and the functions and opsets that those use, are the same, and neither is random.
/// `training` says that a Dropout may drop.
std::string identity_of(const Operation& node, const Opsets& opsets, const Model& model, bool training);

}  // namespace stridewise::onnx
