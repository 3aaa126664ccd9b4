#include <algorithm>

#include <fmt/format.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/formats/lexer.hpp>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

class Printer {
 public:
  /// A name may not hide an op that any of `graphs` calls. A lone graph's inputs keep theirs, and the op gets `np.`.
  Printer(const Graph& graph, std::initializer_list<const Graph*> graphs) : graph_(graph), names_(graph.size()) {
    for (const Graph* other : graphs) {
      for (const Node& node : other->nodes()) {
        if (node.op == nullptr) continue;
        const bool called_by_argument = node.op->name == "a loop" || node.op->name == "uninterpreted";
        taken_.insert(called_by_argument ? *node.arguments[0].as<std::string>() : node.op->name);
      }
    }
    for (const NodeId input : graphs.size() == 1 ? std::span(graph.inputs) : std::span<const NodeId>()) {
      const std::string& own = graph[input].name;
      const auto folds = [&](const Node& node) {
        return node.is("a loop") && *node.arguments[0].as<std::string>() == own;
      };
      if (find_op(own) != nullptr && std::ranges::none_of(graph.nodes(), folds) && taken_.erase(own) > 0)
        hidden_.insert(own);
    }
    taken_.insert({"require", "return", "np", "range", "array", "min", "max"});
    for (const Symbols* symbols : {&graph.sizes, &graph.integers}) {
      for (const std::string& symbol : *symbols) renamed_[symbol] = Size::symbol(fresh(symbol));
    }
    for (const NodeId input : graph.inputs) name(input) = fresh(graph[input].name);
  }

  /// The header, the requirements, and a statement for each of the first `count` nodes.
  std::string opening(std::string_view keyword, std::size_t count, const std::set<std::string>& functions) {
    std::vector<std::string> parameters;
    Symbols in_shapes;
    for (const NodeId input : graph_.inputs) {
      const Node& node = graph_[input];
      for (const Size& extent : node.shape) collect_symbols(extent, in_shapes);
      parameters.push_back(
          fmt::format("{}: {}{}", name(input), info(node.type).name, node.shape.empty() ? "" : written(node.shape)));
    }
    for (const std::string& symbol : graph_.sizes) {
      if (!in_shapes.contains(symbol)) parameters.push_back(written(Size::symbol(symbol)) + ": size");
    }
    for (const std::string& symbol : graph_.integers) parameters.push_back(written(Size::symbol(symbol)) + ": int");
    for (const std::string& function : functions) parameters.push_back(function + ": fn");

    std::string text = fmt::format("{} {}({}) {{\n", keyword, is_name(graph_.name) ? graph_.name : "main",
                                   fmt::join(parameters, ", "));
    for (const Condition& assumption : graph_.assumptions)
      text += "  require " + to_string(substitute(assumption, renamed_)) + "\n";
    for (std::size_t position = 0; position < count; ++position) {
      const NodeId id{position};
      if (graph_[id].op == nullptr || graph_[id].nested || graph_[id].op->name == "constant") continue;
      const std::string value = written(id);
      name(id) = fresh(graph_[id].name.empty() ? fmt::format("t{}", position) : graph_[id].name);
      text += fmt::format("  {} = {}\n", name(id), value);
    }
    return text;
  }

  std::string results() { return joined(Arguments(graph_.outputs.begin(), graph_.outputs.end())); }

 private:
  std::string& name(NodeId id) { return names_[static_cast<std::size_t>(id)]; }

  [[nodiscard]] std::string called(const std::string& op) const { return hidden_.contains(op) ? "np." + op : op; }

  std::string fresh(std::string wanted) {
    std::ranges::replace_if(
        wanted,
        [](char letter) { return static_cast<unsigned char>(letter) < 0x80 && !is_name(std::string{'_', letter}); },
        '_');
    if (!is_name(wanted)) wanted = is_name("v" + wanted) ? "v" + wanted : "v";
    while (!taken_.insert(wanted).second) wanted += fmt::format("_{}", taken_.size());
    return wanted;
  }

  std::string joined(const Arguments& arguments) {
    std::vector<std::string> items;
    for (const Argument& argument : arguments) items.push_back(written(argument));
    return fmt::format("{}", fmt::join(items, ", "));
  }

  std::string written(const Argument& argument) {
    if (const auto* size = argument.as<Size>()) return to_string(substitute(*size, renamed_));
    if (const auto* number = argument.as<Rational>()) return to_decimal(*number);
    if (const auto* list = argument.as<Arguments>()) return "[" + joined(*list) + "]";
    if (const auto* id = argument.as<NodeId>()) return name(*id).empty() ? expression(graph_[*id]) : name(*id);
    const auto* word = argument.as<std::string>();
    if (word == nullptr) return "None";
    // Strings have no escapes. This keeps different words different.
    std::string quoted = "\"";
    for (const char letter : *word) {
      quoted +=
          letter == '"' || letter == '\n' || letter == '\\' ? fmt::format("\\{:02x}", letter) : std::string(1, letter);
    }
    return quoted + "\"";
  }

