#include <algorithm>
#include <mutex>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/passes/rules.hpp>

namespace stridewise::lowering {
namespace {

/// Of a group that no operand's rank decides.
constexpr std::size_t max_free_rank = 4;
/// Of the batch axes in spec/rules/permutes.sw. Broadcasting between two groups is proved rank by rank.
constexpr std::size_t max_batch_rank = 2;
/// A pattern with n sums has 2^n readings.
constexpr int max_readings = 1 << 12;

using Bound = std::vector<std::optional<NodeId>>;

/// Pairs a pattern's nodes with the graph's by their ops and types alone.
class Walk {
 public:
  Walk(const Graph& pattern, const Editor& editor, std::function<bool(const Bound&)> done)
      : pattern_(pattern), editor_(editor), done_(std::move(done)) {}

  bool from(NodeId root) { return step({{pattern_.outputs[0], root}}, Bound(pattern_.size())); }

 private:
  bool step(std::vector<std::pair<NodeId, NodeId>> pending, Bound bound) {
    if (++readings_ > max_readings) return false;
    while (!pending.empty()) {
      const auto [wanted, given] = pending.back();
      pending.pop_back();
      const Node& model = pattern_[wanted];
      if (model.type != editor_[given].type) return false;
      if (const std::optional<Number> value = scalar_value(pattern_, wanted)) {
        const std::optional<Number> found = scalar_value(editor_.graph(), given);
        if (!found || round_to(model.type, *found) != round_to(model.type, *value)) return false;
        continue;
      }
      if (const std::optional<NodeId> earlier = std::exchange(bound[position_of(wanted)], given)) {
        if (earlier != given) return false;
        continue;
      }
      if (model.op == nullptr) continue;
      if (!fits(model, editor_[given]) || (!model.operands.empty() && !editor_.is_open(given))) return false;
      const std::vector<NodeId> operands = editor_.operands(given);
      for (std::size_t position = 0; position < operands.size(); ++position)
        pending.emplace_back(model.operands[position], operands[position]);
      if (model.is("add") || model.is("multiply") || model.is("maximum") || model.is("minimum")) {
        if (step(pending, bound)) return true;
        std::swap(pending.back().second, pending[pending.size() - 2].second);
      }
    }
    return done_(bound);
  }

 public:
  static bool fits(const Node& model, const Node& node) {
    if (model.operands.size() != node.operands.size()) return false;
    return model.op == node.op ||
           ((is_movement(model) || form_of(model) == Form::product) && form_of(model) == form_of(node));
  }

 private:
  const Graph& pattern_;
  const Editor& editor_;
  std::function<bool(const Bound&)> done_;
  int readings_ = 0;
};

/// Finds the values of a rule's symbols from the shapes and the arguments of paired nodes.
class Unifier {
 public:
  Unifier(const Graph& pattern, const Editor& editor) : pattern_(pattern), editor_(editor) {}

  bool pair(const Node& model, const Node& node) {
    if (model.shape.size() != node.shape.size()) return false;
    if (model.op == nullptr || form_of(model) == Form::reshape)
      return pair(Argument(model.shape), Argument(node.shape));
    if (form_of(model) == Form::permutation) return order_of(pattern_, model) == order_of(editor_.graph(), node);
    if (form_of(model) == Form::product)
      return equation_of(labels_of(pattern_, model)) == equation_of(labels_of(editor_.graph(), node));
    for (std::size_t position = 0; position < model.arguments.size(); ++position) {
      if (!pair(spelled(pattern_, model, position), spelled(editor_.graph(), node, position))) return false;
    }
    return true;
  }

  std::optional<Substitution> solve() {
    for (std::size_t known = 0; known != values_.size() + 1;) {
      known = values_.size() + 1;
      for (const auto& [wanted, given] : equations_) learn(wanted, given);
    }
    if (values_.size() < pattern_.sizes.size() + pattern_.integers.size()) return std::nullopt;
    for (const auto& [wanted, given] : equations_) {
      if (!editor_.shows(eq(substitute(wanted, values_), given))) return std::nullopt;
    }
    for (const std::string& symbol : pattern_.sizes) {
      const Size& value = values_.at(symbol);
      const bool is_size = value.atom() != nullptr && editor_.graph().sizes.contains(value.atom()->name());
      if (!is_size && !editor_.shows(ge(value, 1))) return std::nullopt;
    }
    for (const Condition& assumption : pattern_.assumptions) {
      if (!editor_.shows(substitute(assumption, values_))) return std::nullopt;
    }
    return values_;
  }

