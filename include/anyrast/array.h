#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>

namespace anyrast {

enum class Backend : std::uint8_t { automatic, cpu, cuda, hip, opencl };

/// Where an array's memory lives: on the host (cpu), or on card `index` of cuda or hip.
struct Place {
  Backend backend = Backend::cpu;
  int index = 0;

  [[nodiscard]] bool is_host() const { return backend == Backend::cpu; }
  bool operator==(const Place&) const = default;
};

/// `none` marks an optional array that is left out.
enum class Type : std::uint8_t { none, float32, int32, uint8, other };

template <class T>
constexpr Type type_of = std::is_same_v<T, float>          ? Type::float32
                         : std::is_same_v<T, std::int32_t> ? Type::int32
                         : std::is_same_v<T, std::uint8_t> ? Type::uint8
                                                           : Type::other;

class Shape {
 public:
  static constexpr int max_rank = 8;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sides);

  void append(std::int64_t side);
  [[nodiscard]] int rank() const { return rank_; }
  /// A negative axis counts from the end.
  std::int64_t operator[](int axis) const { return sides_[axis < 0 ? axis + rank_ : axis]; }
  /// The product of the sides, or INT64_MAX if that is less.
  [[nodiscard]] std::int64_t elements() const;
  [[nodiscard]] const std::int64_t* begin() const { return sides_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return sides_.data() + rank_; }
  bool operator==(const Shape&) const = default;

 private:
  std::array<std::int64_t, max_rank> sides_{};
  int rank_ = 0;
};

/// A dense row-major array. It borrows `data` unless `owner` is set. On a GPU, `data` is 16-byte aligned.
struct Array {
  void* data = nullptr;
  Type type = Type::none;
  Shape shape;
  Place place;
  std::shared_ptr<void> owner;

  /// Borrows memory for use as an input. Operations never write to their inputs.
  template <class T>
  static Array view(const T* data, const Shape& shape, Place place = {}) {
    return {const_cast<T*>(data), type_of<T>, shape, place, nullptr};
  }
  /// Uninitialised host memory.
  static Array allocate(Type type, const Shape& shape);

  explicit operator bool() const { return type != Type::none; }
  [[nodiscard]] std::size_t bytes() const;
  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }
};

std::string to_string(Backend backend);
std::string to_string(Place place);
std::string to_string(Type type);
std::string to_string(const Shape& shape);

/// Returns to the system the host memory that is kept for reuse after arrays are freed.
void release_cached_memory();

}  // namespace anyrast
