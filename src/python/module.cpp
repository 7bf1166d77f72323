#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "anyrast/array.h"
#include "anyrast/error.h"
#include "core/message.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/thread_pool.h"
#include "python/binding.h"

namespace anyrast::python {
namespace {

void set_threads(nb::handle count) {
  int number = 0;
  if (!nb::try_cast(count, number))
    refuse("set_threads", "count must be a 32-bit integer, not ", nb::repr(count).c_str());
  cpu::set_thread_count(number);
}

}  // namespace
}  // namespace anyrast::python

NB_MODULE(_core, module) {
  using namespace anyrast;
  namespace nb = nanobind;
  // Routes are cached for the life of the process.
  nb::set_leak_warnings(false);
  // PyTorch and the packages that the drop-ins replace raise RuntimeError for bad arguments; NumPy, ValueError.
  const nb::exception<ArgumentError> argument_error(
      module, "ArgumentError", nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_RuntimeError)));
  const nb::exception<BackendError> backend_error(module, "BackendError", PyExc_RuntimeError);
  argument_error.attr("__doc__") = "An argument has the wrong shape, type or value, or is past a limit.";
  backend_error.attr("__doc__") = "A back end is unusable, or its driver has failed. The message gives the cause.";

  module.def("threads", &cpu::thread_count, "The number of threads that the CPU back end uses.");
  module.def("set_threads", python::set_threads, nb::arg("count").none(),
             "Sets that number. Zero restores the default.");
  module.def("release_cached_memory", &release_cached_memory, "Frees the host memory that is kept for later results.");
  module.def("instruction_sets", &cpu::supported_instruction_sets);
  module.def("use_instruction_set", &cpu::use_instruction_set);
  for (const python::Binding* binding = python::Binding::first; binding != nullptr; binding = binding->next) {
    binding->bind(module);
  }
}
