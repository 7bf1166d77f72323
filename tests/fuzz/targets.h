// Each target calls one operation, forward and backward. It may throw ArgumentError, and nothing else.
#pragma once

#include "inputs.h"

namespace anyrast::testing {

void fuzz_rasterize(Inputs& in);
void fuzz_interpolate(Inputs& in);
void fuzz_texture(Inputs& in);
void fuzz_maps(Inputs& in);
void fuzz_prefilter(Inputs& in);
void fuzz_antialias(Inputs& in);
void fuzz_edge_gradients(Inputs& in);
void fuzz_geometry(Inputs& in);
void fuzz_render(Inputs& in);

void fuzz_bake(Inputs& in);
void fuzz_match_views(Inputs& in);
void fuzz_transfer(Inputs& in);
void fuzz_decimate(Inputs& in);
void fuzz_unwrap(Inputs& in);
void fuzz_inpaint(Inputs& in);
void fuzz_hierarchy(Inputs& in);

void fuzz_block_mesh(Inputs& in);
void fuzz_voxelize(Inputs& in);
void fuzz_paint(Inputs& in);
void fuzz_march(Inputs& in);
void fuzz_evidence(Inputs& in);

void fuzz_circles(Inputs& in);
void fuzz_circle_fit(Inputs& in);

void fuzz_mesh_files(Inputs& in);

}  // namespace anyrast::testing
