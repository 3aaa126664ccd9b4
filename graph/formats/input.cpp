#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <locale>

#include <fmt/core.h>
#include <stridewise/graph/formats/input.hpp>
#include <strings.h>

namespace stridewise {
namespace {

constexpr std::size_t block_bytes = 1 << 16;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// A program that writes CRLF to a stream in text mode leaves CR CR LF.
void unify_lines(std::string& text) {
  if (text.find('\r') == std::string::npos && text.find(byte_order_mark) == std::string::npos) return;
  std::size_t kept = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    const auto* const end = std::ranges::find_if(rest, [](char letter) { return letter == '\r' || letter == '\n'; });
    const auto length = static_cast<std::size_t>(end - rest.begin());
    std::memmove(&text[kept], rest.data(), length);
    kept += length;
    rest.remove_prefix(length);
    if (rest.empty()) break;
    rest.remove_prefix(rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : 1);
    text[kept++] = '\n';
  }
  text.resize(kept);
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : path_(path), stream_(path, std::ios::binary) {
  if (stream_) stream_.peek();  // A folder opens, and fails only here.
  if (stream_.fail()) fail(fmt::format("cannot be read: {}", std::strerror(errno)));
  std::error_code irregular;
  if (const std::size_t bytes = std::filesystem::file_size(path, irregular); !irregular) size_ = bytes;
}

void InputFile::fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", path_.string(), cause)); }

bool InputFile::begins_with(char byte) { return stream_.peek() == std::char_traits<char>::to_int_type(byte); }

std::string InputFile::take(std::size_t count) {
  std::string bytes;
  bytes.reserve(std::min(count, size_.value_or(0)));
  std::array<char, block_bytes> block{};
  while (stream_ && bytes.size() < count) {
    stream_.read(block.data(), static_cast<std::streamsize>(std::min(block.size(), count - bytes.size())));
    bytes.append(block.data(), stream_.gcount());
  }
  if (stream_.bad()) fail(fmt::format("cannot be read: {}", std::strerror(errno)));
  return bytes;
}

Source InputFile::text() {
  const auto check_length = [&](std::size_t length) {
    if (length > max_text_bytes) fail(fmt::format("longer than the limit of {} MiB", max_text_bytes >> 20));
  };
  check_length(size_.value_or(0));
  std::string bytes;
  for (std::string block; !(block = take(block_bytes)).empty();) {
    check_length(bytes.size() + block.size());
    bytes += block;
    if (block.find('\0') != std::string::npos) break;  // No more is needed to refuse it.
  }
  return as_source(path_.string(), std::move(bytes));
}

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  return strcasecmp(path.extension().c_str(), std::string(extension).c_str()) == 0;
}

std::size_t text_length(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find('\0'));
  const auto& decoder = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* const first = reinterpret_cast<const char8_t*>(bytes.data());
  std::mbstate_t state{};
  return decoder.length(state, first, first + bytes.size(), bytes.size());
}

Source as_source(std::string name, std::string bytes) {
  unify_lines(bytes);
  const std::string_view valid = std::string_view(bytes).substr(0, text_length(bytes));
  if (valid.size() == bytes.size()) return {std::move(name), std::move(bytes)};
  throw PlacedError({static_cast<int>(std::ranges::count(valid, '\n')) + 1},
                    fmt::format("the byte {:#04x} is not UTF-8 text: save the file as UTF-8",
                                static_cast<unsigned char>(bytes[valid.size()])))
      .in(name);
}

Source read_source(const std::filesystem::path& path) { return InputFile(path).text(); }

}  // namespace stridewise
