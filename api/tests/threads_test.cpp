// Everything that starts threads, or that threads may share. The `thread` preset runs these under ThreadSanitizer.
#include <cmath>
#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <stridewise/algebra/stop.hpp>
#include <stridewise/api/einsum.hpp>
#include <stridewise/api/fuzz.hpp>
#include <stridewise/api/optimize.hpp>
#include <stridewise/api/oracle.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/formats/source.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise::api {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int threads = 3;
constexpr int patient_seconds = 600;

/// They start together, so that they also meet in whatever is made at its first use.
void together(const std::function<void(int)>& work) {
  std::latch start(threads);
  std::vector<std::jthread> all(threads);
  for (int number = 0; number < threads; ++number)
    all[number] = std::jthread([&, number] { start.arrive_and_wait(), work(number); });
}

class Threads : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  /// A file of `op(x @ w.T)`.
  std::string layer(const std::string& op, Int width) {
    onnx::Model model{.opsets = {{"", 17}}};
    const auto values = std::make_shared<std::vector<float>>(width * width);
    std::ranges::generate(*values, [next = 0]() mutable { return static_cast<float>(next++ % 13 - 6) / 64; });
    model.graph.inputs = {{"x", DType::f32, {{"N", width}}}};
    model.graph.initializers = {{"w", std::make_shared<const Stored>(DType::f32, std::vector{width, width},
                                                                     std::as_bytes(std::span(*values)), values)}};
    model.graph.nodes = {{"Transpose", {"w"}, {"t"}}, {"MatMul", {"x", "t"}, {"p"}}, {op, {"p"}, {"y"}}};
    model.graph.outputs = {{"y", DType::f32}};
    onnx::save(model, folder / (op + ".onnx"));
    return folder / (op + ".onnx");
  }

  fs::path folder = fs::absolute("files of threads");
};

TEST_F(Threads, GetTheOraclesAnswersAsOneDoes) {
  const std::vector<std::string> requests{
      R"({"op":"collapse","layout":{"shape":["B","H","S","D"],"strides":["S*H*D","D","H*D",1]},"axes":[0,1]})",
      R"({"op":"overlap","layout":{"shape":["M","N"],"strides":["L",1]}})",
      R"({"op":"plan","einsum":"bmk,kn->bmn","operands":["[B,M,K]","[K,N]"],"target":"cblas","emit":true})",
      R"({"op":"plan","einsum":"ab,cb->ca","operands":["[40,50]","[60,50]"],"dtype":"f16","target":"cublaslt"})"};
  std::array<std::vector<std::string>, threads> answers;
  together([&](int number) {
    for (const std::string& request : requests) answers.at(number).push_back(answer_line(request));
  });
  for (std::size_t position = 0; position < requests.size(); ++position) {
    const std::string alone = answer_line(requests[position]);
    EXPECT_THAT(alone, testing::ContainsRegex(R"re("verdict":"(when|proved)")re"));
    for (const std::vector<std::string>& own : answers) EXPECT_EQ(own[position], alone);
  }
}

TEST_F(Threads, ShareAPlanAndThePoolAlsoInPlace) {
  constexpr Int batch = 4096;
  constexpr Int side = 8;
  const Layout<Int> matrices = dense({side, batch, side});
  const Einsum square({.equation = "ibj,jbk->kbi", .inputs = {matrices, matrices}, .alignment = alignof(float)});
  together([&](int number) {
    std::vector<float> values(side * batch * side, static_cast<float>(number + 1));
    auto* const start = reinterpret_cast<std::byte*>(values.data());
    for (int round = 0; round < 2; ++round) square.run(std::array<const std::byte*, 2>{start, start}, start);
    EXPECT_EQ(std::ranges::count(values, side * side * side * std::pow(number + 1, 4)), std::ssize(values));
  });
}

TEST_F(Threads, ProveRulesAsOneDoes) {
  const auto verdicts = [&](int jobs) {
    std::size_t told = 0;
    const Report report = prove({{"files", {STRIDEWISE_SOURCE_DIR "/verifier/tests/rules/layout.sw"}},
                                 {"jobs", jobs},
                                 {"timeout", patient_seconds},
                                 {"save_inputs", folder / "inputs"},
                                 {"emit_smt", folder / "proofs"}},
                                [&](std::size_t, std::size_t) { ++told; });
    EXPECT_EQ(told, report.value.size());
    std::vector<std::string> words;
    for (const Json& rule : report.value) words.push_back(rule["verdict"]);
    return words;
  };
  const std::vector<std::string> at_once = verdicts(threads);
  EXPECT_THAT(at_once, testing::IsSupersetOf({"proved", "refuted"}));
  EXPECT_EQ(at_once, verdicts(1));
}

TEST_F(Threads, OptimiseAndRefuteModelsAndWriteOneFile) {
  const std::string right = layer("Relu", 64);
  const std::string wrong = layer("Tanh", 64);
  const std::string output = folder / "out.onnx";
  together([&](int) {
    EXPECT_EQ(optimize({{"input", right}, {"output", output}, {"timeout", patient_seconds}}).status, Status::done);
    EXPECT_EQ(verify({{"before", output}, {"after", wrong}, {"timeout", patient_seconds}}).status, Status::refuted);
  });
}

TEST_F(Threads, HashAndRunHeavyWeights) {
  const Json request{{"before", layer("Relu", 2900)}, {"after", layer("Tanh", 2900)}, {"timeout", patient_seconds}};
  EXPECT_EQ(verify(request).status, Status::refuted);
}

TEST_F(Threads, FuzzAsJobs) {
  const auto campaign = [&](const Json& options) {
    Json request{{"jobs", threads}, {"graphs", 24}, {"steps", 3}, {"out", folder}};
    request.update(options);
    return fuzz(request, {.on_progress = [](const Json&) {}}).value;
  };
  const Json own = campaign({{"samples", 4}});
  EXPECT_EQ(own["graphs"], 24);
  EXPECT_EQ(own["faults"], Json::array());
  EXPECT_NE(campaign({{"pass", "sh -c '! grep -q Mul {in} && cp {in} {out}'"}})["faults"], Json::array());
}

TEST_F(Threads, RunOutOfPatienceAndAreStoppedFromAnother) {
  const Condition hard = parse_condition("x*x*x + y*y*y == z*z*z and x >= 1 and y >= 1");
  const std::stop_source stop;
  std::latch asked_once(threads);
  const std::jthread stopper([&, source = stop]() mutable { asked_once.wait(), source.request_stop(); });
  together([&](int) {
    const Stoppable stoppable(stop.get_token());
    thread_solver().patience = 20ms;
    EXPECT_EQ(thread_solver().check(hard).verdict, Satisfiable::unknown);
    asked_once.count_down();
    EXPECT_THROW(while (true) thread_solver().check(hard), Undecided);
  });
}

}  // namespace
}  // namespace stridewise::api
