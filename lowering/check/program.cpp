// Each stage's plans are proved already. Here the stages are put together: those on whole tensors as a graph of
// einsums, which the prover compares with the operation, and the parts of a convolution by check/windows.hpp.
#include <algorithm>

#include <stridewise/graph/expander.hpp>
#include <stridewise/lowering/check/windows.hpp>
#include <stridewise/lowering/labels.hpp>
#include <stridewise/lowering/map_sizes.hpp>

namespace stridewise::lowering {
namespace {

/// The graph's definitions, with its first node standing for the number 1.
class WithOne : public Expander {
 public:
  using Expander::Expander;

  Size new_variable() override { return ++made, Expander::new_variable(); }

  int made = 0;

 protected:
  Scalar element(NodeId id, const Sizes& index) override {
    return id == NodeId{0} ? make_constant(DType::f64, 1) : Expander::element(id, index);
  }
};

bool is_identity(const ContractionOf<Size>& contraction) {
  if (contraction.has(right)) return false;
  const EinsumLabels labels = parse_einsum_labels(contraction.equation, std::array{contraction.layouts[left].rank()});
  return labels.operands[0] == labels.output && contraction.layouts[left].shape == contraction.layouts[result].shape;
}

class Composition {
 public:
  Composition(const Operation& operation, const Target& target, const SizeSpace& space,
              std::span<const BufferOf<Size>> buffers)
      : sizes(space.facts),
        operation_(operation),
        target_(target),
        space_(space),
        buffers_(buffers),
        first_temporary_(input_slots + operation.inputs.size()),
        values_(buffers.size()) {
    for (std::size_t slot = one_slot; slot < first_temporary_; ++slot)
      values_[slot] = new_input(buffers[slot].layout.shape);
    sizes.demand_one_to_one(operation.output, "the result's elements lie apart");
    demand_addends_fit(operation.epilogue, operation.output.shape);
  }

  void check(const Program& program) {
    if (program.fused) return check_fused(program, *program.fused);
    const bool windows = std::holds_alternative<Convolution>(operation_.kind);
    auto stage = program.stages.begin();
    for (; stage != program.stages.end() && !(windows && stage->slots[result] == output_slot); ++stage)
      add_whole(*stage);
    if (windows) return check_parts({stage, program.stages.end()});
    require(values_[output_slot].has_value(), "the result is written");
    require_equal(definition(), value_of(output_slot), "the stages compute the operation");
  }

  Hypotheses sizes;

 private:
  /// No stage runs for an empty result, so the stages' own guards do not cover that.
  void demand_addends_fit(const Epilogue<Layout<Size>>& epilogue, const Shape<Size>& shape) {
    for (const Addend addend : all_addends) {
      if (const auto& layout = epilogue.addends[addend])
        sizes.demand(broadcast_addend(addend, *layout, shape).when, "an addend broadcasts");
    }
  }

  NodeId new_input(const Shape<Size>& shape) {
    return graph_.add_input(std::to_string(graph_.size()), DType::f64, Sizes(shape.begin(), shape.end()));
  }

  [[nodiscard]] NodeId value_of(std::size_t slot) const {
    require(slot < values_.size() && values_[slot], "a stage reads only inputs and what earlier stages wrote");
    return values_[slot].value();
  }

  NodeId first_product() { return graph_.add("matmul", {value_of(input_slots), value_of(input_slots + 1)}); }

  NodeId definition() {
    if (const Einsum* einsum = std::get_if<Einsum>(&operation_.kind)) {
      Arguments inputs;
      for (std::size_t slot = input_slots; slot < first_temporary_; ++slot) inputs.emplace_back(value_of(slot));
      return graph_.add("einsum", {einsum->equation, inputs});
    }
    require(between_ || std::get<BackToBack>(operation_.kind).between.empty(), "the inner epilogue is applied");
    return graph_.add("matmul", {between_ ? *between_ : first_product(), value_of(input_slots + 2)});
  }

  void rely_on_requirements() {
    for (const Requirement& needed : graph_.requirements) sizes.rely_on(needed.condition, "the operands fit");
  }

  void require_equal(NodeId defined, NodeId computed, std::string_view obligation) {
    rely_on_requirements();
    sizes.rely_on(same_shape(graph_[defined].shape, graph_[computed].shape), obligation);
    std::vector<stridewise::Loop> element;
    for (const Size& extent : Sizes(graph_[defined].shape)) element.push_back({graph_.new_variable(), extent});
    WithOne expander(graph_);
    const Scalar before = expander.read(defined, variables_of(element));
    const Scalar after = expander.read(computed, variables_of(element));
    require(sizes.prove_equal(ranges_of(element), graph_.variable_count() + expander.made, before, after), obligation);
  }

