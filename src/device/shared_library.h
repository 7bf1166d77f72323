#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace anyrast {

using Paths = std::vector<std::filesystem::path>;

/// A library loaded at run time. It is never unloaded, as drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// `path` is absolute, or a bare name for the system to search. Throws BackendError.
  explicit SharedLibrary(const std::filesystem::path& path);
  /// The first of `candidates` that the process holds already, from any folder, or else the first that loads.
  static SharedLibrary first_of(const Paths& candidates);

  /// Loads the libraries in the folder of `path` whose names contain `part`. Vendors' libraries ask for their
  /// companions by bare name, which in a wheel finds only what is loaded already.
  static void load_beside(const std::filesystem::path& path, std::string_view part);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Null if there is no such symbol.
  [[nodiscard]] void* find(const char* symbol) const;
  /// Throws BackendError if there is no such symbol.
  [[nodiscard]] void* require(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
};

/// A library's function, which keeps its name for error messages.
template <class Signature>
class Function;

template <class Result, class... Arguments>
class Function<Result(Arguments...)> {
 public:
  Function(const SharedLibrary& library, const char* name)
      : name_(name), pointer_(reinterpret_cast<Result (*)(Arguments...)>(library.require(name))) {}

  Result operator()(Arguments... arguments) const { return pointer_(arguments...); }
  [[nodiscard]] const char* name() const { return name_; }

 private:
  const char* name_;
  Result (*pointer_)(Arguments...);
};

}  // namespace anyrast
