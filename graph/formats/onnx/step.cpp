#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx/step.hpp>

namespace stridewise::onnx {
namespace {

Integers as_constants(const Sizes& sizes) {
  Integers numbers;
  for (const Size& size : sizes) {
    if (!size.constant()) Step::refuse("an argument that depends on the sizes");
    numbers.push_back(size.constant_term());
  }
  return numbers;
}

}  // namespace

void Step::refuse(std::string_view form) { throw Undecided(std::string(form)); }

Value Step::any_input(std::size_t position) {
  if (position >= input_count()) return {};
  asked_[position] = true;
  return operands[position];
}

Value Step::optional(std::size_t position) {
  Value value = any_input(position);
  if (value && value->sequence) refuse("a sequence as an input");
  return value;
}

Value Step::input(std::size_t position) {
  Value value = optional(position);
  if (!value) throw Error(fmt::format("input {} is missing", position + 1));
  return value;
}

Values Step::inputs() {
  Values values{input(0)};
  while (values.size() < input_count()) values.push_back(like_first(values.size()));
  return values;
}

Value Step::like_first(std::size_t position) {
  const DType first = input(0).type();
  const Value value = input(position);
  if (value.type() != first)
    require(false, fmt::format("the inputs' types differ: {} and {}", info(first).name, info(value.type()).name));
  return cast(value, first);
}

Value Step::floats() {
  if (!is_float(input(0).type())) refuse("an input that is no float");
  return input(0);
}

Sizes Step::elements(std::size_t position) {
  std::optional<Sizes> items = input(position).items();
  if (!items) refuse("an argument that is not known from the sizes");
  if (input(position).rank() > 1) refuse("an argument of a rank above 1");
  return *std::move(items);
}

Sizes Step::sizes(std::size_t position) {
  Sizes items = elements(position);
  // ONNX Runtime lets these have a scalar.
  if (input(position).rank() == 0 && node.op != "Unsqueeze" && node.op != "Expand" && node.op != "Resize")
    opset_lacks(node.op + " with a scalar for a list");
  return items;
}

Integers Step::constants(std::size_t position) { return as_constants(sizes(position)); }

Size Step::size(std::size_t position) {
  const Sizes items = elements(position);
  if (items.size() != 1) throw Error(fmt::format("input {} must have one element", position + 1));
  return items[0];
}

Int Step::constant(std::size_t position) { return as_constants({size(position)})[0]; }

const Attribute* Step::find(std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Attribute::name);
  if (found != node.attributes.end() && !found->reference.empty())
    throw Error(fmt::format("the attribute '{}' refers to a caller's, outside any function", name));
  return found == node.attributes.end() ? nullptr : found_.emplace_back(&*found);
}

Int Step::integer(std::string_view name, std::optional<Int> otherwise) {
  const auto* value = attribute<Int>(name);
  if (value == nullptr && !otherwise) throw Error(fmt::format("the attribute '{}' is missing", name));
  return value != nullptr ? *value : *otherwise;
}

bool Step::flag(std::string_view name, bool otherwise) {
  const Int value = integer(name, otherwise ? 1 : 0);
  if (value != 0 && value != 1) refuse(fmt::format("{}={}", name, value));
  return value == 1;
}

Rational Step::real(std::string_view name, float otherwise) {
  const auto* value = attribute<float>(name);
  if (value != nullptr && !std::isfinite(*value)) refuse(fmt::format("{}={}", name, *value));
  return to_rational(value != nullptr ? *value : otherwise);
}

std::string Step::text(std::string_view name, std::string_view otherwise) {
  const auto* value = attribute<std::string>(name);
  return value != nullptr ? *value : std::string(otherwise);
}

std::optional<Integers> Step::integers(std::string_view name) {
  const auto* value = attribute<Integers>(name);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

std::optional<Sizes> Step::list(std::string_view name, Int moved, std::size_t position) {
  if (opset >= moved) return optional(position) ? std::optional(sizes(position)) : std::nullopt;
  const std::optional<Integers> numbers = integers(name);
  return numbers ? std::optional(Sizes(numbers->begin(), numbers->end())) : std::nullopt;
}

std::optional<Integers> Step::constant_list(std::string_view name, Int moved, std::size_t position) {
  const std::optional<Sizes> items = list(name, moved, position);
  return items ? std::optional(as_constants(*items)) : std::nullopt;
}

DType Step::type(std::string_view name, std::optional<DType> otherwise) {
  const Int code = integer(name, otherwise ? std::optional<Int>(code_of(*otherwise)) : std::nullopt);
  if (!type_of_code(code)) refuse(fmt::format("the element type {}", code));
  return *type_of_code(code);
}

void Step::require_shape(const Value& value, const Sizes& shape, std::string_view what) {
  if (value.shape() == shape) return;
  const std::string failure =
      fmt::format("{} has the shape {}, and not {}", what, text_of(value.shape()), text_of(shape));
  if (value.rank() != std::ssize(shape)) throw Error(failure);
  for (Int axis = 0; axis < value.rank(); ++axis) require(eq(value.extent(axis), shape[axis]), failure);
}

void Step::opset_lacks(std::string_view use) {
  builder.depart(fmt::format("the runtime has {}, which the opset lacks", use),
                 fmt::format("opset {} has no {}", opset, use));
}

Value Step::opaque(std::size_t output, DType type, const Sizes& shape) {
  Values tensors;
  for (const Value& operand : operands) {
    const Values parts = !operand ? Values() : operand->sequence.value_or(Values{operand});
    tensors.insert(tensors.end(), parts.begin(), parts.end());
  }
  return builder.apply("opaque", tensors, {identity(output), type, shape});
}

void Step::check_all_asked() const {
  for (std::size_t position = 0; position < input_count(); ++position) {
    if (operands[position] && !asked_[position]) refuse(fmt::format("input {}", position + 1));
  }
  for (const Attribute& given : node.attributes) {
    if (std::ranges::count(found_, &given) == 0) refuse(fmt::format("the attribute '{}'", given.name));
  }
}

}  // namespace stridewise::onnx
