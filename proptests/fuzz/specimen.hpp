// A generated model, with the type and shape of its values, which is what shrinking needs to keep it valid.
#pragma once

#include <cstdint>

#include <stridewise/algebra/size.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::fuzz {

struct Value {
  std::string name;
  DType type = DType::f32;
  std::vector<Size> shape;

  [[nodiscard]] Int rank() const { return std::ssize(shape); }
  [[nodiscard]] bool is_empty() const;
};

/// The model is defined at all sizes of at least 1.
struct Specimen {
  onnx::Model model;
  /// The inputs, and the results that an input could stand for. Computed shapes are not among them.
  std::map<std::string, Value> values;
  /// Whether the file gives the shapes of inner values.
  bool annotated = false;

  [[nodiscard]] std::vector<std::string> outputs() const;
  /// Gives the model these outputs, drops what they do not need, and declares what nothing computes as an input.
  void keep(const std::vector<std::string>& outputs);
};

/// A function of its arguments alone. It makes up to `most_steps` moves, each one op or one pattern.
Specimen draw_specimen(std::uint64_t seed, std::uint64_t index, Int most_steps);

/// Stands in for a node that only has to be there, so that findings of one fault look alike.
inline constexpr const char* plainest_op = "Abs";

/// Valid models that are simpler by one step, those with the fewest nodes first. Repeating it always ends.
std::vector<Specimen> simplifications(const Specimen& specimen);

/// Whether each extent is a number or a symbol, as an input's must be.
bool can_declare(const std::vector<Size>& shape);

/// One line for each input, constant, node and output.
std::string listing(const onnx::Model& model);

}  // namespace stridewise::fuzz
