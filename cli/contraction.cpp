#include "contraction.hpp"

#include <utility>

#include <fmt/core.h>
#include <stridewise/algebra/error.hpp>

#include "usage.hpp"

namespace stridewise::cli {
namespace {

std::string words(const Json& value) {
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.dump();
  std::string list;
  for (const Json& entry : value) list += (list.empty() ? "" : ", ") + words(entry);
  return "[" + list + "]";
}

std::string layout_words(const Json& layout) {
  const std::string offset = words(layout["offset"]);
  return words(layout["shape"]) + ":" + words(layout["strides"]) +
         (offset == "0"             ? ""
          : offset.starts_with('-') ? " - " + offset.substr(1)
                                    : " + " + offset);
}

std::string kind_words(const Json& operation) {
  if (operation.contains("einsum")) return operation["einsum"];
  if (!operation.contains("conv")) return "(in0 @ in1) @ in2";
  return fmt::format("{} convolution{}, stride {}, padding {}, dilation {}, groups {}", words(operation["conv"]),
                     operation["channels_last"] == true ? " with channels last" : "", words(operation["stride"]),
                     words(operation["padding"]), words(operation["dilation"]), words(operation["groups"]));
}

void print_steps(const Json& steps, const std::string& indent) {
  for (const Json& step : steps) {
    std::string text = step["text"];
    for (std::size_t at = 0; (at = text.find("; ", at)) != std::string::npos;) text.replace(at, 2, "\n  " + indent);
    fmt::print("{}{}\n", indent, text);
  }
}

void print_stage(const Json& stage) {
  fmt::print("  {}\n", words(stage["einsum"]));
  for (const char* name : {"a", "b", "c"}) {
    if (stage.contains(name))
      fmt::print("    {} is {} {}\n", name, words(stage[name]["tensor"]), layout_words(stage[name]["layout"]));
  }
  for (const char* opening = "when"; const Json& option : stage["cases"]) {
    const bool guarded = stage["cases"].size() > 1 || option["when"] != "True";
    if (guarded && option["when"] == "True") fmt::print("    otherwise:\n");
    if (option["when"] != "True")
      fmt::print("    {} {}:\n", std::exchange(opening, "else when"), words(option["when"]));
    print_steps(option["steps"], guarded ? "      " : "    ");
  }
}

}  // namespace

std::vector<Option> with_contraction_options(std::vector<Option> own) {
  using enum Option::Kind;
  own.insert(own.end(),
             {{"--einsum", text, "The equation, such as bhqk,bkhd->bqhd (default: NumPy's matmul)"},
              {"--dtype", text, "f64, f32, f16, bf16, f8e4m3, f8e5m2, i8 or i32 (default: f32, or the files')"},
              {"--output-dtype", text, "The result's type (default: the same; i32 for i8, bf16 for f8)"},
              {"--target", text, "cblas, cublas, cublaslt, rocblas, hipblaslt or cutlass"},
              {"--alignment", integer, "Bytes to which each tensor's address 0 is aligned (default: 16)"},
              {"--no-copy", flag, "Copy the fewest bytes, even where a copy would be faster"},
              {"--library-only", flag, "Use our contraction kernel only where no library call will do"},
              {"--scale", number, "The result is activation(scale*sum + bias + residual)"},
              {"--bias", text, "A tensor that broadcasts to the result"},
              {"--residual", text, "A second such tensor"},
              {"--activation", text, "relu, gelu_erf or gelu_tanh"},
              {"--conv", text, "A convolution of images and weights: forward or backward-data"},
              {"--stride", text, "With --conv: one value, or one for each spatial axis, such as 2,1"},
              {"--padding", text, "With --conv: as --stride, or all the low paddings and then all the high ones"},
              {"--dilation", text, "With --conv: as --stride"},
              {"--groups", integer, "With --conv: groups of channels (default: 1)"},
              {"--channels-last", flag, "With --conv: the shapes are NHWC, and the weights' KRSC"},
              {"--then", text, "A third operand, for two matmuls back to back"},
              {"--inner-scale", number, "With --then: --scale for the first product"},
              {"--inner-bias", text, "With --then: --bias for the first product"},
              {"--inner-residual", text, "With --then: --residual for the first product"},
              {"--inner-activation", text, "With --then: --activation for the first product"},
              {"--fuse", flag, "With --then: one tiled step, which never holds the whole first product"},
              {"--assume", texts, "A fact about the symbols, such as 'B <= 64'"},
              {"--allow-empty", flag, "A symbol in a shape may be 0"},
              {"--size", texts, "NAME=VALUE: the size to run at, and at which costs are compared"}});
  return own;
}

Json plan_request(Json arguments) {
  if (arguments.contains("tensors")) {
    const std::string equation = arguments.value("einsum", ",");
    const auto operands = static_cast<std::size_t>(std::ranges::count(equation, ',')) + 1;
    Json tensors = arguments["tensors"];
    if (words(tensors[0]).find("->") != std::string::npos)
      throw Error(fmt::format("an equation goes after its flag: --einsum '{}'", words(tensors[0])));
    if (tensors.size() != operands && tensors.size() != operands + 1) {
      throw Error(fmt::format("expected {} operand{} and perhaps the result's layout, but got {}", operands,
                              operands == 1 ? "" : "s", tensors.size()));
    }
    if (tensors.size() > operands) {
      if (words(tensors.back()).ends_with(".npy")) {
        throw Error(
            fmt::format("{} is in the place of the result's layout; --save writes the result, and --einsum "
                        "takes more operands",
                        words(tensors.back())));
      }
      arguments["output"] = tensors.back();
      tensors.erase(operands);
    }
    arguments["operands"] = tensors;
  } else {
    arguments["operands"] = Json::array({arguments["a"], arguments["b"]});
  }
  check_assumptions(arguments, {"tensors", "then", "bias", "residual", "inner_bias", "inner_residual"});
  if (arguments.contains("then")) arguments["operands"].push_back(Json(arguments["then"]));
  if (arguments.contains("size")) arguments["sizes"] = Json(arguments["size"]);
  if (arguments.value("no_copy", false)) arguments["prefer"] = "no-copy";
  return arguments;
}

void print_contraction(const Json& contraction, const std::string& indent) {
  fmt::print("{}{}, {} to {}\n", indent, kind_words(contraction), words(contraction["dtype"]),
             words(contraction["output_dtype"]));
  const Json& operands = contraction["operands"];
  const bool few = operands.size() <= 2;
  for (std::size_t number = 0; number < operands.size(); ++number) {
    fmt::print("{}  {} {}\n", indent, few ? std::string(1, "ab"[number]) : fmt::format("in{}", number),
               layout_words(operands[number]));
  }
  fmt::print("{}  {} {}\n", indent, few ? "c" : "out", layout_words(contraction["output"]));
  for (const std::string prefix : {"inner_", ""}) {
    for (const char* part : {"scale", "bias", "residual", "activation"}) {
      const Json value = contraction.value(prefix + part, Json());
      if (!value.is_null())
        fmt::print("{}  {}{} {}\n", indent, prefix, part, value.is_object() ? layout_words(value) : words(value));
    }
  }
}

void print_plan(const Json& plan) {
  if (plan.contains("source")) return fmt::print("{}", words(plan["source"]));
  print_contraction(plan["contraction"], "");
  if (plan.contains("no_single_call")) fmt::print("no single strided call: {}\n", plan.value("no_single_call", ""));
  fmt::print("proved for {}{}: {} bytes copied, {} launch{}\n", plan.value("target", ""),
             plan.contains("when") ? " where " + words(plan["when"]) : "", words(plan["copied_bytes"]),
             words(plan["launches"]), plan["launches"] == 1 ? "" : "es");
  if (!plan.contains("stages")) return print_steps(plan["steps"], "  ");
  for (const Json& stage : plan["stages"]) print_stage(stage);
}

}  // namespace stridewise::cli
