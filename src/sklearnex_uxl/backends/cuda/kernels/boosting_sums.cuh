// A node's histograms, with each bin added up in the order of the rows, so that it rounds as scikit-learn's
// does. Tiles of the rows are first sorted by bin, stably. A warp then takes a bin, with a lane for each
// tile.
#pragma once

#include "boosting.cuh"

constexpr int kThreads = kMostBins, kWarps = kThreads / kWarp, kRounds = 8, kTileRows = kRounds * kThreads;

struct alignas(16) TwoRows {
  Derivatives rows[2];
};

// For each feature and tile: the derivatives in the order of the bins, and where each bin's run ends.
struct SortedTiles {
  TwoRows* derivatives;  // by feature, tile and place
  unsigned short* ends;  // by feature, tile and bin
};

// A node's rows as they are summed. In two sums, the odd ones up to a multiple of four come in tiles of their
// own.
struct Sequence {
  int count, paired, first_count, first_tiles, tiles;

  DEVICE Sequence(Index rows, bool in_two_sums) : count(int(rows)), paired(in_two_sums ? count / 4 * 4 : 0) {
    first_count = count - paired / 2, first_tiles = ceil_div(first_count, kTileRows);
    tiles = first_tiles + ceil_div(paired / 2, kTileRows);
  }

  // Among the node's rows, or -1.
  DEVICE int place(int tile, int offset) const {
    const int at = (tile < first_tiles ? tile : tile - first_tiles) * kTileRows + offset;
    if (tile >= first_tiles) return at < paired / 2 ? 2 * at + 1 : -1;
    return at < paired / 2 ? 2 * at : at < first_count ? at + paired / 2 : -1;
  }
};

DEVICE unsigned short* ends_of(const SortedTiles& sorted, const Sequence& sequence, int feature, int tile) {
  return sorted.ends + (Index(feature) * sequence.tiles + tile) * kMostBins;
}

// The lanes whose `bin` is this one's, among the `present` ones.
DEVICE unsigned lanes_alike(int bin, unsigned present) {
  UNROLL for (int bit = 1; bit < kMostBins; bit *= 2) {
    const unsigned having = __ballot_sync(kAllLanes, bin & bit);
    present &= bin & bit ? having : ~having;
  }
  return present;
}

// A block sorts one tile, for some of the features. Each warp has a run of the rows. Null `rows` count from
// zero.
DEVICE void sort_tile(const Table& table, const int* rows, const Derivatives* derivatives,
                      const Sequence& sequence, int tile, int first_feature, int last_feature,
                      const SortedTiles& out) {
  __shared__ unsigned short counts[kWarps][kMostBins];
  __shared__ TwoRows sorted[kTileRows / 2];
  int own_rows[kRounds];
  Derivatives own[kRounds];
  UNROLL for (int round = 0; round < kRounds; ++round) {
    const int place = sequence.place(tile, (warp() * kRounds + round) * kWarp + lane());
    own_rows[round] = place < 0 || !rows ? place : rows[place];
    own[round] = place < 0 ? Derivatives{} : derivatives[place];
  }
  int next_bins[kRounds];
  const auto read_bins = [&](int feature) {
    UNROLL for (int round = 0; round < kRounds; ++round) {
      next_bins[round] = own_rows[round] < 0 ? 0 : __ldg(table.column(feature) + own_rows[round]);
    }
  };
  read_bins(first_feature);
  for (int feature = first_feature; feature < last_feature; ++feature) {
    int bins[kRounds], ranks[kRounds];
    UNROLL for (int round = 0; round < kRounds; ++round) bins[round] = next_bins[round];
    if (feature + 1 < last_feature) read_bins(feature + 1);
    UNROLL for (int bin = lane(); bin < kMostBins; bin += kWarp) counts[warp()][bin] = 0;
    UNROLL for (int round = 0; round < kRounds; ++round) {
      const unsigned present = __ballot_sync(kAllLanes, own_rows[round] >= 0);
      if (!present) continue;
      const unsigned alike = lanes_alike(bins[round], present);
      __syncwarp();
      ranks[round] = counts[warp()][bins[round]] + __popc(alike & lower_lanes());
      __syncwarp();
      if (alike >> lane() == 1) counts[warp()][bins[round]] = ranks[round] + 1;
    }
    __syncthreads();
    int in_bin = 0;
    UNROLL for (int other = 0; other < kWarps; ++other) in_bin += counts[other][threadIdx.x];
    const BlockSums<int> sums = block_sums(in_bin);
    int end = sums.before;
    UNROLL for (int other = 0; other < kWarps; ++other) {
      const int count = counts[other][threadIdx.x];
      counts[other][threadIdx.x] = end, end += count;
    }
    const Index slot = Index(feature) * sequence.tiles + tile;
    ends_of(out, sequence, feature, tile)[threadIdx.x] = end;
    __syncthreads();
    UNROLL for (int round = 0; round < kRounds; ++round) {
      if (own_rows[round] < 0) continue;
      const int place = counts[warp()][bins[round]] + ranks[round];
      sorted[place / 2].rows[place % 2] = own[round];
    }
    __syncthreads();
    for (int at = threadIdx.x; 2 * at < sums.total; at += kThreads)
      out.derivatives[slot * (kTileRows / 2) + at] = sorted[at];
  }
}

