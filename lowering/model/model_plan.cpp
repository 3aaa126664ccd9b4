#include <algorithm>
#include <numeric>

#include <fmt/core.h>
#include <stridewise/graph/interpreter.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/model/model_plan.hpp>

namespace stridewise::lowering {
namespace {

struct Placement {
  std::size_t buffer;
  NestedLayout layout;
};

/// Each axis must have one digit at most.
Layout<Size> plain(const NestedLayout& nested) {
  Layout<Size> layout{.offset = nested.offset};
  for (const Digits& axis : nested.axes)
    axis.empty() ? layout.append(1, 1) : layout.append(axis[0].extent, axis[0].stride);
  return layout;
}

/// Axes are added in front, and those of extent 1 repeat.
NestedLayout broadcast_to(NestedLayout layout, const Sizes& shape) {
  layout.axes.insert(layout.axes.begin(), shape.size() - layout.axes.size(), {});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (layout.axes[axis].empty()) layout.axes[axis] = coalesced({{shape[axis], 0}});
  }
  return layout;
}

/// Splits each index into as many as give every tensor plain strides. Fails where two cut one index at lengths of which
/// neither divides the other.
bool split_indices(std::vector<std::vector<int>>& labels, std::vector<NestedLayout>& layouts) {
  std::map<int, std::set<Int, std::greater<>>> cuts;
  for (std::size_t tensor = 0; tensor < labels.size(); ++tensor) {
    for (std::size_t axis = 0; axis < labels[tensor].size(); ++axis) {
      auto& lengths = cuts[labels[tensor][axis]];
      const Digits& digits = layouts[tensor].axes[axis];
      lengths.insert(1);
      Int length = 1;
      for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit)
        lengths.insert(length *= digit->extent.constant_term());
    }
  }
  std::map<int, std::vector<std::pair<int, Int>>> parts;
  for (int next = 0; const auto& [label, lengths] : cuts) {
    for (auto inner = std::next(lengths.begin()); inner != lengths.end(); ++inner) {
      if (*std::prev(inner) % *inner != 0) return false;
      parts[label].emplace_back(next++, *std::prev(inner) / *inner);
    }
    if (lengths.size() == 1) parts[label].emplace_back(next++, 1);
  }
  for (std::size_t tensor = 0; tensor < labels.size(); ++tensor) {
    Sizes shape;
    for (const int label : std::exchange(labels[tensor], {})) {
      for (const auto& [part, extent] : parts.at(label)) {
        labels[tensor].push_back(part);
        shape.emplace_back(extent);
      }
    }
    layouts[tensor] = reshaped(layouts[tensor], shape).value();
  }
  return true;
}

class Planner {
 public:
  Planner(const Editor& editor, const Bindings& sizes, const Target& target, Preferences preferences)
      : editor_(editor), views_(editor, sizes), target_(target), preferences_(preferences), plan_{sizes} {}

  ModelPlan run() {
    for (Group& group : find_groups(editor_, Steps::all)) plan_.groups.push_back({std::move(group)});
    // A residual may be the result of a later product, so all results get their places first.
    for (PlannedGroup& planned : plan_.groups) place_result(planned);
    for (PlannedGroup& planned : plan_.groups) {
      try {
        planned.program = program_for(operation_of(planned));
      } catch (const Error& error) {
        planned.obstacle = error.what();
      } catch (const Undecided& open) {
        planned.obstacle = open.what();
      }
    }
    for (const NodeId output : editor_.graph().outputs) place_output(output);
    return std::move(plan_);
  }

 private:
  /// Layers repeat, so each operation is planned and proved once. Its sizes are constants, and it has no facts.
  const ProvedProgram& program_for(const Operation& operation) {
    const auto fields = [](const Operation& of) {
      return std::tie(of.inputs, of.output, of.kind, of.dtype, of.result_dtype, of.alignment, of.epilogue);
    };
    for (const auto& [earlier, program] : programs_) {
      if (fields(earlier) == fields(operation)) return program;
    }
    return programs_.emplace_back(operation, lower(operation, target_, preferences_)).second;
  }

