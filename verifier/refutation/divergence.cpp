#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/refutation/divergence.hpp>
#include <stridewise/verifier/refutation/sketch.hpp>
#include <stridewise/verifier/refutation/weights.hpp>

namespace stridewise {
namespace {

constexpr Int max_printed_elements = 8;
constexpr std::size_t max_printed_argument = 160;

using Position = std::optional<std::size_t>;
using Attributes = std::vector<std::pair<std::string, std::string>>;
using Lines = std::vector<std::string>;

std::string shortened(const std::string& text) {
  return text.size() > max_printed_argument ? text.substr(0, max_printed_argument) + "..." : text;
}

std::string number_text(DType type, Number value) {
  return type == DType::f64 || !is_float(type) ? fmt::format("{}", static_cast<double>(value))
                                               : fmt::format("{}", static_cast<float>(value));
}

/// One graph as its user knows it.
struct Outline {
  explicit Outline(const Graph& whole) : graph(whole), site(site_at(whole, std::nullopt)) {
    const std::vector<bool> live = live_nodes(graph);
    for (std::size_t position = 0; position < graph.size(); ++position) {
      const Node& node = graph[NodeId{position}];
      nodes.emplace(node.name.empty() ? name_of(NodeId{position}) : node.name, NodeId{position});
      if (node.stored() != nullptr && live[position]) sketches[NodeId{position}];
    }
    for (std::size_t position = 0; position < site.origins.size(); ++position) {
      const Origin& origin = site.origins[position];
      for (std::size_t which = 0; which < origin.outputs.size(); ++which) {
        makers[origin.outputs[which]] = position;
        const std::optional<NodeId> id = which < origin.results.size() ? origin.results[which] : std::nullopt;
        if (!id) continue;
        nodes.insert_or_assign(origin.outputs[which], *id);
        if (live[static_cast<std::size_t>(*id)] && graph[*id].loop_variables.empty()) sketches[*id];
      }
    }
    for (const NodeId id : graph.inputs) sketches[id];
  }

  [[nodiscard]] Position maker(const std::string& tensor) const {
    return makers.contains(tensor) ? Position(makers.at(tensor)) : std::nullopt;
  }
  [[nodiscard]] const Node* node(const std::string& tensor) const {
    return nodes.contains(tensor) ? &graph[nodes.at(tensor)] : nullptr;
  }
  [[nodiscard]] const Stored* stored(const std::string& tensor) const {
    return node(tensor) == nullptr ? nullptr : node(tensor)->stored();
  }
  [[nodiscard]] const Sketch* sketch(const std::string& tensor) const {
    const auto found = nodes.contains(tensor) ? sketches.find(nodes.at(tensor)) : sketches.end();
    return found == sketches.end() ? nullptr : &found->second;
  }
  [[nodiscard]] const Origin& first() const { return site.origins[*site.first]; }

  /// A tensor that is written out in the file, or that one op makes of nothing, such as a Constant.
  [[nodiscard]] bool is_literal(const std::string& tensor) const {
    const Node* held = node(tensor);
    if (held != nullptr && (held->stored() != nullptr || held->is("constant"))) return true;
    return maker(tensor) ? site.origins[*maker(tensor)].inputs.empty() : held == nullptr;
  }

  /// Going back from `result`, marks the origins that are not `matched` and lead to none that is.
  std::vector<bool> never_matched(NodeId result, const std::function<bool(const std::string&)>& matched) {
    const std::size_t count = site.origins.size();
    std::vector<bool> marked(count);
    std::vector<bool> leads(count);
    std::vector<bool> healed(count);
    for (std::size_t position = count; position-- > 0;) {
      const Origin& origin = site.origins[position];
      const bool is_last = std::ranges::count(origin.results, result) > 0;
      if (!is_last && !leads[position]) continue;
      if (is_last) site.first = position;
      bool unmatched = is_last;
      bool telling = false;
      for (const std::string& tensor : origin.outputs) {
        if (sketch(tensor) == nullptr || is_literal(tensor)) continue;
        unmatched |= !matched(tensor);
        telling |= sketch(tensor)->is_telling;
      }
      marked[position] = unmatched && !healed[position];
      for (const std::string& tensor : origin.inputs) {
        // What only takes a tensor's shape says nothing of its values.
        if (!maker(tensor) || (site.carries_input[*maker(tensor)] && !site.carries_input[position])) continue;
        leads[*maker(tensor)] = true;
        if (healed[position] || (!unmatched && telling)) healed[*maker(tensor)] = true;
      }
    }
    return marked;
  }

