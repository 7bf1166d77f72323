// A CPU's way to mark borders. A pixel is in up to four pairs, so its corners and its plane are kept for two rows.
// Where triangles are smaller than pixels most pairs are apart, and the planes clear the marks that would move nothing.
#pragma once

#include "kernels/edge_gradients/borders.h"
#include "kernels/edge_gradients/marking.h"
#include "kernels/outlines/located.h"

KERNELS_BEGIN

DEVICE i32 load_ids(const int* ids) { return to_bits(load_vector(reinterpret_cast<const float*>(ids))); }

// One row of a chunk, and the vector after it. Columns count from the chunk's first.
class KeptRow {
 public:
  static constexpr int room = 2 * cpu::narrowest_strip + LANES;

  // The image's row has `length` ids from there on.
  ALWAYS_INLINE void start(Place first, const int* ids, int length) {
    first_ = first, ids_ = ids, length_ = length;
    __builtin_memset(kept_, NOTHING, sizeof kept_);
  }

  [[nodiscard]] ALWAYS_INLINE mask has_pixel(int column) const { return lane_numbers() < length_ - column; }
  [[nodiscard]] ALWAYS_INLINE bool has_vector(int column) const { return column + LANES <= length_; }
  [[nodiscard]] ALWAYS_INLINE const int* ids() const { return ids_; }

  // As `load_triangle`.
  [[nodiscard]] ALWAYS_INLINE i32 triangles(MeshSizes mesh, int column) const {
    if (!has_vector(column)) return last_triangles(mesh.first_id, column);
    return max(load_ids(ids_ + column), mesh.first_id - 1) - mesh.first_id;
  }

  ALWAYS_INLINE void keep_faces(const EdgeGradientParams* p, unsigned column) {
    if (kept_[column / LANES] != NOTHING) return;
    kept_[column / LANES] = FACES;
    const i32 triangle = triangles(p->mesh, static_cast<int>(column));
    const mask exists = is_index(triangle, p->mesh.triangles);
    const Located rows = locate(reinterpret_cast<const float*>(p->tri), 3, triangle, exists);
    const real4 corners = load_located(&rows, 0, 3);
    keep(A, column, where(exists, corners.x, from_bits(-1))), keep(B, column, corners.y), keep(C, column, corners.z);
  }
  // These follow the faces.
  ALWAYS_INLINE void keep_planes(const EdgeGradientParams* p, unsigned column) {
    if (kept_[column / LANES] == FACES) fetch_planes(p, static_cast<int>(column));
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
  ALWAYS_INLINE void keep(int index, unsigned column, real value) { store_vector(words_[index] + column, value); }

  [[nodiscard]] __attribute__((noinline)) i32 last_triangles(int first_id, int column) const {
    i32 triangles = -1;
    for (int lane = 0; lane < length_ - column; ++lane)
      triangles.v[lane] = max(ids_[column + lane], first_id - 1) - first_id;
    return triangles;
  }

  __attribute__((noinline)) void fetch_planes(const EdgeGradientParams* p, int column) {
    const Scene scene = SCENE_OF(p, first_);
    const Plane plane = plane_at(scene, checked_face(face(column).corners, p->mesh, true),
                                 to_real(lane_numbers() + (first_.column + column)) - p->viewport.centre_column,
                                 static_cast<float>(first_.row) - p->viewport.centre_row);
    const i32 flags = where(covers_beside(&plane, -1.0f, 0.0f), 1, 0) | where(covers_beside(&plane, 1.0f, 0.0f), 2, 0) |
                      where(covers_beside(&plane, 0.0f, -1.0f), 4, 0) | where(covers_beside(&plane, 0.0f, 1.0f), 8, 0) |
                      where(plane.live, 1 << NEIGHBOURS, 0);
    keep(DEPTH, column, plane.depth), keep(PER_COLUMN, column, plane.per_column), keep(PER_ROW, column, plane.per_row);
    keep(FLAGS, column, from_bits(flags));
    kept_[column / LANES] = PLANES;
  }

  Place first_;
  const int* ids_;
  int length_;
  unsigned char kept_[room / LANES];
  alignas(64) float words_[WORDS][room];
};

// Marks one row at a time. Each step has its own loop over the row's vectors, so that their loads overlap.
class RowMarker {
 public:
  template <bool smooth>
  ALWAYS_INLINE void mark(const EdgeGradientParams* p, const cpu::Chunk& chunk, i64 grid_row, Place at) {
    KeptRow &row = rows_[at.row & 1], &next = rows_[~at.row & 1];
    const int* ids = p->triangle + grid_row * p->grid.width + at.column;
    const int length = p->grid.width - at.column;
    const bool is_last = at.row + 1 == p->grid.height;
    if (at.row == 0 || grid_row == chunk.first_row) row.start(at, ids, length);
    next.start({at.image, at.row + 1, at.column}, is_last ? ids : ids + p->grid.width, is_last ? 0 : length);
    const auto lanes_of = [&](int column)
                              ALWAYS_INLINE { return lanes_at(p->grid, at.image, at.row, at.column + column, false); };
    const auto shown_at = [&](int column) ALWAYS_INLINE -> Shown {
      return {row.triangles(p->mesh, column), row.triangles(p->mesh, column + 1), next.triangles(p->mesh, column)};
    };

    list_vectors(row, next, chunk.end_column - at.column, !smooth && p->shading == SHADING_FLAT);
    if (count_ == 0) return;
    const Survey survey = SURVEY_OF(p);
    i32 lowest = p->mesh.triangles, highest = -1;
    revise([&](int column, int /*index*/) ALWAYS_INLINE {
      const Shown shown = shown_at(column);
      const mask exists = is_index(shown.own, p->mesh.triangles);
      lowest = where(exists, min(lowest, shown.own), lowest), highest = where(exists, max(highest, shown.own), highest);
      note_seen(survey, at.image, shown);
      return smooth ? candidates_by_triangle(p, shown, row.has_pixel(column + 1), next.has_pixel(column))
                    : candidates_by_colour(p, lanes_of(column), shown);
    });
    widen_range(survey, at.image, lowest, highest >= 0), widen_range(survey, at.image, highest, highest >= 0);

    for (int index = 0; index < count_; ++index) {
      next.keep_faces(p, columns_[index]);
      row.keep_faces(p, columns_[index]), row.keep_faces(p, columns_[index] + LANES);
    }
    revise([&](int column, int index) ALWAYS_INLINE {
      return without_joined(marks_[index], row.face(column), row.face(column + 1), next.face(column));
    });
    if constexpr (smooth) {
      revise([&](int column, int index)
                 ALWAYS_INLINE { return with_seams(p, lanes_of(column), shown_at(column), marks_[index]); });
    }

    for (int index = 0; index < count_; ++index) {
      const int column = columns_[index];
      const i32 tested = doubtful(row, next, column, marks_[index]);
      const unsigned across = lane_bits(is_apart(tested, 1)), down = lane_bits(is_apart(tested, 3));
      if ((across | down) != 0) row.keep_planes(p, column);
      if (across >> (LANES - 1) != 0) row.keep_planes(p, column + LANES);
      if (down != 0) next.keep_planes(p, column);
    }
    revise([&](int column, int index) ALWAYS_INLINE {
      const i32 tested = doubtful(row, next, column, marks_[index]);
      if (!any_lane(tested != 0)) return marks_[index];
      return marks_[index] ^ (tested & (still(row, row, column, 1) | still(row, next, column, 3)));
    });
    for (int index = 0; index < count_; ++index) store_marks(p, lanes_of(columns_[index]), marks_[index]);
  }

