// Between directions and the faces of a cube map.
#pragma once

KERNELS_BEGIN

// Faces are +x, -x, +y, -y, +z, -z. Ties go to x, then y.
DEVICE i32 cube_face(real4 d) {
  const mask along_z = fabs(d.z) > fmax(fabs(d.x), fabs(d.y)), along_y = fabs(d.y) > fabs(d.x);
  const real major = where(along_z, d.z, where(along_y, d.y, d.x));
  return where(along_z, 4, where(along_y, 2, 0)) + where(major < 0.0f, 1, 0);
}

DEVICE real face_sign(i32 face) { return where((face & 1) != 0, -1.0f, 1.0f); }

// A vector in the face's frame: x and y run along its u and v, and z points out of it.
DEVICE real4 to_face(i32 face, real4 d) {
  const real s = face_sign(face);
  return where4(face < 2, make4(-s * d.z, -d.y, s * d.x, 0.0f),
                where4(face < 4, make4(d.x, s * d.z, s * d.y, 0.0f), make4(s * d.x, -d.y, s * d.z, 0.0f)));
}

// The inverse of `to_face`, and its transpose too.
DEVICE real4 from_face(i32 face, real4 f) {
  const real s = face_sign(face);
  return where4(face < 2, make4(s * f.z, -f.y, -s * f.x, 0.0f),
                where4(face < 4, make4(f.x, s * f.z, s * f.y, 0.0f), make4(s * f.x, -f.y, s * f.z, 0.0f)));
}

DEVICE i32 texel_row(i32 face, i32 column, i32 row, i32 width, i32 height) {
  return (face * height + row) * width + column;
}

// The texel on the adjoining face, for a tap that is one step past one edge.
DEVICE i32 row_around_edge(i32 face, i32 column, i32 row, i32 side) {
  // In half texels from the cube's centre. Folding the tap over the edge takes one half off each of two axes.
  const real half_width = to_real(side);
  const real4 folded =
      from_face(face, make4(clamped(to_real(2 * column + 1 - side), -half_width, half_width),
                            clamped(to_real(2 * row + 1 - side), -half_width, half_width), half_width - 1.0f, 0.0f));
  const i32 next = cube_face(folded);
  const real4 there = to_face(next, folded);
  return texel_row(next, (to_int(there.x) + side) >> 1, (to_int(there.y) + side) >> 1, side, side);
}

KERNELS_END
