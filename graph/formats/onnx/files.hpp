// The bytes of a model: its own file, and the files beside it that hold its weights.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace stridewise::onnx {

struct Bytes {
  std::span<const std::byte> span;
  /// Keeps `span` alive.
  std::shared_ptr<const void> owner;
};

Bytes owned_bytes(std::string text);

/// Throws Error with the cause.
Bytes map_file(const std::filesystem::path& path);

/// External data. Each file is mapped once.
class DataFolder {
 public:
  explicit DataFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Throws Error if the file is missing, or lies outside the folder once links are followed.
  const Bytes& file(const std::string& location);
  /// Those that `file` has given.
  [[nodiscard]] std::vector<std::filesystem::path> paths() const;

 private:
  std::filesystem::path folder_;
  std::map<std::string, Bytes> files_;
};

}  // namespace stridewise::onnx
