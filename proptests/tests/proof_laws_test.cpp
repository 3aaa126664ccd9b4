// The laws that the prover's source cites are those of spec/proofs.md, and the laws of integers are proved.
#include <regex>

#include <gmock/gmock.h>

#include "rule_files.hpp"

namespace stridewise::proptests {
namespace {

const std::filesystem::path root = STRIDEWISE_SOURCE_DIR;

std::vector<std::string> matches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), std::sregex_token_iterator()};
}

TEST(ProofLaws, OfIntegersAreProved) {
  const std::string page = read_source(root / "spec/proofs.md").text;
  const std::size_t first = page.find("## Indices");
  std::string expected;
  for (const std::string& law : matches(page.substr(first, page.find("## Values") - first), R"(\n\| `([a-z-]+)` \|)")) {
    expected += law + "\nunsat\n";
  }
  ASSERT_THAT(expected, testing::HasSubstr("division-unique"));
  EXPECT_EQ(output_of(STRIDEWISE_Z3, read_source(root / "spec/proofs.smt2").text), expected);
}

TEST(ProofLaws, InTheSourceAreInTheSpecification) {
  std::string source;
  for (const char* file : {"algebra/bounds.cpp", "algebra/digits.cpp", "graph/scalar.cpp", "verifier/prover.cpp"}) {
    source += read_source(root / file).text;
  }
  for (const char* folder : {"verifier/sums", "verifier/rules", "verifier/smt"}) {
    for (const auto& entry : std::filesystem::directory_iterator(root / folder))
      source += read_source(entry.path()).text;
  }
  const std::vector<std::string> stated = matches(read_source(root / "spec/proofs.md").text, R"(\n\| `([a-z-]+)` \|)");
  for (const std::string& law : matches(source, "Law ([a-z-]+)")) EXPECT_THAT(stated, testing::Contains(law));
}

}  // namespace
}  // namespace stridewise::proptests
