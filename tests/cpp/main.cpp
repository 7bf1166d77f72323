// Runs every test, or those whose name contains the argument.
#include <iostream>

#include "check.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/thread_pool.h"

int main(int count, char** arguments) {
  using namespace anyrast;
  const std::string_view wanted = count > 1 ? arguments[1] : "";
  int passed = 0, failed = 0;
  for (const std::string& set : cpu::supported_instruction_sets()) {
    for (const testing::Test* test = testing::Test::first; test != nullptr; test = test->next) {
      if (std::string_view(test->name).find(wanted) == std::string_view::npos) continue;
      cpu::use_instruction_set(set);
      cpu::set_thread_count(3);
      try {
        test->body();
        ++passed;
      } catch (const std::exception& error) {
        std::cout << test->name << " failed on " << set << ": " << error.what() << '\n';
        ++failed;
      }
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed > 0 || passed == 0 ? 1 : 0;
}
