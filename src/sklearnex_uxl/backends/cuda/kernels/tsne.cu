// A step of t-SNE's descent in DIMS dimensions, with scikit-learn's Barnes-Hut cells and opening rule.
// A point's key lists the halves that it lies in, so once the keys are sorted a cell is a run of them.
#include "prelude.cuh"

constexpr int kDims = DIMS, kLevels = kDims == 3 ? 21 : kDims == 2 ? 31 : 40, kThreads = 256;
// Points this close on every axis do not repel each other.
constexpr float kSame = 1e-6f, kTiny = 1.17549435e-38f;
constexpr double kFarthest = 1e18;  // squares of differences must fit a float

struct alignas(16) Point {
  float at[4];
};

// Cell i is the i-th point in the order of the keys. Cell rows + i is the one whose first child ends there.
struct alignas(16) Cell {
  float centre[3], size;
  float reach;  // the squared distance within which a point opens the cell; negative for a leaf
  int child, next, unused;
};

// The box of all points, as the greatest `ordered_bits` of each coordinate and of its negative.
struct Box {
  float low[kDims], high[kDims];

  DEVICE explicit Box(const Bits* extremes) {
    UNROLL for (int a = 0; a < kDims; ++a) {
      low[a] = -float(from_ordered_bits(extremes[2 * a])),
      high[a] = float(from_ordered_bits(extremes[2 * a + 1]));
      high[a] += 1e-3f * greatest(fabsf(high[a]), 1.f);
    }
  }

  // Keeps the half of an axis that `is_upper` chooses, given its middle.
  template <class IsUpper>
  DEVICE bool halve(int axis, IsUpper is_upper) {
    const float middle = (low[axis] + high[axis]) / 2;
    const bool upper = is_upper(middle);
    low[axis] = upper ? middle : low[axis], high[axis] = upper ? high[axis] : middle;
    return upper;
  }

  // Coordinates are summed as whole multiples of this, which is exact in any order.
  DEVICE double unit(int axis, Index rows) const {
    return (double(high[axis]) - low[axis]) * double(rows) * 0x1p-60;
  }
};

// Student's t weight of a squared distance: one degree of freedom, or two in three dimensions.
DEVICE float closeness(float square) {
  if constexpr (kDims < 3) return 1 / (1 + square);
  const float base = 2 / (2 + square);
  return base * sqrtf(base);
}

// Rounds the positions, and finds their box. `extremes` starts as zeros.
KERNEL bound(const double* positions, Index rows, Point* points, Bits* extremes) {
  const Index row = least(thread_number(), rows - 1);
  Point point{};
  UNROLL for (int a = 0; a < kDims; ++a) {
    const double value = positions[row * kDims + a];
    point.at[a] = fabs(value) < kFarthest ? float(value) : 0;
    const float lowest = warp_least(point.at[a]), highest = -warp_least(-point.at[a]);
    if (lane() == 0)
      atomicMax(extremes + 2 * a, ordered_bits(-lowest)),
          atomicMax(extremes + 2 * a + 1, ordered_bits(highest));
  }
  if (thread_number() < rows) points[row] = point;
}

KERNEL locate(const Point* points, Index rows, const Bits* extremes, Index* keys) {
  if (thread_number() >= rows) return;
  const Point point = points[thread_number()];
  Box box(extremes);
  Index key = 0;
  for (int level = 0; level < kLevels; ++level) {
    UNROLL for (int a = 0; a < kDims; ++a) key =
        2 * key + box.halve(a, [&](float middle) { return !(point.at[a] < middle); });
  }
  keys[thread_number()] = key;
}

// `moments` has a zero, and then a row for each axis.
KERNEL arrange(const Point* points, Index rows, const Bits* extremes, const Index* keys, const Index* order,
               Index* sorted, Index* moments) {
  const Index place = thread_number();
  if (place >= rows) return;
  const Box box(extremes);
  sorted[place] = keys[order[place]];
  UNROLL for (int a = 0; a < kDims; ++a) {
    moments[1 + a * rows + place] =
        Index((double(points[order[place]].at[a]) - box.low[a]) / box.unit(a, rows) + 0.5);
  }
}

struct Keys {
  const Index* sorted;
  int rows;

  // The levels at which two places lie in one cell.
  DEVICE int shared(int a, int b) const {
    return (__clzll(sorted[a] ^ sorted[b]) - (64 - kDims * kLevels)) / kDims;
  }

  // The furthest place, from `from` towards `limit`, that shares so many levels with it.
  DEVICE int furthest(int from, int limit, int levels) const {
    const int direction = limit < from ? -1 : 1, most = (limit - from) * direction;
    const auto shares = [&](int steps) {
      return steps <= most && shared(from, from + steps * direction) >= levels;
    };
    int step = 1, steps = 0;
    while (shares(step)) steps = step, step *= 2;
    for (step /= 4; step; step /= 2) steps += shares(steps + step) ? step : 0;
    return from + steps * direction;
  }

  // The cell that starts at `first`, and holds what shares so many levels with it. Equal keys make a leaf.
  DEVICE int cell_from(int first, int levels) const {
    const int last = furthest(first, rows - 1, levels), depth = shared(first, last);
    return depth == kLevels ? first : rows + furthest(first, last, depth + 1);
  }

  DEVICE int cell_after(int last) const {
    return last + 1 == rows ? -1 : cell_from(last + 1, shared(last, last + 1) + 1);
  }
};

