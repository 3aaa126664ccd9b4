#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <stridewise/graph/formats/migraphx/line.hpp>
#include <stridewise/graph/formats/migraphx/literals.hpp>

namespace stridewise::migraphx {
namespace {

Argument value_of(std::string_view text, DType type) {
  if (text == "inf" || text == "-inf") return std::string(text);
  if (text == "nan" || text == "-nan") throw Undecided("a literal NaN is not modelled");
  const std::optional<Rational> printed = parse_decimal(text);
  if (!printed) throw Error(fmt::format("'{}' is no number", text));
  if (!is_float(type)) return *printed;
  // The greatest value is a mask, of which the laws of the reals say nothing. Rounding must not hide that.
  if (abs(*printed) == parse_decimal(fmt::format("{:g}", info(type).largest)))
    return Rational(Rational(info(type).largest) * sgn(*printed));
  const Number nearest = round_to(type, to_number(*printed));
  if (!std::isfinite(nearest)) throw Error(fmt::format("{} is no value of {}", text, info(type).name));
  return to_rational(nearest);
}

/// The hidden literals of each type and shape, in order.
std::map<std::string, std::vector<const Instruction*>> hidden_literals(const Module& module, bool only_live) {
  const std::vector<bool> live = module.live();
  std::map<std::string, std::vector<const Instruction*>> groups;
  for (std::size_t position = 0; position < live.size(); ++position) {
    const Instruction& literal = module.instructions[position];
    if (!is_hidden_literal(literal) || (only_live && !live[position])) continue;
    groups[literal.results[0].element + to_string(literal.results[0].layout)].push_back(&literal);
  }
  return groups;
}

}  // namespace

bool is_hidden_literal(const Instruction& instruction) {
  return instruction.op == "@literal" && instruction.content == "..." && instruction.results.size() == 1;
}

NodeId add_literal(const Site& site) {
  const Shape<Int>& printed = site.instruction.results[0].layout.shape;
  Arguments elements;
  for (const std::string_view text : items_of(site.instruction.content)) {
    const bool negative_zero = text == "-0" && is_float(site.type);
    const NodeId element = site.add("constant", {value_of(text, site.type), site.type});
    elements.emplace_back(negative_zero ? site.add("negative", {element}) : element);
  }
  if (std::ssize(elements) != element_count(printed))
    throw Error(fmt::format("{} elements do not fill the shape {}", elements.size(), to_string(printed)));
  if (elements.empty()) return site.spread(site.add("constant", {0, site.type}), site.shape);
  if (elements.size() == 1) return site.spread(*elements[0].as<NodeId>(), site.shape);
  return site.reshaped(site.add("stack", {elements, 0}), site.shape);
}

std::vector<std::string> rounded_elements(const Instruction& literal) {
  const DType type = literal.results[0].dtype();
  std::vector<std::string> rounded;
  if (type != DType::f32 && type != DType::f64) return rounded;  // Six digits tell all narrower floats apart.
  for (const std::string_view text : items_of(literal.content)) {
    if (parse_decimal(text).value_or(0) != 0) rounded.emplace_back(text);
  }
  return rounded;
}

/// Passes put new literals in front, and remove dead ones.
std::map<const Instruction*, const Instruction*> match_hidden_literals(const Module& before, const Module& after) {
  auto old_ones = hidden_literals(before, false);
  auto old_live = hidden_literals(before, true);
  auto new_live = hidden_literals(after, true);
  std::map<const Instruction*, const Instruction*> matches;
  for (const auto& [kind, new_ones] : hidden_literals(after, false)) {
    const bool some_removed = new_ones.size() < old_ones[kind].size();
    const auto& from = some_removed ? old_live[kind] : old_ones[kind];
    const auto& to = some_removed ? new_live[kind] : new_ones;
    if (some_removed && from.size() != to.size()) continue;
    for (std::size_t back = 1; back <= from.size(); ++back) matches[to[to.size() - back]] = from[from.size() - back];
  }
  return matches;
}

}  // namespace stridewise::migraphx