struct Pair {
  double gradient, hessian;

  DEVICE Pair in_lane(int source) const {
    return {__shfl_sync(kAllLanes, gradient, source), __shfl_sync(kAllLanes, hessian, source)};
  }

  DEVICE bool is(const Pair& other) const {
    return __double_as_longlong(gradient) == __double_as_longlong(other.gradient) &&
           __double_as_longlong(hessian) == __double_as_longlong(other.hessian);
  }
};

// One bin's rows in one tile. Each lane reads a place of its own, which is slow, so the first rows are read
// once.
class Run {
 public:
  DEVICE Run(const TwoRows* tile, int begin, int count)
      : rows_(tile + begin / 2), end_(count ? count + begin % 2 : 0) {
    read(0, held_);
    if (begin % 2) held_[0].rows[0] = {};
  }

  DEVICE Pair added_to(Pair sums) const {
    add(0, held_, sums);
    for (int first = kHeld; 2 * first < end_; first += kHeld) {
      TwoRows more[kHeld];
      if (2 * (first + 4 * kHeld) < end_) prefetch(rows_ + first + 4 * kHeld);
      read(first, more), add(first, more, sums);
    }
    return sums;
  }

 private:
  static constexpr int kHeld = 8;

  DEVICE void read(int first, TwoRows (&out)[kHeld]) const {
    UNROLL for (int k = 0; k < kHeld; ++k) {
      if (2 * (first + k) < end_) out[k] = rows_[first + k];
    }
  }

  DEVICE void add(int first, const TwoRows (&some)[kHeld], Pair& sums) const {
    UNROLL for (int k = 0; k < 2 * kHeld; ++k) {
      if (k % 4 == 0 && 2 * first + k >= end_) break;
      const Derivatives row = 2 * first + k < end_ ? some[k / 2].rows[k % 2] : Derivatives{};
      sums.gradient += row.gradient, sums.hessian += row.hessian;
    }
  }

  const TwoRows* const rows_;
  const int end_;
  TwoRows held_[kHeld];
};

// `sums` after the lanes' runs, added value by value from the first lane to lane `last`.
//
// The lanes add at once, each from a guess of where the one before it ends. From the first wrong guess on,
// they guess again from how far they moved. Sums of floats in double are mostly exact, so the second guess
// mostly holds.
DEVICE Pair add_in_order(Pair sums, const Run& run, int last) {
  Pair start = lane() == 0 ? sums : Pair{}, end = run.added_to(start);
  while (true) {
    const Pair previous = end.in_lane(greatest(lane() - 1, 0));
    const unsigned wrong = __ballot_sync(kAllLanes, lane() > 0 && lane() <= last && !start.is(previous));
    if (!wrong) return end.in_lane(last);
    const int first = __ffs(wrong) - 1;
    const Pair known = end.in_lane(first - 1);
    const Pair move =
        lane() < first ? Pair{} : Pair{end.gradient - start.gradient, end.hessian - start.hessian};
    const Pair moved = Pair{warp_running_sum(move.gradient), warp_running_sum(move.hessian)}.in_lane(
        greatest(lane() - 1, 0));
    if (lane() < first) continue;
    start = lane() == first ? known : Pair{known.gradient + moved.gradient, known.hessian + moved.hessian};
    end = run.added_to(start);
  }
}

// A warp sums one bin.
DEVICE Sums sum_bin(const SortedTiles& sorted, const Sequence& sequence, int feature, int bin) {
  Pair total{};
  int rows = 0;
  for (int from = 0, to = sequence.first_tiles; from < to; from = to, to = sequence.tiles) {
    Pair sums{};
    for (int tile = from + lane(); tile - lane() < to; tile += kWarp) {
      const Index slot = Index(feature) * sequence.tiles + tile;
      const unsigned short* const ends = ends_of(sorted, sequence, feature, tile);
      if (tile + kWarp < to) prefetch(ends + kWarp * kMostBins + bin);
      const int begin = tile < to && bin ? ends[bin - 1] : 0, count = tile < to ? ends[bin] - begin : 0;
      if (const unsigned filled = __ballot_sync(kAllLanes, count))
        sums = add_in_order(sums, Run(sorted.derivatives + slot * (kTileRows / 2), begin, count),
                            31 - __clz(filled));
      rows += count;
    }
    total = {total.gradient + sums.gradient, total.hessian + sums.hessian};
  }
  return {total.gradient, total.hessian, warp_sum(rows)};
}
