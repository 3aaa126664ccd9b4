// From dumps to graphs. A body that is printed is inlined, and one that is not is an opaque call.
#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/graph/formats/migraphx/dynamic.hpp>
#include <stridewise/graph/formats/migraphx/layouts.hpp>
#include <stridewise/graph/formats/migraphx/line.hpp>
#include <stridewise/graph/formats/migraphx/literals.hpp>

namespace stridewise::migraphx {
namespace {

constexpr int max_call_depth = 16;
constexpr std::size_t max_listed_pairs = 4;
/// MIGraphX adds it to the name of a reduction that it moves through a reshape.
constexpr std::string_view reshape_suffix = "_reshape";

using Names = std::set<std::string>;
/// A tensor, or the items of a tuple.
using Value = std::vector<NodeId>;

std::string described(DType type, std::span<const Size> shape) {
  return std::string(info(type).name) + to_string(shape);
}

void add_absent_modules(const Dump& dump, Names& names) {
  const auto add = [&](const Module& module) {
    for (const Instruction& instruction : module.instructions) {
      for (const std::string& name : instruction.modules) {
        if (!dump.bodies.contains(name)) names.insert(name);
      }
    }
  };
  add(dump.main);
  for (const auto& [name, body] : dump.bodies) add(body);
}

/// What the two sides of a translation agree on, and what they have found.
struct Context {
  Context(const Dump& before, const Dump& after, AbsentBodies bodies)
      : absent_bodies(bodies), same_literal(match_hidden_literals(before.main, after.main)) {
    for (const Dump* dump : {&before, &after}) {
      for (const auto& [name, body] : dump->bodies) printed_modules.insert(name);
    }
    add_absent_modules(before, opaque_modules);
    add_absent_modules(after, opaque_modules);
    for (const std::string& name : Names(opaque_modules)) {
      // A printed body is of no use against the absent one of its reshaped form.
      const std::string origin =
          name.substr(0, name.size() - (name.ends_with(reshape_suffix) ? reshape_suffix.size() : 0));
      if (before.bodies.contains(origin) && after.bodies.empty()) opaque_modules.insert(origin);
    }
  }

  /// The opaque module that `name` is a reshaped form of, or else itself.
  [[nodiscard]] std::string origin_of(const std::string& name) const {
    std::string origin = name;
    for (std::string shorter = name; shorter.ends_with(reshape_suffix) && !printed_modules.contains(shorter);) {
      shorter.resize(shorter.size() - reshape_suffix.size());
      if (opaque_modules.contains(shorter)) origin = shorter;
    }
    return origin;
  }

  void assume(std::string assumption) {
    if (assumed.insert(assumption).second) result.assumptions.push_back(std::move(assumption));
  }

  AbsentBodies absent_bodies;
  std::map<const Instruction*, const Instruction*> same_literal;
  Names opaque_modules;
  Names printed_modules;
  Names assumed;
  std::vector<std::string> paired_literals;
  /// The first line of each thing that is not modelled.
  std::map<std::string, int> not_modelled;
  Translation result;
};

class Translator {
 public:
  Translator(const Dump& dump, Graph& graph, Context& context, bool is_after)
      : dump_(dump), graph_(graph), context_(context), is_after_(is_after) {
    graph.name = dump.main.name;
    graph.file = dump.file;
    in_file(dump.file, [&] {
      for (const Value& output : add_module(dump.main, {}))
        graph.outputs.insert(graph.outputs.end(), output.begin(), output.end());
      graph.check_requirements();
    });
  }

  Names rounded_literals;

 private:
  /// One call of a module.
  struct Frame {
    const Instruction* call = nullptr;
    std::map<std::string, NodeId> arguments;
    /// The body of a `pointwise` is printed on scalars, and stands for this shape.
    std::optional<Sizes> shape;
    int depth = 0;
    bool live = true;
  };

