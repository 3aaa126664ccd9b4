#include <algorithm>
#include <cstring>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/model/model_run.hpp>
#include <stridewise/lowering/run/programs.hpp>

namespace stridewise::lowering {
namespace {

/// An operation's default alignment.
struct alignas(16) Block {
  std::array<std::byte, 16> bytes;
};

/// The buffer's elements in the order of its node's positions.
Values view_of(const Buffer& buffer, DType type, const std::byte* memory) {
  Values view{.storage = Values::Storage::stored, .data = memory, .stored_type = type};
  for (const Digit& digit : coalesced(buffer.layout.digits())) {
    view.shape.push_back(digit.extent.constant_term());
    view.strides.push_back(digit.stride.constant_term());
  }
  return view;
}

class Runner {
 public:
  Runner(const Graph& graph, const ModelPlan& plan)
      : graph_(graph), plan_(plan), memory_(plan.buffers.size()), readers_(plan.buffers.size()) {
    for (const PlannedGroup& planned : plan.groups) {
      if (!planned.program) continue;
      ending_in_[planned.group.nodes.back()] = &planned;
      for (const std::size_t buffer : read_by(planned)) ++readers_[buffer];
      // The interpreter computes nothing for an empty tensor. `visit` then gives the group's result its values.
      for (const NodeId id : planned.group.nodes)
        hollowed_.restate_shape(id, Sizes(std::max<std::size_t>(graph[id].shape.size(), 1), 0));
    }
    for (std::size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
      if (readers_[buffer] > 0) buffers_of_.emplace(plan.buffers[buffer].node, buffer);
    }
  }

  std::vector<Array> run(const Arrays& inputs) {
    const RunOptions options{.budget = std::numeric_limits<Int>::max()};
    Run result =
        interpret(hollowed_, plan_.sizes, inputs, options, [&](NodeId id, Values& values) { visit(id, values); });
    if (result.failed != nullptr) throw Error(graph_.describe(result.failed->place) + ": " + result.failed->failure);
    return std::move(result.outputs);
  }

 private:
  static std::vector<std::size_t> read_by(const PlannedGroup& planned) {
    std::vector<std::size_t> buffers = planned.inputs;
    for (const std::optional<std::size_t>& addend : planned.addends) {
      if (addend) buffers.push_back(*addend);
    }
    return buffers;
  }

  std::byte* address(std::size_t buffer) { return memory_[buffer].get()->bytes.data(); }

  std::byte* allocate(std::size_t buffer) {
    const Node& node = graph_[plan_.buffers[buffer].node];
    const Int bytes = checked_mul(element_count(shape_at(node, plan_.sizes)), info(node.type).bytes);
    memory_[buffer] =
        std::make_unique_for_overwrite<Block[]>(bytes / sizeof(Block) + 1);  // NOLINT(modernize-avoid-c-arrays)
    return address(buffer);
  }

  void visit(NodeId id, Values& values) {
    if (const auto found = ending_in_.find(id); found != ending_in_.end()) values = run(*found->second);
    for (auto [entry, end] = buffers_of_.equal_range(id); entry != end; ++entry) {
      if (!memory_[entry->second]) store(values, entry->second);
    }
  }

  void store(const Values& values, std::size_t buffer) {
    const Node& node = graph_[plan_.buffers[buffer].node];
    std::byte* memory = allocate(buffer);
    if (const Stored* data = node.stored()) {
      std::ranges::copy(data->bytes, memory);
      return;
    }
    const Values view = view_of(plan_.buffers[buffer], node.type, memory);
    const Int width = info(node.type).bytes;
    std::vector<double> scratch;
    for_each_row(view.shape, std::array{&view}, 0, view.count(), [&](const Row& row) {
      const double* items = values.range(row.position, row.length, scratch);
      for (Int item = 0; item < row.length; ++item)
        store_element(node.type, memory + (row.addresses[0] + item * row.steps[0]) * width, items[item]);
    });
  }

  Values run(const PlannedGroup& planned) {
    Tensors tensors{.output = allocate(planned.output)};
    for (const std::size_t buffer : planned.inputs) tensors.inputs.push_back(address(buffer));
    for (const Addend addend : all_addends) {
      if (const std::optional<std::size_t> buffer = planned.addends[addend]) tensors.addends[addend] = address(*buffer);
    }
    run_on_cpu(planned.program->instantiate(), tensors);

    const Node& node = graph_[planned.group.nodes.back()];
    Values values = view_of(plan_.buffers[planned.output], node.type, tensors.output).copied<double>();
    values.shape = shape_at(node, plan_.sizes);
    values.strides = row_major_strides(values.shape);
    for (const std::size_t buffer : read_by(planned)) {
      if (--readers_[buffer] == 0) memory_[buffer].reset();
    }
    if (readers_[planned.output] == 0) memory_[planned.output].reset();
    return values;
  }

  const Graph& graph_;
  const ModelPlan& plan_;
  Graph hollowed_ = graph_;
  std::vector<std::unique_ptr<Block[]>> memory_;  // NOLINT(modernize-avoid-c-arrays)
  /// By buffer: the programs that have yet to read it.
  std::vector<int> readers_;
  std::map<NodeId, const PlannedGroup*> ending_in_;
  std::multimap<NodeId, std::size_t> buffers_of_;
};

}  // namespace

std::vector<Array> run_on_cpu(const Graph& graph, const ModelPlan& plan, const Arrays& inputs) {
  return Runner(graph, plan).run(inputs);
}

}  // namespace stridewise::lowering
