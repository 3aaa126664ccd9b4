#include <algorithm>

#include <stridewise/graph/one_step.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/model/valuation.hpp>

namespace stridewise::model {
namespace {

constexpr int max_open_depth = 6;

}  // namespace

Sizes plain_index(const Sizes& shape) {
  Sizes index;
  for (const Size& extent : shape) index.push_back(extent == 1 ? 0 : index_variable(static_cast<int>(index.size())));
  return index;
}

Condition in_range(const Sizes& index, const Sizes& shape) {
  std::vector<Condition> ranges;
  ranges.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    ranges.push_back(stridewise::in_range(index[axis], shape[axis]));
  return all(std::move(ranges));
}

Valuation::Valuation(const Joint& nodes, Scope& scope) : joint(nodes), scope_(scope), entries_(nodes.size()) {}

Id Valuation::id_for(Key key) { return keys_.try_emplace(std::move(key), keys_.size()).first->second; }
Id Valuation::id_for(const std::string& word) { return words_.try_emplace(word, words_.size()).first->second; }

Id Valuation::id_for(const Size& size) {
  if (const auto found = size_ids_.find(size); found != size_ids_.end()) return found->second;
  const Size simple = scope_.simplify(size);
  const auto [entry, is_new] = size_ids_.try_emplace(simple, sizes_.size());
  if (is_new) sizes_.push_back(simple);
  const Id id = entry->second;
  return size_ids_[size] = id;
}

Id Valuation::shape_id(const Sizes& shape) {
  Key key;
  for (const Size& extent : shape) key += id_for(extent);
  const auto [entry, is_new] = shape_ids_.try_emplace(key, shapes_.size());
  if (is_new) {
    Sizes& simple = shapes_.emplace_back();
    for (const Id id : key) simple.push_back(sizes_[id]);
    counts_.push_back(id_for(product(simple)));
  }
  return entry->second;
}

void Valuation::append(Key& key, const Argument& argument) {
  key += id_of(argument.value.index());
  if (const auto* size = argument.as<Size>()) key += id_for(*size);
  if (const auto* number = argument.as<Rational>()) key += id_for(number->get_str());
  if (const auto* word = argument.as<std::string>()) key += id_for(*word);
  if (const auto* data = argument.as<StoredPointer>()) key += id_for((*data)->name);
  if (const auto* list = argument.as<Arguments>()) {
    key += id_of(list->size());
    for (const Argument& item : *list) append(key, item);
  }
}

int Valuation::open_depth(Ref ref) const {
  const Node& node = joint[ref];
  const Role role = joint.traits(ref).role;
  if (node.op == nullptr || node.is("opaque") || role == Role::contraction) return 0;
  if (node.stored() != nullptr) {
    // Without a look at a weight, which may lie far down its file.
    if (is_float(node.type)) return node.stored()->is_uniform() ? 1 : 0;
    OneStep reader(joint.graph_of(ref));
    return node.element(reader, plain_index(node.shape))->kind == Term::Kind::read ? 0 : 1;
  }
  int depth = 1;
  for (const NodeId id : node.operands) {
    const int below = entries_[operand(ref, id).base].open_depth;
    if (below == 0 || below == max_open_depth) return 0;
    depth = std::max(depth, below + 1);
  }
  return depth;
}

void Valuation::add(Ref ref) {
  const Node& node = joint[ref];
  Entry& entry = entries_[ref];
  const Id type = id_of(static_cast<std::size_t>(node.type));
  entry.value = {ref};
  entry.shape = shape_id(node.shape);
  entry.bulk = id_for(Key{U'b', type, counts_[entry.shape]});
  entry.outline = id_for(Key{U'o', type, entry.shape});
  Key form{U'f', entry.outline, id_for(node.op == nullptr ? "input " + node.name : node.op->name)};
  for (const Argument& argument : node.arguments) append(form, argument);
  entry.loose_form = id_for(std::move(form));
  const bool computes = !node.kernel.empty() && !node.operands.empty();
  entry.form = computes ? id_for(Key{U'k', entry.loose_form, id_for(node.kernel)}) : entry.loose_form;
  entry.open_depth = open_depth(ref);
}

const Sizes& Valuation::shape(Value value) const {
  return shapes_[value.view == 0 ? entries_[value.base].shape : views_[value.view].shape];
}

Sizes Valuation::source(Value value, const Sizes& index) const {
  if (value.view == 0) return index;
  Substitution at;
  for (const Size& position : index) at.emplace(index_variable(static_cast<int>(at.size())).atom()->name(), position);
  Sizes result;
  for (const Size& position : views_[value.view].index) result.push_back(substitute(position, at));
  return result;
}

Value Valuation::viewed(Value value, const Sizes& shape, const Sizes& index) {
  const Id own_shape = shape_id(shape);
  const Sizes plain = plain_index(shapes_[own_shape]);
  Sizes at = source(value, index);
  const Condition ranges = in_range(plain, shapes_[own_shape]);
  if (!is_empty(shapes_[own_shape])) {
    scope_.assuming(ranges, [&] {
      for (Size& position : at) position = scope_.simplify(position);
    });
  }
  if (own_shape == entries_[value.base].shape && at == plain) return {value.base};
  const auto [entry, is_new] = view_ids_.try_emplace({own_shape, at}, views_.size());
  if (is_new) views_.push_back({own_shape, std::move(at)});
  return {value.base, entry->second};
}

Value Valuation::through_view(Ref ref) {
  const Node& node = joint[ref];
  const Value below = operand(ref, node.operands[0]);
  const Key step{entries_[ref].loose_form, below.view, entries_[below.base].shape};
  if (const auto found = steps_.find(step); found != steps_.end()) return {below.base, found->second};
  OneStep reader(joint.graph_of(ref));
  const Sizes own_shape = shape({ref});
  const Value value = viewed(below, own_shape, node.element(reader, plain_index(own_shape))->index);
  steps_[step] = value.view;
  return value;
}

Key Valuation::key(Ref ref) const {
  Key result{entries_[ref].form};
  for (const NodeId id : joint[ref].operands) result += {id_of(operand(ref, id).base), operand(ref, id).view};
  return result;
}

Key Valuation::loose_key(Ref ref) const {
  Key result = key(ref);
  result[0] = entries_[ref].loose_form;
  const bool commutes = joint[ref].is("add") || joint[ref].is("multiply");
  if (commutes && result.substr(1, 2) > result.substr(3, 2))
    std::rotate(result.begin() + 1, result.begin() + 3, result.end());
  return result;
}

void Valuation::summarise(Ref ref, const Summary& summary) {
  const auto found = std::ranges::find(summaries_, summary);
  entries_[ref].summary = id_of(found - summaries_.begin());
  if (found == summaries_.end()) summaries_.push_back(summary);
}

}  // namespace stridewise::model
