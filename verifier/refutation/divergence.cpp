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

std::string number_text(DType type, Number value) {
  return type == DType::f64 || !is_float(type) ? fmt::format("{}", static_cast<double>(value))
                                               : fmt::format("{}", static_cast<float>(value));
}

/// One graph as its user knows it.
struct Outline {
  explicit Outline(const Graph& whole) : graph(whole), site(site_at(whole, std::nullopt)) {
    for (std::size_t position = 0; position < graph.size(); ++position) {
      const Node& node = graph[NodeId{position}];
      nodes.emplace(node.name.empty() ? name_of(NodeId{position}) : node.name, NodeId{position});
    }
    const std::vector<bool> live = live_nodes(graph);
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

  /// Marks the origins that lead to `result` and whose values the other graph never comes back to.
  void mark_differing(const Outline& other, NodeId result) {
    std::multimap<Int, const Sketch*> theirs;
    for (const auto& [id, sketch] : other.sketches) theirs.emplace(sketch.count, &sketch);
    const std::size_t count = site.origins.size();
    std::vector<bool> leads(count);
    std::vector<bool> healed(count);
    for (std::size_t position = count; position-- > 0;) {
      const Origin& origin = site.origins[position];
      const bool is_last = std::ranges::count(origin.results, result) > 0;
      if (!is_last && !leads[position]) continue;
      bool unmatched = is_last;
      bool telling = false;
      for (const std::string& tensor : origin.outputs) {
        const Sketch* own = sketch(tensor);
        if (own == nullptr) continue;
        const auto [from, to] = theirs.equal_range(own->count);
        unmatched |= std::none_of(from, to, [&](const auto& entry) { return own->has_elements_of(*entry.second); });
        telling |= own->is_telling;
      }
      site.differs[position] = unmatched && !healed[position] &&
                               !std::ranges::all_of(origin.outputs, [&](auto& tensor) { return is_literal(tensor); });
      for (const std::string& tensor : origin.inputs) {
        if (!maker(tensor)) continue;
        leads[*maker(tensor)] = true;
        if (healed[position] || (!unmatched && telling)) healed[*maker(tensor)] = true;
      }
      if (is_last) site.first = position;
    }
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

  /// Its name, with its value if that is short.
  [[nodiscard]] std::string shown(const std::string& tensor) const {
    const Node* held = node(tensor);
    if (held != nullptr && held->is("constant")) return argument_text(held->arguments[0]);
    const Stored* data = held == nullptr ? nullptr : held->stored();
    if (data == nullptr || data->count() > max_printed_elements) return "'" + tensor + "'";
    std::vector<std::string> elements;
    for (Int at = 0; at < data->count(); ++at) elements.push_back(number_text(data->type, (*data)[at]));
    return data->shape.empty() ? elements[0] : fmt::format("[{}]", fmt::join(elements, ", "));
  }

  [[nodiscard]] std::string call() const {
    std::vector<std::string> parts;
    for (const std::string& tensor : first().inputs) parts.push_back(shown(tensor));
    for (const auto& [name, value] : first().attributes) parts.push_back(name + "=" + value);
    return fmt::format("{}({})", first().op, fmt::join(parts, ", "));
  }

  const Graph& graph;
  Site site;
  std::map<std::string, std::size_t> makers;
  std::map<std::string, NodeId> nodes;
  Sketches sketches;
};

class Locator {
 public:
  Locator(ModelPair& pair, const Sighting& sighting) : before_(pair.graph(original)), after_(pair.graph(rewritten)) {
    std::array sketches{std::move(before_.sketches), std::move(after_.sketches)};
    take_sketches(pair, sighting.experiment, sketches);
    before_.sketches = std::move(sketches[original]);
    after_.sketches = std::move(sketches[rewritten]);
  }

  Divergence locate(const Counterexample& found) {
    if (found.output < std::min(before_.graph.outputs.size(), after_.graph.outputs.size())) {
      before_.mark_differing(after_, before_.graph.outputs[found.output]);
      after_.mark_differing(before_, after_.graph.outputs[found.output]);
    }
    if (found.undefined_at && after_.graph.origin_at(*found.undefined_at) != nullptr) {
      after_.site.first = found.undefined_at->line - 1;
      before_.site.first = namesake(after_.first());
    } else {
      start_at_first_namesakes();
    }
    std::vector<std::string> differences;
    if (before_.site.first && after_.site.first) {
      while (step_back()) {
      }
      differences = described();
    }
    return {std::move(before_.site), std::move(after_.site), std::move(differences)};
  }

 private:
  /// The origin of BEFORE that makes a tensor of the same name, or else has the same name itself.
  [[nodiscard]] Position namesake(const Origin& origin) const {
    if (after_.graph.origins.empty() && origin.outputs[0].starts_with('%')) return std::nullopt;
    for (const std::string& tensor : origin.outputs) {
      if (before_.maker(tensor)) return before_.maker(tensor);
    }
    const std::vector<Origin>& origins = before_.site.origins;
    const auto found = std::ranges::find(origins, origin.name, &Origin::name);
    return found == origins.end() || found->op != origin.op ? Position() : Position(found - origins.begin());
  }

  void start_at_first_namesakes() {
    for (std::size_t position = 0; position < after_.site.differs.size(); ++position) {
      if (!after_.differs(position)) continue;
      const Position twin = namesake(after_.site.origins[position]);
      if (!before_.differs(twin)) continue;
      before_.site.first = twin;
      after_.site.first = position;
      return;
    }
  }

  [[nodiscard]] bool tensors_differ(const std::string& left, const std::string& right) const {
    const Sketch* a = before_.sketch(left);
    const Sketch* b = after_.sketch(right);
    return a != nullptr && b != nullptr && (a->shape != b->shape || !a->has_elements_of(*b));
  }

  [[nodiscard]] bool same_form() const {
    return before_.first().op == after_.first().op && before_.first().inputs.size() == after_.first().inputs.size();
  }

  /// Moves to the makers of a pair of operands that differ. False once the place is found.
  bool step_back() {
    if (!same_form()) {
      const std::pair start(before_.site.first, after_.site.first);
      before_.go_to_earliest();
      after_.go_to_earliest();
      return start != std::pair(before_.site.first, after_.site.first) && same_form();
    }
    if (before_.first().attributes != after_.first().attributes && !has_differing_operands()) return false;
    for (std::size_t which = 0; which < before_.first().inputs.size(); ++which) {
      const std::string& left = before_.first().inputs[which];
      const std::string& right = after_.first().inputs[which];
      const Position a = before_.is_literal(left) ? std::nullopt : before_.maker(left);
      const Position b = after_.is_literal(right) ? std::nullopt : after_.maker(right);
      const bool known = before_.sketch(left) != nullptr && after_.sketch(right) != nullptr;
      if (known && !tensors_differ(left, right)) continue;
      const bool reshaped = known && a && b && before_.sketch(left)->shape != after_.sketch(right)->shape &&
                            before_.site.origins[*a].op == after_.site.origins[*b].op;
      if (reshaped || (before_.differs(a) && after_.differs(b))) {
        before_.site.first = a;
        after_.site.first = b;
        return true;
      }
      if (!before_.differs(a) && !after_.differs(b)) continue;
      // One graph has nodes here that the other lacks.
      Outline& longer = before_.differs(a) ? before_ : after_;
      longer.site.first = before_.differs(a) ? a : b;
      longer.go_to_earliest();
      surplus_ = &longer;
      return false;
    }
    return false;
  }

  [[nodiscard]] bool has_differing_operands() const {
    const auto any_differs = [](const Outline& outline) {
      return std::ranges::any_of(outline.first().inputs,
                                 [&](const std::string& tensor) { return outline.differs(outline.maker(tensor)); });
    };
    return any_differs(before_) && any_differs(after_);
  }

  [[nodiscard]] std::optional<std::string> operand_difference(std::size_t which) const {
    const std::string& left = before_.first().inputs[which];
    const std::string& right = after_.first().inputs[which];
    const Stored* a = before_.node(left) == nullptr ? nullptr : before_.node(left)->stored();
    const Stored* b = after_.node(right) == nullptr ? nullptr : after_.node(right)->stored();
    if (a != nullptr && b != nullptr && a->type == b->type && a->shape == b->shape &&
        a->count() > max_printed_elements) {
      const ChangedElements changed = changed_elements(*a, *b);
      if (changed.count == 0) return std::nullopt;
      return fmt::format("the weight '{}' differs in {} of {} elements, most at [{}]: {} before, {} after", right,
                         changed.count, a->count(), fmt::join(index_of(changed.greatest, a->shape), ", "),
                         number_text(a->type, (*a)[changed.greatest]), number_text(b->type, (*b)[changed.greatest]));
    }
    const std::string from = before_.shown(left);
    const std::string to = after_.shown(right);
    const bool spelt_out = !from.starts_with('\'') && !to.starts_with('\'');
    const bool comparable = before_.sketch(left) != nullptr && after_.sketch(right) != nullptr;
    if (spelt_out ? from == to : comparable ? !tensors_differ(left, right) : from == to) return std::nullopt;
    if (from == to) return fmt::format("operand {}, {}, has other values", which, from);
    return fmt::format("operand {} is {} before and {} after", which, from, to);
  }

  static void compare_attributes(const std::vector<std::pair<std::string, std::string>>& left,
                                 const std::vector<std::pair<std::string, std::string>>& right,
                                 std::vector<std::string>& lines) {
    std::map<std::string, std::array<std::string, 2>> values;
    for (const auto& [name, value] : left) values[name][original] = value;
    for (const auto& [name, value] : right) values[name][rewritten] = value;
    for (auto& [name, both] : values) {
      if (both[original] == both[rewritten]) continue;
      for (std::string& value : both) {
        if (value.size() > max_printed_argument) value = value.substr(0, max_printed_argument) + "...";
        if (value.empty()) value = "left out";
      }
      lines.push_back(fmt::format("{} is {} before and {} after", name, both[original], both[rewritten]));
    }
  }

  [[nodiscard]] std::vector<std::string> described() const {
    if (surplus_ != nullptr)
      return {fmt::format("only the {} graph computes {}", surplus_ == &before_ ? "original" : "rewritten",
                          surplus_->call())};
    if (!same_form()) return {fmt::format("{} becomes {}", before_.call(), after_.call())};
    std::vector<std::string> lines;
    compare_attributes(before_.first().attributes, after_.first().attributes, lines);
    for (std::size_t which = 0; which < before_.first().inputs.size(); ++which) {
      if (std::optional<std::string> line = operand_difference(which)) lines.push_back(std::move(*line));
    }
    const Node* a = before_.node(before_.first().outputs.at(0));
    const Node* b = after_.node(after_.first().outputs.at(0));
    if (a == nullptr || b == nullptr) return lines;
    // Operands that the reader turned into sizes show only here.
    if (lines.empty() && a->op == b->op && a->op != nullptr)
      compare_attributes(attributes_of(*a), attributes_of(*b), lines);
    if (a->shape != b->shape && (lines.empty() || !lines.back().starts_with("shape is")))
      lines.push_back(fmt::format("the result is {} before and {} after", to_string(a->shape), to_string(b->shape)));
    return lines;
  }

  Outline before_;
  Outline after_;
  const Outline* surplus_ = nullptr;
};

}  // namespace

Divergence locate(ModelPair& pair, const Sighting& sighting) {
  return Locator(pair, sighting).locate(sighting.counterexample);
}

}  // namespace stridewise
