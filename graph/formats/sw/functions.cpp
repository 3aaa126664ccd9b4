// The functions of `.sw` that are no ops: Python's own, and NumPy's shorthands.
#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/formats/sw/value.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::sw {
namespace {

const std::map<std::string, std::string> synonyms{{"concat", "concatenate"}, {"permute_dims", "transpose"},
                                                  {"amax", "max"},           {"amin", "min"},
                                                  {"mod", "remainder"},      {"pow", "power"},
                                                  {"true_divide", "divide"}, {"absolute", "abs"},
                                                  {"flatten", "ravel"},      {"ascontiguousarray", "copy"},
                                                  {"asarray", "array"}};

/// These functions are an operator's other name.
const std::map<std::string, std::string> signs{{"add", "+"},           {"subtract", "-"},  {"multiply", "*"},
                                               {"floor_divide", "//"}, {"remainder", "%"}, {"minimum", "min"},
                                               {"maximum", "max"},     {"power", "**"}};

Value integer(const Size& size) { return Integral(size); }

/// Truth values are left out: NumPy does not count with them as Python does.
bool is_integral(const Value& value) {
  return value.as<Vector>() != nullptr || (value.as<Integral>() != nullptr && !value.as<Integral>()->is_condition());
}

/// The arguments in the order of `names`, of which the first `needed` must be given.
Values matched(const std::string& function, Arguments arguments, const std::vector<std::string>& names,
               std::size_t needed) {
  Values values = std::move(arguments.positional);
  if (values.size() > names.size()) throw Error(fmt::format("{} takes at most {} arguments", function, names.size()));
  values.resize(names.size());
  for (auto& [name, value] : arguments.keywords) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw Error(fmt::format("{} has no parameter '{}'", function, name));
    values[found - names.begin()] = std::move(value);
  }
  for (std::size_t position = 0; position < needed; ++position) {
    if (values[position].value.index() == 0) throw Error(fmt::format("{} needs '{}'", function, names[position]));
  }
  return values;
}

Value filled(Builder& builder, const Value& shape, const Value& fill, const Value& dtype,
             std::optional<DType> otherwise) {
  const std::optional<DType> type =
      dtype.as<std::string>() != nullptr ? parse_dtype(*dtype.as<std::string>()) : otherwise;
  Value element = builder.tensor(fill, type);
  if (type && builder.graph[*element.as<NodeId>()].type != *type) {
    element = builder.apply("astype", {{element, std::string(info(*type).name)}});
  }
  return builder.apply("broadcast_to", {{element, shape}});
}

Value constant_tensor(Builder& builder, const std::string& name, Arguments arguments) {
  const bool full = name.starts_with("full");
  const bool like = name.ends_with("_like");
  Values values = full ? matched(name, std::move(arguments), {"shape", "fill_value", "dtype"}, 2)
                       : matched(name, std::move(arguments), {"shape", "dtype"}, 1);
  if (!full) values.insert(values.begin() + 1, integer(name.starts_with("ones") ? 1 : 0));
  if (!like && (values[2].value.index() != 0 || (full && values[1].as<Float>() == nullptr))) {
    return filled(builder, values[0], values[1], values[2], std::nullopt);
  }
  if (!like) {
    Float untyped = remembered([&builder, shape = values[0], fill = values[1]](DType type) {
      return builder.tensor(filled(builder, shape, fill, {}, type));
    });
    untyped.has_axes = true;
    untyped.build(DType::f64);  // The shape is checked here, even if nothing uses the tensor.
    return untyped;
  }
  const NodeId id = builder.tensor(values[0]);
  const Node& model = builder.graph[id];
  List shape;
  for (const Size& extent : model.shape) shape.items.push_back(integer(extent));
  return filled(builder, shape, values[1], values[2], model.type);
}

Value arange(Builder& builder, Arguments arguments) {
  const Values values = matched("arange", std::move(arguments), {"start", "stop", "step", "dtype"}, 1);
  const bool only_stop = values[1].value.index() == 0;
  const Size start = only_stop ? 0 : size_of(values[0]);
  const Size step = values[2].value.index() == 0 ? 1 : size_of(values[2]);
  const Size count = max(builder.range_length(start, size_of(values[only_stop ? 0 : 1]), step), 0);
  Value result = builder.apply("iota", {{List{{integer(count)}}, integer(0), values[3]}});
  if (step != 1) result = builder.binary("*", result, integer(step));
  return start == 0 ? result : builder.binary("+", result, integer(start));
}