 private:
  // Those of the first `width` columns in which a pixel's id may differ from a neighbour's, or else all.
  ALWAYS_INLINE void list_vectors(const KeptRow& row, const KeptRow& next, int width, bool all) {
    int count = 0, column = 0;
    for (; !all && column < width && next.has_vector(column + 1); column += LANES) {
      prefetch_line(next.ids() + column + (next.ids() - row.ids()));
      const i32 own = load_ids(row.ids() + column);
      columns_[count] = column;
      count += all_lanes(own == load_ids(row.ids() + column + 1) && own == load_ids(next.ids() + column)) ? 0 : 1;
    }
    for (; column < width; column += LANES) columns_[count++] = column;
    count_ = count;
  }

  // Replaces each vector's marks, and drops those that are left with none.
  ALWAYS_INLINE void revise(const auto& revised) {
    int kept = 0;
    for (int index = 0, count = count_; index < count; ++index) {
      const int column = columns_[index];
      const i32 marks = revised(column, index);
      columns_[kept] = column, marks_[kept] = marks;
      kept += any_lane(marks != 0) ? 1 : 0;
    }
    count_ = kept;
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
};

// `channels` is the parameters' own, or zero to leave it variable.
template <int channels, bool smooth>
OUT_OF_LINE void mark_chunk(const EdgeGradientParams& shared, const cpu::Chunk& chunk) {
  EdgeGradientParams params = shared;
  if constexpr (channels > 0) params.channels = channels;
  if constexpr (smooth) params.shading = SHADING_SMOOTH;
  RowMarker marker;
  Place at = first_place(params.grid, chunk);
  for (i64 row = chunk.first_row; row < chunk.end_row; ++row, at = next_row(params.grid, chunk, at)) {
    marker.mark<smooth>(&params, chunk, row, at);
  }
}

void mark_borders(const void* shared, const cpu::Chunk& chunk) {
  const EdgeGradientParams& params = *static_cast<const EdgeGradientParams*>(shared);
  const auto mark = [&]<int channels>() {
    if (params.shading == SHADING_SMOOTH) return mark_chunk<channels, true>(params, chunk);
    mark_chunk<channels, false>(params, chunk);
  };
  if (params.channels == 1) return mark.operator()<1>();
  if (params.channels == 3) return mark.operator()<3>();
  if (params.channels == 4) return mark.operator()<4>();
  mark.operator()<0>();
}

KERNELS_END
