#include <algorithm>
#include <unordered_set>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/rules/any_rank.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_sufficient_rank = 7;
constexpr std::size_t max_reads = 4096;

void insist(bool holds) {
  if (!holds) throw Undecided("the rule does not treat all axes of a group alike");
}

/// Which entry of which group each symbol and index variable belongs to.
class Labels {
 public:
  Labels(std::map<std::string, Component> components, const Ranks& ranks)
      : components_(std::move(components)), ranks_(ranks) {}

  /// The one entry that the expression speaks of, if any.
  [[nodiscard]] const Component* of(const auto& expression) const {
    const Component* label = nullptr;
    for (const std::string& symbol : symbols_of(expression)) {
      const auto found = components_.find(symbol);
      if (found == components_.end()) continue;
      insist(label == nullptr || (label->group == found->second.group && label->position == found->second.position));
      label = &found->second;
    }
    return label;
  }

  /// The expression with each entry replaced by its vector, so that it reads the same for every axis of a group.
  template <class Expression>
  [[nodiscard]] Expression pattern(const Expression& expression) const {
    Substitution vectors;
    for (const std::string& symbol : symbols_of(expression)) {
      if (components_.contains(symbol)) vectors[symbol] = Size::symbol(components_.at(symbol).vector + "[]");
    }
    return substitute(expression, vectors);
  }

  /// A run of axes that are one whole group.
  struct Block {
    std::string group;
    std::size_t first;
    std::size_t count;
  };

  [[nodiscard]] std::vector<Block> blocks(const Sizes& shape) const {
    std::vector<Block> found;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Component* label = of(shape[axis]);
      if (label == nullptr) continue;
      const Block& block = found.emplace_back(Block{label->group, axis, ranks_.at(label->group)});
      check_alike(shape, block);
      axis += block.count - 1;
    }
    return found;
  }

  void check_alike(const Sizes& sizes, const Block& block) const {
    insist(block.first + block.count <= sizes.size());
    for (std::size_t position = 0; position < block.count; ++position) {
      const Size& size = sizes[block.first + position];
      const Component* label = of(size);
      insist(label == nullptr || (label->group == block.group && label->position == position));
      insist(pattern(size) == pattern(sizes[block.first]));
    }
  }

  /// The condition must say the same of each entry of a group, one entry at a time.
  void check_alike(const Condition& condition) const {
    std::map<std::pair<std::string, Condition>, std::size_t> entries;
    for (const Condition& part : conjuncts(condition)) {
      if (const Component* label = of(part)) ++entries[{label->group, pattern(part)}];
    }
    for (const auto& [said, count] : entries) insist(count == ranks_.at(said.first));
  }

  /// Variables that run over the axes of a group become entries of it.
  void bind(const Sizes& variables, const Sizes& extents) {
    for (const Block& block : blocks(extents)) {
      for (std::size_t position = 0; position < block.count; ++position) {
        components_[variables[block.first + position].atom()->name()] = {
            block.group, variables[block.first].atom()->name(), position};
      }
    }
  }

  [[nodiscard]] bool has(const std::string& symbol) const { return components_.contains(symbol); }

 private:
  std::map<std::string, Component> components_;
  const Ranks& ranks_;
};

Sizes extents_of(std::span<const Loop> loops) {
  Sizes extents(loops.size());
  std::ranges::transform(loops, extents.begin(), &Loop::extent);
  return extents;
}

Sizes new_index(Expander& expander, const Sizes& shape, Labels& labels) {
  Sizes index(shape.size());
  std::ranges::generate(index, [&] { return expander.new_variable(); });
  labels.bind(index, shape);
  return index;
}