  Placement new_buffer(NodeId id, const NestedLayout& layout, bool is_copy) {
    plan_.buffers.push_back({id, layout, is_copy});
    return {plan_.buffers.size() - 1, layout};
  }

  void place_result(PlannedGroup& planned) {
    const NodeId first = planned.group.nodes.front();
    const NodeId last = planned.group.nodes.back();
    std::optional<NestedLayout> layout = views_.wanted_layout(last);
    if (const std::optional<NestedLayout> own = layout ? std::nullopt : views_.matrix_layout(first))
      layout = reshaped(*own, views_.shape(last));
    const std::optional<NestedLayout> written = layout ? reshaped(*layout, views_.shape(first)) : std::nullopt;
    if (!written || (editor_[first].is("conv") && !written->is_plain())) layout = dense_nested(views_.shape(last));
    planned.output = placements_.emplace(last, new_buffer(last, *layout, false)).first->second.buffer;
  }

  const Placement& place(NodeId id) {
    std::vector<NodeId> chain{id};
    while (!placements_.contains(chain.back()) && views_.may_be_view(chain.back()))
      chain.push_back(editor_[chain.back()].operands[0]);
    for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
      if (placements_.contains(*link)) continue;
      const Node& node = editor_[*link];
      const Placement* source = link == chain.rbegin() ? nullptr : &placements_.at(node.operands[0]);
      if (std::optional<NestedLayout> view = source != nullptr ? views_.through(*link, source->layout) : std::nullopt) {
        placements_.emplace(*link, Placement{source->buffer, std::move(*view)});
        continue;
      }
      const bool is_given = node.op == nullptr || node.stored() != nullptr;
      const std::optional<NestedLayout> wanted = is_given ? std::nullopt : views_.wanted_layout(*link);
      placements_.emplace(*link,
                          new_buffer(*link, wanted.value_or(dense_nested(views_.shape(*link))), source != nullptr));
    }
    return placements_.at(id);
  }

  /// The caller gets row-major tensors. A kernel writes one as asked, and a product may have been asked for another.
  void place_output(NodeId id) {
    const Placement found = place(id);
    const NestedLayout dense = dense_nested(views_.shape(id));
    const bool is_result = std::ranges::count(plan_.groups, found.buffer, &PlannedGroup::output) > 0;
    if (is_result && coalesced(found.layout.digits()) != coalesced(dense.digits())) new_buffer(id, dense, true);
  }

  /// The operands, then the addends, then the result.
  struct Tensors {
    std::vector<NodeId> nodes;
    std::vector<Placement> places;
  };

  /// Copies the first operand or addend that has an axis of several digits.
  bool copy_one(Tensors& tensors) {
    for (std::size_t tensor = 0; tensor < tensors.nodes.size(); ++tensor) {
      if (tensors.places[tensor].layout.is_plain()) continue;
      tensors.places[tensor] =
          new_buffer(tensors.nodes[tensor], dense_nested(views_.shape(tensors.nodes[tensor])), true);
      return true;
    }
    return false;
  }

  Operation operation_of(PlannedGroup& planned) {
    const NodeId first = planned.group.nodes.front();
    const Node& node = editor_[first];
    const Epilogue<NodeId>& epilogue = planned.group.epilogue;
    const std::size_t operands = node.operands.size();
    Tensors tensors{node.operands};
    for (const std::optional<NodeId>& addend : epilogue.addends) {
      if (addend) tensors.nodes.push_back(*addend);
    }
    for (const NodeId id : tensors.nodes) {
      if (editor_[id].type != node.type) throw Undecided("its operands differ in type");
      if (product(views_.shape(id)) == 0 || product(views_.shape(first)) == 0) throw Undecided("it is empty");
    }
    for (const NodeId id : tensors.nodes) tensors.places.push_back(place(id));
    tensors.places.push_back(
        {planned.output, reshaped(plan_.buffers[planned.output].layout, views_.shape(first)).value()});

    Operation operation{.dtype = node.type};
    std::vector<NestedLayout> layouts;
    while (!(node.is("conv") ? as_convolution(node, tensors, operation, layouts)
                             : as_einsum(node, tensors, operation, layouts))) {
      if (!copy_one(tensors)) throw Undecided("its weights have no strides in the order of a gradient's");
    }
    for (std::size_t tensor = 0; tensor < operands; ++tensor) {
      planned.inputs.push_back(tensors.places[tensor].buffer);
      operation.inputs.push_back(plain(layouts[tensor]));
    }
    operation.output = plain(layouts.back());
    operation.epilogue = epilogue.placed([&](Addend addend, NodeId) {
      const std::size_t tensor = operands + (addend == residual && epilogue.addends[bias] ? 1 : 0);
      planned.addends[addend] = tensors.places[tensor].buffer;
      return plain(layouts[tensor]);
    });
    return operation;
  }

  bool as_einsum(const Node& node, const Tensors& tensors, Operation& operation,
                 std::vector<NestedLayout>& layouts) const {
    const EinsumLabels labels = labels_of(editor_.graph(), node);
    std::map<int, Int> extents;
    for (std::size_t side = 0; side < labels.operands.size(); ++side) {
      const Sizes shape = views_.shape(node.operands[side]);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        Int& extent = extents[labels.operands[side][axis]];
        extent = std::max(extent, shape[axis].constant_term());
      }
    }
    std::vector<std::vector<int>> axes = labels.operands;
    axes.resize(tensors.places.size(), labels.output);
    layouts.clear();
    for (const Placement& tensor : tensors.places) {
      Sizes shape;
      for (const int label : axes[layouts.size()]) shape.emplace_back(extents.at(label));
      layouts.push_back(broadcast_to(tensor.layout, shape));
    }
    if (!split_indices(axes, layouts)) return false;
    const std::vector<int> output = axes.back();
    axes.resize(labels.operands.size());
    operation.kind = Einsum{equation_of({axes, output})};
    return true;
  }

  [[nodiscard]] Int argument_of(const Node& node, std::string_view name, std::size_t axis, Int otherwise,
                                bool last = false) const {
    const Argument* given =
        &node.arguments[std::ranges::find(node.op->parameters, name, &Parameter::name) - node.op->parameters.begin()];
    if (const auto* list = given->as<Arguments>()) given = &(*list)[std::min(axis, list->size() - 1)];
    if (const auto* ends = given->as<Arguments>()) given = last ? &ends->back() : &ends->front();
    return given->is_none() ? otherwise : evaluate(*given->as<Size>(), plan_.sizes);
  }

  bool as_convolution(const Node& node, const Tensors& tensors, Operation& operation,
                      std::vector<NestedLayout>& layouts) const {
    const Sizes image = views_.shape(node.operands[0]);
    Sizes filters = views_.shape(node.operands[1]);
    const std::vector<Int> result = shape_at(node, plan_.sizes);
    Convolution convolution{.groups = argument_of(node, "groups", 0, 1)};
    for (std::size_t axis = 0; axis + 2 < image.size(); ++axis) {
      convolution.axes.push_back({argument_of(node, "stride", axis, 1), argument_of(node, "dilation", axis, 1),
                                  argument_of(node, "padding", axis, 0), argument_of(node, "padding", axis, 0, true)});
      convolution.backward |= argument_of(node, "input_dilation", axis, 1) != 1;
    }
    layouts.clear();
    for (const Placement& tensor : tensors.places)
      layouts.push_back(layouts.size() < 2 ? tensor.layout
                                           : broadcast_to(tensor.layout, {result.begin(), result.end()}));

    // A convolution of an image that is spread out is the gradient of one with that stride, and with its filters
    // turned.
    for (std::size_t axis = 2; convolution.backward && axis < image.size(); ++axis) {
      auto& [stride, dilation, low, high] = convolution.axes[axis - 2];
      if (stride != 1) throw Undecided("it both spreads its image out and has a stride");
      const Int reach = (filters[axis].constant_term() - 1) * dilation;
      stride = argument_of(node, "input_dilation", axis - 2, 1);
      low = reach - low;
      high = std::max<Int>((image[axis].constant_term() - 1) * stride + reach + 1 - result[axis] - low, 0);
      for (Digit& digit : layouts[1].axes[axis]) {
        layouts[1].offset += (digit.extent - 1) * digit.stride;
        digit.stride = -digit.stride;
      }
    }
    if (convolution.backward) {
      Sizes grouped = filters;
      grouped[0] = floor_div(filters[0], convolution.groups);
      grouped.insert(grouped.begin(), convolution.groups);
      std::vector<std::size_t> order(grouped.size());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order[1], order[2]);
      filters[0] = image[1];
      filters[1] = grouped[1];
      std::optional<NestedLayout> turned = reshaped(layouts[1], grouped);
      if (turned) turned = reshaped(transposed(*turned, order), filters);
      if (!turned) return false;
      layouts[1] = *turned;
    }
    operation.kind = convolution;
    return std::ranges::all_of(layouts, &NestedLayout::is_plain);
  }

  const Editor& editor_;
  Views views_;
  const Target& target_;
  Preferences preferences_;
  ModelPlan plan_;
  std::vector<std::pair<Operation, ProvedProgram>> programs_;
  std::map<NodeId, Placement> placements_;
};