  std::vector<Value> add_module(const Module& module, Frame frame) {
    if (module.foreign_operand) throw PlacedError(*module.foreign_operand);
    const std::vector<bool> live = module.live();
    const bool is_called = frame.live;
    std::vector<Value> values;
    for (const Instruction& instruction : module.instructions) {
      if (instruction.op == "@return") break;
      frame.live = is_called && live[values.size()];
      Value operands;
      bool complete = true;
      for (const std::size_t position : instruction.operands) {
        if (module.instructions[position].is_tuple != (instruction.op == "get_tuple_elem") && is_known(instruction) &&
            instruction.op != "identity")
          throw PlacedError({instruction.line},
                            instruction.name + " takes a tuple for a tensor, or a tensor for a tuple");
        operands.insert(operands.end(), values[position].begin(), values[position].end());
        complete = complete &&
                   values[position].size() == std::max<std::size_t>(module.instructions[position].results.size(), 1);
      }
      values.push_back(
          at_instruction(instruction, [&] { return add_checked(instruction, operands, frame, complete); }));
    }
    std::vector<Value> outputs;
    for (const std::size_t position : module.outputs()) outputs.push_back(values[position]);
    return outputs;
  }

  /// Nothing, with a note in the context, if it or one of its operands is not modelled.
  Value add_checked(const Instruction& instruction, const Value& operands, const Frame& frame, bool complete) {
    try {
      const bool is_source = instruction.op == "@param" || instruction.op == "@literal";
      if (instruction.op.starts_with("random_") || instruction.op == "multinomial")
        throw Undecided(instruction.op + " is random, so no two calls are equal");
      if (!is_source && !is_known(instruction)) throw Undecided("the op " + written(instruction) + " is not modelled");
      if (instruction.results.empty()) throw Undecided("nested tuples and symbols without a range are not modelled");
      if (!complete) return {};
      const std::size_t first_new = graph_.size();
      const Value value = add_instruction(instruction, operands, frame);
      if (!value.empty()) check_printed(instruction, value, frame);
      for (const NodeId id : value) {
        if (static_cast<std::size_t>(id) >= first_new && graph_[id].op != nullptr) graph_.rename(id, instruction.name);
      }
      return value;
    } catch (const Undecided& limit) {
      context_.not_modelled.emplace(limit.what(), instruction.line);
      return {};
    }
  }

  /// The attributes of a target's own ops are long, and never the reason.
  static std::string written(const Instruction& instruction) {
    const bool of_target = instruction.op.find("::") != std::string::npos || instruction.op == "load";
    return of_target ? instruction.op : with_attributes(instruction);
  }

  static std::string with_attributes(const Instruction& instruction) {
    std::string text;
    for (const auto& [key, value] : instruction.attributes)
      text += fmt::format("{}{}={}", text.empty() ? "[" : ",", key, value);
    return instruction.op + text + (text.empty() ? "" : "]");
  }

  Site site_of(const Instruction& instruction, const Value& operands, const Frame& frame, std::size_t item = 0) {
    const TensorType& printed = instruction.results[item];
    Site site{graph_, instruction, operands, printed.dtype(),
              frame.shape.value_or(Sizes(printed.layout.shape.begin(), printed.layout.shape.end()))};
    const bool in_body = frame.call != nullptr && instruction.op == "@param";
    if (in_body && !frame.shape && printed.is_dynamic())
      site.shape = graph_[frame.arguments.at(instruction.content)].shape;
    if (!in_body && !frame.shape && needs_inferred_shape(site, printed)) infer_shape(site, printed);
    return site;
  }

  void check_printed(const Instruction& instruction, const Value& value, const Frame& frame) {
    if (value.size() != instruction.results.size())
      throw Error(fmt::format("it is printed with {} results, but has {}", instruction.results.size(), value.size()));
    for (std::size_t item = 0; item < value.size(); ++item) {
      const TensorType& printed = instruction.results[item];
      const Node& node = graph_[value[item]];
      const Sizes shape = frame.shape.value_or(Sizes(printed.layout.shape.begin(), printed.layout.shape.end()));
      const bool ranged = printed.is_dynamic() && !frame.shape;
      if (node.type == printed.dtype() && (ranged ? lies_within(node.shape, printed.ranges) : node.shape == shape))
        continue;
      throw Error(fmt::format("it is printed as {}{}, but its operands give {}", info(printed.dtype()).name,
                              ranged ? ranges_text(printed.ranges) : to_string(std::span(shape)),
                              described(node.type, node.shape)));
    }
  }

