// NumPy's .npy files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include <stridewise/graph/dtype.hpp>

namespace stridewise {

struct NpyArray {
  DType dtype = DType::f32;
  std::vector<Int> shape;
  /// Little-endian elements; see elements.hpp.
  std::vector<std::byte> data;
  /// The first axis is the fastest, and not the last.
  bool column_major = false;
};

/// Reads versions 1 to 3, in either byte order. Throws Error, which names the file.
NpyArray read_npy(const std::filesystem::path& path);

/// NumPy has no bf16 or 8-bit floats, so those are written as f32. The file is whole or absent.
void write_npy(const std::filesystem::path& path, const NpyArray& array);

}  // namespace stridewise
