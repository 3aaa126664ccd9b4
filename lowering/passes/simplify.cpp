#include <algorithm>
#include <cstring>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/graph/run/values.hpp>
#include <stridewise/lowering/passes/chains.hpp>
#include <stridewise/lowering/passes/simplify.hpp>

namespace stridewise::lowering {
namespace {

/// Of a CUDA grid's third axis, and so of a strided batch.
constexpr Int max_batch = 65535;
constexpr Int widest_access_bytes = 16;
/// Of rewrites of what rewrites made. Only a user's rules can come near it.
constexpr std::size_t max_rewrite_depth = 256;
constexpr std::size_t max_rewrites_per_node = 4096;

/// The stored tensor with its axes in another order.
StoredPointer permuted(const Stored& data, std::span<const std::size_t> order) {
  const Extents strides = row_major_strides(data.shape);
  Values view;
  for (const std::size_t axis : order) {
    view.shape.push_back(data.shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  const Int width = info(data.type).bytes;
  const auto bytes = std::make_shared<std::vector<std::byte>>(data.bytes.size());
  for_each_row(view.shape, std::array<const Values*, 1>{&view}, 0, data.count(), [&](const Row& row) {
    for (Int item = 0; item < row.length; ++item)
      std::memcpy(&(*bytes)[(row.position + item) * width],
                  &data.bytes[(row.addresses[0] + item * row.steps[0]) * width], width);
  });
  return std::make_shared<const Stored>(data.type, std::vector<Int>(view.shape.begin(), view.shape.end()), *bytes,
                                        bytes);
}

class Simplifier {
 public:
  Simplifier(Editor& editor, const PassOptions& options, Changes& changes)
      : editor_(editor), options_(options), changes_(changes) {}

  void run() {
    for (std::size_t position = 0, count = editor_.graph().size(); position < count; ++position) {
      rewrites_left_ = max_rewrites_per_node;
      settle(NodeId{position});
    }
  }

 private:
  void settle(NodeId id) {
    if (editor_.uses(id) == 0 || !editor_.is_open(id) || editor_[id].operands.empty()) return;
    if (history_.size() > max_rewrite_depth || rewrites_left_ == 0) return;
    const DType type = editor_[id].type;
    const Form form = form_of(editor_[id]);
    for (const RewriteRule& rule : options_.rules) {
      // A rule that matches its own result, as `a + b => b + a` does, would never end.
      if (std::ranges::count(history_, rule.name()) == 0 && apply(rule, id, false)) return;
    }
    for (const RewriteRule& rule : built_in_rules(RuleSet::identities, type)) {
      if (options_.runs("identities") && options_.runs(rule.name()) && apply(rule, id, false)) return;
    }
    if (form == Form::product && options_.runs("layouts")) {
      for (std::size_t side = 0; side < editor_[id].operands.size(); ++side) {
        const NodeId operand = editor_.operands(id)[side];
        if (is_open_as(operand, Form::reshape))
          attempt("layouts", operand, [&] { return with_permutation_last(editor_, operand); });
      }
    }
    if (form == Form::product || form == Form::permutation) {
      for (const NodeId operand : editor_.operands(id)) sink_permutation(editor_.resolve(operand));
    }
    if (is_movement(editor_[id]) && options_.runs("chains") &&
        attempt("chains", id, [&] { return shorter_chain(editor_, id); }))
      return;
    if (form == Form::permutation && (fold_into_weight(id) || fold_into_result(id))) return;
    if (form != Form::product || !options_.runs("permutes")) return;
    for (const RewriteRule& rule : built_in_rules(RuleSet::permutes, type)) {
      if (options_.runs(rule.name()) && apply(rule, id, true)) return;
    }
    fold_into_operands(id);
  }

  /// Replaces the node by what `build` adds, if anything, and settles that in turn.
  bool attempt(const std::string& name, NodeId id, const std::function<std::optional<NodeId>()>& build) {
    const std::size_t first = editor_.graph().size();
    try {
      const std::optional<NodeId> with = build();
      if (!with || !editor_.replace(id, *with)) return false;
    } catch (const Overflow&) {
      return false;
    } catch (const Undecided&) {
      return false;
    }
    changes_.rewrites.push_back({label_of(editor_.graph(), id), name});
    rewrites_left_ -= std::min<std::size_t>(rewrites_left_, 1);
    history_.push_back(name);
    for (std::size_t position = first, end = editor_.graph().size(); position < end; ++position)
      settle(NodeId{position});
    history_.pop_back();
    return true;
  }

  bool apply(const RewriteRule& rule, NodeId id, bool guarded) {
    const auto accept = [&](const Match& match) {
      if (std::ranges::all_of(match.covered, [&](NodeId node) { return node == id || editor_.is_step(node); }) &&
          match.covered.size() > 1 && !editor_.is_new(id))
        return false;
      if (!guarded) return true;
      // A tensor that is both operands is matched at one side at a time.
      const Graph& pattern = match.rule->before;
      const std::vector<NodeId>& sides = pattern[pattern.outputs[0]].operands;
      return may_fold_operand(id, pattern[sides[0]].op != nullptr ? 0 : 1);
    };
    return attempt(rule.name(), id, [&]() -> std::optional<NodeId> {
      const std::optional<Match> match = rule.match(editor_, id, accept);
      return match ? std::optional(add_right_side(editor_, *match, editor_[id].place)) : std::nullopt;
    });
  }

  /// The widest access that rows of this many elements allow, in bytes.
  [[nodiscard]] Int alignment(const Size& extent, DType type) const {
    Int bytes = widest_access_bytes;
    while (bytes > info(type).bytes && !editor_.shows(eq(floor_mod(extent, bytes / info(type).bytes), 0))) bytes /= 2;
    return bytes;
  }

  /// Whether a product should read or write `far` in place of `near`, which is a permutation of it. `labels` are those
  /// after the fold, and `axes` those of `far` among them.
  bool may_fold(NodeId product, NodeId near, NodeId far, const EinsumLabels& labels, const std::vector<int>& axes) {
    const auto hold = [&](std::string reason) {
      Note note{label_of(editor_.graph(), product), std::move(reason)};
      if (std::ranges::count(changes_.held, note) == 0) changes_.held.push_back(std::move(note));
      return false;
    };
    const Sizes& shape = editor_[far].shape;
    const DType type = editor_[far].type;
    if (axes.size() < 2 || editor_.is_step(near)) return true;
    if (is_batch(labels, axes.back()) && shape.back() != 1) return hold("neither axis of a matrix would be contiguous");
    // Tensor cores load narrow types in vectors.
    const Int kept = alignment(editor_[near].shape.back(), type);
    if (info(type).bytes < 4 && alignment(shape.back(), type) < kept)
      return hold(fmt::format("rows would be aligned to {} bytes, and not to {}", alignment(shape.back(), type), kept));
    if (axes.size() == 2) return true;
    const bool was_one_matrix =
        std::ranges::any_of(labels.operands, [](const std::vector<int>& other) { return other.size() == 2; });
    const Size batch = stridewise::product(std::span(shape).first(shape.size() - 2));
    if (was_one_matrix && !editor_.shows(le(batch, max_batch)))
      return hold(fmt::format("one GEMM would become a batch, whose size ({}) {} {}", to_string(batch),
                              batch.constant() ? "exceeds" : "may exceed", max_batch));
    return true;
  }

  [[nodiscard]] bool is_open_as(NodeId id, Form form) const {
    return editor_.is_open(id) && form_of(editor_[id]) == form;
  }

  /// The labels of the product once it reads the operand of the permutation at `side`.
  [[nodiscard]] EinsumLabels labels_through(NodeId product, std::size_t side) const {
    EinsumLabels labels = labels_of(editor_.graph(), editor_[product]);
    const std::vector<int> near = labels.operands[side];
    const std::vector<std::size_t> order = order_of(editor_.graph(), editor_[editor_.operands(product)[side]]);
    for (std::size_t axis = 0; axis < order.size(); ++axis) labels.operands[side][order[axis]] = near[axis];
    return labels;
  }

  bool may_fold_operand(NodeId product, std::size_t side) {
    const NodeId near = editor_.operands(product)[side];
    const NodeId far = editor_.operands(near)[0];
    if (editor_.is_step(near) && !editor_.is_new(product)) return false;
    // A runtime transposes and packs a weight once, when it loads the model.
    if (editor_[far].stored() != nullptr && editor_[product].shape.size() > 2) return false;
    const EinsumLabels labels = labels_through(product, side);
    return may_fold(product, near, far, labels, labels.operands[side]);
  }

  void fold_into_operands(NodeId id) {
    for (std::size_t side = 0; options_.runs("layouts") && editor_[id].operands.size() == 2 && side < 2; ++side) {
      std::vector<NodeId> operands = editor_.operands(id);
      if (!is_open_as(operands[side], Form::permutation) || !may_fold_operand(id, side)) continue;
      operands[side] = editor_.operands(operands[side])[0];
      if (attempt("layouts", id,
                  [&] { return editor_.add_product(labels_through(id, side), operands, editor_[id].place); }))
        return;
    }
  }

  /// A product whose only use is a permutation writes its result in that order.
  bool fold_into_result(NodeId id) {
    const NodeId product = editor_.operands(id)[0];
    if (!options_.runs("layouts") || !is_open_as(product, Form::product) || editor_.uses(product) > 1 ||
        editor_.is_step(id))
      return false;
    EinsumLabels labels = labels_of(editor_.graph(), editor_[product]);
    const std::vector<int> near = std::exchange(labels.output, {});
    for (const std::size_t axis : order_of(editor_.graph(), editor_[id])) labels.output.push_back(near[axis]);
    return labels.operands.size() == 2 && may_fold(product, product, id, labels, labels.output) &&
           attempt("layouts", id,
                   [&] { return editor_.add_product(labels, editor_.operands(product), editor_[id].place); });
  }

  bool fold_into_weight(NodeId id) {
    const NodeId weight = editor_.operands(id)[0];
    const Stored* data = editor_[weight].stored();
    return options_.runs("weights") && data != nullptr && data->count() > 0 && editor_.uses(weight) == 1 &&
           !editor_.is_step(id) && attempt("weights", id, [&] {
             return editor_.add("a stored tensor", {permuted(*data, order_of(editor_.graph(), editor_[id]))},
                                editor_[id].place);
           });
  }

  /// `f(transpose(x))` becomes `transpose(f(x))`, where the consumer can take the permutation in.
  void sink_permutation(NodeId id) {
    std::vector<NodeId> maps;
    NodeId source = id;
    for (; is_open_as(source, Form::pointwise) && editor_.uses(source) == 1 && !editor_.is_step(source) &&
           maps.size() < max_rewrite_depth;) {
      std::vector<NodeId> tensors = editor_.operands(source);
      std::erase_if(tensors, [&](NodeId operand) {
        return std::ranges::count(editor_[operand].shape, Size(1)) == std::ssize(editor_[operand].shape);
      });
      if (tensors.size() != 1 || editor_[tensors[0]].shape.size() != editor_[source].shape.size()) return;
      maps.push_back(std::exchange(source, tensors[0]));
    }
    if (!options_.runs("layouts") || maps.empty() || !is_open_as(source, Form::permutation) || editor_.uses(source) > 1)
      return;
    attempt("layouts", id, [&] {
      NodeId old = source;
      NodeId made = editor_.operands(source)[0];
      const auto add_like = [&](NodeId model, NodeId from) {
        const auto rewire = [&](const Argument& leaf) {
          return leaf.as<NodeId>() != nullptr && *leaf.as<NodeId>() == from ? made : leaf;
        };
        made = editor_.add(editor_[model].op->name, map_leaves(editor_.arguments(model), rewire), editor_[id].place);
      };
      for (auto map = maps.rbegin(); map != maps.rend(); ++map) add_like(*map, std::exchange(old, *map));
      add_like(source, editor_.operands(source)[0]);
      return made;
    });
  }

  Editor& editor_;
  const PassOptions& options_;
  Changes& changes_;
  /// The rules whose results are being settled.
  std::vector<std::string> history_;
  std::size_t rewrites_left_ = 0;
};

}  // namespace

void simplify(Editor& editor, const PassOptions& options, Changes& changes) {
  Simplifier(editor, options, changes).run();
}

}  // namespace stridewise::lowering