  void check_binding(const Stage& stage) const {
    const ContractionOf<Size>& contraction = stage.plan.contraction();
    require(&stage.plan.target() == &target_ && stage.plan.space().symbols == space_.symbols &&
                stage.plan.space().facts.stated() == space_.facts.stated() && !stage.plan.cases().empty() &&
                contraction.alignment == operation_.alignment,
            "a stage is proved for the same target, sizes and alignment");
    for (const Operand operand : all_operands) {
      const std::size_t slot = stage.slots[operand];
      require(
          slot < buffers_.size() && (!contraction.has(operand) || buffers_[slot].dtype == contraction.type_of(operand)),
          "a stage has the types of its buffers");
    }
  }

  /// A stage on whole tensors is a node of the graph. A plain copy is the node that it copies.
  void add_whole(const Stage& stage) {
    check_binding(stage);
    const ContractionOf<Size>& contraction = stage.plan.contraction();
    const std::size_t written = stage.slots[result];
    require(!values_[output_slot] && (written == output_slot || (written >= first_temporary_ && !values_[written])),
            "a stage writes a buffer of its own, and the last writes the result");
    Arguments operands;
    for (const Operand operand : all_operands) {
      if (!contraction.has(operand)) continue;
      require(contraction.layouts[operand] == buffers_[stage.slots[operand]].layout, "a stage takes whole tensors");
      if (operand != result) operands.emplace_back(value_of(stage.slots[operand]));
    }
    check_rounding(stage);
    NodeId value =
        is_identity(contraction) ? value_of(stage.slots[left]) : graph_.add("einsum", {contraction.equation, operands});
    sizes.rely_on(same_shape(graph_[value].shape, contraction.layouts[result].shape), "a stage's result has its shape");
    if (written == output_slot) {
      require(contraction.epilogue == operation_.epilogue, "the last stage has the operation's epilogue");
    } else {
      sizes.demand(
          is_empty(contraction.layouts[result].shape) || ge(address_span(contraction.layouts[result]).lowest, 0),
          "a temporary starts at address 0");
      if (!contraction.epilogue.empty()) value = after_inner_epilogue(contraction, value);
    }
    values_[written] = value;
  }

  /// Inputs are never rounded, products of some of them only to the intermediate type, and the result once.
  void check_rounding(const Stage& stage) {
    const ContractionOf<Size>& contraction = stage.plan.contraction();
    const DType compute = compute_type(operation_.dtype);
    const bool copies = !contraction.has(right);
    require(holds_exactly(compute_type(contraction.dtype), compute) && is_float(contraction.dtype) == is_float(compute),
            "each stage sums in the compute type");
    if (stage.slots[result] == output_slot) {
      return require(!copies || stage.slots[left] < first_temporary_ || contraction.dtype == compute,
                     "the result is rounded once");
    }
    const DType kept = contraction.result_dtype;
    if (holds_exactly(kept, copies ? contraction.dtype : compute)) return;
    require(!copies && kept == intermediate_type(operation_.dtype) && ++roundings_ + 2 <= operation_.inputs.size(),
            "a temporary keeps its values");
  }

  /// Both sides apply the same epilogue to equal tensors, so its result is a new input of both.
  NodeId after_inner_epilogue(const ContractionOf<Size>& contraction, NodeId product) {
    const BackToBack* pair = std::get_if<BackToBack>(&operation_.kind);
    require(pair != nullptr && !between_ && contraction.epilogue == pair->between &&
                contraction.result_dtype == intermediate_type(operation_.dtype),
            "an inner epilogue is the operation's");
    require_equal(first_product(), product, "the inner epilogue is applied to the first product");
    demand_addends_fit(pair->between, contraction.layouts[result].shape);
    return *(between_ = new_input(contraction.layouts[result].shape));
  }

  void check_parts(std::span<const Stage> parts) {
    if (parts.empty()) return sizes.demand(is_empty(operation_.output.shape), "the result is written");
    const PerOperand<std::size_t>& slots = parts[0].slots;
    for (const Stage& part : parts) {
      check_binding(part);
      require(part.slots == slots && part.plan.contraction().dtype == operation_.dtype,
              "the parts have the same buffers");
    }
    require(value_of(slots[left]) == value_of(input_slots) && value_of(slots[right]) == value_of(input_slots + 1),
            "the parts read the images and the weights");
    check_windows(operation_, buffers_[slots[left]].layout, buffers_[slots[right]].layout, parts, sizes);
  }

