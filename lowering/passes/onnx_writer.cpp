#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/passes/onnx_writer.hpp>

namespace stridewise::lowering {
namespace {

struct Spelling {
  std::string_view op;
  std::string_view onnx;
  Int since;
};

/// Those that take floats and have no attributes.
constexpr auto pointwise = std::to_array<Spelling>({
    {"abs", "Abs", 7},      {"add", "Add", 7},      {"arctan", "Atan", 7},  {"ceil", "Ceil", 7},
    {"cos", "Cos", 7},      {"divide", "Div", 7},   {"erf", "Erf", 9},      {"exp", "Exp", 7},
    {"floor", "Floor", 7},  {"log", "Log", 7},      {"maximum", "Max", 8},  {"minimum", "Min", 8},
    {"multiply", "Mul", 7}, {"negative", "Neg", 7}, {"power", "Pow", 7},    {"reciprocal", "Reciprocal", 7},
    {"relu", "Relu", 7},    {"rint", "Round", 11},  {"sign", "Sign", 9},    {"sigmoid", "Sigmoid", 7},
    {"sin", "Sin", 7},      {"sqrt", "Sqrt", 7},    {"subtract", "Sub", 7}, {"tanh", "Tanh", 7},
    {"where", "Where", 9},
});

constexpr auto reductions = std::to_array<Spelling>(
    {{"sum", "ReduceSum", 13}, {"mean", "ReduceMean", 18}, {"max", "ReduceMax", 18}, {"min", "ReduceMin", 18}});

bool has_einsum(DType type) { return type == DType::f64 || type == DType::f32 || type == DType::f16; }

}  // namespace

void FreshNames::take(const onnx::Body& body) {
  for (const onnx::ValueInfo& input : body.inputs) taken_.insert(input.name);
  for (const onnx::ValueInfo& value : body.value_info) taken_.insert(value.name);
  for (const onnx::Constant& initializer : body.initializers) taken_.insert(initializer.name);
  for (const onnx::Operation& node : body.nodes) {
    taken_.insert(node.name);
    taken_.insert(node.outputs.begin(), node.outputs.end());
    for (const onnx::Attribute& attribute : node.attributes) {
      if (const auto* inner = attribute.as<onnx::BodyPointer>()) take(**inner);
    }
  }
}

std::string FreshNames::operator()(const std::string& wish) {
  std::string name = wish;
  for (int number = 2; !taken_.insert(name).second; ++number) name = fmt::format("{}_{}", wish, number);
  return name;
}

bool is_rewritable(const onnx::Operation& operation) {
  constexpr auto others =
      std::to_array<std::string_view>({"Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "MatMul", "Gemm",
                                       "Einsum", "Softmax", "Concat", "Cast", "Gelu"});
  return operation.domain.empty() && operation.outputs.size() == 1 &&
         std::ranges::count(others, operation.op) + std::ranges::count(pointwise, operation.op, &Spelling::onnx) +
                 std::ranges::count(reductions, operation.op, &Spelling::onnx) >
             0;
}

/// `alpha * product + beta * addend`
struct OnnxWriter::Gemm {
  NodeId product;
  std::optional<NodeId> addend;
  float alpha = 1;
  float beta = 1;
  bool transposes_left = false;
  bool transposes_right = false;
  /// The result has the right operand's free axis first, so that operand goes on the left.
  bool swapped = false;
};

OnnxWriter::OnnxWriter(const Editor& editor, onnx::Model& model)
    : editor_(editor), model_(model), opset_(model.opsets.contains("") ? model.opsets.at("") : 0) {}

void OnnxWriter::need(bool condition) const {
  if (!condition) throw Undecided(fmt::format("opset {} has no op for it", opset_));
}

std::string OnnxWriter::fresh(const std::string& wish) {
  if (!fresh_) fresh_.emplace(model_.graph);
  return (*fresh_)(wish);
}

std::string OnnxWriter::emit(std::string op, Names inputs, std::vector<onnx::Attribute> attributes) {
  if (written_ == nullptr) return "";
  std::string name = fresh(stem_ + "/" + op);
  written_->push_back({std::move(op), std::move(inputs), {name}, std::move(attributes), "", name});
  return name;
}

std::string OnnxWriter::initializer(const StoredPointer& data, const std::string& wish) {
  std::string name = fresh(wish);
  model_.graph.initializers.push_back({name, data});
  // Until IR version 4 each initializer is an input too.
  if (model_.ir_version < 4)
    model_.graph.inputs.push_back(
        {name, data->type, std::vector<onnx::Dimension>(data->shape.begin(), data->shape.end())});
  return name;
}

std::string OnnxWriter::constant(const StoredPointer& data) {
  return written_ == nullptr ? "" : initializer(data, stem_ + "/constant");
}

std::string OnnxWriter::integers(const std::vector<Int>& values) {
  std::string& name = integers_[values];
  if (name.empty()) {
    name = initializer(make_stored(DType::i64, {std::ssize(values)}, std::vector<Number>(values.begin(), values.end())),
                       fmt::format("integers_{}", fmt::join(values, "_")));
  }
  return name;
}

std::string OnnxWriter::name_of(NodeId id) {
  if (written_ == nullptr || !editor_[id].name.empty()) return editor_[id].name;
  if (!names_.contains(id)) names_[id] = write(id);
  return names_[id];
}

OnnxWriter::Names OnnxWriter::operand_names(NodeId id) {
  Names names;
  for (const NodeId operand : editor_.operands(id)) names.push_back(name_of(operand));
  return names;
}

bool OnnxWriter::can_write(NodeId id) {
  try {
    write(id);
    return true;
  } catch (const Undecided&) {
    return false;
  }
}

void OnnxWriter::rewrite(const onnx::Operation& original, NodeId result, std::vector<onnx::Operation>& into) {
  written_ = &into;
  stem_ = onnx::label_of(original);
  const std::size_t first = into.size();
  const NodeId now = editor_.resolve(result);
  const std::string name = now == result ? write(now) : name_of(now);
  if (into.size() == first || into.back().outputs[0] != name) {
    into.push_back({"Identity", {name}});
  } else if (now != result) {
    names_[now] = original.outputs[0];
  }
  into.back().outputs = original.outputs;
  into.back().name = original.name;
  written_ = nullptr;
}

std::string OnnxWriter::write(NodeId id) {
  const Node& node = editor_[id];
  const std::vector<NodeId> operands = editor_.operands(id);
  if (node.stored() != nullptr) return constant(*node.arguments[0].as<StoredPointer>());
  if (node.is("constant")) {
    const std::optional<Number> value = scalar_value(editor_.graph(), id);
    need(value.has_value());
    return constant(make_stored(node.type, {}, {&*value, 1}));
  }
  if (node.is("astype")) {
    need(info(node.type).bytes > 1 || !is_float(node.type));
    return emit("Cast", operand_names(id), {{"to", Int{onnx::code_of(node.type)}}});
  }
  // ONNX promotes no types.
  for (const NodeId operand : std::span(operands).subspan(node.is("where") ? 1 : 0))
    need(editor_[operand].type == node.type);
  if (form_of(node) == Form::reshape) return write_reshape(id);
  if (form_of(node) == Form::permutation) {
    const std::vector<std::size_t> order = order_of(editor_.graph(), node);
    return emit("Transpose", operand_names(id), {{"perm", std::vector<Int>(order.begin(), order.end())}});
  }
  if (const std::optional<Gemm> gemm = as_gemm(id); gemm && (gemm->product != id || !node.is("matmul")))
    return write(*gemm);
  if (form_of(node) == Form::product) return write_product(id);
  const auto axis = [&](Int otherwise) {
    const auto* given = node.arguments[1].as<Size>();
    need(given != nullptr || (node.arguments[1].is_none() && otherwise == 0));
    return given != nullptr ? given->constant_term() : otherwise;
  };
  if (node.is("concatenate"))
    return emit("Concat", operand_names(id), {{"axis", floor_mod(axis(0), std::ssize(node.shape))}});
  need(is_float(node.type) || node.is("add") || node.is("subtract") || node.is("multiply"));
  if (node.is("softmax")) {
    need(opset_ >= 13);
    return emit("Softmax", operand_names(id), {{"axis", axis(-1)}});
  }
  if (const auto* found = std::ranges::find(reductions, node.op->name, &Spelling::op); found != reductions.end())
    return write_reduction(id, std::string(found->onnx));
  const auto* found = std::ranges::find(pointwise, node.op->name, &Spelling::op);
  need(found != pointwise.end() && opset_ >= found->since &&
       (!node.is("where") || editor_[operands[0]].type == DType::boolean));
  return emit(std::string(found->onnx), operand_names(id));
}

std::string OnnxWriter::write_reduction(NodeId id, const std::string& op) {
  const Node& node = editor_[id];
  const std::size_t rank = editor_[node.operands[0]].shape.size();
  std::vector<Int> axes(node.arguments[1].is_none() ? rank : 0);
  std::iota(axes.begin(), axes.end(), 0);
  for_each_leaf(node.arguments[1], [&](const Argument& axis) {
    if (!axis.is_none()) axes.push_back(floor_mod(axis.as<Size>()->constant_term(), static_cast<Int>(rank)));
  });
  need(!axes.empty());
  Names inputs = operand_names(id);
  std::vector<onnx::Attribute> attributes{{"keepdims", Int{node.shape.size() == rank ? 1 : 0}}};
  if (opset_ < std::ranges::find(reductions, op, &Spelling::onnx)->since) {
    attributes.push_back({"axes", axes});
  } else if (written_ != nullptr) {
    inputs.push_back(integers(axes));
  }
  return emit(op, std::move(inputs), std::move(attributes));
}

std::optional<std::vector<Int>> constant_shape(const Sizes& from, const Sizes& to) {
  std::vector<Int> shape;
  const bool infers = std::ranges::count_if(to, [](const Size& size) { return !size.constant(); }) == 1;
  for (const Size& size : to) {
    // 0 copies an extent. Beside it -1 would fail on an empty tensor.
    const bool copies = shape.size() < from.size() && from[shape.size()] == size;
    if (size == 0 || (!size.constant() && !copies && !infers)) return std::nullopt;
    shape.push_back(size.constant().value_or(copies ? 0 : -1));
  }
  return shape;
}

std::string OnnxWriter::extent(const Size& size, NodeId beside) {
  if (size.constant()) return written_ == nullptr ? "" : integers({size.constant_term()});
  if (const auto known = extents_.find(size); known != extents_.end()) return known->second;
  const auto remember = [&](const std::string& name) { return written_ == nullptr ? name : extents_[size] = name; };
  std::vector<NodeId> tensors = editor_.graph().inputs;
  tensors.push_back(beside);
  for (const NodeId tensor : tensors) {
    const Sizes& shape = editor_[tensor].shape;
    if (const auto found = std::ranges::find(shape, size); found != shape.end())
      return remember(emit("Gather", {emit("Shape", {name_of(tensor)}), extent(found - shape.begin(), beside)}));
  }
  if (const Atom* atom = size.atom()) {
    // ONNX's division truncates.
    need(atom->kind() == Atom::Kind::quotient &&
         editor_.shows(ge(atom->operands()[0], 0) && ge(atom->operands()[1], 1)));
    return remember(emit("Div", {extent(atom->operands()[0], beside), extent(atom->operands()[1], beside)}));
  }
  const Monomial& first = size.monomials()[0];
  if (Size(first) != size)
    return remember(emit("Add", {extent(Size(first), beside), extent(size - Size(first), beside)}));
  const Size factor(first.factors[0]);
  return remember(emit("Mul", {extent(factor, beside), extent(*exact_quotient(size, factor), beside)}));
}

std::string OnnxWriter::write_reshape(NodeId id) {
  const NodeId operand = editor_.operands(id)[0];
  const Sizes& shape = editor_[id].shape;
  const std::string data = name_of(operand);
  if (const std::optional<std::vector<Int>> constants = constant_shape(editor_[operand].shape, shape))
    return emit("Reshape", {data, written_ == nullptr ? "" : integers(*constants)});
  Names extents(shape.size());
  std::ranges::transform(shape, extents.begin(), [&](const Size& size) { return extent(size, operand); });
  // Before `allowzero`, a computed extent of 0 would copy another, and an empty input would fail.
  need(opset_ >= 14);
  return emit("Reshape", {data, emit("Concat", std::move(extents), {{"axis", Int{0}}})}, {{"allowzero", Int{1}}});
}

std::string OnnxWriter::write_product(NodeId id) {
  const Node& node = editor_[id];
  if (node.is("matmul")) return emit("MatMul", operand_names(id));
  need(opset_ >= 12 && has_einsum(node.type));
  EinsumLabels labels = labels_of(editor_.graph(), node);
  // ONNX's Einsum broadcasts only within an ellipsis, which has as many axes in each operand.
  std::map<int, Size> extents;
  int last_broadcast = -1;
  for (std::size_t side = 0; const NodeId operand : editor_.operands(id)) {
    for (auto size = editor_[operand].shape.begin(); const int label : labels.operands[side++]) {
      need(editor_.shows(ge(*size, 1)));  // ONNX Runtime crashes on an empty axis.
      if (!editor_.shows(eq(extents.emplace(label, *size).first->second, *size)))
        last_broadcast = std::max(last_broadcast, label);
      ++size;
    }
  }
  std::string equation = equation_of(labels);
  if (last_broadcast >= 0) {
    const std::string prefix = equation.substr(0, last_broadcast + 1);
    std::size_t found = 0;
    for (std::size_t at = 0; (at = equation.find(prefix, at)) != std::string::npos; ++found)
      equation.replace(at, prefix.size(), "...");
    need(found == labels.operands.size() + 1 && prefix.find(',') == std::string::npos &&
         equation.find_first_of(prefix) == std::string::npos);
  }
  return emit("Einsum", operand_names(id), {{"equation", equation}});
}

std::optional<OnnxWriter::Gemm> OnnxWriter::as_gemm(NodeId id) const {
  const Node& node = editor_[id];
  if (node.shape.size() != 2 || !has_einsum(node.type)) return std::nullopt;
  // Only a Gemm's own scales are taken back into one: its attributes hold them exactly.
  const auto unscaled = [&](NodeId term, float& factor) {
    if (!editor_[term].is("multiply") || editor_[term].kernel.empty() || (term != id && !editor_.is_step(term)))
      return term;
    const std::vector<NodeId> factors = editor_.operands(term);
    const std::optional<Number> value =
        editor_.is_step(factors[1]) ? scalar_value(editor_.graph(), factors[1]) : std::nullopt;
    factor = static_cast<float>(value.value_or(1));
    return value ? factors[0] : term;
  };
  const std::vector<NodeId> terms = node.is("add") ? editor_.operands(id) : std::vector{id};
  for (std::size_t first = 0; first < terms.size(); ++first) {
    Gemm gemm;
    gemm.product = unscaled(terms[first], gemm.alpha);
    const Node& product = editor_[gemm.product];
    if (form_of(product) != Form::product || product.operands.size() != 2 || product.shape != node.shape) continue;
    if (gemm.product != id && (editor_.uses(gemm.product) > 1 || !editor_.is_open(gemm.product))) continue;
    const EinsumLabels labels = labels_of(editor_.graph(), product);
    gemm.swapped = std::ranges::count(labels.operands[0], labels.output[0]) == 0;
    const std::vector<int>& left = labels.operands[gemm.swapped ? 1 : 0];
    const std::vector<int>& right = labels.operands[gemm.swapped ? 0 : 1];
    if (left.size() != 2 || right.size() != 2) continue;
    gemm.transposes_left = left[1] == labels.output[0];
    gemm.transposes_right = right[0] == labels.output[1];
    const int summed = left[gemm.transposes_left ? 0 : 1];
    const std::vector<NodeId> sides = editor_.operands(gemm.product);
    if (std::ranges::count(labels.output, summed) > 0 || std::ranges::count(left, labels.output[0]) != 1 ||
        std::ranges::count(right, labels.output[1]) != 1 || std::ranges::count(right, summed) != 1 ||
        !editor_.shows(eq(editor_[sides[gemm.swapped ? 1 : 0]].shape[gemm.transposes_left ? 0 : 1],
                          editor_[sides[gemm.swapped ? 0 : 1]].shape[gemm.transposes_right ? 1 : 0])))
      continue;
    if (terms.size() == 2) gemm.addend = unscaled(terms[1 - first], gemm.beta);
    if (gemm.addend || opset_ >= 11) return gemm;
  }
  return std::nullopt;
}

bool OnnxWriter::is_gemm(NodeId id) const {
  const std::optional<Gemm> gemm = editor_[id].is("add") ? as_gemm(id) : std::nullopt;
  return gemm && editor_[*gemm->addend].shape.size() == 1;
}

bool OnnxWriter::is_einsum(NodeId id) const {
  return form_of(editor_[id]) == Form::product && !editor_[id].is("matmul") && !as_gemm(id);
}

std::string OnnxWriter::write(const Gemm& gemm) {
  Names inputs = operand_names(gemm.product);
  if (gemm.swapped) std::swap(inputs[0], inputs[1]);
  if (gemm.addend) inputs.push_back(name_of(*gemm.addend));
  std::vector<onnx::Attribute> attributes;
  if (gemm.alpha != 1) attributes.push_back({"alpha", gemm.alpha});
  if (gemm.beta != 1) attributes.push_back({"beta", gemm.beta});
  if (gemm.transposes_left) attributes.push_back({"transA", Int{1}});
  if (gemm.transposes_right) attributes.push_back({"transB", Int{1}});
  return emit("Gemm", std::move(inputs), std::move(attributes));
}

}  // namespace stridewise::lowering
