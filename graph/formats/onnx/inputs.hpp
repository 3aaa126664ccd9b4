// The symbols of a model's declared shapes.
#pragma once

#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/scalar.hpp>

namespace stridewise::onnx {

/// Null for an axis without a name. Converters write "?", "-1" or "None" for axes that have nothing to do with each
/// other.
const std::string* axis_name(const Dimension& dimension);

class Dimensions {
 public:
  Dimensions(const std::vector<const ValueInfo*>& inputs, const Bindings& fixed);

  /// Throws Undecided for an input of unknown rank.
  Sizes of_input(const ValueInfo& input);
  /// Nothing unless each axis is a number or an expression in the inputs' symbols.
  [[nodiscard]] std::optional<Sizes> declared(const ValueInfo& value) const;

 private:
  [[nodiscard]] std::optional<Size> known(const Dimension& dimension) const;
  Size new_symbol(std::string wish);

  Substitution fixed_;
  /// By the file's names.
  std::map<std::string, Size> symbols_;
  Symbols taken_;
};

}  // namespace stridewise::onnx
