// A CPU's way to mark borders. A pixel is in up to four pairs, so its corners and its plane are kept for two rows.
// Where triangles are smaller than pixels most pairs are apart, and the planes clear the marks that would move nothing.
#pragma once

#include "kernels/edge_gradients/borders.h"
#include "kernels/edge_gradients/marking.h"

KERNELS_BEGIN

// One row of a chunk, and the vector after it. Columns count from the chunk's first.
class KeptRow {
 public:
  static constexpr int room = 2 * cpu::narrowest_strip + LANES;

  ALWAYS_INLINE void start(Place first) {
    first_ = first;
    __builtin_memset(kept_, NOTHING, sizeof kept_);
  }

  ALWAYS_INLINE void keep_faces(const EdgeGradientParams* p, int column) {
    if (kept_[column / LANES] == NOTHING) fetch_faces(p, column);
  }
  // These follow the faces.
  ALWAYS_INLINE void keep_planes(const EdgeGradientParams* p, int column) {
    if (kept_[column / LANES] == FACES) fetch_planes(p, column);
  }

  [[nodiscard]] ALWAYS_INLINE Face face(int column) const {
    const Corners corners = {to_bits(word(A, column)), to_bits(word(B, column)), to_bits(word(C, column))};
    return {corners, corners.a >= 0};
  }

  // Only its depth and slopes.
  [[nodiscard]] ALWAYS_INLINE Plane plane(int column) const {
    Plane plane{};
    plane.depth = word(DEPTH, column), plane.per_column = word(PER_COLUMN, column);
    plane.per_row = word(PER_ROW, column), plane.live = has_flag(column, NEIGHBOURS);
    return plane;
  }
  [[nodiscard]] ALWAYS_INLINE mask covers(int column, int neighbour) const { return has_flag(column, neighbour); }

 private:
  enum { NOTHING, FACES, PLANES };
  enum { A, B, C, DEPTH, PER_COLUMN, PER_ROW, FLAGS, WORDS };

  [[nodiscard]] ALWAYS_INLINE real word(int index, int column) const { return load_vector(words_[index] + column); }
  [[nodiscard]] ALWAYS_INLINE mask has_flag(int column, int bit) const {
    return (to_bits(word(FLAGS, column)) & 1 << bit) != 0;
  }
  ALWAYS_INLINE void keep(int index, int column, real value) { store_vector(words_[index] + column, value); }

  __attribute__((noinline)) void fetch_faces(const EdgeGradientParams* p, int column) {
    const Lanes lanes = lanes_at(p->grid, first_.image, first_.row, first_.column + column, false);
    const Face face = fetch_face(p->tri, p->mesh, load_triangle(p->triangle, p->mesh, lanes), lanes.live);
    keep(A, column, from_bits(where(face.live, face.corners.a, -1)));
    keep(B, column, from_bits(face.corners.b)), keep(C, column, from_bits(face.corners.c));
    kept_[column / LANES] = FACES;
  }

  __attribute__((noinline)) void fetch_planes(const EdgeGradientParams* p, int column) {
    const Scene scene = SCENE_OF(p, first_);
    const Plane plane =
        plane_at(scene, face(column), to_real(lane_numbers() + (first_.column + column)) - p->viewport.centre_column,
                 static_cast<float>(first_.row) - p->viewport.centre_row);
    const i32 flags = where(covers_beside(&plane, -1.0f, 0.0f), 1, 0) | where(covers_beside(&plane, 1.0f, 0.0f), 2, 0) |
                      where(covers_beside(&plane, 0.0f, -1.0f), 4, 0) | where(covers_beside(&plane, 0.0f, 1.0f), 8, 0) |
                      where(plane.live, 1 << NEIGHBOURS, 0);
    keep(DEPTH, column, plane.depth), keep(PER_COLUMN, column, plane.per_column), keep(PER_ROW, column, plane.per_row);
    keep(FLAGS, column, from_bits(flags));
    kept_[column / LANES] = PLANES;
  }

  Place first_;
  unsigned char kept_[room / LANES];
  alignas(64) float words_[WORDS][room]{};
};

