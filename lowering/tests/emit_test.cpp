#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include <dlfcn.h>
#include <fmt/core.h>
#include <stridewise/lowering/emit/emit.hpp>
#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/run/samples.hpp>
#include <stridewise/lowering/run/trial.hpp>

#include "examples.hpp"

namespace stridewise::lowering {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Layout<Size> named(std::initializer_list<const char*> names) {
  Shape<Size> shape;
  for (const char* name : names) shape.push_back(Size::symbol(name));
  return dense(shape);
}

/// The slots that an emitted function takes, in its order.
std::vector<std::size_t> slots_of(const Operation& operation) {
  std::vector<std::size_t> slots(operation.inputs.size());
  std::iota(slots.begin(), slots.end(), std::size_t{input_slots});
  slots.push_back(output_slot);
  const auto* pair = std::get_if<BackToBack>(&operation.kind);
  for (std::size_t slot = addend_slots;
       const auto& epilogue : {operation.epilogue, pair != nullptr ? pair->between : BackToBack().between}) {
    for (const auto& addend : epilogue.addends) {
      if (addend) slots.push_back(slot);
      ++slot;
    }
  }
  return slots;
}

class Emit : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  /// The command finds the source as `$1`, and may write `$2`.
  bool builds(const std::string& source, const std::string& file, const std::string& command) {
    std::ofstream(folder_ / file) << source;
    std::ofstream(folder_ / "build.sh") << command;
    return std::system(fmt::format("cd '{}' && sh build.sh {} built", folder_.string(), file).c_str()) == 0;
  }

  /// Builds them all into one library for CBLAS, each behind an entry of one type.
  void load(const std::vector<ProvedProgram>& programs) {
    std::string source =
        "struct Any { void* place; template <class T> operator T*() const { return static_cast<T*>(place); } };\n";
    for (std::size_t number = 0; number < programs.size(); ++number) {
      const ProvedProgram& proved = programs[number];
      std::string arguments;
      for (const std::size_t slot : slots_of(proved.operation())) arguments += fmt::format(", Any{{zeros[{}]}}", slot);
      for (std::size_t size = 0; size < proved.space().symbols.size(); ++size)
        arguments += fmt::format(", sizes[{}]", size);
      source += emit(proved, fmt::format("case{}", number)) +
                fmt::format(
                    "extern \"C\" const char* entry{0}(void** zeros, [[maybe_unused]] const long* sizes) {{ return "
                    "stridewise_case{0}({1}); }}\n",
                    number, arguments.substr(2));
    }
    ASSERT_TRUE(builds(source, "all.cpp",
                       "'" STRIDEWISE_CXX
                       "' -std=c++17 -Wall -Wextra -Werror -shared -fPIC $1 -o $2 " STRIDEWISE_BLAS));
    library_ = dlopen((folder_ / "built").c_str(), RTLD_NOW);
    ASSERT_NE(library_, nullptr);
  }

  std::string call(std::size_t number, std::vector<std::byte*> zeros, const std::vector<Int>& sizes) const {
    using Entry = const char* (*)(std::byte**, const Int*);
    const char* failure =
        reinterpret_cast<Entry>(dlsym(library_, fmt::format("entry{}", number).c_str()))(zeros.data(), sizes.data());
    return failure == nullptr ? "" : failure;
  }

  /// A layer, two sums of i8 and f16 over many small matrices, and a fused step.
  void expect_nvcc_accepts(const std::string& target, const std::string& flags, std::size_t operations) {
    Operation layer{Einsum{"mk,kn->mn"}, {named({"M", "K"}), named({"K", "N"})}, named({"M", "N"}), DType::f16};
    layer.epilogue = {0.5, {named({"N"})}, Activation::gelu_tanh};
    Contraction bytes = attention(64, 12, 128, 64, DType::i8);
    bytes.result_dtype = DType::i32;
    Operation pair{Einsum{}, {named({"M", "K"}), named({"K", "N"}), named({"N", "P"})}, named({"M", "P"}), DType::bf16};
    pair.kind = BackToBack();
    const std::array all{layer, operation_of(attention(64, 12, 128, 64)), operation_of(bytes), pair};
    std::string source;
    for (std::size_t number = 0; number < operations; ++number) {
      const Preferences preferences{.library_only = true, .fuse = number == 3};
      source += emit(lower(all.at(number), find_target(target), preferences), fmt::format("case{}", number));
    }
    EXPECT_TRUE(
        builds(source, "all.cu",
               "'" STRIDEWISE_NVCC "' -std=c++17 -arch=sm_80 -Werror all-warnings -Xcicc -O0 -ptx $1 -o $2 " + flags))
        << target;
  }

 private:
  std::filesystem::path folder_ = fmt::format("{}stridewise emit {} {}", testing::TempDir(), getpid(),
                                              testing::UnitTest::GetInstance()->current_test_info()->name());
  void* library_ = nullptr;
};