 private:
  /// One spelling of an argument that has several: axes as a list without negatives, and flags as numbers.
  static Argument spelled(const Graph& graph, const Node& node, std::size_t position) {
    const std::string& parameter = node.op->parameters[position].name;
    const Argument& argument = node.arguments[position];
    if (parameter == "keepdims" && argument.is_none()) return 0;
    if (const auto* number = argument.as<Rational>(); number != nullptr && to_integer(*number))
      return *to_integer(*number);
    if (parameter != "axis" || argument.is_none() || node.operands.empty()) return argument;
    const Int rank = std::max(std::ssize(node.shape), std::ssize(graph[node.operands[0]].shape));
    Sizes axes;
    for_each_leaf(argument,
                  [&](const Argument& axis) { axes.push_back(floor_mod(*axis.as<Size>(), std::max<Int>(rank, 1))); });
    return axes;
  }

  bool pair(const Argument& wanted, const Argument& given) {
    if (wanted.value.index() != given.value.index()) return false;
    if (const auto* size = wanted.as<Size>()) equations_.emplace_back(*size, *given.as<Size>());
    if (const auto* number = wanted.as<Rational>()) return *number == *given.as<Rational>();
    if (const auto* word = wanted.as<std::string>()) return *word == *given.as<std::string>();
    const auto* list = wanted.as<Arguments>();
    return list == nullptr || std::ranges::equal(*list, *given.as<Arguments>(),
                                                 [&](const Argument& a, const Argument& b) { return pair(a, b); });
  }

  /// A guess for the one unknown of a linear equation. `solve` checks it.
  void learn(const Size& wanted, const Size& given) {
    Symbols unknown = symbols_of(wanted);
    std::erase_if(unknown, [&](const std::string& symbol) { return values_.contains(symbol); });
    if (unknown.size() != 1) return;
    const std::string& symbol = *unknown.begin();
    std::optional<Size> value = given;
    if (wanted != Size::symbol(symbol)) {
      const auto at = [&](Int trial) {
        Substitution all = values_;
        all[symbol] = trial;
        return substitute(wanted, all);
      };
      value = at(1) == at(0) ? std::nullopt : exact_quotient(given - at(0), at(1) - at(0));
    }
    if (value) values_[symbol] = *value;
  }

