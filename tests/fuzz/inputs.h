#pragma once

#include "anyrast/fragments.h"
#include "scenes.h"

namespace anyrast::testing {

/// The arguments of one case. Each array touches a page that may not be read, as sanitizers do not see vector gathers.
class Inputs : public Random {
 public:
  explicit Inputs(std::uint32_t seed);

  bool one_in(int count) { return below(count) == 0; }
  bool flag() { return one_in(2); }
  /// Mostly small, sometimes zero, sometimes about the size of a vector or a tile.
  int size(int most);
  /// Mostly within `reach` of zero. As often as this case's hostility says: NaN, infinite, huge, tiny or any bits.
  float real(float reach = 1.5);
  /// Mostly below `count`, and otherwise just outside or far outside.
  int index(std::int64_t count);

  /// These now and then have another shape than the one asked for.
  Array reals(const Shape& shape, float reach = 1.5);
  Array indices(const Shape& shape, std::int64_t count);
  Array bytes(const Shape& shape);
  Array maybe(const Array& array) { return flag() ? array : Array(); }

  Convention convention();

 private:
  Array guarded(Type type, const Shape& wanted);

  int hostility_;
  bool on_a_lattice_;
};

}  // namespace anyrast::testing
