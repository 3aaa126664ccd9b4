#include "planted.hpp"

#include <algorithm>
#include <cmath>

namespace stridewise::fuzz {
namespace {

using onnx::Operation;
using Integers = std::vector<Int>;

template <class Kind>
Kind attribute(const Operation& node, const std::string& name, const Kind& otherwise = {}) {
  const auto found = std::ranges::find(node.attributes, name, &onnx::Attribute::name);
  return found == node.attributes.end() ? otherwise : *found->as<Kind>();
}

/// A node, and the one that computes its first operand.
struct Site {
  onnx::Body& body;
  Operation& node;
  const Operation& inner;

  [[nodiscard]] const Stored* constant(const Operation& reader, std::size_t position) const {
    if (position >= reader.inputs.size()) return nullptr;
    const auto found = std::ranges::find(body.initializers, reader.inputs[position], &onnx::Constant::name);
    return found == body.initializers.end() ? nullptr : found->data.get();
  }
  [[nodiscard]] Integers integers(const Operation& reader, std::size_t position) const {
    const Stored* data = constant(reader, position);
    Integers list(data == nullptr ? 0 : data->count());
    for (Int at = 0; at < std::ssize(list); ++at) list[at] = static_cast<Int>((*data)[at]);
    return list;
  }
  /// NaN unless it is a constant with one element and the rank.
  [[nodiscard]] Number number(const Operation& reader, std::size_t position, std::size_t rank = 0) const {
    const Stored* data = constant(reader, position);
    return data != nullptr && data->count() == 1 && data->shape.size() == rank ? (*data)[0] : NAN;
  }

