#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/migraphx/layouts.hpp>
#include <stridewise/graph/formats/migraphx/line.hpp>
#include <stridewise/graph/formats/migraphx/ops.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::migraphx {
namespace {

using Built = std::optional<NodeId>;

constexpr int several = -1;
constexpr std::string_view any_attributes = "*";

struct Signature {
  int operands;
  /// Those that it may have, separated by commas.
  std::string_view attributes;
  /// Empty if the op is opaque.
  std::function<Built(const Site&)> build;
  bool elementwise = false;
  std::size_t modules = 0;
};

Arguments listed(const auto& integers) {
  Arguments list;
  for (const auto integer : integers) list.emplace_back(static_cast<Int>(integer));
  return list;
}

const Node& operand(const Site& site, std::size_t position = 0) { return site.graph[site.operands.at(position)]; }

Arguments all_operands(const Site& site) { return {site.operands.begin(), site.operands.end()}; }

/// MIGraphX neither promotes nor broadcasts.
void check_types(const Site& site, std::size_t first = 0) {
  for (std::size_t position = first + 1; position < site.operands.size(); ++position) {
    if (operand(site, position).type != operand(site, first).type) throw Error("its operands differ in type");
  }
}

bool any_type(DType /*type*/) { return true; }
bool is_number(DType type) { return type != DType::boolean; }
bool is_exact(DType type) { return !is_float(type); }
bool is_truth(DType type) { return type == DType::boolean; }

/// Our op `name`, where MIGraphX's agrees with it: its integer division truncates, for one.
Signature elementwise(std::string_view name, int operands, bool (*agrees)(DType)) {
  const auto build = [=](const Site& site) -> Built {
    check_types(site);
    if (!agrees(operand(site).type)) return std::nullopt;
    return site.add(name, all_operands(site));
  };
  return {operands, "", build, true};
}

/// The result has the type of the operands.
Signature comparison(std::string_view name, bool (*agrees)(DType)) {
  const auto build = [compare = elementwise(name, 2, agrees).build](const Site& site) -> Built {
    const Built truth = compare(site);
    if (!truth || is_truth(operand(site).type)) return truth;
    return site.add("astype", {*truth, operand(site).type});
  };
  return {2, "", build, true};
}

Signature reduction(std::string_view name, bool (*agrees)(DType)) {
  return {1, "axes", [=](const Site& site) -> Built {
            const DType type = operand(site).type;
            const Axes axes = axes_in(site.instruction.integers("axes"), operand(site).shape.size());
            if (axes.empty()) throw Error("it names no axis");
            if (!agrees(type)) return std::nullopt;
            if (name == "sum" || name == "prod") return site.add(name, {site.operands[0], listed(axes), type, 1});
            return site.add(name, {site.operands[0], listed(axes), 1});
          }};
}

// The printed shape of a view has been checked against its attributes.
Built reshape(const Site& site) { return site.reshaped(site.operands[0], site.shape); }
Built multibroadcast(const Site& site) { return site.spread(site.operands[0], site.shape); }
Built scalar(const Site& site) { return site.spread(site.reshaped(site.operands[0], {}), site.shape); }

Built broadcast(const Site& site) {
  Sizes aligned = operand(site).shape;
  aligned.resize(site.shape.size() - axes_in({site.instruction.integer("axis")}, site.shape.size())[0], 1);
  return site.spread(site.reshaped(site.operands[0], aligned), site.shape);
}

Built transpose(const Site& site) {
  return site.add("transpose", {site.operands[0], listed(site.instruction.integers("permutation"))});
}

Built slice(const Site& site) {
  const Sizes& extents = operand(site).shape;
  Shape<Int> shape;
  for (const Size& extent : extents) shape.push_back(extent.constant().value_or(0));
  for (const std::size_t axis : axes_in(site.instruction.integers("axes"), shape.size())) {
    if (!extents[axis].constant()) throw Undecided(site.instruction.op + " along a dynamic axis is not modelled");
  }
  Arguments items;
  for (const auto [first, step, count] : kept_ranges(site.instruction, shape)) {
    items.emplace_back(extents[items.size()].constant()
                           ? Arguments{first, checked_add(first, checked_mul(step, count)), step}
                           : Arguments(3));
  }
  return site.add("subscript", {site.operands[0], items});
}

Built reverse(const Site& site) {
  return site.add("flip", {site.operands[0], listed(site.instruction.integers("axes"))});
}

Built concat(const Site& site) {
  check_types(site);
  return site.add("concatenate", {all_operands(site), site.instruction.integer("axis")});
}

Built dot(const Site& site) {
  check_types(site);
  const Sizes& a = operand(site, 0).shape;
  const Sizes& b = operand(site, 1).shape;
  const auto may_equal = [](const Size& left, const Size& right) { return !eq(left, right).is_false(); };
  if (a.size() < 2 || a.size() != b.size() || !std::equal(a.begin(), a.end() - 2, b.begin(), may_equal) ||
      !may_equal(a.back(), b[b.size() - 2]))
    throw Error(fmt::format("{} and {} do not fit", to_string(std::span(a)), to_string(std::span(b))));
  return is_number(operand(site).type) ? Built(site.add("matmul", all_operands(site))) : std::nullopt;
}

Built softmax(const Site& site) {
  if (!is_float(operand(site).type)) return std::nullopt;
  return site.add("softmax", {site.operands[0], site.instruction.integer("axis")});
}

/// A conversion that can lose something saturates in MIGraphX, and wraps or overflows in ours.
Built convert(const Site& site) {
  // MIGraphX prints the type by its number. These have kept theirs in every version.
  using enum DType;
  constexpr std::array numbered{boolean, f16, f32, f64, u8, i8, u16, i16, i32, i64, u32, u64};
  const auto target = site.instruction.attributes.find("target_type");
  const std::optional<Int> number =
      target == site.instruction.attributes.end() ? std::nullopt : parse_integer(target->second);
  const auto printed = std::ranges::find(numbered, site.type) - numbered.begin();
  if (number && std::min<Int>(*number, numbered.size()) != printed) {
    throw Error(fmt::format("its target_type {} is not the type that it is printed with", *number));
  }
  NodeId x = site.operands[0];
  // An `astype` here has kept the value.
  while (site.graph[x].op != nullptr && site.graph[x].op->name == "astype") x = site.graph[x].operands[0];
  if (site.type == site.graph[x].type) return x;
  return holds_exactly(site.type, site.graph[x].type) ? Built(site.add("astype", {x, site.type})) : std::nullopt;
}

Built where(const Site& site) {
  check_types(site, 1);
  return site.add("where", all_operands(site));
}

Built squared_difference(const Site& site) {
  const Built difference = elementwise("subtract", 2, is_float).build(site);
  return difference ? Built(site.add("square", {*difference})) : std::nullopt;
}

std::map<std::string_view, Signature> make_signatures() {
  std::map<std::string_view, Signature> table{
      {"identity", {several, "", reshape}},
      {"contiguous", {1, "", reshape}},
      {"layout", {1, "permutation", reshape}},
      {"reshape", {1, "dims", reshape}},
      {"reshape_lazy", {1, "dims", reshape}},
      {"flatten", {1, "axis", reshape}},
      {"squeeze", {1, "axes", reshape}},
      {"unsqueeze", {1, "axes, steps", reshape}},
      {"transpose", {1, "permutation", transpose}},
      {"multibroadcast", {several, "out_lens, out_dyn_dims", multibroadcast}},
      {"broadcast", {several, "axis, out_lens, out_dyn_dims", broadcast}},
      {"scalar", {1, "scalar_bcst_dims", scalar}},
      {"slice", {1, "axes, starts, ends", slice}},
      {"step", {1, "axes, steps", slice}},
      {"reverse", {1, "axes", reverse}},
      {"concat", {several, "axis", concat}},
      {"dot", {2, "", dot}},
      {"softmax", {1, "axis", softmax}},
      {"reduce_sum", reduction("sum", is_number)},
      {"reduce_prod", reduction("prod", is_number)},
      {"reduce_max", reduction("max", is_number)},
      {"reduce_min", reduction("min", is_number)},
      {"reduce_mean", reduction("mean", is_float)},
      {"reduce_any", reduction("any", is_truth)},
      {"reduce_all", reduction("all", is_truth)},
      {"convert", {1, "target_type", convert, true}},
      {"where", {3, "", where, true}},
      {"sqdiff", {2, "", squared_difference, true}},
      {"add", elementwise("add", 2, is_number)},
      {"sub", elementwise("subtract", 2, is_number)},
      {"mul", elementwise("multiply", 2, is_number)},
      {"div", elementwise("divide", 2, is_float)},
      {"pow", elementwise("power", 2, is_float)},
      {"max", elementwise("maximum", 2, any_type)},
      {"min", elementwise("minimum", 2, any_type)},
      {"clip", elementwise("clip", 3, any_type)},
      {"neg", elementwise("negative", 1, is_number)},
      {"relu", elementwise("relu", 1, is_number)},
      {"recip", elementwise("reciprocal", 1, is_float)},
      {"not", elementwise("logical_not", 1, is_truth)},
      {"less", comparison("less", any_type)},
      {"greater", comparison("greater", any_type)},
      {"equal", comparison("equal", is_exact)},  // It lets floats differ in the last place.
      {"get_tuple_elem", {1, "index"}},
      {"pointwise", {.operands = several, .elementwise = true, .modules = 1}},
      {"fused_reduce", {.operands = several, .attributes = "axes", .modules = 1}},
  };
  for (const auto name : items_of("abs, sign, floor, ceil, sqrt, rsqrt, exp, log, tanh, sigmoid, erf, sin, cos"))
    table[name] = elementwise(name, 1, is_float);
  for (const auto name : items_of("logical_and, logical_or, logical_xor")) table[name] = elementwise(name, 2, is_truth);
  for (const auto name :
       items_of("acos, acosh, asin, asinh, atan, atanh, bitwise_and, cosh, dequantizelinear, elu, fmod, "
                "isinf, isnan, leaky_relu, log2, mod, nearbyint, prelu, quantizelinear, sinh, tan"))
    table[name] = {several, any_attributes, {}, true};
  for (const auto name :
       items_of("argmax, argmin, convolution, convolution_backwards, gather, gathernd, logsoftmax, lrn, "
                "nonzero, onehot, pad, pooling, prefix_scan_sum, quant_convolution, quant_dot, resize, "
                "roialign, topk"))
    table[name] = {several, any_attributes};
  return table;
}

const Signature* signature_of(const Instruction& instruction) {
  static const std::map<std::string_view, Signature> table = make_signatures();
  const auto found = table.find(instruction.op);
  if (found == table.end()) return nullptr;
  const Signature& signature = found->second;
  const std::vector<std::string_view> allowed = items_of(signature.attributes);
  const bool fits = instruction.modules.size() == signature.modules &&
                    (signature.operands == several ? !instruction.operands.empty()
                                                   : std::ssize(instruction.operands) == signature.operands) &&
                    (signature.attributes == any_attributes ||
                     std::ranges::all_of(instruction.attributes, [&](const auto& attribute) {
                       return std::ranges::count(allowed, attribute.first) > 0;
                     }));
  return fits ? &signature : nullptr;
}

/// Whether the operands and the result have the same extents but on `axes`.
bool agree_outside(const Site& site, const Axes& axes) {
  return std::ranges::all_of(site.operands, [&](NodeId id) {
    Sizes shape = site.graph[id].shape;
    if (shape.size() != site.shape.size()) return false;
    for (const std::size_t axis : axes) shape[axis] = site.shape[axis];
    return shape == site.shape;
  });
}

}  // namespace