/// Checks each op on its own, at ranks so high that an axis named by number cannot pass over a group unseen.
class Symmetry : public Expander {
 public:
  Symmetry(const Graph& graph, const Graph& without_groups, Labels labels)
      : Expander(graph), labels_(std::move(labels)) {
    insist(graph.size() == without_groups.size());
    for (std::size_t position = 0; position < graph.size(); ++position) {
      const Node& node = graph[NodeId{position}];
      std::size_t rank = without_groups[NodeId{position}].shape.size();
      for (const Labels::Block& block : labels_.blocks(node.shape)) rank += block.count;
      insist(node.op == without_groups[NodeId{position}].op && rank == node.shape.size());
      if (node.element) check(*node.element(*this, new_index(*this, node.shape, labels_)));
    }
    for (const Condition& assumption : graph.assumptions) labels_.check_alike(assumption);
    Condition required;
    for (const Requirement& requirement : graph.requirements) {
      insist(labels_.blocks(extents_of(requirement.loops)).empty() &&
             labels_.blocks(extents_of(requirement.some)).empty());
      insist(labels_.of(requirement.reached) == nullptr &&
             (requirement.is_fact() || labels_.of(requirement.condition) == nullptr));
      insist((requirement.loops.empty() && !requirement.needs_values()) ||
             labels_.of(requirement.condition) == nullptr);
      required = required && requirement.condition;
    }
    labels_.check_alike(required);
  }

 private:
  Scalar element(NodeId id, const Sizes& index) override {
    return make_read(graph_[id].type, name_of(id), index, graph_[id].shape);
  }

  void check(const Term& term) {
    insist(term.kind != Term::Kind::block &&
           (term.kind != Term::Kind::opaque || !term.extreme || !term.operands.empty()));
    labels_.bind(variables_of(term.loops), extents_of(term.loops));
    labels_.check_alike(term.condition);
    std::vector<bool> in_group(term.index.size());
    for (const Labels::Block& block : labels_.blocks(term.extents)) {
      labels_.check_alike(term.index, block);
      std::fill_n(in_group.begin() + static_cast<std::ptrdiff_t>(block.first), block.count, true);
    }
    for (std::size_t axis = 0; axis < term.index.size(); ++axis)
      insist(in_group[axis] || labels_.of(term.index[axis]) == nullptr);
    for (const Scalar& operand : term.operands) check(*operand);
  }

  Labels labels_;
};

/// What the two sides, expanded at rank 1, do with one group.
struct Usage {
  bool folded = false;  ///< Some reduction runs over it.
  bool whole = true;    ///< Its axes are only ever indexed by their own variables, or all by 0.
  std::set<Condition> conditions;
  std::map<std::string, std::set<Sizes>> accesses;
};

class Census {
 public:
  Census(const Rule& rule, Labels labels) : labels_(std::move(labels)) {
    Counted before(rule.before, rule.after);
    Counted after(rule.after, rule.before);
    insist(rule.before.outputs.size() == rule.after.outputs.size());
    for (std::size_t output = 0; output < rule.before.outputs.size(); ++output) {
      const Sizes& shape = rule.before[rule.before.outputs[output]].shape;
      const Sizes& other = rule.after[rule.after.outputs[output]].shape;
      const auto same = [](const Labels::Block& a, const Labels::Block& b) {
        return a.group == b.group && a.first == b.first;
      };
      insist(shape.size() == other.size() && std::ranges::equal(labels_.blocks(shape), labels_.blocks(other), same));
      after.next = before.next = std::max(before.next, after.next);
      const Sizes index = new_index(before, shape, labels_);
      visit(before.read(rule.before.outputs[output], index));
      after.next = before.next;
      visit(after.read(rule.after.outputs[output], index));
    }
    for (const Graph* graph : {&rule.before, &rule.after}) {
      for (const Node& node : graph->nodes()) {
        for (const Size& extent : node.shape) {
          if (const Component* label = labels_.of(extent))
            usages[label->group].whole &= is_bare(extent) && graph->sizes.contains(extent.atom()->name());
        }
      }
      for (const Condition& assumption : graph->assumptions) note_limits(*graph, assumption);
      for (const Requirement& requirement : graph->requirements) note_limits(*graph, requirement.condition);
    }
  }

  std::map<std::string, Usage> usages;

 private:
  class Counted : public Expander {
   public:
    Counted(const Graph& graph, const Graph& other)
        : Expander(graph), next(std::max(graph.variable_count(), other.variable_count())) {}
    Size new_variable() override { return index_variable(next++); }

    int next;

   private:
    Scalar element(NodeId id, const Sizes& index) override {
      insist(++reads_ < max_reads);
      return Expander::element(id, index);
    }

    std::size_t reads_ = 0;
  };

  static bool is_bare(const Size& size) { return size.atom() != nullptr && size.atom()->kind() == Atom::Kind::symbol; }

