// From the blocks of a file to graphs: parameters become inputs and symbols.
#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/formats/names.hpp>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/graph/formats/sw/reader.hpp>

namespace stridewise {
namespace {

using Kind = Syntax::Kind;
using sw::Block;
using sw::Declaration;

/// The `f32` of `f32[M, N]`.
const std::string& base_of(const Declaration& declaration) {
  const Syntax& base = declaration.type->kind == Kind::subscript ? declaration.type->parts[0] : *declaration.type;
  if (base.kind != Kind::name) throw PlacedError(base.place, "expected a type, such as f32[M, N] or int");
  return base.text;
}

std::span<const Syntax> extents_of(const Declaration& declaration) {
  return declaration.type->kind == Kind::subscript ? std::span(declaration.type->parts).subspan(1)
                                                   : std::span<const Syntax>();
}

bool is_integer_parameter(const Declaration& declaration) {
  return base_of(declaration) == "int" || base_of(declaration) == "size";
}

bool is_declared(const Block& block, const std::string& name) {
  return std::ranges::count(block.parameters, name, &Declaration::name) > 0;
}

std::vector<std::string> groups_of(const Block& block) {
  std::vector<std::string> groups;
  for (const Declaration& declaration : block.parameters) {
    for (const Syntax& extent : extents_of(declaration)) {
      const Syntax& name = extent.kind == Kind::spread ? extent.parts[0] : extent;
      const bool names_group =
          name.kind == Kind::name && (extent.kind == Kind::spread || is_integer_parameter(declaration));
      if (names_group && !is_declared(block, name.text) && std::ranges::count(groups, name.text) == 0)
        groups.push_back(name.text);
    }
  }
  return groups;
}

class Header {
 public:
  Header(sw::Reader& reader, const Block& block, const Ranks& ranks)
      : reader_(reader), graph_(reader.builder.graph), ranks_(ranks) {
    for (const std::string& group : groups_of(block)) {
      if (!ranks.contains(group))
        throw PlacedError(block.place, fmt::format("only a rule can have a group such as '...{}'", group));
      declare_vector(group, group, graph_.sizes);
    }
    for (const Declaration& declaration : block.parameters) {
      if (is_integer_parameter(declaration)) at_place(declaration.place, [&] { declare_integer(declaration); });
    }
    for (const Declaration& declaration : block.parameters) {
      if (is_integer_parameter(declaration)) continue;
      at_place(declaration.place, [&] {
        for (const Syntax& extent : extents_of(declaration)) declare_sizes_in(extent, block);
        declare_value(declaration);
      });
    }
    for (const sw::Statement& statement : block.statements) reader.run(statement);
  }

  std::map<std::string, Component> components;

 private:
  Integral symbol(const std::string& name, Symbols& kind) {
    if (graph_.sizes.contains(name) || graph_.integers.contains(name)) {
      throw Error(fmt::format("'{}' is also the name of an entry of a vector", name));
    }
    kind.insert(name);
    return Size::symbol(name);
  }

  void declare_vector(const std::string& name, const std::string& group, Symbols& kind) {
    sw::Vector vector{group, {}};
    for (std::size_t position = 0; position < ranks_.at(group); ++position) {
      const std::string entry = fmt::format("{}_{}", name, position);
      vector.items.push_back(symbol(entry, kind));
      components[entry] = {group, name, position};
      reader_.builder.groups[entry] = group;
    }
    reader_.names[name] = vector;
  }

  void declare_integer(const Declaration& declaration) {
    Symbols& kind = base_of(declaration) == "int" ? graph_.integers : graph_.sizes;
    const std::span<const Syntax> extents = extents_of(declaration);
    if (extents.empty()) {
      reader_.names[declaration.name] = symbol(declaration.name, kind);
    } else if (extents.size() == 1 && extents[0].kind == Kind::name && ranks_.contains(extents[0].text)) {
      declare_vector(declaration.name, extents[0].text, kind);
    } else {
      throw Error("int[P] has one entry for each axis of the group P; an integer tensor is i32[...] or i64[...]");
    }
  }

  void declare_sizes_in(const Syntax& syntax, const Block& block) {
    if (syntax.kind == Kind::name && !reader_.names.contains(syntax.text) && !is_declared(block, syntax.text)) {
      reader_.names[syntax.text] = symbol(syntax.text, graph_.sizes);
    }
    for (const Syntax& part : syntax.parts) declare_sizes_in(part, block);
  }

  void declare_value(const Declaration& declaration) {
    if (base_of(declaration) == "fn") {
      reader_.names[declaration.name] = sw::Uninterpreted{declaration.name};
      return;
    }
    const DType type = parse_dtype(base_of(declaration));
    const std::span<const Syntax> extents = extents_of(declaration);
    Sizes shape;
    for (const sw::Value& extent :
         reader_.builder.items(reader_.read({Kind::list, "", {extents.begin(), extents.end()}, declaration.place}))) {
      shape.push_back(sw::size_of(extent));
    }
    reader_.names[declaration.name] = graph_.add_input(declaration.name, type, shape, declaration.place);
  }

