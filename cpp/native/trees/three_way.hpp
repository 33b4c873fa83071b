// Dijkstra's three-way partition, without its chain of swaps and branches, but to the same order of rows.
// It meets rows from the front, and after each one above the pivot takes the next from the back instead.
#pragma once

#include "trees/lanes.hpp"

namespace uxl::trees {

// No value is NaN.
struct Segment {
  float* values;
  uint32_t* ids;
  Index count;

  Segment part(Index begin, Index end) const { return {values + begin, ids + begin, end - begin}; }
};

// Where the rows that equal the pivot begin and end, once they are together.
struct Middle {
  Index begin, end;
};

UXL_INLINE Middle find_middle(const Segment& rows, float pivot) {
  Index below = 0, above = 0, i = 0;
  const auto tally = [&](unsigned inside) {
    const Floats values = load(rows.values + i);
    below += count_lanes(lanes_below(values, splat(pivot)) & inside);
    above += count_lanes(lanes_below(splat(pivot), values) & inside);
  };
  for (; i + kBlock < rows.count; i += kBlock) tally(kAllLanes);
  tally(first_lanes(rows.count - i));
  return {below, rows.count - above};
}

// The rows above the pivot end up past `middle`. Those that lay there move down one place, and those that
// lay before it fill the places between, from the far end. The other rows that lay past it are left in
// `spare`, in order, and each of them takes the place of one that moved across. Returns their number.
template <bool kMovesValues>
UXL_INLINE Index move_above(const Segment& rows, float pivot, Index middle, const Segment& spare) {
  if (middle == rows.count) return 0;
  const auto [values, ids, count] = rows;
  const Segment high = spare.part(spare.count / 2, spare.count);
  Index highs = 0, lows = 0;
  for (Index i = 0; i <= middle; i += kBlock) {
    const Floats block = load(values + i);
    const unsigned above = lanes_below(splat(pivot), block) & first_lanes(middle + 1 - i);
    if (kMovesValues) store(high.values + highs, compress(block, above));
    store(high.ids + highs, compress(load(ids + i), above));
    highs += count_lanes(above);
  }
  spare.values[0] = values[middle], spare.ids[0] = ids[middle];
  lows += values[middle] <= pivot;
  for (Index i = middle + 1; i <= count; i += kBlock) {
    const Floats block = load(values + i);
    const Ids block_ids = load(ids + i);
    const unsigned inside = first_lanes(count - i), above = lanes_below(splat(pivot), block) & inside;
    const unsigned low = inside ^ above, gaps = above ^ kAllLanes;
    if (kMovesValues) {
      store(spare.values + lows, compress(block, low));
      store_first(values + i - 1, expand(block, gaps, reversed(load(high.values + highs - kBlock))),
                  count + 1 - i);
    }
    store(spare.ids + lows, compress(block_ids, low));
    store_first(ids + i - 1, expand(block_ids, gaps, reversed(load(high.ids + highs - kBlock))),
                count + 1 - i);
    lows += count_lanes(low), highs -= count_lanes(gaps);
  }
  return lows;
}

// The rows that equal the pivot wait in a queue, whose head goes to its tail as each smaller row passes.
// Returns what a block of rows adds to the tail. A short queue comes round again within the block.
UXL_INLINE Ids queued(Ids ids, unsigned below, const uint32_t* head, Index length) {
  const Ids added = expand(ids, below, load(head));
  if (length >= kBlock) return added;
  const Vec<int32_t> lanes = lane_numbers<int32_t>();
  const Vec<int32_t> earlier = expand(splat(-1), below, lanes - int32_t(length));
  Ids source = Ids(earlier < 0 ? lanes : earlier);
  UXL_UNROLL for (int reach = 1; reach < kBlock; reach *= 2) source = permute(source, source);
  return permute(added, source);
}

template <bool kQueues>
UXL_INLINE void move_below(const Segment& rows, float pivot, Middle middle, const Segment& spare, Index lows,
                           uint32_t* queue) {
  const auto [values, ids, count] = rows;
  Index placed = 0;
  Ids pivot_id{};
  for (Index i = 0; i < middle.end; i += kBlock) {
    const unsigned inside = first_lanes(middle.end - i);
    const unsigned gaps = lanes_below(splat(pivot), load(values + i)) & inside;
    const Floats block = expand(load(values + i), gaps, reversed(load(spare.values + lows - kBlock)));
    const Ids block_ids = expand(load(ids + i), gaps, reversed(load(spare.ids + lows - kBlock)));
    const unsigned below = lanes_below(block, splat(pivot)) & inside;
    if (kQueues)
      store(queue + i, queued(block_ids, below, queue + placed, i - placed));
    else
      pivot_id = expand(pivot_id, below != inside, compress(block_ids, below ^ inside));
    store_first(values + placed, compress(block, below), middle.end - placed);
    store_first(ids + placed, compress(block_ids, below), middle.end - placed);
    lows -= count_lanes(gaps), placed += count_lanes(below);
  }
  if (!kQueues) values[placed] = pivot, ids[placed] = pivot_id[0];
  for (Index i = placed; kQueues && i < middle.end; i += kBlock) {
    store_first(values + i, splat(pivot), middle.end - i);
    store_first(ids + i, load(queue + i), middle.end - i);
  }
}

// What `move_above` does and the gaps that `move_below` fills, by lists of the places of the rows that cross.
template <bool kMovesValues>
UXL_INLINE void exchange_across(const Segment& rows, float pivot, Index middle, uint32_t* highs,
                                uint32_t* lows) {
  if (middle == rows.count) return;
  const auto [values, ids, count] = rows;
  Index crossing = 0;
  for (Index i = 0; i < middle; ++i) highs[crossing] = i, crossing += values[i] > pivot;
  for (Index i = count - 1, found = 0; found < crossing; --i) lows[found] = i, found += values[i] <= pivot;
  highs[crossing] = lows[crossing] = middle;
  // Before all move down one place, each low row makes way for the next high one. The first goes last.
  const auto exchange = [=](auto* items) {
    const auto first = items[highs[0]];
    for (Index k = 0; k < crossing; ++k)
      items[highs[k]] = items[lows[k]], items[lows[k]] = items[highs[k + 1]];
    std::copy(items + middle + 1, items + rows.count, items + middle);
    items[rows.count - 1] = first;
  };
  if (kMovesValues) exchange(values);
  exchange(ids);
}

// The rest of `move_below`, a row at a time.
UXL_INLINE void gather_below(const Segment& rows, float pivot, Middle middle, uint32_t* queue) {
  const auto [values, ids, count] = rows;
  Index i = 0;
  while (values[i] < pivot) ++i;
  if (middle.end - middle.begin == 1) {
    std::rotate(ids + i, ids + i + 1, ids + middle.end),
        std::rotate(values + i, values + i + 1, values + middle.end);
    return;
  }
  Index placed = i;
  for (; placed < middle.begin; ++i) {
    const float value = values[i];
    const uint32_t id = ids[i], below = value < pivot;
    queue[i] = id ^ ((id ^ queue[placed]) & -below);
    values[placed] = value, ids[placed] = id, placed += below;
  }
  std::copy(queue + placed, queue + i, ids + placed);
  std::fill(values + placed, values + i, pivot);
}

// Copies a few rows, and returns a bit for each that lies above the pivot.
UXL_INLINE std::pair<unsigned, Middle> compare_and_copy(const Segment& rows, float pivot,
                                                        const Segment& copy) {
  unsigned above = 0;
  Middle middle{0, 0};
  for (Index i = rows.count - 1; i >= 0; --i) {
    const float value = copy.values[i] = rows.values[i];
    copy.ids[i] = rows.ids[i];
    above += above + (value > pivot), middle.begin += value < pivot, middle.end += value <= pivot;
  }
  return {above, middle};
}

// The whole partition of those few rows, in one loop. Which row is met next depends only on the bits.
UXL_INLINE void move_by_steps(const Segment& rows, const Segment& old, unsigned bits, float pivot,
                              Middle middle, uint32_t* queue) {
  const auto [values, ids, count] = rows;
  for (Index step = 0, at = 0, front = 0, back = count, placed = 0; step < count; ++step) {
    const float value = old.values[at];
    const uint32_t id = old.ids[at];
    const Index above = bits >> at & 1, below = value < pivot;
    queue[front] = id ^ ((id ^ queue[placed]) & -uint32_t(below));
    back -= above, front += 1 - above;
    const Index to = middle.begin + ((placed - middle.begin) & -below) + ((back - middle.begin) & -above);
    values[to] = value, ids[to] = id;
    placed += below, at = front + ((back - front) & -above);
  }
  for (Index i = middle.begin; i < middle.end; ++i) values[i] = pivot, ids[i] = queue[i];
}

// The same for two parts. Returns the size of the first.
UXL_INLINE Index move_ids_by_steps(const Segment& rows, const uint32_t* old, unsigned bits) {
  Index front = 0;
  for (Index step = 0, at = 0, back = rows.count; step < rows.count; ++step) {
    const Index above = bits >> at & 1;
    back -= above;
    rows.ids[front + ((back - front) & -above)] = old[at];
    front += 1 - above, at = front + ((back - front) & -above);
  }
  return front;
}

}  // namespace uxl::trees