  void mark_differing(const Outline& other, NodeId result) {
    std::map<Int, std::vector<Sketch>> theirs;
    for (const auto& [id, sketch] : other.sketches) theirs[sketch.count].push_back(sketch);
    site.differs = never_matched(result, [&](const std::string& tensor) {
      const Sketch& own = *sketch(tensor);
      return own.is_among(theirs[own.count]);
    });
  }

  [[nodiscard]] bool differs(Position position) const { return position && site.differs[*position]; }

  /// Goes back along operands that differ, for as long as there is one.
  void go_to_earliest() {
    for (bool moved = site.first.has_value(); moved;) {
      const std::vector<std::string>& inputs = first().inputs;
      const auto next = std::ranges::find_if(inputs, [&](const std::string& tensor) { return differs(maker(tensor)); });
      moved = next != inputs.end();
      if (moved) site.first = maker(*next);
    }
  }

  /// The maker of a tensor that is no literal, passing over ops that do nothing, such as a Cast to the same type.
  [[nodiscard]] Position real_maker(const std::string& tensor) const {
    if (is_literal(tensor) || !maker(tensor)) return std::nullopt;
    const std::string& source = site.origins[*maker(tensor)].inputs.front();
    return node(source) == node(tensor) && real_maker(source) ? real_maker(source) : maker(tensor);
  }

  /// The maker of the tensor, and those before it whose results have the same elements in the same order.
  [[nodiscard]] std::vector<std::size_t> makers_of_elements(std::string tensor) const {
    std::vector<std::size_t> chain;
    for (const Sketch* own = sketch(tensor);
         sketch(tensor) != nullptr && !is_literal(tensor) && maker(tensor) && sketch(tensor)->has_elements_of(*own);)
      tensor = site.origins[chain.emplace_back(*maker(tensor))].inputs.front();
    return chain;
  }

  /// Its name, or its value if that is short.
  [[nodiscard]] std::string shown(const std::string& tensor) const {
    const Node* held = node(tensor);
    if (held != nullptr && held->is("constant")) return argument_text(held->arguments[0]);
    const Stored* data = stored(tensor);
    if (data == nullptr || data->count() > max_printed_elements) return "'" + tensor + "'";
    std::vector<std::string> elements;
    elements.reserve(data->count());
    for (Int at = 0; at < data->count(); ++at) elements.push_back(number_text(data->type, (*data)[at]));
    return data->shape.empty() ? elements[0] : fmt::format("[{}]", fmt::join(elements, ", "));
  }

  /// Operands that the reader turned into sizes show only among these.
  [[nodiscard]] Attributes lowered_attributes() const {
    const Node* result = first().outputs.empty() ? nullptr : node(first().outputs[0]);
    const bool has_sizes = std::ranges::any_of(first().inputs, [&](auto& tensor) { return node(tensor) == nullptr; });
    return result == nullptr || result->operands.empty() || !has_sizes ? Attributes() : attributes_of(*result);
  }

  [[nodiscard]] std::string call() const {
    std::vector<std::string> parts;
    const Attributes lowered = lowered_attributes();
    for (const std::string& tensor : first().inputs) {
      if (lowered.empty() || node(tensor) != nullptr) parts.push_back(shown(tensor));
    }
    for (const auto& [name, value] : lowered.empty() ? first().attributes : lowered)
      parts.push_back(name + "=" + shortened(value));
    return fmt::format("{}({})", first().op, fmt::join(parts, ", "));
  }

  const Graph& graph;
  Site site;
  std::map<std::string, std::size_t> makers;
  std::map<std::string, NodeId> nodes;
  Sketches sketches;
};

/// With `one_sided` it gives those that one side leaves out, which most often has the default.
void compare_attributes(const Attributes& left, const Attributes& right, bool one_sided, Lines& lines) {
  std::map<std::string, std::array<std::string, 2>> values;
  for (const auto& [name, value] : left) values[name][original] = value;
  for (const auto& [name, value] : right) values[name][rewritten] = value;
  for (const auto& [name, both] : values) {
    if (both[original] == both[rewritten] || (both[original].empty() || both[rewritten].empty()) != one_sided) continue;
    const auto text = [](const std::string& value) { return value.empty() ? "left out" : shortened(value); };
    lines.push_back(fmt::format("{} is {} before and {} after", name, text(both[original]), text(both[rewritten])));
  }
}

class Locator {
 public:
  Locator(ModelPair& pair, const Experiment& experiment)
      : before_(pair.graph(original)), after_(pair.graph(rewritten)) {
    std::array sketches{std::move(before_.sketches), std::move(after_.sketches)};
    take_sketches(pair, experiment, sketches);
    before_.sketches = std::move(sketches[original]);
    after_.sketches = std::move(sketches[rewritten]);
  }

