#include <cmath>
#include <random>

#include <fmt/format.h>
#include <stridewise/fuzz/audit.hpp>

namespace stridewise::fuzz {
namespace {

constexpr Number tolerance = 1e-3;
constexpr Int largest_size = 5;

bool fits(const onnx::ValueInfo& declared, const Array& array, const Bindings& sizes) {
  return declared.type == array.type &&
         std::ranges::equal(*declared.shape, array.shape, [&](const onnx::Dimension& dimension, Int extent) {
           if (const auto* symbol = std::get_if<std::string>(&dimension)) return sizes.at(*symbol) == extent;
           return dimension.index() == 0 || std::get<Int>(dimension) == extent;
         });
}

bool agree(const Array& before, const Array& after) {
  return before.type == after.type && before.shape == after.shape &&
         std::ranges::equal(before.values, after.values, [&](Number one, Number other) {
           return !std::isfinite(one) ||
                  std::abs(one - other) <= (is_float(before.type) ? tolerance * (1 + std::abs(one)) : 0);
         });
}

/// Throws Error with the disagreement.
void compare_runs(Judgement& judgement, const onnx::Model& model) {
  const Graph before = onnx::to_graph(model);
  std::mt19937_64 random(std::hash<std::string>()(onnx::to_bytes(model)));
  Bindings sizes;
  for (const std::string& symbol : before.sizes)
    sizes[symbol] = std::uniform_int_distribution<Int>(1, largest_size)(random);
  std::normal_distribution<double> normal(0, 2);
  judgement.inputs = make_inputs(before, sizes, [&](const Node& input) {
    return is_float(input.type) ? normal(random) : std::round(normal(random));
  });
  const auto run = [&](const Graph& graph) {
    Run result = interpret(graph, sizes, judgement.inputs);
    if (result.failed != nullptr) throw Error("a run fails: " + result.failed->failure);
    return std::move(result.outputs);
  };
  const std::vector<Array> expected = run(before);
  const std::vector<Array> got = judgement.verdict ? run(onnx::to_graph(judgement.result.model)) : expected;
  for (std::size_t position = 0; position < expected.size(); ++position) {
    const onnx::ValueInfo& output = model.graph.outputs[position];
    if (!fits(output, expected[position], sizes))
      throw Error(fmt::format("'{}' has the shape [{}], and not the declared one", output.name,
                              fmt::join(expected[position].shape, ", ")));
    if (!agree(expected[position], got.at(position)))
      throw Error(fmt::format("the pair is proved, but '{}' differs in a run", output.name));
    judgement.outputs[output.name] = expected[position];
  }
}

}  // namespace

void audit(Judgement& judgement, const onnx::Model& model) {
  try {
    compare_runs(judgement, model);
  } catch (const Undecided&) {
    judgement.outputs.clear();
  } catch (const std::exception& error) {
    judgement.outcome = Outcome::disagreement;
    judgement.message = error.what();
  }
}

}  // namespace stridewise::fuzz
