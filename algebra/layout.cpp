#include <range/v3/view/transform.hpp>
#include <stridewise/algebra/layout.hpp>

namespace stridewise {
namespace {

template <class To, class From, class Function>
Shape<To> mapped(const Shape<From>& sizes, const Function& function) {
  return sizes | ranges::views::transform(function);
}

template <class To, class From, class Function>
Layout<To> mapped(const Layout<From>& layout, const Function& function) {
  return {mapped<To>(layout.shape, function), mapped<To>(layout.strides, function), function(layout.offset)};
}

}  // namespace

Layout<Size> symbolic(const Layout<Int>& layout) { return {layout.shape, layout.strides, layout.offset}; }

std::optional<Layout<Int>> constant(const Layout<Size>& layout) {
  bool all_constant = true;
  const Layout<Int> values = mapped<Int>(layout, [&](const Size& size) {
    all_constant = all_constant && size.constant();
    return size.constant_term();
  });
  return all_constant ? std::optional(values) : std::nullopt;
}

Shape<Int> evaluate(const Shape<Size>& sizes, const Bindings& bindings) {
  return mapped<Int>(sizes, [&](const Size& size) { return evaluate(size, bindings); });
}

Layout<Int> evaluate(const Layout<Size>& layout, const Bindings& bindings) {
  return mapped<Int>(layout, [&](const Size& size) { return evaluate(size, bindings); });
}

Layout<Size> substitute(const Layout<Size>& layout, const Substitution& substitution) {
  return mapped<Size>(layout, [&](const Size& size) { return substitute(size, substitution); });
}

std::string to_string(const Shape<Int>& sizes) { return to_string(Shape<Size>(sizes)); }
std::string to_string(const Layout<Int>& layout) { return to_string(symbolic(layout)); }

std::string to_string(const Layout<Size>& layout) {
  const std::string axes = to_string(layout.shape) + ":" + to_string(layout.strides);
  return layout.offset == 0 ? axes : axes + " + " + to_string(layout.offset);
}

}  // namespace stridewise
