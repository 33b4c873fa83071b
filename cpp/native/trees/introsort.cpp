// Musser's introsort, whose segments are taken level by level: one that was just written cannot yet be read
// by vectors. Short segments are sorted by counting, wherever that gives the same order.
#include "trees/introsort.hpp"

namespace uxl::trees {
namespace {

constexpr Index kMostRanked = 4 * kBlock, kMostScalar = 16;
constexpr Index kFewestShared = 1 << 11, kMostByLevels = 1 << 12;
// Narrower vectors move rows more slowly than plain loops do.
constexpr bool kMovesByVectors = kBlock >= 8;

// Places each row by counting those that come before it. Unless `kStable`, it gives up on equal values.
// `kFresh` values were just written one by one, and are read so.
template <int kVectors, bool kStable, bool kFresh>
UXL_INLINE bool place_by_rank(const Segment& rows) {
  const auto [values, ids, count] = rows;
  const Vec<int32_t> lanes = lane_numbers<int32_t>();
  Floats own[kVectors] = {};
  Vec<int32_t> ranks[kVectors] = {}, row{}, total{};
  alignas(64) float old_values[kVectors * kBlock];
  alignas(64) uint32_t old_ids[kVectors * kBlock];
  alignas(64) int32_t places[kVectors * kBlock];
  for (Index i = 0; kFresh && i < count; ++i, row += 1) {
    old_values[i] = values[i], old_ids[i] = ids[i];
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) own[v] =
        row == lanes + v * kBlock ? splat(values[i]) : own[v];
  }
  UXL_UNROLL for (int v = 0; v < kVectors * !kFresh; ++v) {
    store(old_values + v * kBlock, own[v] = load(values + v * kBlock));
    store(old_ids + v * kBlock, load(ids + v * kBlock));
  }
  row = Vec<int32_t>{};
  for (Index i = 0; i < count; ++i, row += 1) {
    const Floats value = splat(old_values[i]);
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
      ranks[v] = value < own[v] ? ranks[v] + 1 : ranks[v];
      if constexpr (kStable) {
        const Floats earlier = row < lanes + v * kBlock ? value : splat(std::nanf(""));
        ranks[v] = earlier == own[v] ? ranks[v] + 1 : ranks[v];
      }
    }
  }
  UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
    store(places + v * kBlock, ranks[v]);
    total = lanes + v * kBlock < row ? total + ranks[v] : total;
  }
  if (!kStable && fold(total, kSum) != count * (count - 1) / 2) return false;
  for (Index i = 0; i < count; ++i) values[places[i]] = old_values[i], ids[places[i]] = old_ids[i];
  return true;
}

template <bool kStable, bool kFresh = false>
UXL_INLINE bool sort_short(const Segment& rows) {
  constexpr Index kLongest = kStable || kFresh ? kMostScalar : kMostRanked;
  if (kLongest <= kBlock || rows.count <= kBlock) return place_by_rank<1, kStable, kFresh>(rows);
  if (kLongest <= 2 * kBlock || rows.count <= 2 * kBlock) return place_by_rank<2, kStable, kFresh>(rows);
  if (rows.count <= 3 * kBlock) return place_by_rank<3, kStable, kFresh>(rows);
  return place_by_rank<4, kStable, kFresh>(rows);
}

// A stable sort within one vector, with no loop whose end could be mispredicted.
[[maybe_unused]] UXL_INLINE void sort_lanes(const Segment& rows) {
  const Vec<int32_t> lanes = lane_numbers<int32_t>();
  const Floats own = lanes < int32_t(rows.count) ? load(rows.values) : splat(kInfinity<float>);
  const Vec<int32_t> bits = Vec<int32_t>(own), codes = bits < 0 ? -(bits & INT32_MAX) : bits;
  Vec<int32_t> ranks[2] = {};
  UXL_UNROLL for (int shift = 1; shift < kBlock; ++shift) {
    const Vec<int32_t> other = permute(codes, Ids(lanes + shift) % kBlock);
    Vec<int32_t>& rank = ranks[shift % 2];
    rank = other + (lanes + shift >= kBlock) < codes ? rank + 1 : rank;
  }
  const Vec<int32_t> tagged = (ranks[0] + ranks[1]) + (lanes << 8);
  Vec<int32_t> from[2] = {};
  UXL_UNROLL for (int shift = 0; shift < kBlock; ++shift) {
    const Vec<int32_t> other = permute(tagged, Ids(lanes + shift) % kBlock);
    from[shift % 2] = (other & 0xff) == lanes ? other : from[shift % 2];
  }
  const Ids order = Ids(from[0] | from[1]) >> 8;
  store_first(rows.ids, permute(load(rows.ids), order), rows.count);
  store_first(rows.values, permute(own, order), rows.count);
}

