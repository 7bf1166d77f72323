// Reading the tables of materials. A material is an `int`, the same in every lane, unless a name says otherwise.
#pragma once

#include "kernels/render/params.h"

KERNELS_BEGIN

// Each lane's material. It is a valid one even in a lane that is switched off.
DEVICE i32 materials_of(const FaceTables* tables, int material_count, i32 triangle, mask live) {
  if (!tables->face_materials) return 0;
  const i32 material = gather_int(tables->face_materials, triangle, live);
  return where(is_index(material, material_count), material, 0);
}

// The flags of each lane's material, and none in a lane that is switched off.
DEVICE i32 flags_of_materials(const FaceTables* tables, i32 materials, mask live) {
  return gather_int(tables->materials, materials * MATERIAL_WORDS + MATERIAL_FLAGS, live);
}

DEVICE int in_first_lane(i32 values, mask live) {
  FOR_EACH_LANE(lane, live) return lane_of(values, lane);
  return 0;
}

// Starts one round of a loop over the distinct materials of the lanes in `rest`, of which there must be some. Returns
// the first one's, and moves the lanes that have it from `rest` to `taken`.
DEVICE int take_material(i32 materials, mask* rest, mask* taken) {
  const int material = in_first_lane(materials, *rest);
  *taken = *rest && materials == material;
  *rest = *rest && !*taken;
  return material;
}

DEVICE int material_word(const FaceTables* tables, int material, int word) {
  return tables->materials[(i64)material * MATERIAL_WORDS + word];
}

DEVICE int material_flags(const FaceTables* tables, int material) {
  return material_word(tables, material, MATERIAL_FLAGS);
}

// Negative if the property has no map.
DEVICE int material_map(const FaceTables* tables, int material, int property) {
  return material_word(tables, material, property);
}

DEVICE real material_cutoff(const FaceTables* tables, int material) {
  return from_bits(material_word(tables, material, MATERIAL_CUTOFF));
}

DEVICE real4 material_factor(const FaceTables* tables, int material, int property) {
  GLOBAL const float* factor = tables->factors + ((i64)material * PROPERTIES + property) * 4;
  return make4(factor[0], factor[1], factor[2], factor[3]);
}

DEVICE GLOBAL const float* camera_of(const FaceTables* tables, int image) {
  return tables->cameras + (i64)image * CAMERA_FLOATS;
}

KERNELS_END
