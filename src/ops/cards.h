#pragma once

#include <string>
#include <vector>

#include "device/driver.h"

namespace anyrast {

// The process's drivers and cards. Each is started once, at its first use, and a failure is remembered.
// Both functions take a GPU back end, and throw BackendError.

const std::vector<std::string>& card_names(Backend backend);

/// The card, opened and checked against the CPU.
const OpenCard& checked_card(Backend backend, int index);

}  // namespace anyrast
