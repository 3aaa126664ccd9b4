#include <fmt/core.h>
#include <stridewise/api/layout_json.hpp>
#include <stridewise/graph/formats/expression.hpp>

namespace stridewise::api {
namespace {

constexpr std::size_t max_assumptions = 1024;

template <class Action>
auto in_field(const std::string& where, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", where, error.what()));
  }
}

template <class Expression>
Expression guarded(const Expression& expression, const Facts& facts) {
  const AtomRewrite guard = [&](const Atom& atom) -> std::optional<Size> {
    const bool quotient = atom.kind() == Atom::Kind::quotient;
    if (!quotient && atom.kind() != Atom::Kind::remainder) return rewrite_operands(atom, guard);
    const Size dividend = rewrite_atoms(atom.operands()[0], guard);
    const Size divisor = rewrite_atoms(atom.operands()[1], guard);
    Size value = quotient ? floor_div(dividend, divisor) : floor_mod(dividend, divisor);
    if (facts.proves(ne(atom.operands()[1], 0))) return value;
    return select(ne(divisor, 0), value, quotient ? 0 : dividend);
  };
  return rewrite_atoms(expression, guard);
}

/// `[2,3]`, `[2,3]:[1,2]` or `[2,3]:[1,2]+5`.
Json layout_fields(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::size_t close = text.rfind(']');
  const std::size_t end =
      close == std::string::npos || (colon != std::string::npos && close < colon) ? text.size() : close + 1;
  Json fields{{"shape", text.substr(0, std::min(colon, end))}};
  if (colon != std::string::npos) fields["strides"] = text.substr(colon + 1, end - colon - 1);
  if (text.find_first_not_of(' ', end) != std::string::npos) fields["offset"] = text.substr(end);
  return fields;
}

}  // namespace

RequestReader::RequestReader(const Json& request) : request_(request) {
  if (!request.is_object()) throw Error("a request is a JSON object");
  if (!has("allow_empty")) return;
  if (!field("allow_empty").is_boolean()) throw Error("allow_empty: expected true or false");
  least_size_ = field("allow_empty").get<bool>() ? 0 : 1;
}

const Json& RequestReader::field(const std::string& key) const {
  const auto found = request_.find(key);
  if (found == request_.end()) throw Error(fmt::format("the request has no \"{}\"", key));
  return *found;
}

Size RequestReader::integer(const Json& value, const std::string& where) {
  return in_field(where, [&]() -> Size {
    if (value.is_string()) return parse_size(value.get_ref<const std::string&>(), &defined_);
    if (value.is_number_unsigned() && !std::in_range<Int>(value.get<std::uint64_t>())) throw Overflow();
    if (value.is_number_integer()) return value.get<Int>();
    if (value.is_number_float() && std::abs(value.get<double>()) >= 0x1p63) throw Overflow();
    throw Error("expected an integer or an expression in a string");
  });
}

Shape<Size> RequestReader::integers(const Json& value, const std::string& where) {
  Shape<Size> sizes;
  if (value.is_string()) {
    if (value.get_ref<const std::string&>().empty()) return sizes;
    sizes = in_field(where, [&] { return parse_sizes(value.get_ref<const std::string&>(), &defined_); });
  } else if (!value.is_array()) {
    throw Error(where + ": expected a list");
  }
  if (std::max(sizes.size(), value.size()) > max_layout_rank) {
    throw Error(fmt::format("{}: the rank is above the limit of {}", where, max_layout_rank));
  }
  if (value.is_array()) {
    for (const Json& entry : value) sizes.push_back(integer(entry, where));
  }
  return sizes;
}

