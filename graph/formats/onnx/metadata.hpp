// What a model's file says about itself, and a Model does not hold.
#pragma once

#include <filesystem>
#include <string>

namespace stridewise::onnx {

/// The domain, version, doc string and properties of a file that `load` accepts, as they lie there. Appended to the
/// bytes of another model, they become that model's.
std::string encoded_metadata(const std::filesystem::path& path);

}  // namespace stridewise::onnx
