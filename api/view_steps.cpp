#include <fmt/format.h>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/views.hpp>
#include <stridewise/api/view_steps.hpp>

namespace stridewise::api {
namespace {

using Arguments = Shape<Size>;
using View = Conditional<Size>;

constexpr std::string_view blanks = " \t\r\n";

std::string_view trimmed(std::string_view text, std::string_view unwanted = blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

/// The place of the first of `wanted` outside all brackets, or the end.
std::size_t find_outside(std::string_view text, std::string_view wanted) {
  int depth = 0;
  for (std::size_t place = 0; place < text.size(); ++place) {
    if (depth == 0 && wanted.find(text[place]) != std::string_view::npos) return place;
    depth += (text[place] == '(' || text[place] == '[') - (text[place] == ')' || text[place] == ']');
  }
  return text.size();
}

std::vector<std::string_view> split_outside(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; parts.size() <= 2 * max_layout_rank; text.remove_prefix(end + 1)) {
    end = find_outside(text, separator);
    parts.push_back(trimmed(text.substr(0, end)));
    if (end == text.size()) return parts;
  }
  throw Error("a step has too many arguments");
}

Axes axes_from(const Arguments& arguments, std::size_t rank) {
  Axes axes;
  for (const Size& axis : arguments) axes.push_back(axis_number(axis, rank));
  return axes;
}

View transposed(const Layout<Size>& from, const Arguments& arguments) {
  Axes order = axes_from(arguments, from.rank());
  for (std::size_t axis = from.rank(); arguments.empty() && axis-- > 0;) order.push_back(axis);
  return {transpose(from, order), true};
}

View flipped(const Layout<Size>& from, const Arguments& arguments) {
  Layout<Size> layout = from;
  for (const std::size_t axis : axes_from(arguments, from.rank())) layout = flip(layout, axis);
  return {layout, true};
}

View broadcasted(const Layout<Size>& from, const Arguments& shape) {
  View view = broadcast(from, shape);
  for (const Size& size : shape) view.when = view.when && ge(size, 0);
  return view;
}

Shape<Size> split_shape(const Shape<Size>& shape, const Arguments& arguments) {
  const std::size_t axis = axis_number(arguments[0], shape.size());
  return split(dense(shape), axis, {arguments.begin() + 1, arguments.end()}).layout.shape;
}

struct StepKind {
  std::string_view name;
  std::string_view parameters;
  std::size_t fewest;
  std::size_t most;
  Shape<Size> (*new_shape)(const Shape<Size>&, const Arguments&);
  View (*view)(const Layout<Size>&, const Arguments&);
};

constexpr std::size_t many = max_layout_rank;

// clang-format off
constexpr std::array<StepKind, 11> kinds{{
    {"reshape", "size, ...", 0, many, [](const Shape<Size>&, const Arguments& a) { return a; }, nullptr},
    {"collapse", "first, last", 2, 2, [](const Shape<Size>& shape, const Arguments& a) {
       return collapsed_shape(shape, axis_number(a[0], shape.size()), axis_number(a[1], shape.size())); }, nullptr},
    {"split", "axis, size, ...", 2, many, split_shape, nullptr},
    {"transpose", "axis, ...", 0, many, nullptr, transposed},
    {"broadcast", "size, ...", 0, many, nullptr, broadcasted},
    {"flip", "axis, ...", 1, many, nullptr, flipped},
    {"squeeze", "axis", 1, 1, nullptr, [](const Layout<Size>& from, const Arguments& a) {
       return squeeze(from, axis_number(a[0], from.rank())); }},
    {"unsqueeze", "axis", 1, 1, nullptr, [](const Layout<Size>& from, const Arguments& a) {
       return View{unsqueeze(from, axis_number(a[0], from.rank() + 1)), true}; }},
    {"diagonal", "rows, columns[, shift]", 2, 3, nullptr, [](const Layout<Size>& from, const Arguments& a) {
       return View{diagonal(from, axis_number(a[0], from.rank()), axis_number(a[1], from.rank()),
                            a.size() > 2 ? a[2] : 0), true}; }},
    {"window", "axis, width[, step]", 2, 3, nullptr, [](const Layout<Size>& from, const Arguments& a) {
       return sliding_window(from, axis_number(a[0], from.rank()), a[1], a.size() > 2 ? a[2] : 1); }},
    {"tile", "size, ...", 0, many, nullptr, [](const Layout<Size>& from, const Arguments& a) { return tile(from, a); }},
}};
// clang-format on

Size read_size(std::string_view text, RequestReader& reader) { return reader.size(std::string(text), "steps"); }

ViewStep read_call(std::string_view name, std::string_view inside, RequestReader& reader) {
  const auto* const kind = std::ranges::find(kinds, name, &StepKind::name);
  if (kind == kinds.end()) {
    std::string names;
    for (const StepKind& known : kinds) names += fmt::format("{}, ", known.name);
    throw Error(fmt::format("there is no step '{:.40}'; there are {}and subscripts such as [:, ::2]", name, names));
  }
  if (inside.starts_with('[') && inside.ends_with(']')) inside = inside.substr(1, inside.size() - 2);
  std::vector<std::string_view> texts = split_outside(inside, ",");
  if (texts.back().empty()) texts.pop_back();
  if (texts.size() < kind->fewest || texts.size() > kind->most) {
    throw Error(fmt::format("expected {}({})", name, kind->parameters));
  }
  Arguments arguments;
  for (const std::string_view text : texts) arguments.push_back(read_size(text, reader));
  if (kind->view != nullptr) return {.view = [=](const Layout<Size>& from) { return kind->view(from, arguments); }};
  return {.new_shape = [=](const Shape<Size>& shape) { return kind->new_shape(shape, arguments); }};
}

struct Subscript {
  enum class Kind { index, slice, new_axis, ellipsis };