  /// The fused kernel reads the operation's own layouts, so all that can be wrong is its schedule.
  void check_fused(const Program& program, const TileSchedule& schedule) {
    const BackToBack* pair = std::get_if<BackToBack>(&operation_.kind);
    require(pair != nullptr && program.stages.empty() && program.temporaries.empty() &&
                std::ranges::all_of(operation_.inputs, [](const Layout<Size>& input) { return input.rank() >= 2; }),
            "a fused step is two products of matrices");
    const NodeId first = first_product();
    const NodeId second = graph_.add("matmul", {first, value_of(input_slots + 2)});
    rely_on_requirements();
    sizes.demand(same_shape(graph_[second].shape, operation_.output.shape), "the result has its shape");
    demand_addends_fit(pair->between, graph_[first].shape);
    check_schedule(schedule);
  }

  const Operation& operation_;
  const Target& target_;
  const SizeSpace& space_;
  std::span<const BufferOf<Size>> buffers_;
  std::size_t first_temporary_;
  Graph graph_;
  std::vector<std::optional<NodeId>> values_;
  std::optional<NodeId> between_;
  std::size_t roundings_ = 0;
};

}  // namespace

ProvedProgram prove(const Operation& operation, const Target& target, Program program) {
  check_operation(operation);
  SizeSpace space = space_of(layouts_of(operation), operation.facts);
  for (const std::string& name : space.symbols) require_plain(Size::symbol(name));
  std::vector<BufferOf<Size>> buffers = buffers_of(operation);
  buffers.insert(buffers.end(), program.temporaries.begin(), program.temporaries.end());
  Formulas formulas(space.symbols);
  std::vector<BufferOf<Int>> numbered;
  for (const auto& [dtype, layout] : buffers) {
    for (const Size& measure : measures_of(layout)) formulas.add(measure);
    numbered.push_back({dtype, map_sizes(layout, [&](const Size& size) { return formulas.add(size); })});
  }
  Composition composition(operation, target, space, buffers);
  composition.check(program);
  const Condition guard = composition.sizes.guard();
  const Int passes = formulas.add(space.facts.stated() && guard);
  return ProvedProgram({operation, &target, std::move(program), std::move(space), guard, std::move(buffers),
                        std::move(formulas), passes, std::move(numbered)});
}

BoundProgram ProvedProgram::instantiate(std::span<const Int> sizes) const {
  Formulas::Registers registers;
  proved_->formulas.evaluate(sizes, registers);
  const auto value = [values = registers.begin()](Int number) { return values[number]; };
  if (value(proved_->passes) == 0) space().refuse(sizes, guard());
  BoundProgram bound(*this);
  bound.buffers_.reserve(proved_->numbered.size());
  for (const auto& [dtype, layout] : proved_->numbered) bound.buffers_.push_back({dtype, map_sizes(layout, value)});
  if (is_empty(bound.buffers_[output_slot].layout.shape)) return bound;
  bound.plans_.reserve(program().stages.size());
  for (const Stage& stage : program().stages) bound.plans_.push_back(stage.plan.instantiate(sizes));
  return bound;
}

std::vector<std::byte*> Tensors::zeros() const {
  std::vector<const std::byte*> read{addends[bias], addends[residual], inner_addends[bias], inner_addends[residual],
                                     nullptr};
  read.insert(read.end(), inputs.begin(), inputs.end());
  std::vector<std::byte*> all{output};
  // The checker has shown that no stage writes an input.
  for (const std::byte* zero : read) all.push_back(const_cast<std::byte*>(zero));
  return all;
}

void BoundProgram::check_memory(const Tensors& tensors) const {
  const Operation& operation = proved_.operation();
  const std::size_t inputs = operation.inputs.size();
  if (tensors.inputs.size() != inputs) throw Error("the operation has " + std::to_string(inputs) + " inputs");
  const std::vector<std::byte*> zeros = tensors.zeros();
  const Placed output{"the result", buffers_[output_slot].layout, operation.result_dtype, tensors.output};
  for (std::size_t slot = addend_slots; slot < zeros.size(); ++slot) {
    if (slot == one_slot) continue;
    check_apart({slot_name(slot, inputs), buffers_[slot].layout, buffers_[slot].dtype, zeros[slot]}, output,
                operation.alignment);
  }
}

}  // namespace stridewise::lowering
