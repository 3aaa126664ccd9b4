#include "bindings.hpp"

NB_MODULE(_core, module) {
  using namespace stridewise;
  using namespace stridewise::python;
  // A program may end while a thread of its own still holds a layout.
  nb::set_leak_warnings(false);
  module.attr("__version__") = STRIDEWISE_VERSION;
  nb::exception<Error>(module, "Error", PyExc_ValueError).doc() = "Bad input. The message names the cause.";
  nb::exception<Undecided>(module, "Undecided", PyExc_RuntimeError).doc() = "A fair question that is left open.";
  bind_layouts(module);
  bind_requests(module);
  bind_einsum(module);
}