Layout<Size> RequestReader::layout(const Json& value, const std::string& where) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (text.find_first_of("[(,") == std::string::npos)
      throw Error(fmt::format("{}: '{:.80}' is no layout, such as [2,3] or [M,N]:[1,M]", where, text));
    return layout(layout_fields(text), where);
  }
  if (!value.is_object() || !value.contains("shape")) throw Error(where + ": expected an object with a \"shape\"");
  for (const auto& [key, unused] : value.get_ref<const Json::object_t&>()) {
    if (key != "shape" && key != "strides" && key != "offset") {
      throw Error(fmt::format(R"({}: a layout has "shape", "strides" and "offset", but no "{:.40}")", where, key));
    }
  }
  const auto given = [&](const char* key) { return value.contains(key) && !value[key].is_null(); };
  Layout<Size> layout{integers(value["shape"], where + ".shape")};
  if (given("strides")) layout.strides = integers(value["strides"], where + ".strides");
  if (given("offset")) layout.offset = integer(value["offset"], where + ".offset");
  in_field(where, [&] {
    if (!given("strides")) layout.strides = dense(layout.shape).strides;
    check_layout(layout);
    if (const std::optional<Layout<Int>> fixed = constant(layout); fixed && element_count(fixed->shape) > 0) {
      address_span(*fixed);
    }
  });
  facts_.declare(layout.shape, least_size_);
  return layouts_.emplace_back(std::move(layout));
}

Shape<Size> RequestReader::shape(const std::string& key) {
  Shape<Size> sizes = integers(field(key), key);
  facts_.declare(sizes, least_size_);
  return sizes;
}

Size RequestReader::size(const Json& value, const std::string& where) {
  Size size = integer(value, where);
  facts_.declare(size, least_size_);
  return size;
}

Axes RequestReader::axes(const std::string& key, std::size_t rank) {
  Axes numbers;
  for (const Size& axis : integers(field(key), key)) {
    numbers.push_back(in_field(key, [&] { return axis_number(axis, rank); }));
  }
  return numbers;
}

Condition RequestReader::condition(const Json& value, const std::string& where) {
  if (!value.is_string()) throw Error(where + ": expected an expression in a string");
  Condition read = in_field(where, [&] { return parse_condition(value.get_ref<const std::string&>(), &defined_); });
  facts_.declare(select(read, 1, 0));
  return read;
}

Facts RequestReader::facts() {
  for (const Layout<Size>& layout : layouts_) facts_.declare(layout, least_size_);
  if (has("assume")) {
    if (field("assume").size() > max_assumptions)
      throw Error(fmt::format("assume: more than the limit of {} assumptions", max_assumptions));
    std::size_t nodes = 0;
    // A string iterates as a list of one.
    for (const Json& fact : field("assume")) {
      const Condition assumed = condition(fact, "assume");
      nodes += assumed.nodes();
      if (nodes > max_expression_nodes)
        throw Error(fmt::format("assume: more than the limit of {} terms and factors in all", max_expression_nodes));
      facts_.assume(assumed);
    }
  }
  facts_.assume(defined_);
  return facts_;
}

std::size_t axis_number(const Size& axis, std::size_t rank) {
  const std::optional<Int> number = axis.constant();
  const auto count = static_cast<Int>(rank);
  if (!number || *number < -count || *number >= count) {
    throw Error(fmt::format("there is no axis {} at rank {}", to_string(axis), rank));
  }
  return static_cast<std::size_t>(floor_mod(*number, count));
}

Json size_json(const Size& size, const Facts& facts) {
  return size.constant() ? Json(size.constant_term()) : Json(to_string(guarded(size, facts)));
}

Json layout_json(const Layout<Size>& layout, const Facts& facts) {
  const auto listed = [&](const Shape<Size>& sizes) {
    Json::array_t list;
    list.reserve(sizes.size());
    for (const Size& size : sizes) list.push_back(size_json(size, facts));
    return list;
  };
  Json value;
  value["shape"] = listed(layout.shape);
  value["strides"] = listed(layout.strides);
  value["offset"] = size_json(layout.offset, facts);
  return value;
}

std::string condition_text(const Condition& condition, const Facts& facts) {
  return to_string(guarded(condition, facts));
}

Json integers_json(std::span<const Int> integers) { return Json::array_t(integers.begin(), integers.end()); }

Json bindings_json(const Bindings& sizes) { return Json::object_t(sizes.begin(), sizes.end()); }

}  // namespace stridewise::api