TEST_F(Emit, TheCblasFormAgreesWithANaiveLoop) {
  std::mt19937_64 random(static_cast<std::uint64_t>(1 + GTEST_FLAG_GET(random_seed)));
  const Draw draw = [&](Int count) { return static_cast<Int>(random() >> 1U) % count; };
  Target narrow = find_target("cblas");
  narrow.limits = {.m = 3, .n = 5, .k = 4, .batch = 1, .leading = 4000};
  std::vector<ProvedProgram> programs;
  while (programs.size() < 24) {
    const DType type = draw(2) == 0 ? DType::f32 : DType::f64;
    const Operation operation = sample_operation(draw, type, type, draw(2) == 0);
    const bool fuse = std::holds_alternative<BackToBack>(operation.kind) && draw(3) > 0;
    programs.push_back(
        lower(operation, draw(2) == 0 ? narrow : find_target("cblas"), {.library_only = true, .fuse = fuse}));
  }
  ASSERT_NO_FATAL_FAILURE(load(programs));
  for (std::size_t number = 0; number < 4 * programs.size(); ++number) {
    const ProvedProgram& proved = programs[number / 4];
    Bindings sizes;
    for (const std::string& name : proved.space().symbols) sizes[name] = draw(8);
    const ProgramTrial trial(proved, sizes, Values::random, number);
    EXPECT_EQ(call(number / 4, trial.memory().zeros(), proved.space().values_of(sizes)), "");
    EXPECT_TRUE(trial.judge().right()) << to_string(trial.judge()) << emit(proved);
  }
}

TEST_F(Emit, ItsGuardsHoldAndNamesStayText) {
  const char* const odd = "*/\"\\\n#error";
  Operation product{Einsum{"mk,kn->mn"}, {named({odd, "int"}), named({"int", "t"})}, named({odd, "t"})};
  product.facts.assume(le(Size::symbol(odd), 100));
  const ProvedProgram proved = lower(product, find_target("cblas"));
  ASSERT_NO_FATAL_FAILURE(load({proved}));
  const ProgramTrial trial(proved, {{odd, 2}, {"int", 3}, {"t", 4}}, Values::random, 1);
  std::vector<std::byte*> zeros = trial.memory().zeros();
  EXPECT_THAT(call(0, zeros, {101, 3, 4}), HasSubstr(std::string(odd) + " <= 100"));
  EXPECT_THAT(call(0, zeros, {2, Int{1} << 62, 4}), HasSubstr("overflows"));
  EXPECT_EQ(trial.judge().unwritten, 8);
  EXPECT_EQ(call(0, zeros, {2, 3, 4}), "");
  EXPECT_TRUE(trial.judge().right());
  zeros[output_slot] = zeros[input_slots] + 16;
  EXPECT_THAT(call(0, zeros, {2, 3, 4}), HasSubstr("overlaps"));
  zeros[output_slot] += 4;
  EXPECT_THAT(call(0, zeros, {2, 3, 4}), HasSubstr("misaligned"));
  EXPECT_THAT([&] { emit(proved, "f(); int g"); }, ThrowsMessage<Error>(HasSubstr("letters and digits")));
}

TEST_F(Emit, AnEmptyOperandMayBeNull) {
  const Operation product{
      Einsum{"mk,kn->mn"}, {dense(Shape<Size>{2, 0}), dense(Shape<Size>{0, 3})}, dense(Shape<Size>{2, 3})};
  const ProvedProgram proved = lower(product, find_target("cblas"));
  ASSERT_NO_FATAL_FAILURE(load({proved}));
  const ProgramTrial trial(proved, {}, Values::random, 1);
  std::vector<std::byte*> zeros = trial.memory().zeros();
  zeros[input_slots] = zeros[input_slots + 1] = nullptr;
  EXPECT_EQ(call(0, zeros, {}), "");
  EXPECT_TRUE(trial.judge().right());
}

TEST_F(Emit, ABiasMustFitAnEmptyResultToo) {
  Operation layer{Einsum{"mk,kn->mn"}, {named({"M", "K"}), named({"K", "N"})}, named({"M", "N"})};
  layer.epilogue.addends[bias] = named({"P"});
  for (const char* name : {"K", "M", "N", "P"}) layer.facts.declare(Size::symbol(name), 0);
  const ProvedProgram proved = lower(layer, find_target("cblas"));
  ASSERT_NO_FATAL_FAILURE(load({proved}));
  const std::vector<std::byte*> nowhere(input_slots + 2);
  EXPECT_EQ(call(0, nowhere, {2, 0, 3, 3}), "");
  EXPECT_THAT(call(0, nowhere, {2, 0, 3, 4}), HasSubstr("N == P"));
  EXPECT_THROW(std::ignore = proved.instantiate(std::array<Int, 4>{2, 0, 3, 4}), Error);
}

TEST_F(Emit, TheFormsForAmdUseNoneOfNvidiasNames) {
  for (const char* target : {"rocblas", "hipblaslt"}) {
    const std::string source = emit(lower(operation_of(attention(2, 12, 128, 64)), find_target(target)));
    EXPECT_THAT(source, HasSubstr("hipMallocAsync"));
    EXPECT_THAT(source, Not(testing::ContainsRegex("cuda|CUDA|cublas|CUBLAS|MIN_ALIGNMENT")));
  }
}

TEST_F(Emit, NvccAcceptsTheCublasForms) {
  if (std::string_view(STRIDEWISE_NVCC).empty()) GTEST_SKIP() << "there is no nvcc";
  expect_nvcc_accepts("cublas", "", 4);
  expect_nvcc_accepts("cublaslt", "", 3);
}

TEST_F(Emit, NvccAcceptsTheCutlassForm) {
  const std::string headers = STRIDEWISE_SOURCE_DIR "/.peers/cutlass/cutlass_library/source/include";
  if (std::string_view(STRIDEWISE_NVCC).empty() || !std::filesystem::exists(headers)) {
    GTEST_SKIP() << "it takes nvcc, and the headers that tools/cutlass_headers.sh installs";
  }
  expect_nvcc_accepts("cutlass", "--expt-relaxed-constexpr -isystem '" + headers + "'", 1);
}

}  // namespace
}  // namespace stridewise::lowering
