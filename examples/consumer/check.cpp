// check BEFORE AFTER: may the second graph replace the first?
#include <cstdio>

#include <stridewise/api/verify.hpp>

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const auto [report, status] = stridewise::api::verify({{"before", arguments[1]}, {"after", arguments[2]}});
  std::puts(stridewise::api::to_line(report).c_str());
  return static_cast<int>(status);
}
