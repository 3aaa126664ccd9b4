// When do the batch and the heads of attention merge without a copy?
#include <cstdio>

#include <stridewise/algebra/questions.hpp>

int main() {
  using stridewise::Size;
  const auto heads = stridewise::dense<Size>(
      {Size::symbol("B"), Size::symbol("H"), Size::symbol("S"), Size::symbol("D")}, {0, 2, 1, 3});
  stridewise::Facts facts;
  facts.declare(heads);
  std::puts(to_string(ask_collapse(heads, 0, 1, facts).condition).c_str());
}
