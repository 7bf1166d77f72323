// anyrast_fuzz AMOUNT [TARGET [FIRST_SEED]]: AMOUNT is a number of cases, or of processor seconds, as in 120s.
// A case is made from its seed alone, so `anyrast_fuzz 1 texture 8123` repeats one.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <iostream>

#include "anyrast/error.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/thread_pool.h"
#include "targets.h"

namespace anyrast::testing {
namespace {

struct Target {
  const char* name;
  void (*run)(Inputs&);
};

constexpr Target targets[] = {
    {"rasterize", fuzz_rasterize},
    {"interpolate", fuzz_interpolate},
    {"texture", fuzz_texture},
    {"maps", fuzz_maps},
    {"prefilter", fuzz_prefilter},
    {"antialias", fuzz_antialias},
    {"edge_gradients", fuzz_edge_gradients},
    {"geometry", fuzz_geometry},
    {"render", fuzz_render},
    {"bake", fuzz_bake},
    {"match_views", fuzz_match_views},
    {"transfer", fuzz_transfer},
    {"decimate", fuzz_decimate},
    {"unwrap", fuzz_unwrap},
    {"inpaint", fuzz_inpaint},
    {"hierarchy", fuzz_hierarchy},
    {"block_mesh", fuzz_block_mesh},
    {"voxelize", fuzz_voxelize},
    {"paint", fuzz_paint},
    {"march", fuzz_march},
    {"evidence", fuzz_evidence},
    {"circles", fuzz_circles},
    {"circle_fit", fuzz_circle_fit},
    {"mesh_files", fuzz_mesh_files},
};

constexpr unsigned seconds_until_hung = 120;
char running[80];

extern "C" void name_the_case(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, running, strlen(running));
  _exit(128 + signal);
}

/// False if the arguments were refused.
bool run_case(const Target& target, std::uint32_t seed) {
  std::snprintf(running, sizeof running, "failed: anyrast_fuzz 1 %s %u\n", target.name, seed);
  alarm(seconds_until_hung);
  const std::vector<std::string> sets = cpu::supported_instruction_sets();
  cpu::use_instruction_set(sets[seed % sets.size()]);
  cpu::set_thread_count(seed % 8 == 0 ? 4 : 1);
  try {
    Inputs inputs(seed);
    target.run(inputs);
    return true;
  } catch (const ArgumentError&) {
    return false;
  }
}

/// False if every case was refused, which would test nothing.
bool fuzz(const Target& target, const std::string& amount, std::uint32_t first_seed) {
  const std::clock_t start = std::clock();
  const long limit = std::stol(amount);
  std::uint32_t cases = 0, accepted = 0;
  while ((amount.ends_with('s') ? (std::clock() - start) / CLOCKS_PER_SEC : cases) < limit) {
    if (run_case(target, first_seed + cases++)) ++accepted;
  }
  std::cout << target.name << ": " << cases << " cases, " << cases - accepted << " refused\n" << std::flush;
  return accepted > 0;
}

}  // namespace
}  // namespace anyrast::testing

int main(int count, char** arguments) try {
  using namespace anyrast::testing;
  for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) std::signal(signal, name_the_case);
  const std::string amount = count > 1 ? arguments[1] : "120s", wanted = count > 2 ? arguments[2] : "";
  int passed = 0, failed = 0;
  for (const Target& target : targets) {
    if (!wanted.empty() && wanted != target.name) continue;
    ++(fuzz(target, amount, count > 3 ? std::stoul(arguments[3]) : 0) ? passed : failed);
  }
  return failed > 0 || passed == 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n' << anyrast::testing::running;
  return 1;
}
