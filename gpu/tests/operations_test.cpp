#include <limits>

#include <gmock/gmock.h>
#include <stridewise/gpu/check/check.hpp>
#include <stridewise/gpu/tiling/fused.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/describe.hpp>

#include "emulation.hpp"
#ifdef STRIDEWISE_HAS_CUDA
#include "../cuda/compiler.hpp"
#endif

namespace stridewise::gpu {
namespace {

using namespace lowering;
using testing::Contains;
using testing::HasSubstr;
using testing::StartsWith;

constexpr Int longest = 9;

OperationCase named(const std::string& name, Int most = longest) {
  const std::vector<OperationCase> all = named_operations(most);
  return *std::ranges::find(all, name, &OperationCase::name);
}

std::vector<std::string> kernels_of(Device& device, const OperationCase& test) {
  return ProgramExecutable(device, test.proved().instantiate()).describe();
}

void expect_right(Device& device, const OperationCase& test) {
  EXPECT_EQ(failure_of(device, test), std::nullopt)
      << test.name << " at " << to_string(test.sizes) << " " << testing::PrintToString(kernels_of(device, test));
}

TEST(EmulatedOperations, TheNamedOnesAreRight) {
  for (const OperationCase& test : named_operations(longest)) expect_right(*emulated_device(), test);
}

TEST(EmulatedOperations, RandomOnesAreRight) {
  const auto seed = static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed));
  for (const OperationCase& test : random_operations(seed, 40, 33)) expect_right(*emulated_device(), test);
}

TEST(EmulatedOperations, TheFusedKernelIsRightOverSeveralTilesOfEachAxis) {
  OperationCase test = named("two matmuls, fused, K = 48");
  for (const Shape<Int>& sizes :
       {Shape<Int>{2, 70, 170, 70, 5}, {1, 3, 3, 17, 270}, {1, 3, 0, 5, 3}, {1, 3, 5, 0, 3}}) {
    test.sizes = sizes;
    expect_right(*emulated_device(), test);
  }
}

// The columns past K are 0 times infinity in the first product.
TEST(EmulatedOperations, AnInfinityDoesNotSpoilTheFusedKernelsPadding) {
  OperationCase test = named("two matmuls, fused, K = 48");
  test.sizes = {1, 1, 1, 1, 1};
  ProgramTrial trial(test.proved(), {}, Values::small_integers, 1);
  for (const std::size_t input : {0U, 1U, 2U})
    store_element(DType::f16, trial.tensors[input_slots + input].zero(),
                  input == 0 ? std::numeric_limits<double>::infinity() : 1);
  const auto device = emulated_device();
  DeviceTrial(*device, trial).run(ProgramExecutable(*device, trial.bound));
  EXPECT_EQ(load_element(DType::f16, trial.tensors[output_slot].zero()), std::numeric_limits<double>::infinity());
}

TEST(EmulatedOperations, AnEpilogueFollowsTheCallWhereTheLibraryLacksIt) {
  const OperationCase test = named("a bias, a residual and ReLU");
  EXPECT_THAT(kernels_of(*emulated_device(), test), testing::ElementsAre("cublaslt, with its epilogue"));
  const auto lacking = tampered(emulated_device(), "", [](Device& sound, const LibraryCall& call) {
    return call.epilogue.empty() ? sound.prepare(call) : Launch();
  });
  EXPECT_THAT(kernels_of(*lacking, test), testing::ElementsAre("cublaslt", StartsWith("the epilogue")));
  expect_right(*lacking, test);
}

TEST(EmulatedOperations, AGradientIsAnImplicitGemmOnTensorCores) {
  EXPECT_THAT(kernels_of(*emulated_device(), named("a convolution's gradient")), Contains(StartsWith("tensor cores")));
}

TEST(EmulatedOperations, AWrongEpilogueIsCaughtAndShrunk) {
  const auto device = tampered(emulated_device(), "", [](Device& sound, LibraryCall call) {
    call.epilogue.addends[bias].reset();
    return sound.prepare(call);
  });
  const OperationCase small = shrink(*device, named("a bias"));
  EXPECT_THAT(failure_of(*device, small).value_or(""), HasSubstr("should be"));
  EXPECT_LE(element_count(small.sizes), 16);
}

TEST(EmulatedOperations, TheProbeOfAnEmptySumTellsWhetherTheBiasIsAdded) {
  EXPECT_EQ(failure_of(*for_probe(emulated_device(), empty_sum_probe), probe(empty_sum_probe)), std::nullopt);
  auto idle = tampered(emulated_device(), "", [](Device& sound, const LibraryCall& call) {
    return call.call.k > 0 ? sound.prepare(call) : [](const kernels::Arguments&, Stream) {};
  });
  EXPECT_TRUE(failure_of(*for_probe(std::move(idle), empty_sum_probe), probe(empty_sum_probe)));
}

#ifdef STRIDEWISE_HAS_CUDA
TEST(Kernels, TheFusedOneAndTheEpilogueCompileForAmpereAndHopper) {
  OperationCase test = named("two matmuls, fused, K = 48", 81920);
  test.build = [plain = test.build](const Shape<Int>& sizes) {
    Operation operation = plain(sizes);
    std::get<BackToBack>(operation.kind).between = {.addends = {symbolic(dense({48}))},
                                                    .activation = Activation::gelu_erf};
    return operation;
  };
  const Nest copy{.copy = true, .kept = {{40, {1, 0, 1}}}};
  const Epilogue<Layout<Int>> epilogue{-0.5, {dense({40})}, Activation::gelu_tanh};
  for (const Kernel& kernel :
       {fused_kernel(test.proved().instantiate()), finish_kernel({copy, DType::f64, DType::f64, 16}, epilogue)}) {
    for (const int architecture : {80, 90})
      EXPECT_THAT(compile_to_cubin(source_of(kernel), architecture), StartsWith("\177ELF"));
  }
}
#endif

}  // namespace
}  // namespace stridewise::gpu