// Of two equal children the first rises, and a row sinks only below a larger one. An entry of the heap has
// a value's code above a row number, since integers compare sooner than floats.
void heapsort(const Segment& rows, int64_t* heap) {
  constexpr int64_t kId = UINT32_MAX;
  const auto sink = [heap](Index at, Index end, int64_t entry) {
    for (Index child; (child = 2 * at + 1) < end; at = child) {
      const int64_t first = heap[child], second = heap[child + 1], larger = (first | kId) < second;
      const int64_t rising = first ^ ((first ^ second) & -larger);
      if (rising <= (entry | kId)) break;
      heap[at] = rising, child += larger;
    }
    heap[at] = entry;
  };
  for (Index i = 0; i < rows.count; ++i) heap[i] = int64_t(code_of(rows.values[i])) << 32 | rows.ids[i];
  heap[rows.count] = INT64_MIN;
  for (Index at = rows.count / 2 - 1; at >= 0; --at) sink(at, rows.count, heap[at]);
  for (Index end = rows.count - 1; end >= 0; --end) {
    rows.values[end] = float_of(Code(heap[0] >> 32)), rows.ids[end] = uint32_t(heap[0]);
    sink(0, end, std::exchange(heap[end], INT64_MIN));
  }
}

}  // namespace

void RowSorter::Worker::reserve(Index count) {
  // No more than half the rows cross a partition each way, and a vector may be read before the first.
  const Index room = count + 4 * kSlack;
  if (room <= spare_.count) return;
  spare_.count = 0;
  values_.reserve(room + kSlack), ids_.reserve(room + kSlack), queue_.reserve(room);
  tasks_.reserve(kMostByLevels + 2), inserted_.reserve(kMostByLevels / 2 + 2);
  spare_ = {values_.data() + kSlack, ids_.data() + kSlack, room};
}

// Returns where the two parts that are still to be sorted end and begin.
UXL_INLINE Middle RowSorter::Worker::partition_once(const Task& task) {
  const Segment& rows = task.rows;
  const Middle sorted{0, rows.count};
  const float first = rows.values[0], centre = rows.values[rows.count / 2];
  const float pivot = max(min(first, centre), min(max(first, centre), rows.values[rows.count - 1]));
  const bool is_short = rows.count <= kMostScalar;
  const auto [above, middle] =
      is_short ? compare_and_copy(rows, pivot, spare_) : std::pair{0u, find_middle(rows, pivot)};
  const Index equal = middle.end - middle.begin;
  // Distinct values have one order, however they are sorted.
  if (equal == 1 && rows.count <= kMostRanked &&
      (is_short ? sort_short<false, true>(rows) : sort_short<false>(rows)))
    return sorted;
  if (task.depth <= 0) return heap_.reserve(rows.count + 1), heapsort(rows, heap_.data()), sorted;
  if (equal == rows.count) return sorted;
  if (is_short) {
    move_by_steps(rows, spare_, above, pivot, middle, queue_.data());
  } else if constexpr (kMovesByVectors) {
    const Index lows = move_above<true>(rows, pivot, middle.end, spare_);
    equal == 1 ? move_below<false>(rows, pivot, middle, spare_, lows, queue_.data())
               : move_below<true>(rows, pivot, middle, spare_, lows, queue_.data());
  } else {
    exchange_across<true>(rows, pivot, middle.end, spare_.ids, queue_.data());
    gather_below(rows, pivot, middle, queue_.data());
  }
  return middle;
}

