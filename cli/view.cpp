#include <fmt/format.h>
#include <stridewise/api/layout_answers.hpp>
#include <stridewise/api/oracle.hpp>

#include "commands.hpp"
#include "usage.hpp"

namespace stridewise::cli {
namespace {

constexpr std::size_t widest_grid_row = 32;

std::string text(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

std::string listed(const Json& values) {
  std::string list;
  for (const Json& value : values) list += (list.empty() ? "" : ", ") + text(value);
  return "[" + list + "]";
}

std::string layout_text(const Json& layout) {
  const std::string axes = fmt::format("shape {} strides {}", listed(layout["shape"]), listed(layout["strides"]));
  return layout["offset"] == 0 ? axes : axes + " offset " + text(layout["offset"]);
}

std::string sizes_text(const Json& sizes) {
  std::string list;
  for (const auto& [name, value] : sizes.items())
    list += fmt::format("{} {}={}", list.empty() ? " at" : ",", name, text(value));
  return list;
}

void print_witness(const Json& answer, std::string_view indent) {
  if (answer.contains("reason")) fmt::print("{}left open: {}\n", indent, text(answer["reason"]));
  if (!answer.contains("witness")) return;
  const Json& witness = answer["witness"];
  fmt::print("{}no view{}: {}\n", indent, sizes_text(witness["sizes"]), text(witness["reason"]));
}

void print_step(std::size_t number, const Json& step) {
  fmt::print("step {}: {}\n", number, text(step["step"]));
  if (step["verdict"] == "never") {
    fmt::print("  needs a copy\n");
  } else if (step["verdict"] != "always") {
    fmt::print("  a view exactly when {}\n", text(step["condition"]));
  }
  print_witness(step, "  ");
  fmt::print("  {}{}\n", step["verdict"] == "never" ? "the copy has " : "", layout_text(step["layout"]));
}

/// A row for each index of all axes but the last, and a blank line between matrices.
void print_grid(const Json& shape, const Json& addresses) {
  const auto size = [&](std::size_t from_end) {
    return shape.size() > from_end ? shape[shape.size() - 1 - from_end].get<std::size_t>() : 1;
  };
  if (addresses.empty() || size(0) > widest_grid_row) return;
  std::size_t width = 0;
  for (const Json& address : addresses) width = std::max(width, text(address).size());
  for (std::size_t position = 0; position < addresses.size(); ++position) {
    if (position % (size(0) * size(1)) == 0) fmt::print("\n");
    fmt::print("  {:>{}}{}", text(addresses[position]), width, (position + 1) % size(0) == 0 ? "\n" : "");
  }
}

std::string how_often(const Json& answer) {
  if (answer["verdict"] == "when") return "exactly when " + text(answer["condition"]);
  return answer["verdict"] == "unknown" ? "unknown" : answer["verdict"] == "always" ? "yes" : "no";
}

void print_properties(const Json& report) {
  if (report.contains("description")) {
    const Json& description = report["description"];
    if (description.contains("lowest")) {
      fmt::print("  addresses: {} to {}\n", text(description["lowest"]), text(description["highest"]));
    }
    const Json& dense = description["dense"];
    fmt::print(
        "  dense: {}{}\n", how_often(dense),
        dense.contains("order") && dense["order"].size() > 1 ? ", in the axis order " + listed(dense["order"]) : "");
    if (description.contains("alignment"))
      fmt::print("  widest vector: {}\n", text(description["alignment"]["widest"]));
  }
  const Json& overlap = report["overlap"];
  fmt::print("  overlap: {}", how_often(overlap));
  if (overlap.contains("collision") && overlap["collision"].contains("address")) {
    const Json& found = overlap["collision"];
    fmt::print("; {} and {} share address {}{}", listed(found["first"]), listed(found["second"]),
               text(found["address"]), sizes_text(found["sizes"]));
  }
  fmt::print("\n");
}

void print_view(const Json& report) {
  fmt::print("start: {}\n", layout_text(report["start"]));
  std::size_t number = 0;
  std::size_t first_copy = 0;
  for (const Json& step : report["steps"]) {
    print_step(++number, step);
    if (first_copy == 0 && step["verdict"] != "always") first_copy = number;
  }
  const Json& verdict = report["verdict"];
  if (verdict == "always") {
    fmt::print("always a view{}\n", first_copy > 0 ? fmt::format(", although step {} alone is not", first_copy) : "");
  } else if (verdict == "never") {
    fmt::print("never a view: step {} needs the copy\n", first_copy);
  } else if (verdict == "when") {
    fmt::print("a view exactly when {}\n", text(report["condition"]));
  } else {
    fmt::print("a view at least when {}\n", text(report[report.contains("holds_when") ? "holds_when" : "condition"]));
  }
  const Json& steps = report["steps"];
  const auto told_already = [&](const Json& step) {
    return step["verdict"] == "when" && step["condition"] == report.value("condition", "");
  };
  if (verdict == "unknown" || (first_copy < number && std::ranges::none_of(steps, told_already)))
    print_witness(report, "  ");
  if (!report.contains("cases")) return;
  const Json& layout = report["cases"][0]["layout"];
  if (number > 0 && layout != steps.back()["layout"]) fmt::print("  {}\n", layout_text(layout));
  if (!report.contains("overlap")) return;
  print_properties(report);
  if (report.contains("addresses")) print_grid(layout["shape"], report["addresses"]);
}

api::Report run_view(const Json& arguments) {
  Json request = Json::object();
  Json steps = arguments.value("steps", Json::array());
  for (const char* key : {"shape", "strides", "offset"}) {
    if (arguments.contains(key)) request["layout"][key] = arguments[key];
  }
  if (!arguments.contains("shape")) {
    if (request.contains("layout") || steps.empty() || !text(steps[0]).starts_with('['))
      throw Error("view needs --shape, or a layout such as '[2,3]:[1,2]' before the steps");
    request["layout"] = steps[0];
    steps.erase(0);
  }
  for (const char* key : {"assume", "allow_empty"}) {
    if (arguments.contains(key)) request[key] = arguments[key];
  }
  check_assumptions(arguments, {"shape", "strides", "offset", "steps", "to"});
  if (arguments.contains("collapse")) steps.push_back("collapse(" + text(arguments["collapse"]) + ")");
  if (arguments.contains("to")) steps.push_back("reshape(" + text(arguments["to"]) + ")");
  request["steps"] = steps;
  request["op"] = "view";
  Json answer = api::answer(request);
  const bool always = answer["verdict"] == "always";
  const api::Status status = always                       ? api::Status::done
                             : answer.contains("witness") ? api::Status::refuted
                                                          : api::Status::unknown;
  return {std::move(answer), status};
}

}  // namespace

Command view_command() {
  using Kind = Option::Kind;
  return {"view",
          "Say when a chain of views needs no copy, and which step needs one and why",
          {{"steps", Kind::texts,
            "transpose(0,2,1), reshape(A*B,-1), collapse(0,1), split(0,4,-1), broadcast(N,A), flip(0), squeeze(0), "
            "unsqueeze(0), diagonal(0,1), window(0,3), tile(2,4) or a subscript such as [1:, ::2]"},
           {"--shape", Kind::text, "The sizes, such as B,S,H*D; or put a layout such as [2,3]:[1,2] before the steps"},
           {"--strides", Kind::text, "The strides in elements; without them the layout is dense"},
           {"--offset", Kind::text, "The address of the first element"},
           {"--collapse", Kind::text, "After the steps, merge the axes FIRST,LAST"},
           {"--to", Kind::text, "Last of all, reshape to these sizes"},
           {"--assume", Kind::texts, "A fact about the symbols, such as 'D % 8 == 0'"},
           {"--allow-empty", Kind::flag, "A symbol in a shape may be 0"}},
          run_view,
          print_view};
}

}  // namespace stridewise::cli
