// Each step keeps the type and the shape of every value that is left, or fixes a symbol, so the model stays valid.
#include <algorithm>

#include <stridewise/algebra/substitution.hpp>
#include <stridewise/fuzz/specimen.hpp>

namespace stridewise::fuzz {
namespace {

class Shrinker {
 public:
  explicit Shrinker(const Specimen& specimen) : from_(specimen), outputs_(specimen.outputs()) {
    fewer_outputs();
    for (std::size_t position = 0; position < from_.model.graph.nodes.size(); ++position) without_node(position);
    fewer_symbols();
    if (from_.annotated) add(outputs_, [](Specimen& next) { next.annotated = false; });
  }

  std::vector<Specimen> found;

 private:
  void add(const std::vector<std::string>& outputs, const std::function<void(Specimen&)>& edit = nullptr) {
    Specimen& next = found.emplace_back(from_);
    if (edit) edit(next);
    next.keep(outputs);
  }

  [[nodiscard]] const Value* value_of(const std::string& name) const {
    const auto entry = from_.values.find(name);
    return entry == from_.values.end() ? nullptr : &entry->second;
  }

  [[nodiscard]] bool is_output(const std::string& name) const { return std::ranges::count(outputs_, name) != 0; }

  void fewer_outputs() {
    for (const onnx::Operation& node : from_.model.graph.nodes) {
      for (const std::string& name : node.outputs) {
        if (value_of(name) == nullptr || outputs_ == std::vector{name}) continue;
        add({name});
        if (outputs_.size() == 1 && found.back().model.graph.nodes.size() == from_.model.graph.nodes.size())
          found.pop_back();
      }
    }
    for (const std::string& name : outputs_.size() > 2 ? outputs_ : std::vector<std::string>()) {
      std::vector<std::string> others = outputs_;
      std::erase(others, name);
      add(others);
    }
  }

  void without_node(std::size_t position) {
    const onnx::Operation& node = from_.model.graph.nodes[position];
    const auto erase = [&](Specimen& next) {
      next.model.graph.nodes.erase(next.model.graph.nodes.begin() + static_cast<std::ptrdiff_t>(position));
    };
    const Value* result = value_of(node.outputs[0]);
    if (result == nullptr) return;
    const bool is_last = std::ranges::any_of(node.outputs, [&](const std::string& name) { return is_output(name); });
    // Its results become inputs.
    if (!is_last &&
        std::ranges::all_of(node.outputs, [&](const auto& name) { return can_declare(value_of(name)->shape); }))
      add(outputs_, erase);
    if (node.outputs.size() > 1) return;
    for (const std::string& name : node.inputs) {
      const Value* operand = value_of(name);
      if (operand == nullptr) continue;
      if (is_last && outputs_.size() > 1 && !is_output(name) &&
          std::ranges::count(from_.model.graph.inputs, name, &onnx::ValueInfo::name) == 0) {
        std::vector<std::string> earlier = outputs_;
        std::ranges::replace(earlier, result->name, name);
        add(earlier);
        if (found.back().model.graph.nodes.size() == from_.model.graph.nodes.size()) found.pop_back();
      }
      if (operand->type != result->type || operand->shape != result->shape) continue;
      if (!is_last) {
        add(outputs_, [&](Specimen& next) {
          for (onnx::Operation& reader : next.model.graph.nodes)
            std::ranges::replace(reader.inputs, result->name, name);
        });
      }
      if (node.op != plainest_op && result->type != DType::boolean) {
        add(outputs_, [&](Specimen& next) {
          next.model.graph.nodes[position] = {
              .op = plainest_op, .inputs = {name}, .outputs = node.outputs, .name = node.name};
        });
      }
    }
  }

  void fewer_symbols() {
    Symbols symbols;
    for (const auto& [name, value] : from_.values) {
      for (const Size& size : value.shape) symbols.merge(symbols_of(size));
    }
    for (const std::string& symbol : symbols) {
      for (const Int number : {2, 1, 3}) {
        add(outputs_, [&](Specimen& next) {
          for (auto& [name, value] : next.values) {
            for (Size& size : value.shape) size = substitute(size, Substitution{{symbol, number}});
          }
        });
      }
    }
  }

  const Specimen& from_;
  std::vector<std::string> outputs_;
};

}  // namespace

std::vector<Specimen> simplifications(const Specimen& specimen) {
  std::multimap<std::size_t, Specimen> by_nodes;
  Shrinker shrinker(specimen);
  for (Specimen& next : shrinker.found) by_nodes.emplace(next.model.graph.nodes.size(), std::move(next));
  std::vector<Specimen> sorted;
  sorted.reserve(by_nodes.size());
  for (auto& [nodes, next] : by_nodes) sorted.push_back(std::move(next));
  return sorted;
}

}  // namespace stridewise::fuzz
