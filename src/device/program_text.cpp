#include "device/program_text.h"

#include <algorithm>
#include <set>

#include "anyrast/error.h"

namespace anyrast {
namespace {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

// A literal knows its length. Counting the characters would pass a compiler's limit of steps.
using std::string_view_literals::operator""sv;  // NOLINT(misc-unused-using-decls)

constexpr EmbeddedFile embedded_files[] = {
#include "embedded_kernels.inc"
};

std::string_view text_of(std::string_view path) {
  const auto* file = std::ranges::find(embedded_files, path, &EmbeddedFile::path);
  if (file == std::end(embedded_files)) throw BackendError("no kernel file is named " + std::string(path));
  return file->text;
}

// Run-time compilers have no common way to find headers, so includes are expanded here, each file once.
void expand(std::string_view path, std::set<std::string_view>& seen, std::string& out) {
  constexpr std::string_view include = "\n#include \"kernels/";
  if (!seen.insert(path).second) return;
  std::string_view rest = text_of(path);
  for (std::size_t at = rest.find(include); at != std::string_view::npos; at = rest.find(include)) {
    out += rest.substr(0, at + 1);
    rest.remove_prefix(at + include.size());
    expand(rest.substr(0, rest.find('"')), seen, out);
    rest.remove_prefix(rest.find('"') + 1);
  }
  out += rest;
}

// The preludes define these macros.
std::string constants_of(const KernelName& kernel) {
  std::string text;
  for (const auto& [field, value] : kernel.settings)
    text += std::string(" FIX(") + field + ", " + std::to_string(value) + ")";
  for (int index = 0; (kernel.present | kernel.absent) >> index != 0; ++index) {
    if ((kernel.present >> index & 1) != 0) text += " PRESENT(" + std::to_string(index) + ")";
    if ((kernel.absent >> index & 1) != 0) text += " ABSENT(" + std::to_string(index) + ")";
  }
  return text;
}

}  // namespace

std::string program_text(std::string_view prelude, const KernelName& kernel) {
  std::string text;
  std::set<std::string_view> seen;
  expand(prelude, seen, text);
  expand(kernel.program, seen, text);
  if (kernel.generic == nullptr) return text;
  return "#define VARIANT" + constants_of(kernel) + "\n" + text + "LANE_ENTRY_POINT(" + kernel.entry + ")\n";
}

std::string program_title(const KernelName& kernel) { return kernel.program + constants_of(kernel); }

std::vector<std::string> gpu_programs() {
  std::vector<std::string> programs;
  for (const EmbeddedFile& file : embedded_files) {
    if (file.path.ends_with("kernels.h")) programs.emplace_back(file.path);
  }
  return programs;
}

}  // namespace anyrast
