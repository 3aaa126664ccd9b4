// Constant layouts. Their questions go straight to the algebra, with no JSON between.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <stridewise/algebra/compose.hpp>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/reshape.hpp>
#include <stridewise/algebra/views.hpp>
#include <stridewise/api/layout_answers.hpp>

#include "bindings.hpp"

namespace stridewise::python {
namespace {

using namespace nb::literals;
using Constant = Layout<Int>;

Shape<Int> integers(nb::handle sequence) {
  // A tuple cannot change while an element's `__index__` runs.
  const auto tuple = PyTuple_Check(sequence.ptr()) ? nb::borrow<nb::tuple>(sequence) : nb::tuple(sequence);
  if (tuple.size() > max_layout_rank) throw Error("the rank is above the limit of " + std::to_string(max_layout_rank));
  Shape<Int> values;
  for (const nb::handle element : tuple) {
    int overflow = 0;
    values.push_back(PyLong_AsLongLongAndOverflow(element.ptr(), &overflow));
    if (overflow != 0) throw Overflow();
    if (values.back() == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return values;
}

std::size_t axis_of(Int axis, const Constant& layout) {
  const auto rank = static_cast<Int>(layout.rank());
  if (axis < -rank || axis >= rank)
    throw Error("there is no axis " + std::to_string(axis) + " at rank " + std::to_string(rank));
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Constant made(nb::handle shape, nb::handle strides, Int offset) {
  Constant layout = strides.is_none() ? dense(integers(shape)) : Constant{integers(shape), integers(strides)};
  layout.offset = offset;
  check_layout(layout);
  return layout;
}

std::optional<Constant> if_view(Conditional<Int> view) {
  return view.when ? std::optional(std::move(view.layout)) : std::nullopt;
}

std::string why_not(const Constant& from, const Shape<Int>& shape) {
  return api::why_no_reshape(symbolic(from), {shape.begin(), shape.end()}, {});
}

/// A shape with another element count is bad input, since no copy would help either.
Conditional<Int> reshaped(const Constant& from, nb::handle shape) {
  Conditional<Int> view = reshape(from, integers(shape));
  if (!view.when && element_count(from.shape) != element_count(view.layout.shape))
    throw Error(why_not(from, view.layout.shape));
  return view;
}

std::optional<std::string> why_copy(const Constant& from, nb::handle shape) {
  const Conditional<Int> view = reshaped(from, shape);
  return view.when ? std::nullopt : std::optional(why_not(from, view.layout.shape));
}

Constant transposed(const Constant& from, nb::handle order) {
  Axes axes;
  for (const Int axis : integers(order)) axes.push_back(axis_of(axis, from));
  return transpose(from, axes);
}

Constant broadcast_to(const Constant& from, nb::handle shape) {
  const Conditional<Int> view = broadcast(from, integers(shape));
  check_layout(view.layout);
  if (!view.when) throw Error(to_string(from.shape) + " does not broadcast to " + to_string(view.layout.shape));
  return view.layout;
}

Constant sliced(const Constant& from, Int axis, std::optional<Int> start, std::optional<Int> stop, Int step) {
  if (step == 0) throw Error("a slice's step cannot be 0");
  return slice(from, axis_of(axis, from), {start, stop, step}).value();
}

Int address_of(const Constant& layout, nb::handle given) {
  const Shape<Int> index = integers(given);
  if (!std::ranges::equal(index, layout.shape, [](Int place, Int size) { return 0 <= place && place < size; }))
    throw Error(to_string(index) + " is no index of the shape " + to_string(layout.shape));
  return address(layout, index);
}

nb::tuple fields(const Constant& layout) {
  return nb::make_tuple(to_tuple(layout.shape), to_tuple(layout.strides), layout.offset);
}

}  // namespace

void bind_layouts(nb::module_& module) {
  nb::class_<Constant>(module, "Layout", nb::is_final(), "A constant shape, strides and offset, counted in elements.")
      .def(
          "__init__",
          [](Constant* self, nb::handle shape, nb::handle strides, Int offset) {
            new (self) Constant(made(shape, strides, offset));
          },
          "shape"_a, "strides"_a = nb::none(), "offset"_a = 0)
      .def_prop_ro("shape", [](const Constant& self) { return to_tuple(self.shape); })
      .def_prop_ro("strides", [](const Constant& self) { return to_tuple(self.strides); })
      .def_ro("offset", &Constant::offset)
      .def("can_reshape", [](const Constant& self, nb::handle shape) { return reshaped(self, shape).when; })
      .def("reshape", [](const Constant& self, nb::handle shape) { return if_view(reshaped(self, shape)); })
      .def("why_copy", why_copy)
      .def("collapse", [](const Constant& self, Int first,
                          Int last) { return if_view(collapse(self, axis_of(first, self), axis_of(last, self))); })
      .def("compose", [](const Constant& self, const Constant& inner) { return if_view(compose(self, inner)); })
      .def("transpose", transposed)
      .def("broadcast", broadcast_to)
      .def("slice", sliced, "axis"_a, "start"_a = nb::none(), "stop"_a = nb::none(), "step"_a = 1)
      .def("coalesce", [](const Constant& self) { return coalesce(self); })
      .def("is_dense", [](const Constant& self) { return is_dense(self); })
      .def("overlaps", [](const Constant& self) { return find_overlap(self).has_value(); })
      .def("overlaps",
           [](const Constant& self, const Constant& other) { return find_overlap(self, other).has_value(); })
      .def("address", address_of)
      .def(
          "__eq__", [](const Constant& self, const Constant& other) { return self == other; }, nb::is_operator())
      .def("__hash__", [](const Constant& self) { return nb::hash(fields(self)); })
      .def("__reduce__", [](const Constant& self) { return nb::make_tuple(nb::type<Constant>(), fields(self)); })
      .def("__repr__", [](const Constant& self) { return nb::str("Layout{}").format(fields(self)); })
      .def("__str__", [](const Constant& self) { return to_string(self); });
  module.def("dlpack_layout", [](const nb::ndarray<nb::ro>& array) { return layout_of(array); });
}

}  // namespace stridewise::python
