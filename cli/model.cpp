// `lower` and `run` on a model's file, in place of tensors.
#include <algorithm>
#include <filesystem>

#include <fmt/core.h>
#include <stridewise/algebra/error.hpp>
#include <stridewise/api/model_plans.hpp>
#include <stridewise/graph/formats/input.hpp>

#include "commands.hpp"
#include "contraction.hpp"
#include "counterexample.hpp"
#include "usage.hpp"

namespace stridewise::cli {
namespace {

using enum Option::Kind;

/// A pipe has no extension. Alone and without an equation, it can be no operand.
bool is_model(const Json& arguments) {
  const std::string first = arguments["tensors"][0];
  return has_extension(first, ".onnx") || has_extension(first, ".sw") ||
         (first.starts_with('/') && arguments["tensors"].size() == 1 && !arguments.contains("einsum"));
}

Json model_request(const Json& arguments) {
  constexpr auto taken = std::to_array<std::string_view>(
      {"tensors", "target", "no_copy", "library_only", "size", "steps", "input", "seed", "save", "no_compare"});
  for (const auto& item : arguments.items()) {
    if (std::ranges::count(taken, item.key()) == 0) throw Error(flag_of(item.key()) + " does not apply to a model");
  }
  if (arguments["tensors"].size() > 1) throw Error("a model comes alone: give its inputs with --input NAME=FILE");
  Json request = arguments;
  request["model"] = arguments["tensors"][0];
  if (arguments.contains("size")) request["sizes"] = arguments["size"];
  if (arguments.contains("input")) request["inputs"] = arguments["input"];
  if (arguments.contains("no_copy")) request["prefer"] = "no-copy";
  return request;
}

void print_contraction_of_model(const Json& entry, bool with_steps) {
  const std::string epilogue = entry["epilogue"];
  fmt::print("{}{}: ", text_of(entry["node"]), epilogue.empty() ? "" : ", with " + epilogue);
  if (entry["verdict"] != "proved") return fmt::print("not lowered: {}\n", text_of(entry["reason"]));
  if (with_steps) return print_plan(entry);
  fmt::print("{}{}\n", text_of(entry["summary"]),
             entry["copied_bytes"] == 0 ? "" : fmt::format("; {} bytes copied", text_of(entry["copied_bytes"])));
}

void print_model(const Json& report) {
  const Json& contractions = report["contractions"];
  for (const Json& entry : contractions) {
    if (!report.contains("outputs") || entry["verdict"] != "proved")
      print_contraction_of_model(entry, report.contains("steps"));
  }
  for (const Json& copy : report["layout_copies"])
    fmt::print("{}: no view will do; {} bytes copied\n", text_of(copy["node"]), text_of(copy["bytes"]));
  if (report.contains("unsupported"))
    fmt::print("not modelled, so contractions within or after them are missing: {}\n", listed(report["unsupported"]));
  fmt::print("{} of {} contractions proved{}: {} bytes copied, {} launches\n",
             std::ranges::count_if(contractions, [](const Json& entry) { return entry["verdict"] == "proved"; }),
             contractions.size(), report["sizes"].empty() ? "" : " at " + listed(report["sizes"]),
             text_of(report["copied_bytes"]), text_of(report["launches"]));
  if (!report.contains("outputs")) return;
  fmt::print("ran on the CPU in {:.4g} ms\n", 1e3 * report["seconds"].get<double>());
  for (const Json& output : report["outputs"]) {
    fmt::print("{}: {}[{}]", text_of(output["name"]), text_of(output["dtype"]), listed(output["shape"]));
    if (output.contains("largest_difference")) {
      const Json& difference = output["largest_difference"];
      fmt::print(", up to {:.3g} in magnitude, differs from float64 by up to {}",
                 output["largest_magnitude"].get<double>(),
                 difference.is_number() ? fmt::format("{:.2g}", difference.get<double>()) : text_of(difference));
    }
    fmt::print("\n");
  }
}

Command with_models(Command command, const std::vector<Option>& options, api::Report (*run)(const Json&)) {
  command.options[0].help += "; or one .onnx or .sw file";
  command.options.insert(command.options.end(), options.begin(), options.end());
  command.run = [run, of_tensors = command.run](const Json& arguments) {
    if (!is_model(arguments)) {
      for (const char* key : {"steps", "input", "no_compare"}) {
        if (arguments.contains(key)) throw Error(flag_of(key) + " needs a model in place of the tensors");
      }
      return of_tensors(arguments);
    }
    api::Report report = run(model_request(arguments));
    if (arguments.contains("steps")) report.value["steps"] = true;
    return report;
  };
  command.print = [of_tensors = command.print](const Json& report) {
    report.contains("contractions") ? print_model(report) : of_tensors(report);
  };
  return command;
}

}  // namespace

Command lower_with_models() {
  return with_models(lower_command(), {{"--steps", flag, "With a model: print the calls of each plan"}},
                     api::lower_model);
}

Command run_with_models() {
  return with_models(
      run_command(),
      {{"--input", texts, "With a model: NAME=FILE.npy. Other inputs are random, and --save is a folder"},
       {"--no-compare", flag, "With a model: skip the float64 run"}},
      api::run_model);
}

}  // namespace stridewise::cli
