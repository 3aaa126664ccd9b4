#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/formats/names.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/rules/script.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_written_elements = 1 << 14;

const std::set<std::string> beyond_numpy{
    "conv",   "max_pool",      "sum_pool", "avg_pool", "pad_or_crop", "dynamic_slice", "dynamic_update_slice",
    "opaque", "uninterpreted", "iota",     "erf"};

/// What a word of the language means where NumPy has none, or another.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> definitions{{
    {"sum(", "sum = lambda x, *a, **k: builtins.sum(x) if hasattr(x, 'send') else np.sum(x, *a, **k)"},
    {"max(",
     "max = lambda x, *a, **k: builtins.max(x, *a) if np.ndim(x) == 0 and (a or hasattr(x, 'send')) else np.max(x, *a, "
     "**k)"},
    {"min(",
     "min = lambda x, *a, **k: builtins.min(x, *a) if np.ndim(x) == 0 and (a or hasattr(x, 'send')) else np.min(x, *a, "
     "**k)"},
    {"softmax(",
     "softmax = lambda x, axis: (e := np.exp(x - np.max(x, axis, keepdims=True))) / e.sum(axis, keepdims=True)"},
    {"relu(", "relu = lambda x: np.maximum(x, 0)"},
    {"sigmoid(", "sigmoid = lambda x: 1 / (1 + np.exp(-x))"},
    {"rsqrt(", "rsqrt = lambda x: 1 / np.sqrt(x)"},
    {"astype(", "astype = lambda x, dtype: np.asarray(x).astype(dtype)"},
    {"constant(", "constant = lambda value, dtype: np.array(value, dtype)"},
}};

std::string numpy_type(DType type) {
  if (type == DType::boolean) return "bool_";
  return fmt::format("{}{}", is_float(type) ? "float" : is_signed(type) ? "int" : "uint", 8 * info(type).bytes);
}

std::string literal(const Array& array, bool widened) {
  std::vector<std::string> values;
  values.reserve(array.values.size());
  for (const Number value : array.values) {
    values.push_back(is_float(array.type) ? fmt::format("{}", static_cast<double>(value))
                                          : fmt::format("{:.0f}", value + 0));
  }
  return fmt::format("np.array([{}], np.{}).reshape([{}])", fmt::join(values, ", "),
                     numpy_type(widened && is_float(array.type) ? DType::f64 : array.type),
                     fmt::join(array.shape, ", "));
}

}  // namespace

std::optional<std::string> numpy_script(const RuleText& text, const Rule& rule, const Counterexample& found) {
  // Where widths do not meet, the verdict is about exact arithmetic, to which float64 comes nearest.
  std::set<DType> float_types;
  for (const Graph* graph : {&rule.before, &rule.after}) {
    for (const Node& node : graph->nodes()) {
      if (is_float(node.type)) float_types.insert(node.type);
      const bool exotic = node.type >= DType::bf16 && node.type <= DType::f8e5m2;
      const bool batched = node.op != nullptr && node.op->name == "tensordot" && !node.arguments.back().is_none();
      if (exotic || batched || node.name == "np" || (node.op != nullptr && beyond_numpy.contains(node.op->name)))
        return std::nullopt;
    }
  }
  if (found.sizes.contains("np")) return std::nullopt;
  // With groups, the rule is written out at the ranks of the counterexample.
  const std::string body =
      text.groups().empty() ? text.as_python() : read_rules({"", print_rule(rule)}).front().as_python();
  std::string script = "import builtins\nimport numpy as np\nfrom numpy import *\n";
  for (const auto& [call, definition] : definitions) {
    if (body.find(call) != std::string::npos) script += fmt::format("{}\n", definition);
  }
  for (int position = 0; position < static_cast<int>(DType::boolean); ++position) {
    const auto type = static_cast<DType>(position);
    const bool in_numpy = type < DType::bf16 || type > DType::f8e5m2;
    if (in_numpy && body.find(info(type).name) != std::string::npos)
      script += fmt::format("{} = np.{}\n", info(type).name, numpy_type(type));
  }
  for (const auto& [name, value] : found.sizes) script += fmt::format("{} = {}\n", python_name(name), value);
  for (const auto& [name, array] : found.inputs) {
    if (array.formula || array.values.size() > max_written_elements) return std::nullopt;
    script += fmt::format("{} = {}\n", python_name(name), literal(array, float_types.size() == 1));
  }
  return script + body + "print(before, after, sep='\\n')\n";
}

}  // namespace stridewise