Value split(Builder& builder, Arguments arguments) {
  const Values values = matched("split", std::move(arguments), {"x", "indices_or_sections", "axis"}, 2);
  const NodeId x = builder.tensor(values[0]);
  const Sizes shape = builder.graph[x].shape;
  const std::optional<Int> axis = values[2].value.index() == 0 ? 0 : size_of(values[2]).constant();
  if (!axis || *axis < -std::ssize(shape) || *axis >= std::ssize(shape)) throw Error("split: there is no such axis");
  stridewise::Arguments cuts(1);
  if (values[1].as<List>() != nullptr) {
    for (const Value& cut : builder.items(values[1])) cuts.emplace_back(size_of(cut));
  } else {
    const Int sections = size_of(values[1]).constant().value_or(0);
    if (sections < 1 || sections > 4096) throw Error("split: the number of sections must be a constant from 1 to 4096");
    const Size& extent = shape[floor_mod(*axis, std::ssize(shape))];
    builder.graph.require(eq(floor_mod(extent, sections), 0), "split: the sections would be unequal", builder.place);
    for (Int section = 1; section < sections; ++section) cuts.emplace_back(floor_div(extent, sections) * section);
  }
  cuts.emplace_back();
  List parts;
  for (std::size_t part = 0; part + 1 < cuts.size(); ++part) {
    stridewise::Arguments items(floor_mod(*axis, std::ssize(shape)), stridewise::Arguments(3));
    items.emplace_back(stridewise::Arguments{cuts[part], cuts[part + 1], {}});
    parts.items.emplace_back(builder.graph.add("subscript", {x, items}, builder.place));
  }
  return parts;
}

/// An integer stands for itself in every row.
Value zip(Builder& builder, const Values& columns) {
  const auto first =
      std::ranges::find_if(columns, [](const Value& column) { return column.as<Integral>() == nullptr; });
  if (first == columns.end()) throw Error("zip needs a list");
  Values rows(builder.items(*first).size(), List{});
  for (const Value& column : columns) {
    const Values entries = column.as<Integral>() != nullptr ? Values(rows.size(), column) : builder.items(column);
    if (entries.size() != rows.size()) throw Error("zip: the lists differ in length");
    for (std::size_t row = 0; row < rows.size(); ++row) std::get<List>(rows[row].value).items.push_back(entries[row]);
  }
  return List{rows};
}

Value folded(Builder& builder, const std::string& sign, const Values& values) {
  if (values.empty() && sign != "+" && sign != "*") throw Error(sign + " needs an element");
  Value result = values.empty() ? integer(sign == "*" ? 1 : 0) : values[0];
  for (std::size_t position = 1; position < values.size(); ++position)
    result = builder.binary(sign, result, values[position]);
  return result;
}

/// `max(a, b)` and `prod([A, B])` are Python's; `max(x, 1)` on a tensor with axes is NumPy's.
std::optional<Value> python_fold(Builder& builder, const std::string& name, const Arguments& arguments) {
  const Values& values = arguments.positional;
  if (values.empty() || !arguments.keywords.empty()) return std::nullopt;
  const std::string sign = name == "sum" ? "+" : name == "prod" ? "*" : name;
  if (values.size() == 1) {
    if (values[0].as<List>() == nullptr && values[0].as<Vector>() == nullptr) return std::nullopt;
    builder.uniform = false;
    const Values entries = builder.items(values[0]);
    return std::ranges::all_of(entries, &Value::is_number) ? std::optional(folded(builder, sign, entries))
                                                           : std::nullopt;
  }
  const auto single = [&](const Value& value) {
    return value.as<NodeId>() != nullptr ? builder.graph[*value.as<NodeId>()].shape.empty()
                                         : value.is_number() || is_integral(value);
  };
  if (sign != name || !std::ranges::all_of(values, single)) return std::nullopt;
  return folded(builder, sign, values);
}

}  // namespace

Size Builder::range_length(const Size& start, const Size& stop, const Size& step) {
  graph.require(ne(step, 0), "the step of a range is 0", place);
  return select(gt(step, 0), floor_div(stop - start + step - 1, step), floor_div(start - stop - step - 1, -step));
}