  Divergence locate(const Counterexample& found) {
    if (found.undefined_at && after_.graph.origin_at(*found.undefined_at) != nullptr) {
      after_.site.first = found.undefined_at->line - 1;
      before_.site.first = namesake(after_.first());
    } else if (const bool at_inputs = found.undefined_at && found.undefined_at->line == 0;
               !at_inputs && found.output < std::min(before_.graph.outputs.size(), after_.graph.outputs.size())) {
      before_.mark_differing(after_, before_.graph.outputs[found.output]);
      after_.mark_differing(before_, after_.graph.outputs[found.output]);
      start_at_first_namesakes();
    }
    Lines differences;
    if (before_.site.first && after_.site.first) {
      for (bool moved = true; moved;) moved = step_back();
      differences = described();
    }
    return {std::move(before_.site), std::move(after_.site), std::move(differences)};
  }

 private:
  /// The origin of BEFORE that makes a tensor of the same name, or else has the same name and op itself.
  [[nodiscard]] Position namesake(const Origin& origin) const {
    for (const std::string& tensor : origin.outputs) {
      if (node_named(tensor) || tensor.starts_with('@')) return std::nullopt;  // These are only numbers.
      if (before_.maker(tensor)) return before_.maker(tensor);
    }
    const std::vector<Origin>& origins = before_.site.origins;
    const auto found = std::ranges::find(origins, origin.name, &Origin::name);
    return found == origins.end() || found->op != origin.op ? Position() : Position(found - origins.begin());
  }

  void start_at_first_namesakes() {
    for (std::size_t position = 0; position < after_.site.differs.size(); ++position) {
      const Position twin = after_.differs(position) ? namesake(after_.site.origins[position]) : std::nullopt;
      if (!before_.differs(twin)) continue;
      before_.site.first = twin;
      after_.site.first = position;
      return;
    }
  }

  [[nodiscard]] bool are_comparable(const std::string& left, const std::string& right) const {
    return before_.sketch(left) != nullptr && after_.sketch(right) != nullptr;
  }

  [[nodiscard]] bool are_equal(const std::string& left, const std::string& right) const {
    return are_comparable(left, right) && before_.sketch(left)->shape == after_.sketch(right)->shape &&
           before_.sketch(left)->has_elements_of(*after_.sketch(right));
  }

  [[nodiscard]] bool same_op() const { return before_.first().op == after_.first().op; }
  [[nodiscard]] std::size_t common_operands() const {
    return std::min(before_.first().inputs.size(), after_.first().inputs.size());
  }

  /// Whether the operand of BEFORE is one of AFTER's, in any position.
  [[nodiscard]] bool is_kept(const std::string& left) const {
    return std::ranges::any_of(after_.first().inputs, [&](const std::string& right) { return are_equal(left, right); });
  }

  /// Moves BEFORE to its first differing origin that reads an activation that AFTER's reads, if there is one.
  bool go_to_reader_of_same_operand() {
    for (std::size_t position = 0; position < before_.site.origins.size(); ++position) {
      const auto is_shared = [&](const std::string& tensor) {
        const Position maker = before_.maker(tensor);
        return maker && before_.site.carries_input[*maker] && is_kept(tensor) && before_.sketch(tensor)->is_telling;
      };
      if (!before_.differs(position) || std::ranges::none_of(before_.site.origins[position].inputs, is_shared))
        continue;
      before_.site.first = position;
      return true;
    }
    return false;
  }

