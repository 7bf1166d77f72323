#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace anyrast {

/// The self-contained source of a GPU program: `prelude`, then `program`, with their includes expanded.
/// Both name files under src/kernels, such as "prelude/opencl.h" and "interpolate/kernels.h".
std::string program_text(std::string_view prelude, std::string_view program);

/// A name for `program` with only the lane kernel `entry` in it, and with the macro VARIANT defined as `constants`.
std::string variant_program(std::string_view program, std::string_view entry, std::string_view constants);

/// Every program that a GPU can be asked to run.
std::vector<std::string> gpu_programs();

}  // namespace anyrast
