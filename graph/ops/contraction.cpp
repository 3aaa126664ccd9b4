// Sums of products.
#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/ops/einsum_labels.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

/// Axes with one label broadcast among operands, and are equal within one.
Meaning contracted(Call& call, const std::string& op, const std::vector<Tensor>& operands, const EinsumLabels& labels,
                   std::map<int, Size> extents = {}) {
  const DType type = common_type(operands);
  if (type == DType::boolean) call.fail("it needs numbers: convert with astype");
  const std::map<int, Size> fixed = extents;
  std::vector<int> summed;
  for (std::size_t position = 0; position < operands.size(); ++position) {
    std::map<int, Size> own;
    for (auto extent = operands[position].shape.begin(); const int label : labels.operands[position]) {
      call.require(eq(own.emplace(label, *extent).first->second, *extent), "the axes of a diagonal differ");
      if (!fixed.contains(label))
        extents[label] = call.broadcast({extents.emplace(label, 1).first->second}, {*extent})[0];
      if (std::ranges::count(labels.output, label) + std::ranges::count(summed, label) == 0) summed.push_back(label);
      ++extent;
    }
  }
  const auto extents_of = [&](const std::vector<int>& some) {
    Sizes result;
    for (const int label : some) result.push_back(extents.at(label));
    return result;
  };
  return {type, extents_of(labels.output), [=, along = extents_of(summed)](Expander& e, const Sizes& index) {
            const auto term = [&](const Sizes& inner) {
              std::map<int, Size> at;
              for (std::size_t axis = 0; axis < index.size(); ++axis) at[labels.output[axis]] = index[axis];
              for (std::size_t axis = 0; axis < inner.size(); ++axis) at[summed[axis]] = inner[axis];
              Scalar result;
              for (std::size_t position = 0; position < operands.size(); ++position) {
                Sizes source;
                for (auto extent = operands[position].shape.begin(); const int label : labels.operands[position]) {
                  source.push_back(fixed.contains(label)
                                       ? at[label]
                                       : broadcast_index({at[label]}, {*extent}, {extents.at(label)})[0]);
                  ++extent;
                }
                const Scalar factor = make_cast(type, operands[position](e, source));
                result = result ? make_apply(type, Function::multiply, {result, factor}) : factor;
              }
              return result;
            };
            return summed.empty() && operands.size() == 1 ? term({}) : e.reduce(Function::add, op, along, term);
          }};
}

std::vector<std::size_t> ranks_of(const std::vector<Tensor>& operands) {
  std::vector<std::size_t> ranks(operands.size());
  std::ranges::transform(operands, ranks.begin(), &Tensor::rank);
  return ranks;
}

Meaning einsum(Call& call) {
  const std::vector<Tensor> operands = call.tensors("operands");
  return contracted(call, "einsum", operands, parse_einsum_labels(call.word("equation"), ranks_of(operands)));
}

Meaning matmul(Call& call) {
  const std::vector<Tensor> operands{call.tensor("x1"), call.tensor("x2")};
  const Sizes& a = operands[0].shape;
  const Sizes& b = operands[1].shape;
  if (a.empty() || b.empty()) call.fail("an operand has rank 0");
  const bool rows = a.size() > 1;
  const bool columns = b.size() > 1;
  call.require(eq(a.back(), b[b.size() - (columns ? 2 : 1)]),
               fmt::format("{} and {} do not fit", to_string(a), to_string(b)));
  const std::string equation =
      fmt::format("{},{}->...{}{}", rows ? "...mk" : "k", columns ? "...kn" : "k", rows ? "m" : "", columns ? "n" : "");
  return contracted(call, "matmul", operands, parse_einsum_labels(equation, ranks_of(operands)), {{'k', a.back()}});
}

/// Axes of the first operand, and as many of the second.
using AxisPairs = std::array<Sizes, 2>;

/// Sums over the `summed` pairs of axes. The `shared` pairs remain, then the other axes of `a`, then those of `b`.
Meaning paired(Call& call, const Tensor& a, const Tensor& b, const AxisPairs& summed, const AxisPairs& shared = {}) {
  EinsumLabels labels{{std::vector<int>(a.rank()), std::vector<int>(b.rank())}, {}};
  std::map<int, Size> fixed;
  int next = 0;
  for (const AxisPairs* pairs : {&summed, &shared}) {
    const auto& [left, right] = *pairs;
    if (left.size() != right.size()) call.fail("it needs as many axes of each operand");
    for (std::size_t pair = 0; pair < left.size(); ++pair) {
      const std::size_t i = call.axis(left[pair], a.rank());
      const std::size_t j = call.axis(right[pair], b.rank());
      if (labels.operands[0][i] != 0 || labels.operands[1][j] != 0) call.fail("an axis is repeated");
      call.require(eq(a.shape[i], b.shape[j]),
                   fmt::format("{} and {} do not fit", to_string(a.shape), to_string(b.shape)));
      labels.operands[0][i] = labels.operands[1][j] = ++next;
      fixed[next] = a.shape[i];
      if (pairs == &shared) labels.output.push_back(next);
    }
  }
  for (std::vector<int>& operand : labels.operands) {
    for (int& label : operand) {
      if (label == 0) label = labels.output.emplace_back(++next);
    }
  }
  return contracted(call, "tensordot", {a, b}, labels, fixed);
}

AxisPairs axis_pairs(Call& call, std::string_view name) {
  const auto* lists = call.argument(name).as<Arguments>();
  if (lists == nullptr || lists->size() != 2)
    call.fail(fmt::format("'{}' needs a list of axes for each operand", name));
  return {call.sizes(lists->front(), name), call.sizes(lists->back(), name)};
}

/// With `batch` it is XLA's general dot product.
Meaning tensordot(Call& call) {
  const Tensor a = call.tensor("a");
  AxisPairs summed;
  if (call.argument("axes").as<Arguments>() != nullptr) {
    summed = axis_pairs(call, "axes");
  } else {
    const Int count = call.has("axes") ? call.size("axes").constant().value_or(-1) : 2;
    if (count < 0 || count > std::ssize(a.shape)) call.fail("'axes' is no count of axes");
    for (Int axis = 0; axis < count; ++axis) {
      summed[0].emplace_back(axis - count);
      summed[1].emplace_back(axis);
    }
  }
  return paired(call, a, call.tensor("b"), summed, call.has("batch") ? axis_pairs(call, "batch") : AxisPairs());
}

Meaning dot(Call& call) {
  const Tensor a = call.tensor("a");
  const Tensor b = call.tensor("b");
  if (a.rank() == 0 || b.rank() == 0) return paired(call, a, b, {});
  return paired(call, a, b, {Sizes{-1}, Sizes{b.rank() == 1 ? -1 : -2}});
}

}  // namespace

std::vector<Op> contraction_ops() {
  return {
      {"matmul", "&x1 &x2", matmul},
      {"einsum", "equation &operands", einsum},
      {"tensordot", "&a &b axes batch", tensordot},
      {"dot", "&a &b", dot},
  };
}

}  // namespace stridewise
