#include "device/shared_library.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "anyrast/error.h"

namespace anyrast {
namespace {

namespace fs = std::filesystem;

std::string utf8(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

#ifdef _WIN32

constexpr std::string_view library_suffix = ".dll";

void* load(const fs::path& path) {
  // A missing dependency would otherwise open a dialog box.
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  // Never the current folder, where anyone may have left a file of that name.
  const DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (path.is_absolute() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
  void* handle = LoadLibraryExW(fs::path(path).make_preferred().c_str(), nullptr, search);
  const DWORD error = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  SetLastError(error);
  return handle;
}

std::string load_error(const std::string& name) {
  const DWORD error = GetLastError();
  if (error == ERROR_MOD_NOT_FOUND) return name + ": not found, or a library that it needs is missing";
  return name + ": Windows error " + std::to_string(error);
}

bool is_loaded(const fs::path& path) { return GetModuleHandleW(path.c_str()) != nullptr; }

void* address_of(void* handle, const char* symbol) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle), symbol));
}

#else

constexpr std::string_view library_suffix = ".so";

void* load(const fs::path& path) { return dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL); }

std::string load_error(const std::string& name) {
  const char* error = dlerror();
  return error != nullptr ? error : name;
}

bool is_loaded(const fs::path& path) { return dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

void* address_of(void* handle, const char* symbol) { return dlsym(handle, symbol); }

#endif

}  // namespace

SharedLibrary::SharedLibrary(const fs::path& path) : name_(utf8(path)), handle_(load(path)) {
  if (handle_ == nullptr) throw BackendError(load_error(name_));
}

SharedLibrary SharedLibrary::first_of(const Paths& candidates) {
  for (const fs::path& path : candidates) {
    if (is_loaded(path)) return SharedLibrary(path);
    if (is_loaded(path.filename())) return SharedLibrary(path.filename());
  }
  std::string first_error;
  for (const fs::path& path : candidates) {
    try {
      return SharedLibrary(path);
    } catch (const BackendError& error) {
      if (first_error.empty()) first_error = error.what();
    }
  }
  throw BackendError(first_error);
}

void SharedLibrary::load_beside(const fs::path& path, std::string_view part) {
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path(), no_folder)) {
    const std::string name = utf8(entry.path().filename());
    if (name.find(part) != std::string::npos && name.find(library_suffix) != std::string::npos) load(entry.path());
  }
}

void* SharedLibrary::find(const char* symbol) const { return address_of(handle_, symbol); }

void* SharedLibrary::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) throw BackendError(name_ + " is too old: it lacks " + symbol);
  return address;
}

}  // namespace anyrast
