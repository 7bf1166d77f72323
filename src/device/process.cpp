#include "device/process.h"

#ifdef _WIN32
#include <windows.h>

#include <filesystem>
#else
#include <pthread.h>

#include <cstdlib>
#endif

#include "anyrast/error.h"

namespace anyrast {

#ifdef _WIN32

// Each C runtime has its own copy of the environment, and Python's is not ours: ask the system.
std::string environment(const char* name) {
  const std::wstring wide_name(name, name + std::char_traits<char>::length(name));
  const DWORD capacity = GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0);
  if (capacity == 0) return {};
  std::wstring value(capacity, L'\0');
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), capacity));
  const std::u8string text = std::filesystem::path(value).u8string();
  return {text.begin(), text.end()};
}

unsigned process_generation() { return 1; }

#else

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

unsigned process_generation() {
  static unsigned generation = 1;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation;
}

#endif

void refuse_after_fork(Backend backend, unsigned generation) {
  if (generation == process_generation()) return;
  throw BackendError(to_string(backend) +
                     " is unusable: this process was forked after the driver had started. Start workers with "
                     "\"spawn\", or use the cpu back end in them");
}

}  // namespace anyrast
