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

constexpr EmbeddedFile embedded_files[] = {
#include "embedded_kernels.inc"
};

constexpr std::string_view lane_kernel = "LANE_KERNEL";

std::string_view text_of(std::string_view path) {
  const auto* file = std::ranges::find(embedded_files, path, &EmbeddedFile::path);
  if (file == std::end(embedded_files)) throw BackendError("no kernel file is named " + std::string(path));
  return file->text;
}

// Run-time compilers have no common way to find headers, so includes are expanded here, each file once.
void expand(std::string_view path, std::string_view wanted_entry, std::set<std::string_view>& seen, std::string& out) {
  constexpr std::string_view include = "#include \"kernels/";
  if (!seen.insert(path).second) return;
  for (std::string_view rest = text_of(path); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.starts_with(include)) {
      expand(line.substr(include.size(), line.rfind('"') - include.size()), wanted_entry, seen, out);
    } else if (line.starts_with(lane_kernel) ? line.substr(line.find('(')).starts_with(wanted_entry)
                                             : !line.starts_with("#pragma once")) {
      out.append(line).push_back('\n');
    }
  }
}

}  // namespace

std::string variant_program(std::string_view program, std::string_view entry, std::string_view constants) {
  return std::string(program).append(" ").append(entry).append(" ").append(constants);
}

std::string program_text(std::string_view prelude, std::string_view program) {
  const auto next_word = [&] {
    const std::string_view word = program.substr(0, program.find(' '));
    program.remove_prefix(std::min(program.size(), word.size() + 1));
    return word;
  };
  const std::string_view path = next_word(), entry = next_word();
  const std::string wanted_entry = std::string("(").append(entry).append(entry.empty() ? "" : ",");
  std::string out = entry.empty() ? "" : std::string("#define VARIANT ").append(program).append("\n");
  std::set<std::string_view> seen;
  expand(prelude, wanted_entry, seen, out);
  expand(path, wanted_entry, seen, out);
  return out;
}

std::vector<std::string> gpu_programs() {
  std::vector<std::string> programs;
  for (const EmbeddedFile& file : embedded_files) {
    if (file.path.ends_with("kernels.h")) programs.emplace_back(file.path);
  }
  return programs;
}

}  // namespace anyrast
