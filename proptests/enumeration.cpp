#include <set>

#include <stridewise/proptests/enumeration.hpp>

namespace stridewise::enumeration {

std::vector<Shape<Int>> indices(const Shape<Int>& shape) {
  std::vector<Shape<Int>> list(1);
  for (const Int size : shape) {
    std::vector<Shape<Int>> longer;
    for (const Shape<Int>& start : list) {
      for (Int entry = 0; entry < size; ++entry) longer.emplace_back(start).push_back(entry);
    }
    list = std::move(longer);
  }
  return list;
}

Addresses addresses(const Layout<Int>& layout) {
  Addresses list{layout.offset};
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    Addresses longer;
    for (const Int start : list) {
      for (Int entry = 0; entry < layout.shape[axis]; ++entry) longer.push_back(start + entry * layout.strides[axis]);
    }
    list = std::move(longer);
  }
  return list;
}

std::optional<Layout<Int>> as_layout(const Addresses& wanted, const Shape<Int>& shape) {
  if (std::ranges::any_of(shape, [](Int size) { return size < 0; })) return std::nullopt;
  Layout<Int> layout{shape, Shape<Int>(shape.size(), 0), wanted.empty() ? 0 : wanted[0]};
  std::size_t position = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (position < wanted.size()) layout.strides[axis] = wanted[position] - wanted[0];
    position *= static_cast<std::size_t>(shape[axis]);
  }
  return position == wanted.size() && addresses(layout) == wanted ? std::optional(layout) : std::nullopt;
}

std::optional<Addresses> composed(const Addresses& outer, const Addresses& positions) {
  Addresses list;
  for (const Int position : positions) {
    if (position < 0 || position >= std::ssize(outer)) return std::nullopt;
    list.push_back(outer[position]);
  }
  return list;
}

bool repeats(const Addresses& addresses) {
  return std::set(addresses.begin(), addresses.end()).size() < addresses.size();
}

bool meet(const Addresses& a, const Addresses& b) { return std::ranges::find_first_of(a, b) != a.end(); }

}  // namespace stridewise::enumeration
