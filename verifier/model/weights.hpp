// Pairs stored tensors by their bytes, where they lie.
#pragma once

#include <stridewise/verifier/model/joint.hpp>

namespace stridewise::model {

struct Twin {
  Ref first;
  bool transposed = false;
};

/// For each node, the first with the same elements: itself, unless it is a stored tensor that repeats an earlier one,
/// or a matrix of AFTER that transposes one. It runs on every core, and learns each first one's range on the way.
/// Where there are many bytes, the calling thread does `meanwhile` before it joins in.
std::vector<Twin> first_twins(const Joint& joint, const std::function<void()>& meanwhile);

}  // namespace stridewise::model
