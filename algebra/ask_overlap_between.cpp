// Symbolic overlap of two layouts: does one layout of differences have the address 0?
//
// Flip the axes of the second layout and join it to the first. Each address of the result is a difference of two
// addresses. Axes with one stride merge, and so do axes of which one fills the steps of the other.
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/reshape.hpp>
#include <stridewise/algebra/views.hpp>

namespace stridewise {
namespace {

constexpr Int most_indices_tried = 8;
constexpr int most_cases = 256;

class ZeroSearch {
 public:
  explicit ZeroSearch(const Facts& facts) : facts_(facts) {}

  /// The exact condition under which a layout that is not empty has the address 0, if one is found.
  std::optional<Condition> reaches_zero(const Layout<Size>& differences) {
    if (--cases_ < 0) return std::nullopt;
    const Layout<Size> layout = merged(differences);
    if (layout.rank() == 0) return eq(layout.offset, 0);
    if (layout.rank() == 1) return eq(floor_mod(layout.offset, layout.strides[0]), 0) && spans_zero(layout);
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      if (const std::optional<Shape<Size>> indices = candidates(layout, axis)) return at_any(layout, axis, *indices);
    }
    return std::nullopt;
  }

  static Condition spans_zero(const Layout<Size>& layout) {
    const AddressSpan<Size> span = address_span(layout);
    return le(span.lowest, 0) && ge(span.highest, 0);
  }

 private:
  /// The same set of addresses on fewer axes.
  [[nodiscard]] Layout<Size> merged(Layout<Size> layout) const {
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      if (layout.shape[axis] == 1 || layout.strides[axis] == 0) return merged(detail::without_axis(layout, axis));
      if (facts_.range(layout.strides[axis]).highest <= 0) layout = flip(layout, axis);
    }
    for (std::size_t outer = 0; outer < layout.rank(); ++outer) {
      for (std::size_t inner = 0; inner < layout.rank(); ++inner) {
        const std::optional<Size> steps = exact_quotient(layout.strides[outer], layout.strides[inner]);
        if (outer == inner || !steps || !facts_.proves(le(magnitude(*steps), layout.shape[inner]))) continue;
        const Size last = layout.shape[outer] - 1;
        layout.offset += last * facts_.simplify(min(*steps, 0)) * layout.strides[inner];
        layout.shape[inner] += last * facts_.simplify(magnitude(*steps));
        return merged(detail::without_axis(layout, outer));
      }
    }
    return layout;
  }

  /// The few indices of `axis` from which the other axes can reach 0.
  [[nodiscard]] std::optional<Shape<Size>> candidates(const Layout<Size>& layout, std::size_t axis) const {
    const Size& stride = layout.strides[axis];
    const AddressSpan<Size> span = address_span(detail::without_axis(layout, axis));
    const Size last = facts_.simplify(floor_div(-span.lowest, stride));
    if (facts_.proves(lt(span.highest - span.lowest, stride))) return Shape<Size>{last};
    if (facts_.proves(lt(span.highest - span.lowest, stride * 2))) return Shape<Size>{last, last - 1};
    const Int count = facts_.range(layout.shape[axis]).highest;
    if (count > most_indices_tried) return std::nullopt;
    Shape<Size> indices;
    for (Int index = 0; index < count; ++index) indices.push_back(index);
    return indices;
  }

  std::optional<Condition> at_any(const Layout<Size>& layout, std::size_t axis, const Shape<Size>& indices) {
    Condition reaches = false;
    for (const Size& index : indices) {
      Layout<Size> rest = detail::without_axis(layout, axis);
      rest.offset += index * layout.strides[axis];
      const std::optional<Condition> within = reaches_zero(rest);
      if (!within) return std::nullopt;
      reaches = reaches || (in_range(index, layout.shape[axis]) && *within);
    }
    return reaches;
  }

  const Facts& facts_;
  int cases_ = most_cases;
};

}  // namespace

Judgement ask_overlap(const Layout<Size>& a, const Layout<Size>& b, const Facts& facts) {
  check_layout(a);
  check_layout(b);
  const Layout<Size> first = facts.simplify(a);
  Layout<Size> second = facts.simplify(b);
  if (const auto fixed = constant(first), other = constant(second); fixed && other) {
    return judge(find_overlap(*fixed, *other).has_value(), facts);
  }
  second.offset = -second.offset;
  for (Size& stride : second.strides) stride = -stride;
  const Layout<Size> differences = joined(first, second);
  const Condition filled = facts.simplify(!is_empty(differences.shape));
  if (filled.is_false()) return judge(false, facts);
  const Facts known = facts.with(filled);
  if (const std::optional<Condition> reaches = ZeroSearch(known).reaches_zero(differences)) {
    return judge(filled && *reaches, facts);
  }
  OpenCases open{.region = filled && ZeroSearch::spans_zero(differences), .affirms = true};
  open.reason = "the spans of the two layouts may meet, and their strides neither fill nor pass one another";
  const Shape<Size> index = unknown_index(Shape<Size>(differences.rank()), differences.shape, open);
  open.certificate = open.certificate && eq(address(differences, index), 0);
  return judge(filled && eq(differences.offset, 0), std::move(open), facts);
}

}  // namespace stridewise