  const Graph& pattern_;
  const Editor& editor_;
  std::vector<std::pair<Size, Size>> equations_;
  Substitution values_;
};

std::optional<Match> completed(const Rule& rule, const Editor& editor, NodeId root, const Bound& bound) {
  Match match{&rule, bound};
  Unifier unifier(rule.before, editor);
  for (std::size_t position = 0; position < bound.size(); ++position) {
    const std::optional<NodeId> node = bound[position];
    if (!node) continue;
    const Node& model = rule.before[NodeId{position}];
    if (!unifier.pair(model, editor[*node])) return std::nullopt;
    if (!model.operands.empty() && std::ranges::count(match.covered, *node) == 0) match.covered.push_back(*node);
  }
  for (const NodeId node : match.covered) {
    if (node != root && !is_movement(editor[node]) && !match.owns(editor, node)) return std::nullopt;
  }
  std::optional<Substitution> sizes = unifier.solve();
  if (!sizes) return std::nullopt;
  match.sizes = std::move(*sizes);
  return match;
}

void check_usable(const Rule& rule) {
  if (rule.before.outputs.size() != 1) throw Undecided("it has several results");
  if (rule.before[rule.before.outputs[0]].operands.empty()) throw Undecided("its left side has no op to look for");
  const std::vector<bool> left = live_nodes(rule.before);
  const std::vector<bool> right = live_nodes(rule.after);
  for (const NodeId input : rule.after.inputs) {
    if (right[position_of(input)] && !left[position_of(input)])
      throw Undecided("only its right side uses '" + rule.after[input].name + "'");
  }
  for (const Graph* side : {&rule.before, &rule.after}) {
    for (const Node& node : side->nodes()) {
      if (node.nested || node.is("uninterpreted"))
        throw Undecided("it has a comprehension, a branch or a function as a parameter");
    }
  }
}

}  // namespace

NodeId Match::input(std::string_view name) const {
  const Graph& pattern = rule->before;
  return *nodes[position_of(
      *std::ranges::find(pattern.inputs, name, [&](NodeId id) -> std::string_view { return pattern[id].name; }))];
}

bool Match::owns(const Editor& editor, NodeId id) const {
  std::ptrdiff_t within = 0;
  for (const NodeId node : covered) within += std::ranges::count(editor.operands(node), id);
  return within == editor.uses(id);
}

struct RewriteRule::Shared {
  RuleText text;
  std::vector<Ranks> proved;
  std::vector<std::string> groups = text.groups();
  /// The ops of a rule are the same at all ranks, so this instance tells which tensors it would take.
  RuleInstance probe;
  Ranks probe_ranks;
  std::mutex mutex;
  std::map<Ranks, std::optional<Rule>> instances;

  const Rule* instance(const Ranks& ranks) {
    if (!proved.empty() && std::ranges::count(proved, ranks) == 0) return nullptr;
    const std::scoped_lock lock(mutex);
    const auto [entry, is_new] = instances.try_emplace(ranks);
    std::optional<Rule>& rule = entry->second;
    if (is_new && text.has_left_side(ranks)) rule = text.instantiate(ranks).rule;
    return rule ? &*rule : nullptr;
  }

  /// How often the input's shape has the group.
  [[nodiscard]] Int count(const std::string& group, NodeId input) const {
    return std::ranges::count_if(probe.rule.before[input].shape, [&](const Size& extent) {
      return std::ranges::any_of(symbols_of(extent), [&](const std::string& symbol) {
        const auto found = probe.components.find(symbol);
        return found != probe.components.end() && found->second.group == group && found->second.position == 0;
      });
    });
  }

  std::map<std::string, std::vector<Int>> counts;