  void set(const onnx::Attribute& given) {
    std::erase_if(node.attributes, [&](const onnx::Attribute& old) { return old.name == given.name; });
    node.attributes.push_back(given);
  }
  void set_operand(std::size_t position, const Integers& list) {
    node.inputs[position] = node.outputs[0] + "_operand";
    body.initializers.push_back({node.inputs[position], make_stored(DType::i64, {std::ssize(list)},
                                                                    std::vector<Number>(list.begin(), list.end()))});
  }
  void skip_inner() { node.inputs[0] = inner.inputs[0]; }
  void become(const std::string& op, std::string operand) { node = {op, {std::move(operand)}, node.outputs}; }
  void vanish() { become("Identity", node.inputs[0]); }
  void cancel() { become("Identity", inner.inputs[0]); }
  void merge_operands() {
    Integers list = integers(inner, 1);
    std::ranges::copy(integers(node, 1), std::back_inserter(list));
    set_operand(1, list);
    skip_inner();
  }
};

/// With an empty `inner_op`, any operand matches.
PlantedFault plant(std::string name, const std::string& op, const std::string& inner_op, void (*rewrite)(Site)) {
  return {std::move(name), [=](onnx::Model model) {
            for (Operation& node : model.graph.nodes) {
              const auto inner = std::ranges::find_if(model.graph.nodes, [&](const Operation& other) {
                return other.op == inner_op && other.outputs[0] == node.inputs[0];
              });
              if (node.op == op && (inner_op.empty() || inner != model.graph.nodes.end()))
                rewrite({model.graph, node, inner_op.empty() ? node : *inner});
            }
            return model;
          }};
}

void compose_backwards(Site site) {
  const auto outer = attribute<Integers>(site.node, "perm");
  auto axes = attribute<Integers>(site.inner, "perm");
  if (outer.empty() || axes.empty()) return;
  for (Int& axis : axes) axis = outer[axis];
  site.set({"perm", axes});
  site.skip_inner();
}

void absorb_zero_pad(Site site) {
  const Integers pads = site.integers(site.inner, 1);
  const std::size_t rank = pads.size() / 2;
  const bool pads_zeros = attribute<std::string>(site.inner, "mode", "constant") == "constant" &&
                          (site.inner.inputs.size() == 2 || site.number(site.inner, 2) == 0);
  const bool has_own_pads = std::ranges::max(attribute<Integers>(site.node, "pads", {0})) > 0 ||
                            !attribute<std::string>(site.node, "auto_pad").empty();
  if (!pads_zeros || has_own_pads || std::ranges::min(pads) < 0 || pads[0] + pads[1] + pads[rank] + pads[rank + 1] != 0)
    return;
  Integers spatial;
  for (std::size_t side = 0; side < pads.size(); ++side) {
    if (side % rank >= 2) spatial.push_back(pads[side]);
  }
  if (std::ranges::max(spatial) >= std::ranges::min(attribute<Integers>(site.node, "kernel_shape"))) return;
  site.set({"pads", spatial});
  site.skip_inner();
}

void merge_twins(Site site) {
  const auto twin = std::ranges::find_if(site.body.nodes, [&](const Operation& other) {
    return other.op == site.node.op && other.inputs == site.node.inputs;
  });
  if (&*twin != &site.node) site.become("Identity", twin->outputs[0]);
}

}  // namespace

std::vector<PlantedFault> planted_faults() {
  return {
      plant("TransposesComposedBackwards", "Transpose", "Transpose", compose_backwards),
      plant("EqualTransposesCancel", "Transpose", "Transpose",
            [](Site site) {
              if (attribute<Integers>(site.node, "perm") == attribute<Integers>(site.inner, "perm")) site.cancel();
            }),
      plant("AnyTransposeFlipsGemm", "Gemm", "Transpose",
            [](Site site) {
              site.set({"transA", 1 - attribute<Int>(site.node, "transA")});
              site.skip_inner();
            }),
      plant("ReshapesMergeDespiteZeros", "Reshape", "Reshape", [](Site site) { site.skip_inner(); }),
      plant("AllowzeroIsLost", "Reshape", "", [](Site site) { site.node.attributes.clear(); }),
      plant("ReversingSliceIsDropped", "Slice", "",
            [](Site site) {
              if (site.integers(site.node, 1) == Integers{-1} && site.integers(site.node, 4) == Integers{-1})
                site.vanish();
            }),
      plant("SliceTo1024IsDropped", "Slice", "",
            [](Site site) {
              if (site.integers(site.node, 1) == Integers{0} && site.integers(site.node, 2) == Integers{1024})
                site.vanish();
            }),
      plant("ZeroPadJoinsMaxPool", "MaxPool", "Pad", absorb_zero_pad),
      plant("ZeroPadJoinsAveragePool", "AveragePool", "Pad", absorb_zero_pad),
      plant("SumsMergeWithoutRenumbering", "ReduceSum", "ReduceSum",
            [](Site site) {
              if (site.node.inputs.size() + site.inner.inputs.size() == 4 &&
                  attribute<Int>(site.node, "keepdims", 1) == attribute<Int>(site.inner, "keepdims", 1))
                site.merge_operands();
            }),
      plant("UnsqueezesMergeWithoutRenumbering", "Unsqueeze", "Unsqueeze", [](Site site) { site.merge_operands(); }),
      plant("SoftmaxForgetsItsAxis", "Softmax", "", [](Site site) { site.node.attributes.clear(); }),
      plant("TinyTermIsDropped", "Add", "",
            [](Site site) {
              if (std::abs(site.number(site.node, 1)) < 1e-8) site.vanish();
            }),
      plant("FactorNearOneIsDropped", "Mul", "",
            [](Site site) {
              if (std::abs(site.number(site.node, 1) - 1) < 1e-5) site.vanish();
            }),
      plant("BroadcastingOneIsDropped", "Mul", "",
            [](Site site) {
              if (site.number(site.node, 1, 2) == 1) site.vanish();
            }),
      plant("ZeroMinusValueIsValue", "Sub", "",
            [](Site site) {
              if (site.number(site.node, 0) == 0) site.become("Identity", site.node.inputs[1]);
            }),
      plant("NarrowCastIsSkipped", "Cast", "Cast", [](Site site) { site.skip_inner(); }),
      plant("ClipSwallowsRelu", "Clip", "Relu", [](Site site) { site.skip_inner(); }),
      plant("SplitAndConcatCancelInAnyOrder", "Concat", "Split",
            [](Site site) {
              if (std::ranges::is_permutation(site.node.inputs, site.inner.outputs)) site.cancel();
            }),
      plant("TwinsMergeDespiteAttributes", "Transpose", "", merge_twins),
  };
}

}  // namespace stridewise::fuzz
