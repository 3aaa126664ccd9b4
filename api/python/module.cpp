#include <atomic>
#include <csignal>

#include <stridewise/algebra/stop.hpp>
#include <unistd.h>

#include "bindings.hpp"

namespace stridewise::python {
namespace {

/// A source that has stopped is replaced and never freed, since the handler may still run on another thread.
std::atomic<std::stop_source*> interruption = new std::stop_source;
struct sigaction pythons_action;

void on_interrupt(int signal) {
  pythons_action.sa_handler(signal);
  interruption.load()->request_stop();
}

/// While one lives, Ctrl-C also stops `interruption`. Python takes signals on the main thread only.
class Listening {
 public:
  Listening() {
    thread_local const bool is_main_thread = gettid() == getpid();
    if (!is_main_thread) return;
    struct sigaction ours{};
    sigaction(SIGINT, nullptr, &ours);
    // A child that another thread has forked may begin with our handler.
    if (ours.sa_handler != on_interrupt) pythons_action = ours;
    if (ours.sa_handler == SIG_DFL || ours.sa_handler == SIG_IGN || (ours.sa_flags & SA_SIGINFO) != 0) return;
    if (interruption.load()->stop_requested()) interruption = new std::stop_source;
    token = interruption.load()->get_token();
    ours.sa_handler = on_interrupt;
    listens_ = sigaction(SIGINT, &ours, nullptr) == 0;
  }
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
  ~Listening() {
    if (listens_) sigaction(SIGINT, &pythons_action, nullptr);
  }

  std::stop_token token;

 private:
  bool listens_ = false;
};

}  // namespace

void run_interruptibly(const std::function<void()>& work) {
  while (true) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const Listening listening;
    try {
      const nb::gil_scoped_release released;
      const Stoppable stoppable(listening.token);
      return work();
    } catch (const Undecided&) {
      if (!listening.token.stop_requested()) throw;
    }
  }
}

}  // namespace stridewise::python

NB_MODULE(_core, module) {
  using namespace stridewise;
  using namespace stridewise::python;
  // A program may end while a thread of its own still holds a layout.
  nb::set_leak_warnings(false);
  module.attr("__version__") = STRIDEWISE_VERSION;
  nb::exception<Error>(module, "Error", PyExc_ValueError).doc() = "Bad input. The message names the cause.";
  nb::exception<Undecided>(module, "Undecided", PyExc_RuntimeError).doc() = "A fair question that is left open.";
  // A name in a model need not be UTF-8. Formatting replaces such bytes, where the usual way loses the whole message.
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_Format(static_cast<PyObject*>(type), "%s", error.what());
        }
      },
      module.attr("Error").ptr());
  bind_layouts(module);
  bind_requests(module);
  bind_einsum(module);
}
