// The path of CUDA arrays, on the emulated device. The Python tests cover the CPU.
#include <gmock/gmock.h>
#include <stridewise/api/einsum.hpp>
#include <stridewise/gpu/tests/emulation.hpp>

namespace stridewise::api {
namespace {

/// Each operand is the matrix [[1, 2], [3, 4]].
std::vector<float> on_device(const std::string& equation, std::size_t operands, bool in_place) {
  const std::unique_ptr<gpu::Device> device = gpu::emulated_device();
  const Einsum einsum(
      {.equation = equation, .inputs = std::vector(operands, dense({2, 2})), .alignment = 16, .device = device.get()});
  const std::array<float, 4> matrix{1, 2, 3, 4};
  const std::shared_ptr<char> input = device->allocate(sizeof matrix);
  const std::shared_ptr<char> output = in_place ? input : device->allocate(sizeof matrix);
  device->copy(input.get(), matrix.data(), sizeof matrix);
  einsum.run(std::vector(operands, reinterpret_cast<const std::byte*>(input.get())),
             reinterpret_cast<std::byte*>(output.get()));
  std::vector<float> values(element_count(einsum.output().shape));
  device->copy(values.data(), output.get(), std::ssize(values) * Int{sizeof(float)});
  return values;
}

TEST(Einsum, RunsOnADeviceAlsoInPlace) {
  using testing::ElementsAre;
  for (const bool in_place : {false, true}) {
    EXPECT_THAT(on_device("ij->ji", 1, in_place), ElementsAre(1, 3, 2, 4));
    EXPECT_THAT(on_device("ij->j", 1, in_place), ElementsAre(4, 6));
    EXPECT_THAT(on_device("ij,jk", 2, in_place), ElementsAre(7, 10, 15, 22));
    EXPECT_THAT(on_device("ij,jk,kl", 3, in_place), ElementsAre(37, 54, 81, 118));
  }
}

}  // namespace
}  // namespace stridewise::api
