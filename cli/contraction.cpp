#include "contraction.hpp"

#include <fmt/format.h>

namespace stridewise::cli {
namespace {

std::string layout_words(const Json& layout) {
  const auto list = [&](const char* name) {
    return fmt::format("[{}]", fmt::join(layout[name].get<std::vector<long>>(), ", "));
  };
  const long offset = layout["offset"];
  return list("shape") + ":" + list("strides") +
         (offset == 0 ? "" : fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset)));
}

}  // namespace

std::vector<Option> with_contraction_options(std::vector<Option> own) {
  using enum Option::Kind;
  own.insert(own.end(),
             {{"output", text, "The result's layout (default: dense)"},
              {"--einsum", text, "The equation, such as bhqk,bkhd->bqhd (default: NumPy's matmul)"},
              {"--dtype", text, "f64, f32, f16, bf16, f8e4m3, f8e5m2, i8 or i32 (default: f32, or the files')"},
              {"--output-dtype", text, "The result's type (default: the same; i32 for i8, bf16 for f8)"},
              {"--target", text, "cblas, cublas, cublaslt, rocblas, hipblaslt or cutlass"},
              {"--alignment", integer, "Bytes to which each tensor's address 0 is aligned (default: 16)"},
              {"--no-copy", flag, "Copy the fewest bytes, even where a copy would be faster"},
              {"--library-only", flag, "Use our contraction kernel only where no library call will do"}});
  return own;
}

Json plan_request(Json arguments) {
  arguments["operands"] = Json::array({arguments["a"], arguments["b"]});
  if (arguments.value("no_copy", false)) arguments["prefer"] = "no-copy";
  return arguments;
}

void print_contraction(const Json& contraction, const std::string& indent) {
  fmt::print("{}{}, {} to {}\n", indent, contraction.value("einsum", ""), contraction.value("dtype", ""),
             contraction.value("output_dtype", ""));
  fmt::print("{0}  a {1}\n{0}  b {2}\n{0}  c {3}\n", indent, layout_words(contraction["operands"][0]),
             layout_words(contraction["operands"][1]), layout_words(contraction["output"]));
}

void print_plan(const Json& plan) {
  print_contraction(plan["contraction"], "");
  if (plan.contains("no_single_call")) fmt::print("no single strided call: {}\n", plan.value("no_single_call", ""));
  const long launches = plan["launches"];
  fmt::print("proved for {}: {} bytes copied, {} launch{}\n", plan.value("target", ""),
             plan["copied_bytes"].get<long>(), launches, launches == 1 ? "" : "es");
  for (const Json& step : plan["steps"]) {
    std::string text = step["text"];
    for (std::size_t at = 0; (at = text.find("; ", at)) != std::string::npos;) text.replace(at, 2, "\n    ");
    fmt::print("  {}\n", text);
  }
}

}  // namespace stridewise::cli
