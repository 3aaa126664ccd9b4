#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/onnx/inputs.hpp>

namespace stridewise::onnx {
namespace {

std::optional<Size> parsed(const std::string& text) {
  try {
    return parse_size(text);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool is_word_character(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

bool is_symbol_name(const std::string& text) {
  return std::ranges::all_of(text, is_word_character) && parsed(text) == Size::symbol(text);
}

}  // namespace

const std::string* axis_name(const Dimension& dimension) {
  const auto* name = std::get_if<std::string>(&dimension);
  const auto is_letter = [](char letter) {
    return std::isalpha(static_cast<unsigned char>(letter)) != 0 || (letter & 0x80) != 0;
  };
  return name == nullptr || *name == "None" || std::ranges::none_of(*name, is_letter) ? nullptr : name;
}

Dimensions::Dimensions(const std::vector<const ValueInfo*>& inputs, const Bindings& fixed)
    : fixed_(fixed.begin(), fixed.end()) {
  for (const ValueInfo* input : inputs) {
    for (const Dimension& dimension : input->shape.value_or(std::vector<Dimension>())) {
      const std::string* name = axis_name(dimension);
      if (name != nullptr && !symbols_.contains(*name) && is_symbol_name(*name)) symbols_[*name] = new_symbol(*name);
    }
  }
}

Size Dimensions::new_symbol(std::string wish) {
  std::ranges::replace_if(wish, std::not_fn(is_word_character), '_');
  if (!is_symbol_name(wish)) wish.insert(0, "n_");
  while (!taken_.insert(wish).second) wish += '_';
  return Size::symbol(wish);
}

std::optional<Size> Dimensions::known(const Dimension& dimension) const {
  if (const auto* number = std::get_if<Int>(&dimension))
    return *number >= 0 ? std::optional<Size>(*number) : std::nullopt;
  const std::string* name = axis_name(dimension);
  if (name == nullptr) return std::nullopt;
  std::optional<Size> size = symbols_.contains(*name) ? symbols_.at(*name) : parsed(*name);
  if (!size || size->constant()) return std::nullopt;
  const auto is_declared = [&](const std::string& symbol) { return symbols_.contains(symbol); };
  // "(a)" is another name than "a".
  const bool is_formula = size->atom() == nullptr || size->atom()->kind() != Atom::Kind::symbol;
  if (!symbols_.contains(*name) && !(is_formula && std::ranges::all_of(symbols_of(*size), is_declared)))
    return std::nullopt;
  return substitute(*size, fixed_);
}

Sizes Dimensions::of_input(const ValueInfo& input) {
  if (!input.shape) throw Undecided(fmt::format("the input '{}' has no declared rank", input.name));
  Sizes shape;
  for (const Dimension& dimension : *input.shape) {
    std::optional<Size> size = known(dimension);
    const std::string* name = axis_name(dimension);
    if (!size) size = new_symbol(name != nullptr ? *name : fmt::format("{}_{}", input.name, shape.size()));
    if (name != nullptr && !known(dimension)) symbols_[*name] = *size;
    shape.push_back(substitute(*size, fixed_));
  }
  return shape;
}

std::optional<Sizes> Dimensions::declared(const ValueInfo& value) const {
  if (!value.shape) return std::nullopt;
  Sizes shape;
  for (const Dimension& dimension : *value.shape) {
    const std::optional<Size> size = known(dimension);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace stridewise::onnx
