// All pairs of rows, a panel of 32 against another at a time. A panel lies by column, in the type REAL.
// A warp holds the 32 x 32 sums in registers: each lane has eight of its own rows and four of the others.
#pragma once

#include "norm.cuh"

using Real = REAL;
constexpr int kOwn = 8, kOthers = 4, kSharers = kWarp / kOthers;  // so many lanes have the same own rows

DEVICE Index own_row(Index panel, int k) { return panel * kWarp + lane() / kSharers * kOwn + k; }
DEVICE Index other_row(Index panel, int k) { return panel * kWarp + lane() % kSharers * kOthers + k; }
DEVICE bool is_first_sharer() { return lane() % kSharers == 0; }

struct Panels {
  const Real* values;
  Index rows, cols;

  DEVICE int count() const { return int(ceil_div(rows, kWarp)); }
  // A row's next column is kWarp values on.
  DEVICE const Real* row(Index number) const {
    return values + number / kWarp * kWarp * cols + number % kWarp;
  }
};

struct Tile {
  Real sums[kOwn][kOthers] = {};

  DEVICE Tile(const Panels& own, Index own_panel, const Panels& others, Index other_panel) {
    struct alignas(16) Four {
      Real values[4];
    };
    const Four* left = reinterpret_cast<const Four*>(own.row(own_row(own_panel, 0)));
    const Four* right = reinterpret_cast<const Four*>(others.row(other_row(other_panel, 0)));
    _Pragma("unroll 2") for (int c = int(own.cols); c > 0; --c, left += kWarp / 4, right += kWarp / 4) {
      const Four a[] = {left[0], left[1]}, b = *right;
      UNROLL for (int i = 0; i < kOwn; ++i) {
        UNROLL for (int j = 0; j < kOthers; ++j) {
          sums[i][j] = accumulate(sums[i][j], a[i / 4].values[i % 4], b.values[j]);
        }
      }
    }
  }
};

// A kernel on tiles runs four warps to a block, and has registers for three blocks.
#define TILE_KERNEL KERNEL __launch_bounds__(4 * kWarp, 3)