  Kind kind;
  SliceRange<Size> range;  ///< An index is its `start`.
};

Subscript read_subscript(std::string_view text, RequestReader& reader) {
  if (text == "None") return {Subscript::Kind::new_axis};
  if (text == "...") return {Subscript::Kind::ellipsis};
  const std::vector<std::string_view> bounds = split_outside(text, ":");
  if (bounds.size() == 1) return {Subscript::Kind::index, {read_size(text, reader)}};
  if (bounds.size() > 3) throw Error("a slice is start:stop:step");
  const auto bound = [&](std::size_t place) -> std::optional<Size> {
    if (place >= bounds.size() || bounds[place].empty() || bounds[place] == "None") return std::nullopt;
    return read_size(bounds[place], reader);
  };
  return {Subscript::Kind::slice, {bound(0), bound(1), bound(2).value_or(1)}};
}

View subscripted(const Layout<Size>& from, const std::vector<Subscript>& items) {
  using Kind = Subscript::Kind;
  const auto used = static_cast<std::size_t>(
      std::ranges::count_if(items, [](const Subscript& item) { return item.kind <= Kind::slice; }));
  if (used > from.rank()) throw Error(fmt::format("{} subscripts are too many for rank {}", used, from.rank()));
  if (std::ranges::count(items, Kind::ellipsis, &Subscript::kind) > 1) throw Error("only one ... is allowed");
  View whole{from, true};
  std::size_t axis = 0;
  for (const Subscript& item : items) {
    View next{whole.layout, true};
    switch (item.kind) {
      case Kind::index: next = pick(whole.layout, axis, *item.range.start); break;
      case Kind::slice: next = slice(whole.layout, axis++, item.range); break;
      case Kind::new_axis: next.layout = unsqueeze(whole.layout, axis++); break;
      case Kind::ellipsis: axis += from.rank() - used; break;
    }
    whole = {next.layout, whole.when && next.when};
  }
  return whole;
}

ViewStep read_subscripts(std::string_view inside, RequestReader& reader) {
  std::vector<Subscript> items;
  for (const std::string_view text : split_outside(inside, ",")) items.push_back(read_subscript(text, reader));
  return {.view = [items](const Layout<Size>& from) { return subscripted(from, items); }};
}

}  // namespace

void read_view_steps(std::string_view text, RequestReader& reader, std::vector<ViewStep>& steps) {
  while (!(text = trimmed(text, " \t\r\n.")).empty()) {
    if (steps.size() == max_view_steps) throw Error(fmt::format("a chain has at most {} steps", max_view_steps));
    const std::size_t open = find_outside(text, "([");
    const std::size_t close = open == text.size() ? open : open + 1 + find_outside(text.substr(open + 1), ")]");
    const bool is_call = close < text.size() && text[open] == '(' && text[close] == ')';
    if (!is_call && (close >= text.size() || open != 0 || text[open] != '[' || text[close] != ']')) {
      throw Error(fmt::format("'{:.80}' is no step: write one such as reshape(B*H, S) or [:, ::2]", text));
    }
    const std::string_view inside = trimmed(text.substr(open + 1, close - open - 1));
    steps.push_back(is_call ? read_call(trimmed(text.substr(0, open)), inside, reader)
                            : read_subscripts(inside, reader));
    steps.back().text = text.substr(0, close + 1);
    text.remove_prefix(close + 1);
  }
}

}  // namespace stridewise::api