// Marks one row at a time. Each step has its own loop over the row's vectors, so that their loads overlap.
class RowMarker {
 public:
  ALWAYS_INLINE void mark(const EdgeGradientParams* p, const cpu::Chunk& chunk, Place at) {
    const bool goes_on = at.row > 0 && started_;
    KeptRow &row = rows_[at.row & 1], &next = rows_[~at.row & 1];
    if (!goes_on) row.start(at);
    next.start({at.image, at.row + 1, at.column});
    started_ = true;
    const auto lanes_of = [&](int column)
                              ALWAYS_INLINE { return lanes_at(p->grid, at.image, at.row, at.column + column, false); };

    count_ = 0;
    for (int column = 0, end = end_of_row(p->grid, chunk, at) - at.column; column < end; column += LANES) {
      const Lanes lanes = lanes_of(column);
      if (p->shading != SHADING_FLAT && is_uniform(p->triangle, p->grid, lanes)) continue;
      marks_[count_] = mark_candidates(p, lanes);
      columns_[count_] = column;
      count_ += any_lane(marks_[count_] != 0) ? 1 : 0;
    }
    for (int index = 0; index < count_; ++index) {
      for_each_reached(row, next, columns_[index], marks_[index],
                       [&](KeptRow& kept, int column) ALWAYS_INLINE { kept.keep_faces(p, column); });
    }
    revise([&](int column, i32 marks) ALWAYS_INLINE {
      return without_joined(marks, row.face(column), row.face(column + 1), next.face(column));
    });
    if (p->shading == SHADING_SMOOTH) {
      revise([&](int column, i32 marks) ALWAYS_INLINE { return with_seams(p, lanes_of(column), marks); });
    }
    for (int index = 0; index < count_; ++index) {
      for_each_reached(row, next, columns_[index], doubtful(row, next, columns_[index], marks_[index]),
                       [&](KeptRow& kept, int column) ALWAYS_INLINE { kept.keep_planes(p, column); });
    }
    revise([&](int column, i32 marks) ALWAYS_INLINE {
      const i32 tested = doubtful(row, next, column, marks);
      if (!any_lane(tested != 0)) return marks;
      return marks ^ (tested & (still(row, row, column, 1) | still(row, next, column, 3)));
    });
    for (int index = 0; index < count_; ++index) store_marks(p, lanes_of(columns_[index]), marks_[index]);
  }

 private:
  // Replaces each vector's marks, and drops those that are left with none.
  ALWAYS_INLINE void revise(const auto& revised) {
    const int count = count_;
    count_ = 0;
    for (int index = 0; index < count; ++index) {
      const i32 marks = revised(columns_[index], marks_[index]);
      columns_[count_] = columns_[index], marks_[count_] = marks;
      count_ += any_lane(marks != 0) ? 1 : 0;
    }
  }

  // The vectors that hold the pixels of the pairs that are marked as apart.
  static ALWAYS_INLINE void for_each_reached(KeptRow& row, KeptRow& next, int column, i32 marks, const auto& visit) {
    const unsigned across = lane_bits(is_apart(marks, 1)), down = lane_bits(is_apart(marks, 3));
    if ((across | down) != 0) visit(row, column);
    if (across >> (LANES - 1) != 0) visit(row, column + LANES);
    if (down != 0) visit(next, column);
  }

  // The marks that planes may clear: of two triangles that are apart, and whose colour does not jump.
  static ALWAYS_INLINE i32 doubtful(const KeptRow& row, const KeptRow& next, int column, i32 marks) {
    const i32 second =
        where(row.face(column + 1).live, apart_bit(1), 0) | where(next.face(column).live, apart_bit(3), 0);
    return where(row.face(column).live, marks & second & (marks << (APART_SHIFT - JUMP_SHIFT) ^ -1), 0);
  }

  // The pair's bit where `border_between` would find no motion.
  static ALWAYS_INLINE i32 still(const KeptRow& row, const KeptRow& second_row, int column, int neighbour) {
    const int beside = is_vertical(neighbour) ? column : column + 1;
    const Plane first = row.plane(column), second = second_row.plane(beside);
    const float rows = is_vertical(neighbour) ? 1.0f : 0.0f;
    const mask overlap = row.covers(column, neighbour) || second_row.covers(beside, neighbour - 1);
    const Meeting meeting = meeting_of(&first, &second, 1.0f - rows, rows, overlap);
    return where(meeting.first_ends || meeting.second_ends || meeting.may_cut, 0, apart_bit(neighbour));
  }

  KeptRow rows_[2];
  i32 marks_[KeptRow::room / LANES];
  int columns_[KeptRow::room / LANES];
  int count_ = 0;
  bool started_ = false;
};

// `channels` is the parameters' own, or zero to leave it variable.
template <int channels>
OUT_OF_LINE void mark_chunk(const EdgeGradientParams& shared, const cpu::Chunk& chunk) {
  EdgeGradientParams params = shared;
  if constexpr (channels > 0) params.channels = channels;
  RowMarker marker;
  Place at = first_place(params.grid, chunk);
  for (i64 row = chunk.first_row; row < chunk.end_row; ++row, at = next_row(params.grid, chunk, at)) {
    marker.mark(&params, chunk, at);
  }
}

void mark_borders(const void* shared, const cpu::Chunk& chunk) {
  const EdgeGradientParams& params = *static_cast<const EdgeGradientParams*>(shared);
  const auto mark = params.channels == 1   ? mark_chunk<1>
                    : params.channels == 3 ? mark_chunk<3>
                    : params.channels == 4 ? mark_chunk<4>
                                           : mark_chunk<0>;
  mark(params, chunk);
}

KERNELS_END
