#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/formats/input.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 65535;

/// NumPy's `f4`, `u1` and so on.
std::optional<std::string> type_code(DType type) {
  if (is_float(type) && type > DType::f16) return std::nullopt;
  const char kind = is_float(type) ? 'f' : type == DType::boolean ? 'b' : is_signed(type) ? 'i' : 'u';
  return kind + std::to_string(info(type).bytes);
}

DType type_of(std::string_view code) {
  for (int position = 0; position <= static_cast<int>(DType::boolean); ++position) {
    if (type_code(static_cast<DType>(position)) == code) return static_cast<DType>(position);
  }
  throw Error("its element type is not a plain float, integer or bool");
}

/// What follows `'key':` in a header without blanks.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::string label = fmt::format("'{}':", key);
  const std::size_t place = header.find(label);
  if (place == std::string_view::npos) throw Error(fmt::format("its header has no '{}'", key));
  return header.substr(place + label.size());
}

std::vector<Int> parse_shape(std::string_view text) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) throw Error("its shape is not a tuple");
  std::vector<Int> shape;
  for (const char* next = text.data() + 1; next < text.data() + close;) {
    const auto [end, error] = std::from_chars(next, text.data() + close, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || (*end != ',' && *end != ')')) {
      throw Error("its shape holds something that is not a size");
    }
    next = end + 1;
  }
  if (shape.size() > max_tensor_rank) throw Error(fmt::format("its rank is above the limit of {}", max_tensor_rank));
  return shape;
}

Int bytes_of(const NpyArray& array) {
  Int bytes = info(array.dtype).bytes;
  for (const Int extent : array.shape) bytes = checked_mul(bytes, extent);
  return bytes;
}

/// An array without its data.
NpyArray parse_header(std::string_view header) {
  const std::string_view type = value_of(header, "descr");
  NpyArray array{.dtype = type_of(type.size() > 4 && type[4] == '\'' ? type.substr(2, 2) : ""),
                 .shape = parse_shape(value_of(header, "shape")),
                 .column_major = value_of(header, "fortran_order").starts_with("True")};
  bytes_of(array);  // It throws where that overflows.
  return array;
}

std::string read_header(InputFile& file) {
  const auto take = [&](std::size_t count) {
    std::string text = file.take(count);
    if (text.size() < count) file.fail("it ends before its header does");
    return text;
  };
  const std::string start = take(magic.size() + 2);
  const char version = start[magic.size()];
  if (!start.starts_with(magic) || version < 1 || version > 3) file.fail("it is not a .npy file of version 1 to 3");
  std::uint32_t length = 0;
  take(version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > max_header_bytes) file.fail(fmt::format("its header is past the limit of {} bytes", max_header_bytes));
  std::string header = take(length);
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

void read_data(InputFile& file, NpyArray& array) {
  constexpr std::size_t block_bytes = 1 << 20;
  const auto needed = static_cast<std::size_t>(bytes_of(array));
  const auto check = [&](bool enough) {
    if (!enough) file.fail(fmt::format("its shape needs {} bytes of data, and it ends before them", needed));
  };
  check(file.size().value_or(needed) >= needed);
  if (file.size()) array.data.reserve(needed);
  while (array.data.size() < needed) {
    const std::string block = file.take(std::min(block_bytes, needed - array.data.size()));
    check(!block.empty());
    const auto* const first = reinterpret_cast<const std::byte*>(block.data());
    array.data.insert(array.data.end(), first, first + block.size());
  }
}

NpyArray as_f32(const NpyArray& array) {
  const auto width = static_cast<std::size_t>(info(array.dtype).bytes);
  NpyArray wide{DType::f32, array.shape, std::vector<std::byte>(array.data.size() / width * 4), array.column_major};
  for (std::size_t element = 0; element < array.data.size() / width; ++element) {
    store_element(DType::f32, &wide.data[element * 4], load_element(array.dtype, &array.data[element * width]));
  }
  return wide;
}

}  // namespace

NpyArray read_npy(const std::filesystem::path& path) {
  InputFile file(path);
  const std::string header = read_header(file);
  NpyArray array;
  try {
    array = parse_header(header);
  } catch (const Error& error) {
    file.fail(error.what());
  }
  read_data(file, array);
  if (value_of(header, "descr")[1] == '>') {
    const Int width = info(array.dtype).bytes;
    for (auto first = array.data.begin(); first != array.data.end(); first += width) std::reverse(first, first + width);
  }
  return array;
}

void write_npy(const std::filesystem::path& path, const NpyArray& array) {
  if (std::ssize(array.data) != bytes_of(array)) throw Error("an array's data does not fit its shape");
  const std::optional<std::string> code = type_code(array.dtype);
  if (!code) return write_npy(path, as_f32(array));
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': {}, 'shape': ({}{}), }}", *code,
                                   array.column_major ? "True" : "False", fmt::join(array.shape, ", "),
                                   array.shape.size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');

  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(header.size() % 256),
                                               static_cast<char>(header.size() / 256)};
  write_file(path, {magic,
                    {version_and_length.data(), version_and_length.size()},
                    header,
                    {reinterpret_cast<const char*>(array.data.data()), array.data.size()}});
}

}  // namespace stridewise
