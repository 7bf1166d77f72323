#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "anyrast/array.h"
#include "core/message.h"

namespace anyrast {

/// In an expected shape, a side of any length.
constexpr std::int64_t any = -1;

/// Argument checks for the functions that read their arrays on the host. Each throws ArgumentError.
class HostChecks {
 public:
  explicit HostChecks(const char* function) : function_(function) {}

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    refuse(function_, parts...);
  }
  void array(const std::string& name, const Array& array, Type type, std::initializer_list<std::int64_t> shape) const;
  /// A float32 array [N,columns] without NaN or infinity.
  void coordinates(const std::string& name, const Array& array, std::int64_t columns) const;
  /// An int32 array [rows,3] of indices into the rows of `target`.
  void faces(const std::string& name, const Array& faces, std::int64_t rows, const std::string& target_name,
             const Array& target) const;

 private:
  const char* function_;
};

}  // namespace anyrast