// `moments` are now running sums. The root's number goes in the last cell, which no other needs.
KERNEL build(const Point* points, Index rows, const Bits* extremes, const Index* order, const Index* sorted,
             const Index* moments, double square_angle, Cell* cells) {
  if (thread_number() >= 2 * rows) return;
  const Keys keys{sorted, int(rows)};
  const int id = int(thread_number()), place = id % keys.rows;
  const bool is_leaf = id < rows;
  if (id == 2 * rows - 1) return void(cells[id].child = keys.cell_from(0, 0));
  const int depth = is_leaf ? kLevels : keys.shared(place, place + 1), first = keys.furthest(place, 0, depth);
  if (is_leaf ? first != place : depth == kLevels || keys.shared(first, place) == depth) return;
  const int last = keys.furthest(place, keys.rows - 1, depth);
  Cell cell{{}, float(last + 1 - first), -1, -1, keys.cell_after(last), 0};
  Box box(extremes);
  UNROLL for (int a = 0; a < kDims; ++a) {
    const double moment =
        double(moments[a * rows + last + 1] - moments[a * rows + first]) * box.unit(a, rows);
    cell.centre[a] = is_leaf ? points[order[first]].at[a] : float(box.low[a] + moment / (last + 1 - first));
  }
  if (!is_leaf) {
    float width = 0;
    UNROLL for (int a = 0; a < kDims; ++a) {
      for (int level = 0; level < depth; ++level)
        box.halve(a, [&](float) { return sorted[first] >> (kDims * (kLevels - level) - 1 - a) & 1; });
      width = greatest(width, box.high[a] - box.low[a]);
    }
    cell.reach = width * width / float(square_angle), cell.child = keys.cell_from(first, depth + 1);
  }
  cells[id] = cell;
}

// `totals` gets each block's sum of closeness.
KERNEL repel(const Point* points, Index rows, const Index* order, const Cell* __restrict__ cells,
             Point* pushes, double* totals) {
  float total = 0;
  if (thread_number() < rows) {
    const Point own = points[order[thread_number()]];
    Point push{};
    for (int id = cells[2 * rows - 1].child; id >= 0;) {
      const Cell cell = cells[id];
      float offsets[kDims], square = 0, widest = 0;
      UNROLL for (int a = 0; a < kDims; ++a) {
        offsets[a] = own.at[a] - cell.centre[a];
        square = fmaf(offsets[a], offsets[a], square), widest = fmaxf(widest, fabsf(offsets[a]));
      }
      const bool opens = square <= cell.reach;
      id = opens ? cell.child : cell.next;
      const float weight = closeness(square), share = !opens && widest > kSame ? weight * cell.size : 0;
      total += share;
      UNROLL for (int a = 0; a < kDims; ++a) push.at[a] = fmaf(share * weight, offsets[a], push.at[a]);
    }
    pushes[order[thread_number()]] = push;
  }
  const double sum = block_sums(double(total)).total;
  if (threadIdx.x == 0) totals[blockIdx.x] = sum;
}

KERNEL add_totals(const double* totals, Index count, double* total) {
  double sum = 0;
  for (Index at = threadIdx.x; at < count; at += kThreads) sum += totals[at];
  sum = block_sums(sum).total;
  if (threadIdx.x == 0) *total = greatest(sum, 0x1p-52);
}

struct Affinities {
  const float* values;
  const int *columns, *starts;
};

struct Motion {
  double *positions, *velocities, *gains;
  double learning_rate, momentum, least_gain;
  Index is_single;  // positions are rounded to float32 after each step
};

// With a warp for each row. `figures`, unless null, gets each row's divergence and then its squared step.
// The pull is added in double, so that equal rows get the same force whatever the order of their neighbours.
KERNEL move(const Point* __restrict__ points, Index rows, Affinities P, const Point* pushes,
            const double* total, Motion motion, double* figures, Bits* extremes) {
  if (thread_number() < 2 * kDims) extremes[thread_number()] = 0;
  const Index row = thread_number() / kWarp;
  if (row >= rows) return;
  const Point own = points[row];
  double pulls[kDims] = {}, divergence = 0, pull = 0, square_step = 0;
  for (Index k = P.starts[row] + lane(); k < P.starts[row + 1]; k += kWarp) {
    const Point other = points[P.columns[k]];
    float square = 0;
    UNROLL for (int a = 0; a < kDims; ++a) square += (own.at[a] - other.at[a]) * (own.at[a] - other.at[a]);
    const float affinity = P.values[k], weight = closeness(square);
    UNROLL for (int a = 0; a < kDims; ++a) pulls[a] += affinity * weight * (own.at[a] - other.at[a]);
    if (figures)
      divergence +=
          affinity * logf(fmaxf(fmaxf(affinity, kTiny) / fmaxf(weight / float(*total), kTiny), kTiny));
  }
  UNROLL for (int a = 0; a < kDims; ++a) {
    const float sum = float(warp_sum(pulls[a]));
    if (lane() == a) pull = sum;
  }
  if (lane() < kDims) {
    const Index at = row * kDims + lane();
    const double gradient = (kDims < 3 ? 4 : 3) * (pull - pushes[row].at[lane()] * (1 / *total));
    const double gain =
        motion.velocities[at] * gradient < 0 ? motion.gains[at] + 0.2 : motion.gains[at] * 0.8;
    const double step = gradient * (motion.gains[at] = greatest(gain, motion.least_gain));
    motion.velocities[at] = motion.momentum * motion.velocities[at] - motion.learning_rate * step;
    double position = motion.positions[at];
    if (fabs(position) < kFarthest) position += motion.velocities[at];  // one that is out of range stays so
    motion.positions[at] = motion.is_single ? float(position) : position, square_step = step * step;
  }
  if (!figures) return;
  divergence = warp_sum(divergence), square_step = warp_sum(square_step);
  if (lane() == 0) figures[row] = divergence, figures[rows + row] = square_step;
}
