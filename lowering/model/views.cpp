#include <algorithm>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/interpreter.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/model/views.hpp>

namespace stridewise::lowering {
namespace {

constexpr int max_view_depth = 64;

/// The batch first and the matrices after it, unless a GEMM can take the tensor as it lies.
std::optional<Digits> as_matrices(const EinsumLabels& labels, const std::vector<int>& axes,
                                  const NestedLayout& layout) {
  Digits batch;
  Digits matrix;
  bool is_split = false;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Digits& digits = layout.axes[axis];
    Digits& part = is_batch(labels, axes[axis]) ? batch : matrix;
    part.insert(part.end(), digits.begin(), digits.end());
    is_split |= &part == &matrix && digits.size() > 1;
  }
  if (!is_split && (matrix.empty() || std::ranges::count(matrix, Size(1), &Digit::stride) > 0)) return std::nullopt;
  batch.insert(batch.end(), matrix.begin(), matrix.end());
  return batch;
}

/// The layout of `shape` in which `wish`, a view of its row-major layout, lies without gaps.
std::optional<NestedLayout> granting(const Digits& wish, const Sizes& shape) {
  Digits moving = wish;
  std::erase_if(moving, [](const Digit& digit) { return digit.stride == 0; });
  const std::optional<std::vector<std::size_t>> order = storage_order(moving);
  if (!order) return std::nullopt;
  const NestedLayout stored = transposed(dense_nested(extents_of(moving)), *order);
  return reshaped(stored, shape);
}

}  // namespace

Views::Views(const Editor& editor, const Bindings& sizes)
    : editor_(editor), sizes_(sizes), consumers_(editor.graph().size()) {
  for (std::size_t position = 0; position < consumers_.size(); ++position) {
    const NodeId id{position};
    if (editor.uses(id) == 0 || !editor.is_open(id)) continue;
    for (const NodeId operand : editor[id].operands) consumers_[position_of(operand)].push_back(id);
  }
}

Sizes Views::shape(NodeId id) const {
  const std::vector<Int> extents = shape_at(editor_[id], sizes_);
  return {extents.begin(), extents.end()};
}

bool Views::may_be_view(NodeId id) const {
  const Node& node = editor_[id];
  return editor_.is_open(id) && node.operands.size() == 1 &&
         (is_movement(node) || node.is("broadcast_to") || node.is("flip") || node.is("diagonal") ||
          node.is("subscript"));
}

std::optional<NestedLayout> Views::through(NodeId id, const NestedLayout& operand) const {
  const Sizes extents = shape(id);
  if (form_of(editor_[id]) == Form::reshape) return reshaped(operand, extents);
  NestedLayout view{{}, operand.offset};
  for (const Size& extent : extents) view.axes.push_back(coalesced({{extent, 0}}));
  const Substitution constants(sizes_.begin(), sizes_.end());
  for (auto digits = operand.axes.begin(); const Size& written : source_index(editor_.graph(), editor_[id])) {
    const Digits& source = *digits++;
    Size rest = substitute(written, constants);
    for (std::size_t axis = 0; axis < extents.size() && !source.empty(); ++axis) {
      const Size step = coefficient_of(rest, *axis_symbol(axis).atom());
      rest -= step * axis_symbol(axis);
      Digits& target = view.axes[axis];
      if (step == 0 || target.empty()) continue;
      const bool is_whole =
          step == 1 && extents[axis] == product(extents_of(source)) && target.size() == 1 && target[0].stride == 0;
      if (!is_whole && (!step.constant() || source.size() > 1 || target.size() > 1)) return std::nullopt;
      target = is_whole ? source : Digits{{extents[axis], target[0].stride + step * source[0].stride}};
    }
    if (source.empty()) continue;
    if (!rest.constant()) return std::nullopt;
    for (auto position = index_at(rest, extents_of(source)); const Digit& digit : source) {
      view.offset += position.front() * digit.stride;
      position.erase(position.begin());
    }
  }
  return view;
}

void Views::collect_wishes(NodeId id, const NestedLayout& layout, std::vector<Digits>& wishes, int depth) const {
  if (std::ranges::count(editor_.graph().outputs, id) > 0) wishes.push_back(layout.digits());
  for (const NodeId consumer : consumers_[position_of(id)]) {
    const Node& node = editor_[consumer];
    if (form_of(node) == Form::product) {
      const EinsumLabels labels = labels_of(editor_.graph(), node);
      const std::size_t side = std::ranges::find(node.operands, id) - node.operands.begin();
      if (std::optional<Digits> wish = as_matrices(labels, labels.operands[side], layout))
        wishes.push_back(std::move(*wish));
    } else if (may_be_view(consumer) && depth < max_view_depth) {
      const std::optional<NestedLayout> view = through(consumer, layout);
      view ? collect_wishes(consumer, *view, wishes, depth + 1) : wishes.push_back(layout.digits());
    } else if (node.is("conv") && !layout.is_plain()) {
      wishes.push_back(layout.digits());
    }
  }
}

std::optional<NestedLayout> Views::wanted_layout(NodeId id) const {
  const Sizes extents = shape(id);
  std::vector<Digits> wishes;
  collect_wishes(id, dense_nested(extents), wishes, 0);
  for (const Digits& wish : wishes) {
    if (std::optional<NestedLayout> layout = granting(wish, extents)) return layout;
  }
  return std::nullopt;
}

std::optional<NestedLayout> Views::matrix_layout(NodeId product) const {
  if (form_of(editor_[product]) != Form::product) return std::nullopt;
  const EinsumLabels labels = labels_of(editor_.graph(), editor_[product]);
  const std::optional<Digits> wish = as_matrices(labels, labels.output, dense_nested(shape(product)));
  return wish ? granting(*wish, shape(product)) : std::nullopt;
}

}  // namespace stridewise::lowering
