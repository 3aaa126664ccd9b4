#include <cmath>
#include <filesystem>

#include <gmock/gmock.h>
#include <stridewise/api/oracle.hpp>
#include <stridewise/api/runs.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/formats/npy.hpp>

namespace stridewise::api {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string planned(const std::string& fields) { return answer_line(R"({"op": "plan", )" + fields + "}"); }

std::string checked(const std::string& call, const std::string& fields = "") {
  return answer_line(R"({"op": "check_gemm", "a": "[2,3]", "b": "[3,4]", "c": "[2,4]", "call": {)" + call + "}" +
                     fields + "}");
}

TEST(Plan, GivesTheArgumentsOfItsCalls) {
  const Json plan = Json::parse(
      planned(R"("operands": ["[5,3]:[1,8] + 2", {"shape": [3,4]}], "target": "cblas", "library_only": true)"));
  EXPECT_EQ(plan["verdict"], "proved");
  EXPECT_EQ(plan["copied_bytes"], 0);
  EXPECT_EQ(plan["steps"][0]["a"],
            Json::parse(R"({"buffer": "a", "offset": 2, "ld": 8, "stride": 0, "transposed": true})"));
}

TEST(CheckGemm, JudgesACallThatPassesBFirst) {
  const std::string usual = R"("order": "col", "m": 4, "n": 2, "k": 3, "lda": 4, "ldb": 3, "ldc": 4)";
  EXPECT_EQ(Json::parse(checked(usual + R"(, "b_first": true)"))["verdict"], "proved");
  const Json forgotten = Json::parse(checked(usual));
  EXPECT_EQ(forgotten["verdict"], "refuted");
  EXPECT_THAT(forgotten.value("hint", ""), HasSubstr("b_first"));
  EXPECT_THAT(checked(usual + R"(, "b_first": true, "trans_a": true)"),
              HasSubstr("c[0, 0] gets sum(a[0 + 1*k] * b[0 + 1*k] for k < 3), but should get"));
  EXPECT_THAT(checked(R"("m": 2, "n": 4, "k": 3, "lda": 3, "ldb": 4, "ldc": 4, "b_first": true)"),
              HasSubstr("refuted"));
  EXPECT_THAT(checked(R"("order": "col", "m": 4, "n": 2, "k": 3, "lda": 3, "ldb": 3, "ldc": 4, "b_first": true)"),
              HasSubstr("lda is 3, but must be at least 4"));
}

TEST(Plan, TellsBadRequestsFromOpenOnes) {
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "dtype": "f8e5m2")"),
              HasSubstr(R"("error":"cublas has no GEMM)"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[2,4]"])"), HasSubstr("do not fit a matmul"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "output": "[4,2]")"), HasSubstr("gives the shape [2, 4]"));
  EXPECT_THAT(planned(R"("operands": ["[4294967296,1]", "[1,4294967296]"])"), HasSubstr("overflows"));
  EXPECT_THAT(planned(R"("operands": ["[1,3,H]", "[4,3,2]"], "conv": "forward")"), HasSubstr(R"("verdict":"unknown")"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "activaton": "relu")"), HasSubstr("no field 'activaton'"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "dtype": "i32", "target": "cutlass", "scale": -2147483648)"),
              HasSubstr("proved"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "stride": 2)"), HasSubstr("needs 'conv'"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "bias": "[2]")"), HasSubstr("does not broadcast"));
  EXPECT_THAT(planned(R"("operands": ["[2,3]", "[3,4]"], "activation": "gelu")"), HasSubstr("gelu_erf and gelu_tanh"));
  EXPECT_THAT(planned(R"("operands": ["[M,3]", "[3,4]"], "assume": ["M < 0"])"), HasSubstr("contradict"));
}

TEST(CheckGemm, ProvesRefutesAndRefuses) {
  const std::string sizes = R"("m": 2, "n": 4, "k": 3, "ldb": 4, "ldc": 4, )";
  EXPECT_THAT(checked(sizes + R"("lda": 3)"), HasSubstr(R"("verdict":"proved")"));
  EXPECT_THAT(checked(sizes + R"("lda": 4)"), HasSubstr(R"("witness":{"index":[1,0],"position":[0,1,0]})"));
  EXPECT_THAT(checked(sizes + R"("lda": -3)"), HasSubstr("lda is -3"));
  EXPECT_THAT(checked(sizes + R"("lda": 3.5)"), HasSubstr(R"("error")"));
  EXPECT_THAT(checked(sizes + R"("lda": 3, "batch": 2)"), HasSubstr("stride_a"));
  EXPECT_THAT(checked(sizes + R"("lda": 3)", R"(, "alignment": 0)"), HasSubstr("power of two"));
}

class Files : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string file(const std::string& name, std::vector<Int> shape, const std::vector<double>& values,
                   bool column_major = false) {
    NpyArray array{DType::f32, std::move(shape), std::vector<std::byte>(4 * values.size()), column_major};
    for (std::size_t at = 0; at < values.size(); ++at) store_element(DType::f32, &array.data[4 * at], values[at]);
    write_npy(folder_ / name, array);
    return folder_ / name;
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "stridewise files " + std::to_string(getpid());
};

TEST_F(Files, RunReadsAndWritesThem) {
  const std::string a = file("a.npy", {2, 2}, {1, 3, 2, 4}, true);
  const std::string b = file("b.npy", {2, 2}, {5, 6, 7, 8});
  const NpyArray product = read_npy(file("product.npy", {2, 2}, {19, 22, 43, 50}));
  const std::string c = file("c.npy", {}, {0});
  for (const Json& left : {Json(a), Json("[2,2]:[-7,3]")}) {
    EXPECT_EQ(
        run({{"operands", Json::array({left, b})}, {"a_values", a}, {"output", "[2,2]:[1,5]"}, {"save", c}}).status,
        Status::done);
    EXPECT_EQ(read_npy(c).data, product.data);
  }
  EXPECT_THAT([&] { run({{"operands", Json::array({a, b})}, {"save", b}}); },
              ThrowsMessage<Error>(HasSubstr("never replaced")));
  EXPECT_THAT([&] { run({{"operands", Json::array({"[2,2]:[0,1]", b})}, {"a_values", a}}); },
              ThrowsMessage<Error>(HasSubstr("cannot hold")));
}

TEST_F(Files, AResultIsJudgedWithoutAGpu) {
  const Json operands = Json::array({file("a.npy", {2, 2}, {1, 2, 3, 4}), file("b.npy", {2, 2}, {5, 6, 7, 8})});
  const auto judged = [&](double last) {
    return judge_result({{"operands", operands}, {"result", file("c.npy", {2, 2}, {19, 22, 43, last})}});
  };
  EXPECT_EQ(judged(50.000004).status, Status::done);
  EXPECT_EQ(judged(NAN).status, Status::refuted);
  EXPECT_THAT(judged(50.01).value["comparison"].get<std::string>(), HasSubstr("1 is wrong, between [1, 1] and [1, 1]"));
}

}  // namespace
}  // namespace stridewise::api
