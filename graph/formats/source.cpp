#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include <fmt/core.h>
#include <stridewise/graph/formats/source.hpp>

namespace stridewise {

Source read_source(const std::filesystem::path& path) {
  Source source{path.string(), {}};
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    source.text.append(block.data(), file.gcount());
    if (source.text.size() > max_text_bytes) {
      throw Error(fmt::format("{}: longer than the limit of {} MiB", source.name, max_text_bytes >> 20));
    }
  }
  if (!file.eof()) throw Error(fmt::format("{}: cannot be read: {}", source.name, std::strerror(errno)));
  if (source.text.starts_with("\xEF\xBB\xBF")) source.text.erase(0, 3);
  if (source.text.find('\0') != std::string::npos)
    throw Error(source.name + ": is not UTF-8 text: it holds a NUL byte");
  return source;
}

Error PlacedError::in(const std::string& file) const {
  if (place.line == 0) return Error{fmt::format("{}: {}", file, what())};  // The inputs of a file without lines.
  return Error{
      fmt::format("{}:{}{}: {}", file, place.line, place.column > 0 ? fmt::format(":{}", place.column) : "", what())};
}

}  // namespace stridewise