void RowSorter::Worker::sort_by_levels(const Task& whole, Index longest_inserted) {
  Task* const tasks = tasks_.data();
  Segment* const inserted = inserted_.data();
  Index task_count = 0, inserted_count = 0;
  const auto add = [&, longest = std::max<Index>(longest_inserted, 1)](const Segment& rows, Index depth) {
    tasks[task_count] = {rows, depth}, task_count += rows.count > longest;
    inserted[inserted_count] = rows, inserted_count += (rows.count > 1) & (rows.count <= longest);
  };
  add(whole.rows, whole.depth);
  for (Index next = 0; next < task_count; ++next) {
    const Task task = tasks[next];
    const Middle middle = partition_once(task);
    add(task.rows.part(0, middle.begin), task.depth - 1);
    add(task.rows.part(middle.end, task.rows.count), task.depth - 1);
  }
  for (Index i = 0; i < inserted_count; ++i) {
    if constexpr (kBlock >= kMostScalar)
      sort_lanes(inserted[i]);
    else
      sort_short<true>(inserted[i]);
  }
}

void RowSorter::Worker::sort(Task task, Index longest_inserted, Index longest_deferred,
                             std::vector<Task>* deferred) {
  while (task.rows.count > (deferred ? longest_deferred : kMostByLevels)) {
    const Middle middle = partition_once(task);
    sort({task.rows.part(0, middle.begin), --task.depth}, longest_inserted, longest_deferred, deferred);
    task.rows = task.rows.part(middle.end, task.rows.count);
  }
  if (task.rows.count > 1) deferred ? deferred->push_back(task) : sort_by_levels(task, longest_inserted);
}

Index RowSorter::Worker::partition(const Segment& rows, float cut) {
  if (rows.count <= kMostScalar)
    return move_ids_by_steps(rows, spare_.ids, compare_and_copy(rows, cut, spare_).first);
  const Index middle = find_middle(rows, cut).end;
  if constexpr (!kMovesByVectors)
    return exchange_across<false>(rows, cut, middle, spare_.ids, queue_.data()), middle;
  Index lows = move_above<false>(rows, cut, middle, spare_);
  for (Index i = 0; i < middle; i += kBlock) {
    const unsigned gaps = lanes_below(splat(cut), load(rows.values + i)) & first_lanes(middle - i);
    const Ids moved = reversed(load(spare_.ids + lows - kBlock));
    store_first(rows.ids + i, expand(load(rows.ids + i), gaps, moved), middle - i);
    lows -= count_lanes(gaps);
  }
  return middle;
}

void RowSorter::sort(const Segment& rows, Introsort rules, Team* team) {
  if (rows.count == 2 && !rules.natural_log) {
    const bool is_reversed = rows.values[1] < rows.values[0];
    return std::swap(rows.values[0], rows.values[is_reversed]), std::swap(rows.ids[0], rows.ids[is_reversed]);
  }
  if (rows.count <= rules.longest_inserted) return void(sort_short<true, true>(rows));
  const Index logarithm =
      rules.natural_log ? Index(std::log(double(rows.count))) : std::bit_width(size_t(rows.count)) - 1;
  const Task whole{rows, 2 * logarithm};
  workers_[0].reserve(rows.count);
  if (!team || rows.count < kFewestShared || team->size() == 1)
    return workers_[0].sort(whole, rules.longest_inserted, 0, nullptr);
  std::vector<Task> tasks;
  workers_[0].sort(whole, rules.longest_inserted,
                   std::max(rows.count / (2 * team->size()), kFewestShared / 2), &tasks);
  std::sort(tasks.begin(), tasks.end(), [](auto& a, auto& b) { return a.rows.count > b.rows.count; });
  workers_.resize(std::max<size_t>(workers_.size(), team->size()));
  team->for_each(tasks.size(), [&](Index task, int slot) {
    workers_[slot].reserve(tasks[0].rows.count);
    workers_[slot].sort(tasks[task], rules.longest_inserted, 0, nullptr);
  });
}

Index RowSorter::partition(const Segment& rows, float cut) {
  workers_[0].reserve(rows.count);
  return workers_[0].partition(rows, cut);
}

}  // namespace uxl::trees
