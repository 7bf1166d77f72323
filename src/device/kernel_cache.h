#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace anyrast {

/// ANYRAST_CACHE_DIR, or else a folder among the user's caches. Empty if the user has none.
std::filesystem::path kernel_cache_folder();

/// The place on disk of one compiled program. A missing, damaged or read-only cache only costs time.
class CachedProgram {
 public:
  /// `key` holds all that the binary depends on: source, options, compiler and device.
  explicit CachedProgram(std::string_view key);

  /// Gives the stored binary to `load`. False if there is no sound one, or if `load` throws BackendError.
  bool load_with(const std::function<void(const std::string&)>& load) const;
  void store(std::string_view binary) const;

 private:
  [[nodiscard]] std::string header_of(std::string_view binary) const;

  std::string key_hash_;
  std::filesystem::path folder_;
};

}  // namespace anyrast
