// The one way in which a user's file is read. It may be a pipe, so it is read once, from its start.
#pragma once

#include <filesystem>
#include <fstream>
#include <optional>

#include <stridewise/graph/formats/source.hpp>

namespace stridewise {

/// Every Error names the file.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Nothing for a pipe.
  [[nodiscard]] std::optional<std::size_t> size() const { return size_; }

  /// Takes nothing from it.
  bool begins_with(char byte);
  /// The next `count` bytes, or all that are left. Memory follows what is there, and not `count`.
  std::string take(std::size_t count);
  /// See `read_source`.
  Source text();

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::filesystem::path path_;
  std::ifstream stream_;
  std::optional<std::size_t> size_;
};

/// In upper or lower case. `extension` is in lower case, with its dot.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

/// The length of the longest start of `bytes` that is UTF-8 and holds no NUL.
std::size_t text_length(std::string_view bytes);

/// The text with `\n` for each kind of line end, and without a byte-order mark at the start of any line, where joining
/// files leaves one. Throws Error with the line if it is not UTF-8.
Source as_source(std::string name, std::string bytes);

}  // namespace stridewise