  /// A fact about the entries need not hold of their product.
  void note_limits(const Graph& graph, const Condition& condition) {
    for (const Condition& part : conjuncts(condition)) {
      const Component* label = labels_.of(part);
      if (label == nullptr) continue;
      const Symbols symbols = symbols_of(part);
      const Size first = Size::symbol(*symbols.begin());
      const bool of_sizes = std::ranges::all_of(
          symbols, [&](const std::string& name) { return labels_.has(name) && graph.sizes.contains(name); });
      usages[label->group].whole &= of_sizes && (part == ge(first, 0) || part == ge(first, 1) || part == eq(first, 1) ||
                                                 part == eq(first, Size::symbol(*symbols.rbegin())));
    }
  }

  /// One that varies with a loop over other axes stands for any number of conditions or accesses.
  void check_fixed(const auto& expression) const {
    for (const std::string& symbol : symbols_of(expression)) insist(!bound_.contains(symbol) || labels_.has(symbol));
    for_each_atom(expression, [](const Atom& atom) { insist(atom.kind() != Atom::Kind::lookup); });
  }

  void visit(const Scalar& term) {
    if (!seen_.insert(term).second) return;
    labels_.bind(variables_of(term->loops), extents_of(term->loops));
    for (const Loop& loop : term->loops) {
      bound_.insert(loop.name());
      if (const Component* label = labels_.of(loop.extent)) usages[label->group].folded = true;
    }
    for (const Condition& part : conjuncts(term->condition)) {
      if (const Component* label = labels_.of(part)) {
        check_fixed(part);
        usages[label->group].whole = false;
        usages[label->group].conditions.insert(term->condition);
      }
    }
    std::map<std::string, Sizes> access;
    Sizes others = term->index;
    for (const Labels::Block& block : labels_.blocks(term->extents)) {
      const Size& position = access[block.group].emplace_back(std::exchange(others[block.first], 0));
      check_fixed(position);
      usages[block.group].whole &=
          position == 0 || (is_bare(position) && labels_.of(position) != nullptr && latest_variable(position) >= 0);
    }
    for (const Size& position : others) insist(labels_.of(position) == nullptr);
    for (const auto& [group, index] : access) usages[group].accesses[term->name].insert(index);
    for (const Scalar& operand : term->operands) visit(operand);
  }

  Labels labels_;
  Symbols bound_;
  std::unordered_set<Scalar> seen_;
};

Ranks ranks_from(const std::vector<std::string>& groups, std::size_t first, std::size_t step) {
  Ranks ranks;
  for (const std::string& group : groups) ranks[group] = first + step * ranks.size();
  return ranks;
}

Ranks checked_ranks(const RuleText& text) {
  const std::vector<std::string> groups = text.groups();
  const RuleInstance bare = text.instantiate(ranks_from(groups, 0, 0));
  std::size_t widest = 0;
  for (const Graph* graph : {&bare.rule.before, &bare.rule.after}) {
    for (const Node& node : graph->nodes()) widest = std::max(widest, node.shape.size());
  }
  const Ranks high = ranks_from(groups, widest + 2, 1);
  const RuleInstance probe = text.instantiate(high);
  insist(probe.uniform);
  const Symmetry before(probe.rule.before, bare.rule.before, {probe.components, high});
  const Symmetry after(probe.rule.after, bare.rule.after, {probe.components, high});

  Ranks ranks = ranks_from(groups, 1, 0);
  const Ranks ones = ranks;
  const RuleInstance single = text.instantiate(ones);
  for (const auto& [group, usage] : Census(single.rule, {single.components, ones}).usages) {
    if (usage.whole) continue;  // Law flatten-group
    insist(!usage.folded);
    std::size_t needed = usage.conditions.size();  // Law project-group
    for (const auto& [tensor, indices] : usage.accesses) needed += indices.size() * (indices.size() - 1) / 2;
    insist(needed <= max_sufficient_rank);
    ranks[group] = std::max<std::size_t>(needed, 1);
  }
  return ranks;
}

}  // namespace

std::optional<Ranks> sufficient_ranks(const RuleText& text) {
  try {
    return checked_ranks(text);
  } catch (const Undecided&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace stridewise