  sw::Reader& reader_;
  Graph& graph_;
  const Ranks& ranks_;
};

void collect_names(const Syntax& syntax, std::set<std::string>& names) {
  if (syntax.kind == Kind::name || syntax.kind == Kind::call) names.insert(syntax.text);
  for (const Syntax& part : syntax.parts) collect_names(part, names);
}

/// The rule without the statements that neither its left side nor a `require` depends on.
Block used_by_left(Block rule) {
  std::set<std::string> used;
  collect_names(rule.results[0].value, used);
  std::vector<sw::Statement> kept;
  for (auto statement = rule.statements.rbegin(); statement != rule.statements.rend(); ++statement) {
    std::size_t uses = statement->targets.empty() ? 1 : 0;
    for (const std::string& target : statement->targets) uses += used.erase(target);
    if (uses == 0) continue;
    collect_names(statement->value, used);
    kept.push_back(*statement);
  }
  rule.statements.assign(kept.rbegin(), kept.rend());
  return rule;
}

/// The graph of the block's statements and of one of its results.
RuleInstance build(std::span<const Block> blocks, const Block& block, const std::string& file, const Ranks& ranks,
                   std::size_t side) {
  sw::Reader reader(blocks);
  Graph& graph = reader.builder.graph;
  graph.name = block.name;
  graph.file = file;
  RuleInstance instance{.components = at_place(block.place, [&] { return Header(reader, block, ranks).components; })};
  graph.check_requirements();
  instance.rule.shared_nodes = graph.size();

  graph.outputs = reader.outputs(block.results[side].value);
  if (side == 0) graph.check_requirements();
  instance.uniform = reader.builder.uniform;
  instance.rule.before = std::move(graph);
  return instance;
}

}  // namespace

struct RuleText::File {
  std::string name;
  std::vector<Block> blocks;
};

const std::string& RuleText::name() const { return file_->blocks[position_].name; }
Place RuleText::place() const { return file_->blocks[position_].place; }

std::vector<std::string> RuleText::groups() const {
  return in_file(file_->name, [&] { return groups_of(file_->blocks[position_]); });
}

std::vector<std::string> RuleText::requirements() const {
  std::vector<std::string> texts;
  for (const sw::Statement& statement : file_->blocks[position_].statements) {
    if (statement.targets.empty()) texts.push_back(statement.text);
  }
  return texts;
}

std::string RuleText::as_python() const {
  const auto names = [](const auto& items, auto name_of) {
    std::vector<std::string> spelt(items.size());
    std::ranges::transform(items, spelt.begin(), python_name, name_of);
    return fmt::format("{}", fmt::join(spelt, ", "));
  };
  const auto assignments = [&](const Block& block, std::string_view indent) {
    std::string text;
    for (const sw::Statement& statement : block.statements) {
      if (!statement.targets.empty())
        text +=
            fmt::format("{}{} = {}\n", indent, names(statement.targets, std::identity()), python_text(statement.text));
    }
    return text;
  };
  std::string text;
  for (const Block& block : file_->blocks) {
    if (block.kind != Block::Kind::definition) continue;
    text += fmt::format("def {}({}):\n{}    return {}\n", python_name(block.name),
                        names(block.parameters, &Declaration::name), assignments(block, "    "),
                        python_text(block.results[0].text));
  }
  const Block& rule = file_->blocks[position_];
  return fmt::format("{}{}before = {}\nafter = {}\n", text, assignments(rule, ""), python_text(rule.results[0].text),
                     python_text(rule.results[1].text));
}

bool RuleText::has_left_side(const Ranks& ranks) const {
  try {
    build(file_->blocks, file_->blocks[position_], file_->name, ranks, 0);
    return true;
  } catch (const Error&) {
    return false;
  }
}

RuleInstance RuleText::instantiate(const Ranks& ranks) const {
  return in_file(file_->name, [&] {
    const Block& block = file_->blocks[position_];
    RuleInstance instance = build(file_->blocks, block, file_->name, ranks, 0);
    RuleInstance right = build(file_->blocks, block, file_->name, ranks, 1);
    instance.rule.name = block.name;
    instance.rule.after = std::move(right.rule.before);
    instance.uniform &= right.uniform;
    if (const Block left = used_by_left(block); left.statements.size() < block.statements.size()) {
      Graph alone = build(file_->blocks, left, file_->name, ranks, 0).rule.before;
      if (alone.requirements.size() < instance.rule.before.requirements.size())
        instance.rule.left_alone = std::move(alone);
    }
    return instance;
  });
}

std::vector<RuleText> read_rules(const Source& source) {
  const auto file = std::make_shared<RuleText::File>(
      RuleText::File{source.name, in_file(source.name, [&] { return sw::parse_blocks(source.text); })});
  std::vector<RuleText> rules;
  for (std::size_t position = 0; position < file->blocks.size(); ++position) {
    if (file->blocks[position].kind == Block::Kind::rule) rules.emplace_back(file, position);
  }
  if (rules.empty()) {
    const bool has_graph = std::ranges::count(file->blocks, Block::Kind::graph, &Block::kind) > 0;
    throw Error(source.name + ": there is no rule in this file" + (has_graph ? "; `verify` compares graphs" : ""));
  }
  return rules;
}

Graph read_graph(const Source& source) {
  return in_file(source.name, [&] {
    const std::vector<Block> blocks = sw::parse_blocks(source.text);
    const auto count = std::ranges::count(blocks, Block::Kind::graph, &Block::kind);
    if (count != 1) {
      const bool has_rules = std::ranges::count(blocks, Block::Kind::rule, &Block::kind) > 0;
      throw Error(fmt::format("{}: one graph is needed in this file, and it has {}{}", source.name, count,
                              count == 0 && has_rules ? "; `prove` takes rules" : ""));
    }
    return build(blocks, *std::ranges::find(blocks, Block::Kind::graph, &Block::kind), source.name, {}, 0).rule.before;
  });
}

}  // namespace stridewise
