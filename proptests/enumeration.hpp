// What the layout questions mean, by listing every address. It shares no reasoning with the algebra.
#pragma once

#include <optional>
#include <vector>

#include <stridewise/algebra/layout.hpp>

namespace stridewise::enumeration {

using Addresses = std::vector<Int>;

/// In row-major order.
std::vector<Shape<Int>> indices(const Shape<Int>& shape);
Addresses addresses(const Layout<Int>& layout);

/// A layout of `shape` that visits `wanted`, if there is one.
std::optional<Layout<Int>> as_layout(const Addresses& wanted, const Shape<Int>& shape);

/// `outer[position]` for each position, or nothing if one lies outside.
std::optional<Addresses> composed(const Addresses& outer, const Addresses& positions);

bool repeats(const Addresses& addresses);
bool meet(const Addresses& a, const Addresses& b);

}  // namespace stridewise::enumeration
