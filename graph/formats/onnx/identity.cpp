#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx/identity.hpp>
#include <stridewise/graph/formats/onnx/signatures.hpp>

namespace stridewise::onnx {
namespace {

bool is_random(const Operation& node, bool training) {
  const std::string& op = node.op;
  return op.starts_with("Random") || op == "Bernoulli" || op == "Multinomial" || op == "Sampling" ||
         (op.ends_with("Dropout") && training);
}

/// Also true of what cannot be looked into.
bool may_be_random(const Operation& node, bool training) {
  return is_random(node, training) || std::ranges::any_of(node.attributes, [](const Attribute& attribute) {
           const auto* body = attribute.as<BodyPointer>();
           const auto is_inner_random = [](const Operation& inner) { return may_be_random(inner, true); };
           return attribute.as<Encoded>() != nullptr ||
                  (body != nullptr && std::ranges::any_of((*body)->nodes, is_inner_random));
         });
}

bool is_recurrent(const Operation& node) {
  return node.domain.empty() && (node.op == "GRU" || node.op == "LSTM" || node.op == "RNN");
}

/// Drops what has no bearing on the results, in the node's bodies too, and gathers the domains in use.
void strip(Operation& node, const Opsets& opsets, std::set<std::string>& domains) {
  domains.insert(node.domain);
  node.name.clear();
  const Operation given = node;
  std::erase_if(node.attributes, [&](const Attribute& attribute) {
    return opsets.contains(node.domain) &&
           std::ranges::count(given.attributes, attribute.name, &Attribute::name) == 1 &&
           restates_default(given, opsets.at(node.domain), attribute);
  });
  std::ranges::stable_sort(node.attributes, {}, &Attribute::name);
  for (Attribute& attribute : node.attributes) {
    if (auto* constant = std::get_if<Constant>(&attribute.value)) constant->name.clear();
    if (attribute.as<BodyPointer>() == nullptr) continue;
    Body body = **attribute.as<BodyPointer>();
    body.name.clear();
    body.value_info.clear();
    for (Operation& inner : body.nodes) strip(inner, opsets, domains);
    attribute.value = std::make_shared<const Body>(std::move(body));
  }
}

/// Equal texts get equal numbers. No text gets a number of its own.
std::size_t number_of(std::optional<std::string> text) {
  static std::mutex mutex;
  static std::unordered_map<std::string, std::size_t> numbers;
  static std::size_t count = 0;
  const std::scoped_lock lock(mutex);
  return text ? numbers.emplace(*std::move(text), ++count).first->second : ++count;
}

}  // namespace

std::string qualified_name(const Operation& node) {
  return (node.domain.empty() ? "ai.onnx" : node.domain) + "." + node.op;
}

std::string identity_of(const Operation& node, const Opsets& opsets, const Model& model, bool training) {
  const Int version = opsets.contains(node.domain) ? opsets.at(node.domain) : 0;
  Model alone{.graph = {.nodes = {node}}};
  Operation& bare = alone.graph.nodes[0];
  std::set<std::string> domains;
  strip(bare, opsets, domains);
  // Which of these results are asked for changes none of them.
  if (is_recurrent(node)) bare.outputs.clear();
  for (std::vector<std::string>* names : {&bare.inputs, &bare.outputs}) {
    for (std::string& name : *names) name = name.empty() ? "" : "given";
  }
  // The captured values are operands in this order.
  const std::vector<std::string> read = names_read(node);
  bare.inputs.insert(bare.inputs.end(), read.begin() + std::ssize(node.inputs), read.end());
  if (std::ranges::any_of(node.attributes, &Attribute::as<BodyPointer>)) {
    alone.opsets = opsets;
    alone.functions = model.functions;
    if (model.functions.empty())
      std::erase_if(alone.opsets, [&](const auto& entry) { return !domains.contains(entry.first); });
  }
  bool random = may_be_random(node, training);
  for (const LocalFunction& function : alone.functions)
    random |=
        std::ranges::any_of(function.body.nodes, [](const Operation& inner) { return may_be_random(inner, true); });
  return fmt::format("{} v{} #{}", qualified_name(node), version,
                     number_of(random ? std::nullopt : std::optional(to_bytes(alone))));
}

}  // namespace stridewise::onnx
