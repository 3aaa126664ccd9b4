// The rules that the tests run, and the programs that check us from outside.
#pragma once

#include <cstdio>
#include <memory>

#include <gtest/gtest.h>
#include <stridewise/proptests/expectations.hpp>

namespace stridewise::proptests {

inline std::vector<Expectation> test_rules() {
  return read_expectations(STRIDEWISE_SOURCE_DIR "/verifier/tests/rules");
}
inline std::vector<Expectation> example_rules() { return read_expectations(STRIDEWISE_SOURCE_DIR "/examples"); }

/// Every group at the same rank.
inline Ranks ranks_of(const RuleText& rule, std::size_t rank) {
  Ranks ranks;
  for (const std::string& group : rule.groups()) ranks[group] = rank;
  return ranks;
}

/// What `command FILE` prints for a file that holds `input`.
inline std::string output_of(const std::string& command, const std::string& input) {
  const std::string file = testing::UnitTest::GetInstance()->current_test_info()->name() + std::string(".input");
  write_file(file, {input});
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen((command + " " + file + " 2>&1").c_str(), "r"), pclose);
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe.get())) != EOF;) output += static_cast<char>(letter);
  std::filesystem::remove(file);
  return output;
}

}  // namespace stridewise::proptests