  std::string condition(const Argument& flag) {
    return "(" + to_string(substitute(condition_of(*flag.as<Size>()), renamed_)) + ")";
  }

  std::string clauses(const Argument& loops) {
    std::string text;
    for (const Argument& row : *loops.as<Arguments>()) {
      const Arguments& loop = *row.as<Arguments>();
      const std::string& variable = loop[0].as<Size>()->atom()->name();
      if (!renamed_.contains(variable)) renamed_[variable] = Size::symbol(fresh("i" + variable.substr(1)));
      text += fmt::format(" for {} in range({})", written(loop[0]), written(loop[1]));
    }
    return text;
  }

  std::string index(const Argument& item) {
    if (item.as<std::string>() != nullptr) return "...";
    const auto* slice = item.as<Arguments>();
    if (slice == nullptr) return written(item);
    const auto bound = [&](std::size_t position) {
      return (*slice)[position].is_none() ? "" : written((*slice)[position]);
    };
    return bound(0) + ":" + bound(1) + (bound(2).empty() ? "" : ":" + bound(2));
  }

  std::string expression(const Node& node) {
    if (++written_nodes_ > max_graph_nodes) throw Undecided("the graph is too long to write out");
    const Arguments& arguments = node.arguments;
    const std::string& op = node.op->name;
    if (op == "a comprehension" || op == "a loop") {
      const bool folds = op == "a loop";
      const std::string loops = clauses(arguments[folds ? 2 : 1]);
      if (!folds) return fmt::format("array([{}{}])", written(arguments[0]), loops);
      const std::string kept = *arguments[3].as<Size>() == 1 ? "" : " if " + condition(arguments[3]);
      return fmt::format("{}({}{}{})", *arguments[0].as<std::string>(), written(arguments[1]), loops, kept);
    }
    if (op == "a conditional")
      return fmt::format("({} if {} else {})", written(arguments[1]), condition(arguments[0]), written(arguments[2]));
    if (op == "uninterpreted")
      return fmt::format("{}({})", *arguments[0].as<std::string>(), joined(*arguments[1].as<Arguments>()));
    if (op == "einsum")
      return fmt::format("{}({}, {})", called(op), written(arguments[0]), joined(*arguments[1].as<Arguments>()));

    std::vector<std::string> items;
    if (op == "subscript") {
      for (const Argument& item : *arguments[1].as<Arguments>()) items.push_back(index(item));
      return fmt::format("{}[{}]", written(arguments[0]),
                         items.empty() ? "..." : fmt::format("{}", fmt::join(items, ", ")));
    }
    bool by_name = false;
    for (auto parameter = node.op->parameters.begin(); const Argument& argument : arguments) {
      by_name |= argument.is_none() || parameter->name == "axis";
      const auto* axes = parameter->name == "axis" ? argument.as<Arguments>() : nullptr;  // NumPy wants a tuple.
      const std::string value =
          axes == nullptr ? written(argument) : fmt::format("({}{})", joined(*axes), axes->size() == 1 ? "," : "");
      if (!argument.is_none()) items.push_back((by_name ? parameter->name + "=" : "") + value);
      ++parameter;
    }
    return fmt::format("{}({})", called(op), fmt::join(items, ", "));
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::set<std::string> taken_;
  std::set<std::string> hidden_;
  Substitution renamed_;
  /// Nodes within a comprehension are written at each use.
  std::size_t written_nodes_ = 0;
};

std::set<std::string> functions_of(std::initializer_list<const Graph*> graphs) {
  std::set<std::string> functions;
  for (const Graph* graph : graphs) {
    for (const Node& node : graph->nodes()) {
      if (node.op != nullptr && node.op->name == "uninterpreted")
        functions.insert(*node.arguments[0].as<std::string>());
    }
  }
  return functions;
}

}  // namespace

std::string print_graph(const Graph& graph) {
  Printer printer(graph, {&graph});
  const std::string opening = printer.opening("graph", graph.size(), functions_of({&graph}));
  return fmt::format("{}  return {}\n}}\n", opening, printer.results());
}

std::string print_rule(const Rule& rule) {
  const std::set<std::string> functions = functions_of({&rule.before, &rule.after});
  Printer left(rule.before, {&rule.before, &rule.after});
  Printer right(rule.after, {&rule.before, &rule.after});
  const std::string opening = left.opening("rule", rule.shared_nodes, functions);
  right.opening("rule", rule.shared_nodes, functions);
  return fmt::format("{}  {}\n    => {}\n}}\n", opening, left.results(), right.results());
}

}  // namespace stridewise
