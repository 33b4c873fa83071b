// The Barnes-Hut tree: cells halve along every axis, and a chain of only children is one cell.
// Cells lie in breadth-first order, so siblings are adjacent, and a vector of points walks them together.
#pragma once

#include <array>
#include <vector>

#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {

// Student's t weight of a squared distance: one degree of freedom, or two in three dimensions.
template <int kDims>
UXL_INLINE Vec<float> closeness(Vec<float> square) {
  if constexpr (kDims < 3) return 1 / (1 + square);
  const Vec<float> base = 2 / (2 + square);
  return base * sqrt_lanes(base);
}

template <int kDims>
class CellTree {
  static constexpr int kChildren = 1 << kDims;
  // Points this close on every axis share a leaf, and do not repel each other.
  static constexpr float kSame = 1e-6f;
  using Position = std::array<float, kDims>;

 public:
  struct Point {
    Position at;
    int32_t row;
  };
  // A cell that is still to be visited, and a bit for each lane that visits it.
  struct Visits {
    std::vector<uint32_t> cells, lanes;
  };

  CellTree(Index rows, double angle) : points(rows), square_angle_(angle * angle) {
    for (Index i = 0; i < rows; ++i) points[i].row = int32_t(i);
  }

  // Takes the points' positions, which must be finite, and reorders the points by cell.
  void build(const float* positions, Index stride, Team& team) {
    Box root;
    root.low.fill(kInfinity<float>), root.high.fill(-kInfinity<float>);
    for (Point& point : points) {
      UXL_UNROLL for (int a = 0; a < kDims; ++a) {
        point.at[a] = positions[point.row * stride + a];
        root.low[a] = min(root.low[a], point.at[a]), root.high[a] = max(root.high[a], point.at[a]);
      }
    }
    for (float& high : root.high) high += 1e-3f * std::max(std::abs(high), 1.f);
    root.begin = 0, root.end = int32_t(points.size());
    boxes_.assign(1, root);
    cells_.clear();
    for (size_t next = 0; next < boxes_.size(); ++next) {
      if (next % 4096 == 4095) team.checkpoint();
      cells_.push_back(divide(boxes_[next]));
    }
    for (Index k = Index(cells_.size()) - 1; k >= 0; --k) weigh(cells_[k]);
  }

  // The repulsion on the points from `first` on, one in each lane. Returns their sums of closeness.
  Vec<float> repel(Index first, Vec<float> (&force)[kDims], Visits& visits) const {
    using Lanes = Vec<int32_t>;
    const int count = int(std::min<Index>(kLanes<float>, points.size() - first));
    Vec<float> at[kDims] = {}, pushes[kDims] = {}, total{};
    Lanes bit{};
    for (int lane = 0; lane < count; ++lane) {
      bit[lane] = 1 << lane;
      UXL_UNROLL for (int a = 0; a < kDims; ++a) at[a][lane] = points[first + lane].at[a];
    }
    if (visits.cells.size() < cells_.size() + kChildren)
      visits.cells.resize(cells_.size() + kChildren), visits.lanes.resize(visits.cells.size());
    uint32_t *queue = visits.cells.data(), *lanes = visits.lanes.data();
    const Cell* cells = cells_.data();
    queue[0] = 0, lanes[0] = (1u << count) - 1;
    for (Index head = 0, tail = 1; head < tail; ++head) {
      const Cell cell = cells[queue[head]];
      const uint32_t visiting = lanes[head];
      Vec<float> offset[kDims], square{}, widest{};
      UXL_UNROLL for (int a = 0; a < kDims; ++a) {
        offset[a] = at[a] - cell.centre[a];
        square += offset[a] * offset[a];
        widest = a ? max(widest, abs_lanes(offset[a])) : abs_lanes(offset[a]);
      }
      const uint32_t opening = visiting & lanes_at_least(splat(cell.reach), square);
      const Vec<float> weight = closeness<kDims>(square);
      const Vec<float> apart = widest > kSame ? weight * cell.size : Vec<float>{};
      const Vec<float> share = (bit & int32_t(visiting ^ opening)) != 0 ? apart : Vec<float>{};
      total += share;
      UXL_UNROLL for (int a = 0; a < kDims; ++a) pushes[a] += share * weight * offset[a];
      // Children are always written and only sometimes counted: a branch here cannot be predicted.
      using Children = typename VectorOf<uint32_t, kChildren>::type;
      constexpr uint32_t kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7};
      Children children, their_lanes = opening - Children{};
      std::memcpy(&children, kPlaces, sizeof children);
      children += cell.first_child;
      std::memcpy(queue + tail, &children, sizeof children);
      std::memcpy(lanes + tail, &their_lanes, sizeof their_lanes);
      tail += cell.children & -uint32_t(opening != 0);
    }
    UXL_UNROLL for (int a = 0; a < kDims; ++a) force[a] = pushes[a];
    return total;
  }

  std::vector<Point> points;

 private:
  struct Cell {
    Position centre;  // of mass
    float size;
    float reach;  // the squared distance within which a point opens the cell; negative for a leaf
    uint32_t first_child, children;
  };
  struct Box {
    Position low, high;
    int32_t begin, end;
  };

  bool coincide(const Box& box) const {
    const Position first = points[box.begin].at;
    for (Index i = box.begin + 1; i < box.end; ++i) {
      bool apart = false;
      UXL_UNROLL for (int a = 0; a < kDims; ++a) apart |= std::abs(points[i].at[a] - first[a]) > kSame;
      if (apart) return false;
    }
    return true;
  }

  // Appends the parts of the box that hold points, halving it along each axis from kAxis on.
  template <int kAxis = 0>
  UXL_INLINE void halve(const Box& box) {
    if (box.begin == box.end) return;
    if constexpr (kAxis == kDims) {
      boxes_.push_back(box);
    } else {
      const float middle = (box.low[kAxis] + box.high[kAxis]) / 2;
      Point* const all = points.data();
      int32_t cut = box.begin;
      for (int32_t i = box.begin; i < box.end; ++i) {
        const bool below = all[i].at[kAxis] < middle;
        std::swap(all[i], all[cut]);
        cut += below;
      }
      Box lower = box, upper = box;
      lower.high[kAxis] = upper.low[kAxis] = middle;
      lower.end = upper.begin = cut;
      halve<kAxis + 1>(lower), halve<kAxis + 1>(upper);
    }
  }

  Cell divide(Box box) {
    Cell cell{points[box.begin].at, float(box.end - box.begin), -1, uint32_t(boxes_.size()), 0};
    if (coincide(box)) return cell;
    for (halve(box); boxes_.size() == cell.first_child + 1; halve(box))
      box = boxes_.back(), boxes_.pop_back();
    float width = 0;
    UXL_UNROLL for (int a = 0; a < kDims; ++a) width = std::max(width, box.high[a] - box.low[a]);
    cell.reach = width * width / square_angle_;
    cell.children = uint32_t(boxes_.size()) - cell.first_child;
    return cell;
  }

  void weigh(Cell& cell) const {
    if (!cell.children) return;
    double moment[kDims] = {};
    for (uint32_t k = cell.first_child; k < cell.first_child + cell.children; ++k) {
      UXL_UNROLL for (int a = 0; a < kDims; ++a) moment[a] += double(cells_[k].size) * cells_[k].centre[a];
    }
    UXL_UNROLL for (int a = 0; a < kDims; ++a) cell.centre[a] = float(moment[a] / cell.size);
  }

  const float square_angle_;
  std::vector<Box> boxes_;
  std::vector<Cell> cells_;
};

}  // namespace uxl
