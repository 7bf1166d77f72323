#pragma once

#include <nanobind/stl/array.h>

#include "anyrast/bake.h"
#include "python/call.h"

namespace anyrast::python {

template <class Member>
void read(nb::handle object, const char* name, Member& member) {
  member = nb::cast<Member>(object.attr(name));
}

/// From a `Lookup` of anyrast/bake/_native.py.
inline MapLookup lookup_of(Call& call, nb::handle given) {
  MapLookup lookup{call.bytes(given.attr("texture"), "texture")};
  read(given, "factor", lookup.factor);
  read(given, "uv_transform", lookup.uv_transform);
  read(given, "pixelated", lookup.pixelated);
  const auto wrap = nb::cast<std::array<std::uint8_t, 2>>(given.attr("wrap"));
  lookup.wrap = {TextureWrap{wrap[0]}, TextureWrap{wrap[1]}};
  return lookup;
}

}  // namespace anyrast::python