  /// Tries each way to share the `spare` axes of the inputs among the groups that `ranks` lacks.
  bool share(std::vector<Int> spare, Ranks ranks, const std::function<bool(const Ranks&)>& attempt) const {
    if (ranks.size() == groups.size()) return std::ranges::count(spare, 0) == std::ssize(spare) && attempt(ranks);
    const std::string& group = groups[ranks.size()];
    const std::vector<Int>& times = counts.at(group);
    const bool is_free = std::ranges::count(times, 0) == std::ssize(times);
    for (std::size_t rank = 0;
         std::ranges::all_of(spare, [](Int axes) { return axes >= 0; }) && (!is_free || rank <= max_free_rank);
         ++rank) {
      ranks[group] = rank;
      if (share(spare, ranks, attempt)) return true;
      std::ranges::transform(spare, times, spare.begin(), std::minus());
    }
    return false;
  }
};

RewriteRule::RewriteRule(RuleText text, std::vector<Ranks> proved)
    : shared_(new Shared{std::move(text), std::move(proved)}) {
  Shared& rule = *shared_;
  for (const std::string& group : rule.groups) rule.probe_ranks[group] = 1;
  if (!rule.proved.empty() && !rule.text.has_left_side(rule.probe_ranks)) rule.probe_ranks = rule.proved.back();
  rule.probe = rule.text.instantiate(rule.probe_ranks);
  check_usable(rule.probe.rule);
  const std::vector<bool> used = live_nodes(rule.probe.rule.before);
  for (const std::string& group : rule.groups) {
    std::vector<Int>& times = rule.counts[group];
    for (const NodeId input : rule.probe.rule.before.inputs)
      times.push_back(used[position_of(input)] ? rule.count(group, input) : 0);
  }
}

const RuleText& RewriteRule::text() const { return shared_->text; }
std::span<const Ranks> RewriteRule::proved_ranks() const { return shared_->proved; }

std::optional<Match> RewriteRule::match(const Editor& editor, NodeId root,
                                        const std::function<bool(const Match&)>& accept) const {
  const Graph& probe = shared_->probe.rule.before;
  if (!Walk::fits(probe[probe.outputs[0]], editor[root])) return std::nullopt;
  std::optional<Match> found;
  std::set<Ranks> tried;
  const auto attempt = [&](const Ranks& ranks) {
    const Rule* rule = tried.insert(ranks).second ? shared_->instance(ranks) : nullptr;
    return rule != nullptr && Walk(rule->before, editor, [&](const Bound& bound) {
                                found = completed(*rule, editor, root, bound);
                                return found && accept(*found);
                              }).from(root);
  };
  const bool matches = Walk(probe, editor, [&](const Bound& bound) {
                         std::vector<Int> spare;
                         for (const NodeId input : probe.inputs) {
                           const std::optional<NodeId> node = bound[position_of(input)];
                           Int axes = node ? std::ssize(editor[*node].shape) - std::ssize(probe[input].shape) : 0;
                           for (const auto& [group, rank] : shared_->probe_ranks)
                             axes += shared_->counts.at(group)[spare.size()] * static_cast<Int>(rank);
                           spare.push_back(axes);
                         }
                         return shared_->share(spare, {}, attempt);
                       }).from(root);
  return matches ? found : std::nullopt;
}

NodeId add_right_side(Editor& editor, const Match& match, Place place) {
  const Graph& side = match.rule->after;
  const std::vector<bool> live = live_nodes(side);
  Bound made = match.nodes;
  made.resize(match.rule->shared_nodes);
  made.resize(side.size());
  const auto translate = [&](const Argument& leaf) -> Argument {
    if (const auto* size = leaf.as<Size>()) return substitute(*size, match.sizes);
    return leaf.as<NodeId>() != nullptr ? *made[position_of(*leaf.as<NodeId>())] : leaf;
  };
  for (std::size_t position = 0; position < side.size(); ++position) {
    const Node& node = side[NodeId{position}];
    if (!live[position] || made[position]) continue;
    if (form_of(node) == Form::product) {
      std::vector<NodeId> operands;
      operands.reserve(node.operands.size());
      for (const NodeId operand : node.operands) operands.push_back(*made[position_of(operand)]);
      made[position] = editor.add_product(labels_of(side, node), operands, place);
    } else {
      made[position] = editor.add(node.op->name, map_leaves(node.arguments, translate), place);
    }
  }
  return *made[position_of(side.outputs[0])];
}

std::span<const RewriteRule> built_in_rules(RuleSet set, DType type) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, rule_sets.size()> files{{
#include "rules.inc"
  }};
  struct Entry {
    std::once_flag read;
    std::vector<RewriteRule> rules;
  };
  static std::array<std::array<Entry, rule_types.size()>, rule_sets.size()> entries;
  const auto* known = std::ranges::find(rule_types, type);
  if (known == rule_types.end()) return {};
  Entry& entry = entries.at(static_cast<std::size_t>(set)).at(known - rule_types.begin());
  std::call_once(entry.read, [&] {
    const auto& [name, content] = files.at(static_cast<std::size_t>(set));
    Source source{std::string(name), std::string(content)};
    for (std::size_t at = 0; (at = source.text.find(": f32", at)) != std::string::npos; ++at)
      source.text.replace(at + 2, info(DType::f32).name.size(), info(type).name);
    std::vector<Ranks> proved;
    for (std::size_t left = 0; set == RuleSet::permutes && left <= max_batch_rank; ++left) {
      for (std::size_t right = 0; right <= max_batch_rank; ++right) proved.push_back({{"P", left}, {"Q", right}});
    }
    for (RuleText& text : read_rules(source)) entry.rules.emplace_back(std::move(text), proved);
  });
  return entry.rules;
}

}  // namespace stridewise::lowering
