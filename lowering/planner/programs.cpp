#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/planner/symbolic.hpp>

namespace stridewise::lowering {

Builder::Builder(const Operation& asked, const Target& target, Preferences wished, const Bindings& given)
    : operation(asked),
      preferences(wished),
      space(space_of(layouts_of(asked), asked.facts)),
      typical(typical_sizes(layouts_of(asked), space, given)),
      buffers(buffers_of(asked)),
      target_(target) {}

std::size_t Builder::new_temporary(DType dtype, const Layout<Size>& layout) {
  buffers.push_back({dtype, layout});
  program.temporaries.push_back(buffers.back());
  return buffers.size() - 1;
}

Stage& Builder::add_stage(const std::string& equation, const PerOperand<std::size_t>& slots,
                          const PerOperand<Layout<Size>>& views, const Epilogue<Layout<Size>>& epilogue) {
  const ContractionOf<Size> contraction{
      equation, views, buffers[slots[left]].dtype, buffers[slots[result]].dtype, operation.alignment, epilogue};
  return program.stages.emplace_back(Stage{search(contraction, target_, space, preferences, typical), slots});
}

void Builder::add_whole(const std::string& equation, const PerOperand<std::size_t>& slots,
                        const Epilogue<Layout<Size>>& inner) {
  add_stage(equation, slots, {buffers[slots[left]].layout, buffers[slots[right]].layout, buffers[slots[result]].layout},
            slots[result] == output_slot ? operation.epilogue : inner);
}

std::size_t Builder::add_copy(std::size_t slot, DType dtype, const Layout<Size>& layout) {
  const std::size_t copy = new_temporary(dtype, layout);
  add_whole("...->...", {slot, one_slot, copy});
  return copy;
}

ProvedProgram lower(const Operation& operation, const Target& target, Preferences preferences,
                    const Bindings& typical) {
  check_types(operation.dtype, operation.result_dtype, operation.alignment, target);
  check_operation(operation);
  if (preferences.fuse && !std::holds_alternative<BackToBack>(operation.kind)) {
    throw Error("only two matmuls back to back are fused");
  }
  Builder builder(operation, target, preferences, typical);
  check_can_be_one_to_one(operation.output, builder.space.facts, builder.typical);
  std::visit([&](const auto& kind) { add_products(builder, kind); }, operation.kind);
  return prove(operation, target, std::move(builder.program));
}

}  // namespace stridewise::lowering
