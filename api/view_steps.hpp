// The steps of a chain of views, as text: `transpose(0, 2, 1, 3).reshape(B*H, S, D)[:, ::2]`.
#pragma once

#include <functional>

#include <stridewise/api/layout_json.hpp>

namespace stridewise::api {

inline constexpr std::size_t max_view_steps = 256;

/// Exactly one of the two functions is set.
struct ViewStep {
  std::string text;
  /// For a step that may need a copy: the shape that it asks for.
  std::function<Shape<Size>(const Shape<Size>&)> new_shape;
  /// For any other step.
  std::function<Conditional<Size>(const Layout<Size>&)> view;
};

/// Appends the steps of `text`. Their symbols are sizes.
void read_view_steps(std::string_view text, RequestReader& reader, std::vector<ViewStep>& steps);

}  // namespace stridewise::api
