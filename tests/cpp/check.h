// Tests need no framework, so that they build wherever the library does.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/message.h"

namespace anyrast::testing {

/// A test. They run once for each instruction set that the processor has.
struct Test {
  Test(const char* name, void (*body)()) noexcept : name(name), body(body), next(first) { first = this; }

  static inline const Test* first = nullptr;
  const char* name;
  void (*body)();
  const Test* next;
};

inline void check(bool passed, const std::string& what, int line) {
  if (!passed) throw std::logic_error(message("line ", line, ": ", what));
}

inline void check_near(double found, double expected, double tolerance, const char* what, int line) {
  if (!(std::abs(found - expected) <= tolerance)) check(false, message(what, " is ", found, ", not ", expected), line);
}

template <class Error, class Call>
void check_throws(const Call& call, std::string_view text, int line) {
  try {
    call();
  } catch (const Error& error) {
    check(std::string_view(error.what()).find(text) != std::string_view::npos, error.what(), line);
    return;
  }
  check(false, "nothing was thrown", line);
}

}  // namespace anyrast::testing

#define TEST(name)                              \
  void name();                                  \
  const testing::Test name##_test(#name, name); \
  void name()
#define CHECK(...) ((__VA_ARGS__) ? void() : testing::check(false, #__VA_ARGS__, __LINE__))
#define CHECK_NEAR(found, expected, tolerance) testing::check_near(found, expected, tolerance, #found, __LINE__)
#define CHECK_THROWS(Error, text, ...) testing::check_throws<Error>([&] { __VA_ARGS__; }, text, __LINE__)
