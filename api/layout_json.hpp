// Sizes, layouts and assumptions in requests and answers.
//
// A size is an integer or an expression in a string. A layout is `{"shape": [...], "strides": [...], "offset": 0}`;
// without strides it is dense.
#pragma once

#include <string_view>

#include <stridewise/algebra/facts.hpp>
#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// Reads the parts of one request, and gathers what they say about their symbols. Errors name the field.
class RequestReader {
 public:
  /// With `"allow_empty": true` in the request, a symbol in a shape may be 0.
  explicit RequestReader(const Json& request);

  [[nodiscard]] bool has(const std::string& key) const { return request_.contains(key); }
  [[nodiscard]] const Json& field(const std::string& key) const;

  Layout<Size> layout(const std::string& key) { return layout(field(key), key); }
  Layout<Size> layout(const Json& value, const std::string& where);
  /// Its symbols are sizes. An entry may be -1.
  Shape<Size> shape(const std::string& key);
  /// Its symbols are sizes.
  Size size(const std::string& key) { return size(field(key), key); }
  Size size(const Json& value, const std::string& where);
  /// A negative axis counts from the end.
  Axes axes(const std::string& key, std::size_t rank);
  Condition condition(const Json& value, const std::string& where);

  /// Call it last: what was read, and the request's `assume`. No divisor in the request is 0.
  Facts facts();

 private:
  Size integer(const Json& value, const std::string& where);
  Shape<Size> integers(const Json& value, const std::string& where);

  const Json& request_;
  Int least_size_ = 1;
  Facts facts_;
  Condition defined_;
  std::vector<Layout<Size>> layouts_;
};

/// A negative axis counts from the end.
std::size_t axis_number(const Size& axis, std::size_t rank);

/// Python can evaluate what these print wherever the facts hold: a division that may be by 0 gets a guard.
Json size_json(const Size& size, const Facts& facts = {});
Json layout_json(const Layout<Size>& layout, const Facts& facts = {});
std::string condition_text(const Condition& condition, const Facts& facts = {});

Json integers_json(std::span<const Int> integers);
Json bindings_json(const Bindings& sizes);

}  // namespace stridewise::api