  Value add_instruction(const Instruction& instruction, const Value& operands, const Frame& frame) {
    const Site site = site_of(instruction, operands, frame);
    const std::string& op = instruction.op;
    if (op == "@param") return {frame.call != nullptr ? frame.arguments.at(instruction.content) : add_parameter(site)};
    if (op == "@literal") return {add_any_literal(site, frame)};
    if (op == "get_tuple_elem") return {operands.at(instruction.integer("index"))};
    if (frame.shape && !is_elementwise(instruction) && op != "identity" && op != "contiguous")
      throw Undecided(op + " in the body of a pointwise op is not modelled");
    if (is_elementwise(instruction)) check_same_shapes(site);
    if (!instruction.modules.empty()) return add_call(site, frame);
    if (const std::optional<NodeId> node = add_modelled(site)) return {*node};

    std::vector<std::string_view> types;
    for (const NodeId id : operands) types.push_back(info(graph_[id].type).name);
    if (frame.live && !instruction.attributes.empty() && op != "convert")
      context_.assume(fmt::format("the attributes of {} have no more digits than are printed", op));
    return add_each_item(site, frame, fmt::format("{}({})", with_attributes(instruction), fmt::join(types, ", ")),
                         is_elementwise(instruction) ? std::optional(Axes()) : std::nullopt);
  }

  void check_same_shapes(const Site& site) const {
    for (const NodeId id : site.operands) {
      const Sizes& shape = graph_[id].shape;
      const bool one_condition = site.instruction.op == "where" && id == site.operands[0] && product(shape) == 1;
      if (shape == site.shape || one_condition) continue;
      throw Error(fmt::format("it is printed as {}, but an operand is {}", described(site.type, site.shape),
                              described(graph_[id].type, shape)));
    }
  }

  /// A parameter repeats its elements along an axis of stride 0.
  NodeId add_parameter(const Site& site) {
    const NodeId input = graph_.add_input(site.instruction.content, site.type, site.shape, {site.instruction.line});
    const Layout<Int>& layout = site.instruction.results[0].layout;
    Arguments items;
    bool repeats = false;
    Layout<Int> distinct = layout;
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      const bool repeated = layout.shape[axis] > 1 && layout.strides[axis] == 0;
      items.emplace_back(Arguments{0, repeated ? 1 : layout.shape[axis], 1});
      repeats |= repeated;
      if (repeated) distinct.shape[axis] = 1;
    }
    context_.result.overlapping_parameter |= find_overlap(distinct).has_value();
    return repeats ? site.spread(site.add("subscript", {input, items}), site.shape) : input;
  }

  NodeId add_any_literal(const Site& site, const Frame& frame) {
    const Instruction& literal = site.instruction;
    if (!is_hidden_literal(literal)) {
      const NodeId node = add_literal(site);
      for (std::string& text : frame.live ? rounded_elements(literal) : std::vector<std::string>())
        rounded_literals.insert(std::move(text));
      return node;
    }
    if (frame.call != nullptr) throw Undecided("a literal in a body whose elements are not printed is not modelled");
    const auto match = is_after_ ? context_.same_literal.find(&literal) : context_.same_literal.end();
    const bool matched = match != context_.same_literal.end();
    const Instruction& first = matched ? *match->second : literal;
    const std::string name =
        fmt::format("{}literal {} of line {}", is_after_ && !matched ? "new " : "", first.name, first.line);
    if (frame.live && matched && &first != &literal) {
      context_.paired_literals.push_back(
          fmt::format("{} of line {} and {} of line {}", first.name, first.line, literal.name, literal.line));
    }
    if (is_after_ && !matched) context_.result.before.add_input(name, site.type, site.shape, {literal.line});
    std::vector<std::string>& hidden = context_.result.hidden_literals;
    if (frame.live && std::ranges::count(hidden, name) == 0) hidden.push_back(name);
    return graph_.add_input(name, site.type, site.shape, {literal.line});
  }