  /// Moves to the makers of a pair of operands that differ. False once the place is found.
  bool step_back() {
    if (!same_op()) {
      const std::pair start(before_.site.first, after_.site.first);
      after_.go_to_earliest();
      if (!go_to_reader_of_same_operand()) before_.go_to_earliest();
      return start != std::pair(before_.site.first, after_.site.first) && same_op();
    }
    for (std::size_t which = 0; which < common_operands(); ++which) {
      const std::string& left = before_.first().inputs[which];
      const std::string& right = after_.first().inputs[which];
      if (!are_comparable(left, right) || is_kept(left)) continue;
      const Position a = before_.real_maker(left);
      const Position b = after_.real_maker(right);
      const bool alike = a && b && before_.site.origins[*a].op == after_.site.origins[*b].op;
      if (alike || (before_.differs(a) && after_.differs(b))) {
        before_.site.first = a;
        after_.site.first = b;
        return true;
      }
      if (!before_.differs(a) && !after_.differs(b)) continue;
      // One graph computes more here. The other has either lost that, or changed the node that it was fused into.
      const bool before_is_longer = before_.differs(a);
      Outline& longer = before_is_longer ? before_ : after_;
      longer.site.first = before_is_longer ? a : b;
      longer.go_to_earliest();
      surplus_ = &longer;
      if (!before_is_longer || after_.graph.origins.empty()) return false;
      for (const std::size_t maker : after_.makers_of_elements(right)) {
        const Position twin = namesake(after_.site.origins[maker]);
        if (twin && before_.site.origins[*twin].op == after_.site.origins[maker].op) break;
        after_.site.first = maker;
        surplus_ = nullptr;
      }
      return false;
    }
    return false;
  }

  /// Each weight of AFTER's node, with BEFORE's of the same name or else in the same position.
  void compare_weights(Lines& lines) const {
    for (std::size_t which = 0; which < after_.first().inputs.size(); ++which) {
      const std::string& own = after_.first().inputs[which];
      const std::string& name =
          before_.stored(own) != nullptr || which >= common_operands() ? own : before_.first().inputs[which];
      const Stored* a = before_.stored(name);
      const Stored* b = after_.stored(own);
      if (a == nullptr || b == nullptr || a->type != b->type || a->shape != b->shape ||
          a->count() <= max_printed_elements)
        continue;
      const auto [count, greatest] = changed_elements(*a, *b);
      // A weight into which something was folded differs throughout.
      if (count == 0 || (!lines.empty() && count > a->count() / 2)) continue;
      lines.push_back(fmt::format("the weight '{}' differs in {} of {} elements, most at [{}]: {} before, {} after",
                                  name, count, a->count(), fmt::join(index_of(greatest, a->shape), ", "),
                                  number_text(a->type, (*a)[greatest]), number_text(b->type, (*b)[greatest])));
    }
  }

  void compare_operands(Lines& lines) const {
    for (std::size_t which = 0; which < common_operands(); ++which) {
      const std::string& left = before_.first().inputs[which];
      const std::string& right = after_.first().inputs[which];
      const std::string from = before_.shown(left);
      const std::string to = after_.shown(right);
      const bool spelt_out = !from.starts_with('\'') && !to.starts_with('\'');
      const bool weights = before_.stored(left) != nullptr && after_.stored(right) != nullptr;
      if (weights && !spelt_out && !lines.empty()) continue;
      if (spelt_out ? from == to : !are_comparable(left, right) || are_equal(left, right)) continue;
      lines.push_back(from == to ? fmt::format("operand {}, {}, has other values", which, from)
                                 : fmt::format("operand {} is {} before and {} after", which, from, to));
    }
    if (before_.first().inputs.size() != after_.first().inputs.size())
      lines.push_back(fmt::format("it has {} operands before and {} after", before_.first().inputs.size(),
                                  after_.first().inputs.size()));
  }

  [[nodiscard]] Lines described() const {
    if (surplus_ != nullptr) {
      return {fmt::format("only the {} graph computes {}", surplus_ == &before_ ? "original" : "rewritten",
                          surplus_->call())};
    }
    Lines lines;
    compare_attributes(before_.first().attributes, after_.first().attributes, false, lines);
    if (!same_op()) {
      compare_weights(lines);
      lines.push_back(fmt::format("{} becomes {}", before_.call(), after_.call()));
      return lines;
    }
    if (lines.empty()) compare_attributes(before_.lowered_attributes(), after_.lowered_attributes(), false, lines);
    compare_weights(lines);
    compare_operands(lines);
    if (lines.empty()) compare_attributes(before_.first().attributes, after_.first().attributes, true, lines);
    if (!lines.empty() || before_.first().outputs.empty() || after_.first().outputs.empty()) return lines;
    const Node* a = before_.node(before_.first().outputs[0]);
    const Node* b = after_.node(after_.first().outputs[0]);
    if (a != nullptr && b != nullptr && a->shape != b->shape)
      lines.push_back(fmt::format("the result is {} before and {} after", to_string(a->shape), to_string(b->shape)));
    return lines;
  }

  Outline before_;
  Outline after_;
  const Outline* surplus_ = nullptr;
};

}  // namespace

Divergence locate(ModelPair& pair, const Experiment& experiment, const Counterexample& found) {
  return Locator(pair, experiment).locate(found);
}

}  // namespace stridewise
