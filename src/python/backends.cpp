#include "anyrast/backends.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "device/backend_table.h"
#include "device/cuda/nvrtc.h"
#include "device/hip/hiprtc.h"
#include "device/kernel_cache.h"
#include "device/program_text.h"
#include "python/binding.h"
#include "runtime/checked_card.h"
#include "runtime/selection.h"

namespace anyrast::python {
namespace {

// A path's text comes from Python code.
Paths paths_of(const std::vector<nb::object>& objects) {
  const nb::object text_of = nb::module_::import_("os").attr("fspath");
  Paths paths;
  paths.reserve(objects.size());
  for (const nb::object& object : objects)
    paths.push_back(nb::cast<std::filesystem::path>(call_python(text_of, object)));
  return paths;
}

Libraries locate_in_python(Backend backend) {
  return with_gil([&] {
    finish_calls_at_exit();
    const nb::object import = nb::module_::import_("importlib").attr("import_module");
    const nb::object locate = call_python(import, "anyrast._gpu_libraries").attr("locate");
    auto [driver, compiler] =
        nb::cast<std::pair<std::vector<nb::object>, std::vector<nb::object>>>(call_python(locate, to_string(backend)));
    return Libraries{paths_of(driver), paths_of(compiler)};
  });
}

// Drivers' names and logs are not always UTF-8.
nb::object lenient_text(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::list list_devices(std::string_view backend) {
  nb::list rows;
  for (const Device& device : without_gil([&] { return devices(parse_backend(backend)); })) {
    rows.append(nb::make_tuple(to_string(device.backend), device.index, lenient_text(device.name),
                               lenient_text(device.problem)));
  }
  return rows;
}

nb::object describe_backend(std::string_view requested, std::string_view place, int index) {
  return lenient_text(without_gil([&] { return describe(parse_backend(requested), {parse_backend(place), index}); }));
}

nb::list list_verdicts(std::string_view requested) {
  nb::list rows;
  for (const Verdict& verdict : without_gil([&] { return verdicts(parse_backend(requested)); })) {
    rows.append(nb::make_tuple(verdict.program, verdict.entry, lenient_text(verdict.problem)));
  }
  return rows;
}

std::string variant_text(const char* prelude, const char* program, const char* entry,
                         const std::vector<std::pair<std::string, int>>& fields, std::uint64_t present,
                         std::uint64_t absent) {
  std::vector<Setting> settings;
  settings.reserve(fields.size());
  for (const auto& [field, value] : fields) settings.push_back({field.c_str(), value});
  const KernelName generic{program, entry};
  return program_text(prelude, {program, entry, &generic, settings, present, absent});
}

nb::bytes binary_of(const cuda::Compiler& compiler, const std::string& source) {
  std::string binary;
  without_gil([&] { compiler.build("the source", source, [&](const std::string& built) { binary = built; }); });
  return nb::bytes(binary.data(), binary.size());
}

void bind_backends(nb::module_& module) {
  set_library_locator(locate_in_python);
  module.def("backend_names", [] {
    std::vector<std::string> names;
    for (const BackendRow& row : real_backends) names.emplace_back(row.name);
    return names;
  });
  module.def("list_devices", list_devices);
  module.def("describe_backend", describe_backend);
  module.def("kernel_verdicts", list_verdicts);
  module.def("kernel_cache_folder", [] {
    const std::filesystem::path folder = kernel_cache_folder();
    return folder.empty() ? std::nullopt : std::optional(folder);
  });

  // For compiling without a card.
  module.def("gpu_programs", gpu_programs);
  module.def("program_text", [](const char* prelude, const char* program) { return program_text(prelude, {program}); });
  module.def("variant_text", variant_text);
  module.def("hiprtc_dll_name", hip::hiprtc_dll_name);
  module.def("compile_with_nvrtc", [](const Paths& files, int architecture, int driver, const std::string& source) {
    return binary_of(cuda::nvrtc_for(files, architecture, driver), source);
  });
  module.def("compile_with_hiprtc",
             [](const Paths& files, const std::string& architecture, int runtime, const std::string& source) {
               return binary_of(hip::hiprtc_for(files, architecture, runtime), source);
             });
}

const Binding binding(bind_backends);

}  // namespace
}  // namespace anyrast::python