NodeId Site::reshaped(NodeId x, const Sizes& to) const { return graph[x].shape == to ? x : add("reshape", {x, to}); }
NodeId Site::spread(NodeId x, const Sizes& to) const { return graph[x].shape == to ? x : add("broadcast_to", {x, to}); }

bool is_known(const Instruction& instruction) { return signature_of(instruction) != nullptr; }
bool is_elementwise(const Instruction& instruction) {
  return is_known(instruction) && signature_of(instruction)->elementwise;
}

std::optional<NodeId> add_modelled(const Site& site) {
  const Signature& signature = *signature_of(site.instruction);
  return signature.build ? signature.build(site) : std::nullopt;
}

NodeId add_opaque(const Site& site, const std::string& name, const std::optional<Axes>& axes) {
  if (!axes || !agree_outside(site, *axes)) {
    // Which axes it consumes still tells one call from another.
    const std::string full_name = axes ? name + " along " + to_string(Shape<Int>(axes->begin(), axes->end())) : name;
    return site.add("opaque", {full_name, all_operands(site), site.type, site.shape});
  }
  if (axes->size() < 2 || axes->back() - (*axes)[0] >= axes->size())
    return site.add("opaque", {name, all_operands(site), site.type, site.shape, listed(*axes)});

  // A reduction folds its axes together, so neighbours may as well be one axis.
  const auto merged = [&](Sizes shape) {
    const auto first = shape.begin() + static_cast<std::ptrdiff_t>((*axes)[0]);
    *first = product(Sizes(first, first + std::ssize(*axes)));
    shape.erase(first + 1, first + std::ssize(*axes));
    return shape;
  };
  const auto is_whole = [&](const Sizes& shape) {
    return std::ranges::all_of(site.operands, [&](NodeId id) {
      return site.graph[id].shape == shape || merged(site.graph[id].shape)[(*axes)[0]] == 1;
    });
  };
  const auto widest =
      std::ranges::max(site.operands, {}, [&](NodeId id) { return product(site.graph[id].shape).constant_term(); });
  const Sizes full = site.graph[widest].shape;
  if (!is_whole(full) || (site.shape != full && merged(site.shape)[(*axes)[0]] != 1))
    return site.add("opaque", {name, all_operands(site), site.type, site.shape, listed(*axes)});
  Site flat{site.graph, site.instruction, {}, site.type, merged(site.shape)};
  for (const NodeId id : site.operands) flat.operands.push_back(site.reshaped(id, merged(site.graph[id].shape)));
  return site.reshaped(add_opaque(flat, name, Axes{(*axes)[0]}), site.shape);
}

NodeId add_stand_in(const Site& site, const Axes& axes) {
  std::optional<NodeId> total;
  for (const NodeId id : site.operands) {
    NodeId x = site.add("astype", {id, DType::f64});
    const bool shrinks = std::ranges::any_of(axes, [&](std::size_t axis) { return site.shape[axis] == 1; });
    if (!axes.empty())
      x = shrinks ? site.add("sum", {x, listed(axes), DType::f64, 1}) : site.add("flip", {x, listed(axes)});
    total = total ? site.add("add", {site.add("add", {*total, *total}), x}) : x;
  }
  return site.spread(site.add("astype", {*total, site.type}), site.shape);
}

}  // namespace stridewise::migraphx