Value Builder::call(const std::string& written, Arguments arguments, bool is_method) {
  const std::string& name = synonyms.contains(written) ? synonyms.at(written) : written;
  Values& values = arguments.positional;
  for (auto& [keyword, value] : arguments.keywords) {
    if (keyword == "newshape") keyword = "shape";
  }
  const bool plain = arguments.keywords.empty();
  const bool integral = plain && std::ranges::all_of(values, is_integral);

  if ((name == "sum" || name == "prod" || name == "min" || name == "max") &&
      (values.size() == 1 || (!is_method && name == written))) {
    if (std::optional<Value> result = python_fold(*this, name, arguments)) return *result;
  }
  if (integral && values.size() == 2 && signs.contains(name)) return binary(signs.at(name), values[0], values[1]);
  if (integral && values.size() == 1 && name == "abs") return binary("max", values[0], unary("-", values[0]));
  if (integral && values.size() == 1 && name == "negative") return unary("-", values[0]);
  if (integral && values.size() == 3 && name == "clip")
    return binary("min", binary("max", values[0], values[1]), values[2]);
  if (plain && name == "zip") return zip(*this, values);
  if (name == "zeros" || name == "ones" || name == "full" || name == "zeros_like" || name == "ones_like" ||
      name == "full_like") {
    return constant_tensor(*this, name, std::move(arguments));
  }
  if (name == "arange") return arange(*this, std::move(arguments));
  if (name == "split") return split(*this, std::move(arguments));
  if (name == "array") {
    const Values given = matched(name, std::move(arguments), {"object", "dtype"}, 1);
    if (given[1].value.index() != 0) return apply("astype", {given});
    const NodeId id = tensor(given[0]);
    return lists.contains(id) ? apply("copy", {{id}}) : id;
  }
  if (plain && values.size() == 1 && name == "len") {
    uniform = false;
    if (values[0].as<NodeId>() == nullptr) return integer(std::ssize(items(values[0])));
    if (graph[*values[0].as<NodeId>()].shape.empty()) throw Error("a tensor of rank 0 has no length");
    return integer(graph[*values[0].as<NodeId>()].shape[0]);
  }
  if (plain && values.size() == 1 && name == "float") {
    if (const auto* word = values[0].as<std::string>()) return number(*word);
    return values[0].as<Float>() != nullptr ? values[0] : number(size_of(values[0]));
  }
  if (plain && values.size() == 2 && name == "outer") {
    return apply("tensordot", {{apply("ravel", {{values[0]}}), apply("ravel", {{values[1]}}), integer(0)}});
  }
  if (plain && values.size() == 1 && (name == "vstack" || name == "hstack")) {
    const Values parts = items(values[0]);
    const std::size_t rank = parts.empty() ? 0 : graph[tensor(parts[0])].shape.size();
    uniform = false;
    if (rank == 0) throw Error(name + " needs tensors with axes");
    return apply(name == "vstack" && rank == 1 ? "stack" : "concatenate",
                 {{values[0], integer(name == "hstack" && rank > 1 ? 1 : 0)}});
  }
  for (const char* own : {"len", "float", "outer", "vstack", "hstack"}) {
    if (name == own)
      throw Error(
          fmt::format("{} takes {}, given by position", name, name == "outer" ? "two arguments" : "one argument"));
  }
  const auto no_axis = [](const auto& keyword) { return keyword.first == "axis" && keyword.second.value.index() == 0; };
  if ((name == "concatenate" || name == "stack") && !values.empty() &&
      (std::ranges::any_of(arguments.keywords, no_axis) || (values.size() == 2 && values[1].value.index() == 0))) {
    if (name == "stack") throw Error("stack: 'axis' needs an integer");
    Values flat = items(values[0]);
    for (Value& part : flat) part = apply("ravel", {{part}});
    return apply(name, {{List{flat}}});
  }
  const bool spreads =
      name == "einsum" ? values.size() > 1 : (name == "reshape" || name == "transpose") && values.size() > 2;
  if (spreads) values = {values[0], List{Values(values.begin() + 1, values.end())}};
  return apply(name, std::move(arguments));
}

}  // namespace stridewise::sw
