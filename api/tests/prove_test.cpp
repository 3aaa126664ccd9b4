#include <gmock/gmock.h>
#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/source.hpp>

namespace stridewise::api {
namespace {

using testing::HasSubstr;

class ProofFiles : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string file(const std::string& name, const std::string& text) {
    write_file(folder / name, {text});
    return folder / name;
  }

  std::filesystem::path folder = std::filesystem::absolute("proofs in a folder");
};

const std::string proved = "rule good(x: f32[N], y: f32[N]) {\n  sum(x[::-1] + y) => sum(y) + sum(x)\n}\n";
const std::string refuted = "rule bad(x: f32[N]) {\n  x => x[::-1]\n}\n";
const std::string unknown = "rule open(x: f32[N]) {\n  x => frobnicate(x)\n}\n";
const std::string broken = "rule broken(x: f32[N]) {\n  x => transpose(x, [1])\n}\n";

TEST_F(ProofFiles, TheWorstVerdictGivesTheStatusAndEveryRuleIsReported) {
  const auto status = [&](const std::string& text) { return prove({{"files", {file("a.sw", text)}}}).status; };
  EXPECT_EQ(status(proved), Status::done);
  EXPECT_EQ(status(proved + unknown), Status::unknown);
  EXPECT_EQ(status(unknown + refuted), Status::refuted);

  std::vector<std::size_t> progress;
  const Report report =
      prove({{"files", {file("a.sw", "\xEF\xBB\xBF" + broken + proved + refuted + unknown)}}, {"jobs", 3}},
            [&](std::size_t done, std::size_t) { progress.push_back(done); });
  EXPECT_EQ(report.status, Status::bad_input);
  EXPECT_THAT(report.value[0]["error"], HasSubstr("a.sw:2:8: transpose"));
  EXPECT_EQ(report.value[1]["exactness"], "reals");
  EXPECT_EQ(report.value[2]["condition"], "N == 1");
  EXPECT_THAT(report.value[3]["reason"], HasSubstr("frobnicate"));
  EXPECT_THAT(progress, testing::ElementsAre(1, 2, 3, 4));
}

TEST_F(ProofFiles, AWeakerProofThanRequiredIsUnknown) {
  EXPECT_EQ(prove({{"files", {file("a.sw", proved)}}, {"require", "bits"}}).status, Status::unknown);
  EXPECT_THROW(prove({{"files", {file("a.sw", proved)}}, {"require", "most"}}), Error);
}

TEST_F(ProofFiles, SavedInputsHoldTheReportedElements) {
  const Report report = verify({{"before", file("a.sw", "graph g(x: f32[N]) {\n return x\n}")},
                                {"after", file("b.sw", "graph g(x: f32[N]) {\n return flip(x)\n}")},
                                {"save_inputs", (folder / "inputs").string()}});
  const NpyArray x = read_npy(folder / "inputs/x.npy");
  ASSERT_THAT(x.shape, testing::ElementsAre(2));
  EXPECT_EQ(report.value["counterexample"]["before"], load_element(DType::f32, x.data.data()));
  EXPECT_EQ(report.value["counterexample"]["after"], load_element(DType::f32, &x.data[4]));
}

TEST_F(ProofFiles, EmittedObligationsHoldNoNameOfTheUsers) {
  prove({{"files", {file("a.sw", "rule r(x: f32[Länge], k: int) {\n concatenate([x[:k], x[k:]]) => x\n}")}},
         {"emit_smt", folder.string()}});
  EXPECT_THAT(read_source(folder / "r.smt2").text,
              testing::AllOf(HasSubstr("(check-sat)"), testing::Not(HasSubstr("Länge"))));
}

}  // namespace
}  // namespace stridewise::api