/// The best first. At a batch of 1 nearly every layout is a view, which would hide copies, so that comes last.
std::vector<Bindings> likely_sizes(const Graph& graph, const Bindings& given) {
  Symbols batches;
  for (const NodeId input : graph.inputs) {
    if (!graph[input].shape.empty()) collect_symbols(graph[input].shape[0], batches);
  }
  std::vector<Bindings> trials;
  for (const Int batch : {2, 0, 1}) {
    for (const Int other : {16, 32, 64, 8, 12, 24, 224, 4, 2, 1}) {
      Bindings sizes = given;
      for (const std::string& symbol : graph.sizes)
        sizes.emplace(symbol, batches.contains(symbol) && batch > 0 ? batch : other);
      for (const std::string& symbol : graph.integers) sizes.emplace(symbol, other);
      trials.push_back(sizes);
      // One size may be the sum of two, as a mask's length is of the cached tokens and the new ones.
      for (const std::string& symbol : graph.sizes) {
        if (!given.contains(symbol)) trials.emplace_back(sizes)[symbol] *= 2;
      }
    }
  }
  return trials;
}

}  // namespace

Bindings completed_sizes(const Graph& graph, const Bindings& given) {
  for (const auto& [symbol, value] : given) {
    if (!graph.sizes.contains(symbol) && !graph.integers.contains(symbol))
      throw Error(fmt::format("{}: it has no size '{}'", graph.file, symbol));
    if (graph.sizes.contains(symbol) && value < 1) throw Error(fmt::format("the size '{}' must be at least 1", symbol));
  }
  Interpreter interpreter(graph, {});
  std::string failure;
  for (const Bindings& sizes : likely_sizes(graph, given)) {
    const auto unmet = std::ranges::find_if(graph.assumptions,
                                            [&](const Condition& assumption) { return !evaluate(assumption, sizes); });
    const Requirement* failed = unmet == graph.assumptions.end() ? interpreter.failed_requirement(sizes) : nullptr;
    if (unmet == graph.assumptions.end() && failed == nullptr) return sizes;
    if (failure.empty())
      failure = failed != nullptr ? graph.describe(failed->place) + ": " + failed->failure
                                  : "it requires " + to_string(*unmet);
  }
  const bool all_given = given.size() == graph.sizes.size() + graph.integers.size();
  throw Error(fmt::format(
      "{}: {}: {}", graph.file,
      all_given ? "it is not defined at these sizes" : "it is not defined at the sizes tried, so give them all",
      failure));
}

ModelPlan lower(const Graph& graph, const Bindings& sizes, const Target& target, Preferences preferences) {
  Editor editor(graph);
  editor.start();
  return Planner(editor, sizes, target, preferences).run();
}

}  // namespace stridewise::lowering
