// Pairs stored tensors by their bytes, where they lie.
#pragma once

#include <stridewise/verifier/model/joint.hpp>

namespace stridewise::model {

/// For each node, the first with the same type, shape and bytes: itself, unless it is a stored tensor with a twin.
/// It runs on every core, and learns each tensor's range while the tensor is in the cache.
std::vector<Ref> first_twins(const Joint& joint);

}  // namespace stridewise::model
