#include "counterexample.hpp"

#include <fmt/format.h>

namespace stridewise::cli {

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "undefined" : value.dump();
}

std::string listed(const Json& items, const char* separator) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : items.items())
    texts.push_back(items.is_object() ? key + "=" + text_of(value) : text_of(value));
  return fmt::format("{}", fmt::join(texts, separator));
}

void print_counterexample(const Json& report) {
  const Json& example = report["counterexample"];
  if (!example["sizes"].empty()) fmt::print("  sizes: {}\n", listed(example["sizes"]));
  if (example.contains("index")) {
    fmt::print("  at [{}]: {} before, {} after\n", listed(example["index"]), text_of(example["before"]),
               text_of(example["after"]));
  }
  if (report.contains("first_difference")) {
    fmt::print("  first difference: {} before, {} after\n", text_of(report["first_difference"]["before"]),
               text_of(report["first_difference"]["after"]));
  }
}

}  // namespace stridewise::cli
