#include <cmath>
#include <fstream>

#include <gmock/gmock.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/formats/npy.hpp>

namespace stridewise {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

double rounded(DType type, double value) {
  std::array<std::byte, 8> bytes{};
  store_element(type, bytes.data(), value);
  return load_element(type, bytes.data());
}

std::string file_with(const std::string& header, const std::string& data) {
  const std::string path = testing::TempDir() + "stridewise-" + std::to_string(getpid()) + ".npy";
  std::ofstream(path, std::ios::binary) << "\x93NUMPY\1\0"s << static_cast<char>(header.size()) << '\0' << header
                                        << data;
  return path;
}

TEST(Elements, EveryNarrowFloatKeepsItsBits) {
  for (const DType type : {DType::f16, DType::bf16, DType::f8e4m3, DType::f8e5m2}) {
    double largest = 0;
    for (unsigned bits = 0; bits < 1U << (8 * info(type).bytes); ++bits) {
      const double value = load_element(type, reinterpret_cast<const std::byte*>(&bits));
      if (std::isnan(value)) continue;
      unsigned again = 0;
      store_element(type, reinterpret_cast<std::byte*>(&again), value);
      ASSERT_EQ(again, bits) << info(type).name;
      if (std::isfinite(value)) largest = std::max(largest, value);
    }
    EXPECT_EQ(largest, info(type).largest);
  }
}

TEST(Elements, RoundsToEvenAndOverflows) {
  EXPECT_EQ(rounded(DType::bf16, 257), 256);
  EXPECT_EQ(rounded(DType::bf16, 259), 260);
  EXPECT_EQ(rounded(DType::f16, 0x1.8p-24), 0x1p-23);
  EXPECT_EQ(rounded(DType::f16, 65519), 65504);
  EXPECT_EQ(rounded(DType::f16, -1e300), -INFINITY);
  EXPECT_TRUE(std::isnan(rounded(DType::f8e4m3, 500)));
  EXPECT_EQ(rounded(DType::i8, 130), -126);
  EXPECT_EQ(rounded(DType::i32, -7), -7);
}

TEST(Npy, ReadsBigEndianColumnMajorData) {
  const NpyArray array =
      read_npy(file_with("{'descr': '>i2', 'fortran_order': True, 'shape': (1, 2), }\n", "\1\2\0\3"s));
  EXPECT_EQ(array.shape, (std::vector<Int>{1, 2}));
  EXPECT_TRUE(array.column_major);
  EXPECT_EQ(load_element(array.dtype, array.data.data()), 258);
}

TEST(Npy, WritesBf16AsF32) {
  const std::string path = file_with("", "");
  write_npy(path, {DType::bf16, {}, {std::byte{0xc0}, std::byte{0x3f}}});
  const NpyArray array = read_npy(path);
  EXPECT_EQ(array.dtype, DType::f32);
  EXPECT_TRUE(array.shape.empty());
  EXPECT_EQ(load_element(array.dtype, array.data.data()), 1.5);
}

TEST(Npy, NamesWhatIsWrong) {
  for (const auto& [header, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000000,), }", "needs 4000000000000 bytes"},
           {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,), }", "not a size"},
           {"{'descr': '<f16', 'fortran_order': False, 'shape': (), }", "element type"},
           {"{'descr': '|O', 'fortran_order': False, 'shape': (), }", "element type"},
           {"{'descr': '<f4'}", "no 'shape'"}}) {
    const std::string path = file_with(header, "1234");
    EXPECT_THAT([&] { read_npy(path); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace stridewise
