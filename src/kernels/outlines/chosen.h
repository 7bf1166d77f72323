// Kernels that visit only some elements of their grid.
#pragma once

KERNELS_BEGIN

// Elements from anywhere in one image.
typedef struct {
  int image;
  i32 element;
  i32 bits;  // What they were chosen for. Zero in a lane that is switched off.
} Chosen;

#ifdef ANYRAST_GPU

// An entry point that runs `body(p, chosen)` where `choose(p, lanes)` is not zero. First `prepare(p, chosen)` gives
// new bits: a CPU calls it well before `body`, so it can prefetch.
#define LANE_KERNEL_ON_CHOSEN(name, Params, choose, prepare, body)     \
  DEVICE void name##_lanes(const Params* p, Lanes lanes, Sums* sums) { \
    (void)sums;                                                        \
    Chosen chosen = {lanes.image, lanes.element, choose(p, lanes)};    \
    if (chosen.bits != 0) chosen.bits = prepare(p, chosen);            \
    if (chosen.bits != 0) body(p, chosen);                             \
  }                                                                    \
  LANE_KERNEL(name, Params, name##_lanes)

#else

// Chosen elements of one image, collected so that they fill whole vectors.
struct ChosenList {
  static constexpr int capacity = 32;
  int count = 0;
  float elements[capacity + 2 * LANES], bits[capacity + 2 * LANES];

  ALWAYS_INLINE void add(i32 new_elements, i32 new_bits) {
    store_packed(elements + count, new_elements, new_bits != 0);
    store_packed(bits + count, new_bits, new_bits != 0);
    count += count_lanes(new_bits != 0);
  }
  [[nodiscard]] ALWAYS_INLINE Chosen at(int image, int first) const {
    return {image, to_bits(load_vector(elements + first)), to_bits(load_vector(bits + first))};
  }
};

template <class Params, auto prepare, auto body>
OUT_OF_LINE void visit_chosen_list(const Params& params, int image, ChosenList& list) {
  store_vector(list.elements + list.count, 0.0f), store_vector(list.bits + list.count, 0.0f);
  for (int first = 0; first < list.count; first += LANES) {
    store_vector(list.bits + first, from_bits(prepare(&params, list.at(image, first))));
  }
  for (int first = 0; first < list.count; first += LANES) body(&params, list.at(image, first));
  list.count = 0;
}

template <class Params, auto choose, auto prepare, auto body>
DEVICE void visit_chosen(const void* shared, const cpu::Chunk& chunk) {
  const Params params = *static_cast<const Params*>(shared);
  const Grid& grid = params.grid;
  const auto visit = visit_chosen_list<Params, prepare, body>;
  ChosenList list;
  Place at = first_place(grid, chunk);
  for (i64 row = chunk.first_row; row < chunk.end_row; ++row, at = next_row(grid, chunk, at)) {
    for (int column = at.column, end = end_of_row(grid, chunk, at); column < end; column += LANES) {
      const Lanes lanes = lanes_at(grid, at.image, at.row, column, false);
      const i32 bits = choose(&params, lanes);
      if (!any_lane(bits != 0)) continue;
      list.add(lanes.element, bits);
      if (list.count >= ChosenList::capacity) visit(*static_cast<const Params*>(shared), at.image, list);
    }
    if (at.row + 1 == grid.height || row + 1 == chunk.end_row)
      visit(*static_cast<const Params*>(shared), at.image, list);
  }
}

#define LANE_KERNEL_ON_CHOSEN(name, Params, choose, prepare, body) \
  void name(const void* params, const cpu::Chunk& chunk) { visit_chosen<Params, choose, prepare, body>(params, chunk); }

#endif

KERNELS_END
