// The argument checks that baking's entry points share.
#pragma once

#include <span>
#include <string>

#include "anyrast/bake.h"
#include "host/checks.h"

namespace anyrast::baking {

/// Checks the UVs and the normals if they are there. `prefix` goes before the arrays' names.
void check_mesh(const HostChecks& checks, const BakeMesh& mesh, const std::string& prefix = "");
void check_lookup(const HostChecks& checks, const std::string& name, const MapLookup& lookup);
void check_pictures(const HostChecks& checks, std::span<const BakeView> views);
void check_source(const HostChecks& checks, const BakeSource& source, const BakeMesh& mesh);

}  // namespace anyrast::baking
