// Models from files that may be pipes.
#pragma once

#include <stridewise/graph/formats/input.hpp>
#include <stridewise/graph/formats/onnx.hpp>

namespace stridewise::onnx {

/// Of functions and branches within each other.
inline constexpr int max_call_depth = 64;

/// Writers put the IR version first, and no text begins with its tag.
bool begins_as_model(InputFile& file);

/// These throw Error with the file and the cause.
ModelPointer load(InputFile& file);
/// The files beside it that hold its weights.
std::vector<std::filesystem::path> data_files(InputFile& model);

}  // namespace stridewise::onnx
