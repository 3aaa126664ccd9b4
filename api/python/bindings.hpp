// The parts of the module `stridewise._core`. stridewise/_core.pyi gives their types.
#pragma once

#include <functional>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <stridewise/algebra/layout.hpp>

namespace stridewise::python {

namespace nb = nanobind;

void bind_layouts(nb::module_& module);
void bind_requests(nb::module_& module);
void bind_einsum(nb::module_& module);

/// Runs `work` without the GIL, and raises what Python's handler of Ctrl-C raises. Ctrl-C stops the work as a Stoppable
/// does; if the handler then raises nothing, work that has thrown Undecided begins again.
void run_interruptibly(const std::function<void()>& work);

/// Its address 0 is `array.data()`.
template <class... Traits>
Layout<Int> layout_of(const nb::ndarray<Traits...>& array) {
  return {std::span(array.shape_ptr(), array.ndim()), std::span(array.stride_ptr(), array.ndim())};
}

inline nb::tuple to_tuple(std::span<const Int> integers) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(integers)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t place = 0; const Int value : integers) {
    PyTuple_SET_ITEM(tuple.ptr(), place++, nb::int_(value).release().ptr());
  }
  return tuple;
}

}  // namespace stridewise::python
