// Requests and reports cross as JSON text, and are answered without the GIL.
#include <map>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <stridewise/algebra/stop.hpp>
#include <stridewise/api/fuzz.hpp>
#include <stridewise/api/optimize.hpp>
#include <stridewise/api/oracle.hpp>
#include <stridewise/api/trace.hpp>
#include <stridewise/api/verify.hpp>

#include "bindings.hpp"

namespace stridewise::python {
namespace {

using api::Json;
using api::Report;

Report fuzz(const Json& request) {
  return api::fuzz(request, {.is_interrupted = [token = Stoppable::token()] { return token.stop_requested(); }});
}

const std::map<std::string_view, Report (*)(const Json&)> commands{
    {"verify", api::verify},     {"prove", [](const Json& request) { return api::prove(request); }},
    {"optimize", api::optimize}, {"fuzz", fuzz},
    {"trace", api::trace},       {"oracle", [](const Json& request) { return Report{api::answer(request)}; }},
};

/// The report's JSON, and the command's exit status.
nb::tuple run(std::string_view command, std::string_view request, const std::stop_source& stop) {
  std::string text;
  Report report;
  try {
    const nb::gil_scoped_release released;
    const Stoppable stoppable(stop.get_token());
    report = commands.at(command)(Json::parse(request));
    text = api::to_line(report.value);
  } catch (const Json::exception& error) {
    throw Error(std::string("an argument is missing or has the wrong type: ") + error.what());
  }
  return nb::make_tuple(text, static_cast<int>(report.status));
}

std::string answer(std::string_view request) {
  std::string line;
  run_interruptibly([&] {
    line = api::answer_line(request);
    // The oracle has turned a stop into the verdict `unknown`.
    Stoppable::check();
  });
  return line;
}

}  // namespace

void bind_requests(nb::module_& module) {
  nb::class_<std::stop_source>(module, "Stop").def(nb::init()).def("request", [](std::stop_source& self) {
    self.request_stop();
  });
  module.def("run", run);
  module.def("answer", answer);
}

}  // namespace stridewise::python
