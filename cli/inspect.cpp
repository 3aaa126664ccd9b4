#include <fmt/core.h>
#include <stridewise/api/inspect.hpp>

#include "commands.hpp"
#include "usage.hpp"

namespace stridewise::cli {
namespace {

std::string typed(const Json& tensor) {
  if (!tensor.contains("shape")) return tensor.value("name", "") + ": not known";
  std::string extents;
  for (const Json& extent : tensor["shape"])
    extents += (extents.empty() ? "" : ", ") + (extent.is_string() ? extent.get<std::string>() : extent.dump());
  return fmt::format("{}: {}[{}]", tensor.value("name", ""), tensor.value("type", ""), extents);
}

std::string computed(const Json& tensor) { return typed(tensor) + " = " + tensor.value("op", ""); }

std::string constraint(const Json& item) {
  const std::string cause = item.value("node", "") + " fails: " + item.value("otherwise", "");
  if (item.value("condition", "") == "False") return "at every size " + cause;
  return item.value("condition", "the indices are valid") + ", or " + cause;
}

std::string unsupported(const Json& item) {
  const Json& nodes = item["nodes"];
  const std::string form = item.value("form", "");
  return fmt::format("{}{}{}: {}{}", item.value("op", ""), form.empty() ? "" : " ", form, nodes[0].get<std::string>(),
                     nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "");
}

void print_list(std::string_view title, const Json& items, std::string (*line)(const Json&)) {
  fmt::print("{}:{}\n", title, items.empty() ? " none" : "");
  for (const Json& item : items) fmt::print("  {}\n", line(item));
}

void print_model(const Json& report) {
  fmt::print("{}: {} nodes\n", report.value("file", ""), report["nodes"].get<std::size_t>());
  print_list("inputs", report["inputs"], typed);
  if (report.contains("values")) print_list("values", report["values"], computed);
  print_list("outputs", report["outputs"], typed);
  print_list("constraints", report["constraints"], constraint);
  print_list("taken for granted", report["premises"], [](const Json& premise) { return premise.get<std::string>(); });
  print_list("unsupported ops", report["unsupported"], unsupported);
}

}  // namespace

Command inspect_command() {
  using enum Option::Kind;
  return {"inspect",
          "Print the inferred shapes, the size constraints and the unsupported ops of an ONNX model",
          {{"model", text, "An .onnx file", true},
           {"--brief", flag, "Leave out the shapes of inner values"},
           {"--assume", texts, "A fact about the symbols, such as 'seq <= 512'"},
           {"--trust-shapes", flag, "Give the results of unsupported ops the types and shapes that the file declares"},
           {"--defaults-are-constants", flag, "Take an initializer that is also an input for a constant"}},
          [](const Json& arguments) {
            refuse_extension(arguments["model"], ".sw", "`inspect` takes an ONNX model");
            api::Report report = api::inspect(arguments);
            if (arguments.contains("brief")) report.value.erase("values");
            return report;
          },
          print_model};
}

}  // namespace stridewise::cli