  Value add_call(const Site& site, const Frame& frame) {
    const Instruction& call = site.instruction;
    const std::string& name = call.modules[0];
    const bool pointwise = call.op == "pointwise";
    Axes axes = pointwise ? Axes() : axes_in(call.integers("axes"), site.shape.size());
    std::ranges::sort(axes);
    if (!context_.opaque_modules.contains(name)) {
      if (frame.depth == max_call_depth)
        throw Error(fmt::format("modules nest deeper than the limit of {}", max_call_depth));
      return add_body(dump_.bodies.at(name), site,
                      {&call, {}, pointwise ? std::optional(site.shape) : std::nullopt, frame.depth + 1, frame.live});
    }
    check_kept_axes(site, axes);
    const std::string origin = context_.origin_of(name);
    if (frame.live) {
      context_.result.absent_bodies = true;
      context_.assume(origin == name ? fmt::format("module {}, whose body is not printed, is unchanged", name)
                                     : fmt::format("module {} computes what {} does", name, origin));
    }
    if (context_.absent_bodies == AbsentBodies::stand_ins && !call.is_tuple) return {add_stand_in(site, axes)};
    return add_each_item(site, frame, call.op + " " + origin, axes);
  }

  /// A reduction keeps or drops to 1 each axis in `axes`, and keeps the others.
  void check_kept_axes(const Site& site, const Axes& axes) const {
    for (const NodeId id : site.operands) {
      if (graph_[id].shape.size() != site.shape.size()) throw Error("its operands and its result differ in rank");
    }
    for (std::size_t axis = 0; axis < site.shape.size(); ++axis) {
      const Size& extent = site.shape[axis];
      if (extent == 1 && std::ranges::count(axes, axis) > 0) continue;
      if (std::ranges::any_of(site.operands, [&](NodeId id) { return graph_[id].shape[axis] == extent; })) continue;
      throw Error(fmt::format("it is printed with size {} on axis {}, which no operand has", to_string(extent), axis));
    }
  }

  /// The operands go to the parameters in the order of their names.
  Value add_body(const Module& body, const Site& site, Frame frame) {
    for (const Instruction& instruction : body.instructions) {
      if (instruction.op == "@param") frame.arguments[instruction.content] = {};
    }
    if (frame.arguments.size() != site.operands.size()) {
      throw Error(fmt::format("it has {} operands, but {} has {} parameters", site.operands.size(), body.name,
                              frame.arguments.size()));
    }
    for (auto operand = site.operands.begin(); auto& [name, argument] : frame.arguments) argument = *operand++;
    Value items;
    for (const Value& output : add_module(body, frame)) {
      if (output.empty()) return {};
      items.insert(items.end(), output.begin(), output.end());
    }
    return items;
  }

  Value add_each_item(const Site& site, const Frame& frame, const std::string& name, const std::optional<Axes>& axes) {
    const Instruction& instruction = site.instruction;
    Value items;
    for (std::size_t item = 0; item < instruction.results.size(); ++item) {
      const Site one = site_of(instruction, site.operands, frame, item);
      if (axes && one.shape.size() != site.shape.size()) throw Error("its results differ in rank");
      items.push_back(add_opaque(one, instruction.is_tuple ? fmt::format("item {} of {}", item, name) : name, axes));
    }
    return items;
  }

  const Dump& dump_;
  Graph& graph_;
  Context& context_;
  bool is_after_;
};

}  // namespace

Translation translate(const Dump& before, const Dump& after, AbsentBodies absent) {
  Context context(before, after, absent);
  Translation& result = context.result;
  Names rounded = Translator(before, result.before, context, false).rounded_literals;
  Names rounded_after = Translator(after, result.after, context, true).rounded_literals;
  if (!context.not_modelled.empty()) {
    std::vector<std::string> causes;
    causes.reserve(context.not_modelled.size());
    for (const auto& [cause, line] : context.not_modelled) causes.push_back(fmt::format("{} (line {})", cause, line));
    throw Undecided(fmt::format("{}", fmt::join(causes, "; ")));
  }
  if (const std::vector<std::string>& pairs = context.paired_literals; !pairs.empty()) {
    const std::size_t listed = std::min(pairs.size(), max_listed_pairs);
    context.assume(
        fmt::format("literals whose elements are not printed are equal where type, shape and order agree: {}{}",
                    fmt::join(std::span(pairs).first(listed), ", "),
                    listed < pairs.size() ? fmt::format(", and {} more pairs", pairs.size() - listed) : ""));
  }
  result.rounded_literals_differ = rounded != rounded_after;
  rounded.merge(rounded_after);
  result.rounded_literals = !rounded.empty();
  if (result.rounded_literals)
    context.assume(fmt::format("these literals have no more digits than are printed: {}", fmt::join(rounded, ", ")));
  return std::move(result);
}

}  // namespace stridewise::migraphx
