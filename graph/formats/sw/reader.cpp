#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/formats/sw/reader.hpp>

namespace stridewise::sw {
namespace {

using Kind = Syntax::Kind;

/// Of the text that calls of definitions stand for. The rest is as long as the file.
constexpr std::size_t max_expanded_tokens = 1 << 18;

const std::map<std::string, std::string> numpy_types{
    {"float64", "f64"}, {"float32", "f32"}, {"float16", "f16"}, {"bfloat16", "bf16"}, {"int8", "i8"},
    {"int16", "i16"},   {"int32", "i32"},   {"int64", "i64"},   {"uint8", "u8"},      {"uint16", "u16"},
    {"uint32", "u32"},  {"uint64", "u64"},  {"float", "f64"},   {"int", "i64"}};

/// Statements can nest and double a value without end, which no single expression shows.
std::size_t checked_weight(const Value& value, int depth) {
  std::size_t weight = 1;
  if (const auto* real = value.as<Float>()) depth += real->depth;
  if (const auto* integer = value.as<Integral>()) weight = integer->nodes();
  if (const auto* list = value.as<List>()) {
    for (const Value& item : list->items) weight += checked_weight(item, depth + 1);
  }
  if (const auto* vector = value.as<Vector>()) {
    for (const Integral& item : vector->items) weight += checked_weight(item, depth);
  }
  if (depth > max_nesting || weight > max_size_nodes)
    throw Error(fmt::format("this value is too large or too deeply nested: the limits are {} terms and {} levels",
                            max_size_nodes, max_nesting));
  return weight;
}

std::size_t tokens_in(const Syntax& syntax) {
  std::size_t tokens = 1;
  for (const Syntax& part : syntax.parts) tokens += tokens_in(part);
  return tokens;
}

Value sizes_as_list(const Sizes& sizes) {
  List list;
  for (const Size& size : sizes) list.items.emplace_back(Integral(size));
  return list;
}

}  // namespace

Value Reader::read(const Syntax& syntax) {
  return at_place(syntax.place, [&] {
    if (++depth_ > 2 * max_nesting) throw Error("the definitions expand too far");
    Value value = meaning(syntax);
    checked_weight(value, 0);
    --depth_;
    return value;
  });
}

Value Reader::meaning(const Syntax& syntax) {
  const std::vector<Syntax>& parts = syntax.parts;
  builder.place = syntax.place;
  switch (syntax.kind) {
    case Kind::number:
      if (const std::optional<Int> integer = parse_integer(syntax.text)) return Integral(Size(*integer));
      if (const std::optional<Rational> real = parse_decimal(syntax.text)) return builder.number(*real);
      throw Error(fmt::format("'{}' is not a number", syntax.text));
    case Kind::string: return syntax.text;
    case Kind::name: return named(syntax.text);
    case Kind::constant:
      if (syntax.text == "...") return syntax.text;
      return syntax.text == "None" ? Value() : Integral(Condition(syntax.text == "True"));
    case Kind::unary:
    case Kind::binary: {
      if (syntax.text == "and" || syntax.text == "or") return logical(syntax);
      const Value left = read(parts[0]);
      const Value right = parts.size() > 1 ? read(parts[1]) : Value();
      builder.place = syntax.place;
      return parts.size() > 1 ? builder.binary(syntax.text, left, right) : builder.unary(syntax.text, left);
    }
    case Kind::conditional: return conditional(syntax);
    case Kind::call: return call(syntax);
    case Kind::list:
    case Kind::tuple: return List{listed(parts), syntax.kind == Kind::tuple};
    case Kind::subscript: return subscript(syntax);
    case Kind::attribute: return attribute(syntax);
    case Kind::comprehension: {
      if (parts.size() != 2)
        throw Error("a list has one 'for' and no 'if', unless it is the argument of sum, max or min");
      const Nest inner = nest(syntax);
      return *builder.lists.insert(builder.tensor(builder.apply("a comprehension", {{inner.body, inner.loops}}))).first;
    }
    case Kind::generator: throw Error("a generator must be the one argument of sum, max or min");
    default: throw Error("this is not allowed here");
  }
}

Value Reader::named(const std::string& name) {
  if (const auto found = names.find(name); found != names.end()) return found->second;
  if (name == "inf" || name == "nan") return builder.number(name);
  if (name == "newaxis") return {};
  if (numpy_types.contains(name)) return numpy_types.at(name);
  try {
    return std::string(info(parse_dtype(name)).name);
  } catch (const Error&) {
    throw Error(fmt::format("'{}' is not defined", name));
  }
}

Values Reader::listed(std::span<const Syntax> parts) {
  Values values;
  for (const Syntax& part : parts) {
    if (part.kind != Kind::spread) {
      values.push_back(read(part));
    } else {
      std::ranges::move(builder.items(read(part.parts[0])), std::back_inserter(values));
    }
    if (values.size() > max_size_nodes) throw Error("this list is too long");
  }
  return values;
}

Value Reader::read_if(const Condition& condition, const Syntax& syntax) {
  const Condition outer = std::exchange(builder.graph.reached, builder.graph.reached && condition);
  Value value = read(syntax);
  builder.graph.reached = outer;
  return value;
}

Value Reader::logical(const Syntax& syntax) {
  // As a condition, a vector is one truth value: that all of its entries hold.
  const auto whole = [](const Value& value) {
    return value.as<Integral>() != nullptr ? *value.as<Integral>() : Integral(condition_of(value));
  };
  const Integral left = whole(read(syntax.parts[0]));
  const Condition goes_on = syntax.text == "and" ? left.condition() : !left.condition();
  return *integer_operation(syntax.text, left, whole(read_if(goes_on, syntax.parts[1])));
}

Value Reader::conditional(const Syntax& syntax) {
  const Value test = read(syntax.parts[1]);
  const Condition condition = condition_of(test);
  if (condition.is_true() || condition.is_false()) return read(syntax.parts[condition.is_true() ? 0 : 2]);
  const Value if_true = read_if(condition, syntax.parts[0]);
  const Value if_false = read_if(!condition, syntax.parts[2]);
  builder.place = syntax.place;
  return builder.choice(condition, if_true, if_false);
}

Value Reader::attribute(const Syntax& syntax) {
  const Syntax& owner = syntax.parts[0];
  if (owner.kind == Kind::name && owner.text == "np" && !names.contains("np")) return named(syntax.text);
  const NodeId id = builder.tensor(read(owner));
  if (syntax.text == "T") return builder.apply("transpose", {{id}});
  if (syntax.text == "mT") return builder.apply("swapaxes", {{id, Integral(Size(-1)), Integral(Size(-2))}});
  const Node& node = builder.graph[id];
  if (syntax.text == "dtype") return std::string(info(node.type).name);
  builder.uniform = false;
  if (syntax.text == "shape") return sizes_as_list(node.shape);
  if (syntax.text == "size") return Integral(product(node.shape));
  if (syntax.text == "ndim") return Integral(Size(std::ssize(node.shape)));
  throw Error(fmt::format("a tensor has no attribute '{}'", syntax.text));
}

Value Reader::entry(const Value& list, const Syntax& index) {
  builder.uniform &= list.as<Vector>() == nullptr && builder.groups.empty();
  const Values items = builder.items(list);
  const auto position = [&](const Syntax& syntax, Int otherwise) {
    const Value value = read(syntax);
    const std::optional<Int> at = value.value.index() == 0 ? otherwise : size_of(value).constant();
    if (!at) throw Error("a list needs a constant index; array(...) makes a tensor of it");
    return *at < 0 ? *at + std::ssize(items) : *at;
  };
  if (index.kind != Kind::slice) {
    const Int at = position(index, std::ssize(items));
    if (at < 0 || at >= std::ssize(items)) throw Error("the list has no such entry");
    return items[at];
  }
  if (read(index.parts[2]).value.index() != 0) throw Error("a slice of a list has no step");
  const Int first = std::clamp<Int>(position(index.parts[0], 0), 0, std::ssize(items));
  const Int last = std::clamp<Int>(position(index.parts[1], std::ssize(items)), first, std::ssize(items));
  return List{Values(items.begin() + first, items.begin() + last)};
}

Value Reader::subscript(const Syntax& syntax) {
  const Value target = read(syntax.parts[0]);
  if (target.as<NodeId>() == nullptr && target.as<Float>() == nullptr) {
    if (syntax.parts.size() != 2) throw Error("a list takes one index");
    return entry(target, syntax.parts[1]);
  }
  Values items;
  for (const Syntax& part : std::span(syntax.parts).subspan(1)) {
    if (part.kind != Kind::slice) {
      const Value item = read(part);
      if (item.as<List>() != nullptr && item.as<List>()->is_tuple && syntax.parts.size() == 2) {
        items = item.as<List>()->items;
        if (std::ranges::any_of(items, [](const Value& entry) { return entry.as<List>() != nullptr; })) {
          throw Undecided("an array of indices within a tuple is not modelled; use take");
        }
        continue;
      }
      const bool several = item.as<List>() != nullptr ||
                           (item.as<NodeId>() != nullptr && !builder.graph[*item.as<NodeId>()].shape.empty());
      if (several) {
        const auto whole = [](const Syntax& other) {
          return other.kind == Kind::slice && std::ranges::all_of(other.parts, [](const Syntax& bound) {
                   return bound.kind == Kind::constant && bound.text == "None";
                 });
        };
        if (std::count_if(syntax.parts.begin() + 1, syntax.parts.end(), whole) + 2 != std::ssize(syntax.parts)) {
          throw Undecided("an array of indices beside other indices is not modelled; use take");
        }
        return builder.apply("take", {{target, item, Integral(Size(std::ssize(items)))}});
      }
      if (item.as<Integral>() != nullptr && item.as<Integral>()->is_condition())
        throw Error("a truth value is no index");
      std::ranges::copy(item.as<Vector>() != nullptr ? builder.items(item) : Values{item}, std::back_inserter(items));
      continue;
    }
    // A vector among the bounds makes one slice for each of its entries.
    const Values bounds = listed(part.parts);
    const auto vector = std::ranges::find_if(bounds, [](const Value& bound) { return bound.as<Vector>() != nullptr; });
    for (std::size_t position = 0; position < (vector == bounds.end() ? 1 : vector->as<Vector>()->items.size());
         ++position) {
      List slice{bounds};
      for (Value& bound : slice.items) {
        if (bound.as<Vector>() == nullptr) continue;
        if (bound.as<Vector>()->group != vector->as<Vector>()->group) throw Error("the bounds may differ in length");
        bound = Integral(bound.as<Vector>()->items[position]);
      }
      items.emplace_back(slice);
    }
  }
  builder.place = syntax.place;
  return builder.apply("subscript", {{target, List{items}}});
}

Reader::Nest Reader::nest(const Syntax& syntax) {
  Graph& graph = builder.graph;
  const std::map<std::string, Value> outer_names = names;
  const Condition outer_reached = graph.reached;
  const std::size_t outer_loops = graph.open_loops.size();
  Nest result;
  for (const Syntax& clause : std::span(syntax.parts).subspan(1)) {
    if (clause.kind != Kind::loop) {
      const Condition condition = at_place(clause.place, [&] { return condition_of(read(clause)); });
      result.kept = result.kept && condition;
      graph.reached = graph.reached && condition;
      continue;
    }
    const Syntax& range = clause.parts[0];
    if (range.kind != Kind::call || range.text != "range" || range.parts.empty() || range.parts.size() > 3) {
      throw PlacedError(range.place, "a loop runs over range(stop) or range(start, stop[, step])");
    }
    Sizes bounds;
    for (const Syntax& bound : range.parts) bounds.push_back(size_of(read(bound)));
    if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
    bounds.resize(3, 1);
    const Loop loop{graph.new_variable(), builder.range_length(bounds[0], bounds[1], bounds[2])};
    graph.open_loops.push_back(loop);
    result.loops.items.push_back(sizes_as_list({loop.variable, loop.extent}));
    names[clause.text] = Integral(bounds[0] + loop.variable * bounds[2]);
  }
  result.body = builder.tensor(read(syntax.parts[0]));
  names = outer_names;
  graph.reached = outer_reached;
  graph.open_loops.resize(outer_loops);
  builder.place = syntax.place;
  return result;
}

Value Reader::call(const Syntax& syntax) {
  std::span<const Syntax> parts = syntax.parts;
  if (!parts.empty() && parts[0].kind == Kind::name && parts[0].text == "np" && !names.contains("np"))
    parts = parts.subspan(1);
  const std::string& name = syntax.text;
  const auto parameter = syntax.is_method ? names.end() : names.find(name);
  if (parameter != names.end() && parameter->second.as<Uninterpreted>() == nullptr) {
    throw Error(fmt::format("'{}' is a value here, which hides the function of that name", name));
  }
  if (parameter == names.end() && (name == "sum" || name == "max" || name == "min") && parts.size() == 1 &&
      (parts[0].kind == Kind::generator || (parts[0].kind == Kind::comprehension && parts[0].parts.size() > 2))) {
    Nest inner = nest(parts[0]);
    // NumPy adds a list up in 64 bits. A sum over no axes converts.
    if (parts[0].kind == Kind::comprehension && name == "sum" &&
        !is_float(builder.graph[builder.tensor(inner.body)].type)) {
      inner.body = builder.apply("sum", {{inner.body, List{}}});
    }
    const NodeId result =
        builder.tensor(builder.apply("a loop", {{name, inner.body, inner.loops, Integral(inner.kept)}}));
    // NumPy folds all the axes of a list.
    return parts[0].kind == Kind::generator || builder.graph[result].shape.empty() ? result
                                                                                   : builder.apply(name, {{result}});
  }

  const auto keywords = std::ranges::find(parts, Kind::keyword, &Syntax::kind);
  Arguments arguments{listed({parts.begin(), keywords})};
  for (const Syntax& keyword : std::span(keywords, parts.end())) {
    if (keyword.kind != Kind::keyword) throw PlacedError(keyword.place, "a positional argument follows a named one");
    arguments.keywords.emplace_back(keyword.text, read(keyword.parts[0]));
  }
  builder.place = syntax.place;
  const auto definition = std::ranges::find_if(blocks_, [&](const Block& block) {
    return block.kind == Block::Kind::definition && block.name == name && !syntax.is_method;
  });
  if (parameter == names.end() && definition == blocks_.end())
    return builder.call(name, std::move(arguments), syntax.is_method);
  if (!arguments.keywords.empty()) throw Error(fmt::format("'{}' takes no named arguments", name));
  if (parameter == names.end()) return expand(*definition, arguments.positional);
  return builder.apply("uninterpreted", {{names.at(name).as<Uninterpreted>()->name, List{arguments.positional}}});
}

Value Reader::expand(const Block& definition, const Values& arguments) {
  if (arguments.size() != definition.parameters.size()) {
    throw Error(fmt::format("'{}' takes {} arguments", definition.name, definition.parameters.size()));
  }
  expanded_tokens_ += tokens_in(definition.results[0].value);
  for (const Statement& statement : definition.statements) expanded_tokens_ += tokens_in(statement.value);
  if (expanded_tokens_ > max_expanded_tokens)
    throw Error(fmt::format("the definitions expand too far: past the limit of {} tokens", max_expanded_tokens));
  std::map<std::string, Value> outer = std::exchange(names, {});
  for (auto argument = arguments.begin(); const Declaration& parameter : definition.parameters)
    names[parameter.name] = *argument++;
  for (const Statement& statement : definition.statements) run(statement);
  Value result = read(definition.results[0].value);
  names = std::move(outer);
  return result;
}

void Reader::run(const Statement& statement) {
  const Place place = statement.value.place;
  const Value value = read(statement.value);
  at_place(place, [&] {
    if (statement.targets.empty()) {
      if (value.as<List>() != nullptr) throw Error("join requirements with 'and'");
      // In a definition it is part of what the call needs. Only the rule itself narrows the symbols.
      if (depth_ > 0) return builder.graph.require(condition_of(value), "this requirement fails", place);
      builder.graph.assumptions.push_back(condition_of(value));
      return;
    }
    const Values values = statement.targets.size() == 1 ? Values{value} : builder.items(value);
    if (values.size() != statement.targets.size()) {
      throw Error(fmt::format("{} values for {} names", values.size(), statement.targets.size()));
    }
    for (auto item = values.begin(); const std::string& target : statement.targets) {
      const auto* id = item->as<NodeId>();
      if (id != nullptr && builder.graph[*id].name.empty()) builder.graph.rename(*id, target);
      names[target] = *item++;
    }
  });
}

std::vector<NodeId> Reader::outputs(const Syntax& syntax) {
  const Value value = read(syntax);
  return at_place(syntax.place, [&] {
    // Square brackets make one tensor, as in NumPy.
    const bool several = value.as<List>() != nullptr && syntax.kind != Kind::list;
    std::vector<NodeId> ids;
    for (const Value& item : several ? builder.items(value) : Values{value}) ids.push_back(builder.tensor(item));
    if (ids.empty()) throw Error("there is no result");
    return ids;
  });
}

}  // namespace stridewise::sw
