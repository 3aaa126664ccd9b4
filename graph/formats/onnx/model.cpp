#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>
#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::onnx {
namespace {

/// In the order of DType.
constexpr std::array<int, 15> type_codes{11, 1, 10, 16, 17, 19, 3, 5, 6, 7, 2, 4, 12, 13, 9};

constexpr Int max_elements_shown = 8;

std::vector<std::string> names_captured(const Body& body) {
  std::unordered_set<std::string> own{""};
  for (const ValueInfo& input : body.inputs) own.insert(input.name);
  for (const Constant& initializer : body.initializers) own.insert(initializer.name);
  for (const Operation& node : body.nodes) own.insert(node.outputs.begin(), node.outputs.end());
  std::vector<std::string> captured;
  const auto read = [&](const std::string& name) {
    if (own.insert(name).second) captured.push_back(name);
  };
  for (const Operation& node : body.nodes) std::ranges::for_each(names_read(node), read);
  for (const ValueInfo& output : body.outputs) read(output.name);
  return captured;
}

std::string described(const Constant& constant) {
  if (!constant.data) return "a tensor";
  const Stored& data = *constant.data;
  std::vector<double> values;
  for (Int position = 0; position < std::min(data.count(), max_elements_shown); ++position)
    values.push_back(static_cast<double>(data[position]));
  return fmt::format("{}[{}] {{{}{}}}", info(data.type).name, fmt::join(data.shape, ", "), fmt::join(values, ", "),
                     data.count() > max_elements_shown ? ", ..." : "");
}

std::string described(const BodyPointer& body) { return fmt::format("a graph of {} nodes", body->nodes.size()); }
std::string described(const Encoded& message) { return fmt::format("{} bytes", message.bytes.size()); }
std::string described(const auto& item) { return fmt::to_string(item); }
template <class Item>
std::string described(const std::vector<Item>& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

std::optional<DType> type_of_code(Int code) {
  const auto* found = std::ranges::find(type_codes, code);
  return found == type_codes.end() ? std::nullopt : std::optional(static_cast<DType>(found - type_codes.begin()));
}

int code_of(DType type) { return type_codes.at(static_cast<std::size_t>(type)); }

std::vector<std::string> names_read(const Operation& node) {
  std::vector<std::string> names = node.inputs;
  for (const Attribute& attribute : node.attributes) {
    const auto* body = attribute.as<BodyPointer>();
    for (std::string& name : body != nullptr ? names_captured(**body) : std::vector<std::string>()) {
      if (std::find(names.begin() + std::ssize(node.inputs), names.end(), name) == names.end())
        names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<std::size_t> topological_order(const Body& body) {
  std::unordered_map<std::string_view, std::size_t> producers(body.nodes.size());
  for (std::size_t position = 0; position < body.nodes.size(); ++position) {
    for (const std::string& output : body.nodes[position].outputs) {
      if (!output.empty() && !producers.emplace(output, position).second)
        throw Error(fmt::format("two nodes compute '{}'", output));
    }
  }
  enum class State { waiting, open, done };
  std::vector<State> states(body.nodes.size());
  std::vector<std::size_t> order;
  std::vector<std::size_t> stack;
  for (std::size_t root = body.nodes.size(); root-- > 0;) stack.push_back(root);
  while (!stack.empty()) {
    const std::size_t position = stack.back();
    if (states[position] != State::waiting) {
      if (std::exchange(states[position], State::done) == State::open) order.push_back(position);
      stack.pop_back();
      continue;
    }
    states[position] = State::open;
    for (const std::string& name : names_read(body.nodes[position])) {
      const auto producer = producers.find(name);
      if (producer == producers.end()) continue;
      if (states[producer->second] == State::open)
        throw Error(fmt::format("the graph has a cycle: '{}' depends on itself", name));
      if (states[producer->second] == State::waiting) stack.push_back(producer->second);
    }
  }
  return order;
}

const std::string& label_of(const Operation& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

std::string value_text(const Attribute& attribute) {
  return std::visit([](const auto& value) { return described(value); }, attribute.value);
}

}  // namespace stridewise::onnx
