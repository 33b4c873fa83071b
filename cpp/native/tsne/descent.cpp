// Gradient descent on t-SNE's divergence: forces in float32, with Barnes-Hut repulsion, and steps in double.
// Each row's neighbours are padded to whole vectors. One thread builds the tree while the others attract.
#include <numeric>

#include "runtime/module.hpp"
#include "tsne/cells.hpp"

namespace uxl {
namespace {

template <int kDims>
class Descent {
  static constexpr int kStride = std::bit_ceil(unsigned(kDims)), kWidth = kLanes<float>;
  static constexpr Index kRowsPerTask = 8 * kWidth;
  static constexpr double kFarthest = 1e18;  // squares of differences must fit a float

 public:
  Descent(In<double> values, In<int32_t> columns, In<int32_t> starts, In<double, 2> start, double angle,
          double learning_rate, double momentum, double least_gain, bool single)
      : rows_(checked_rows(start)),
        learning_rate_(learning_rate),
        momentum_(momentum),
        least_gain_(least_gain),
        single_(single),
        tree_(rows_, angle),
        position_(start.data(), start.data() + start.size()),
        velocity_(position_.size()),
        gains_(position_.size(), 1),
        rounded_(rows_ * kStride),
        pull_(position_.size()),
        push_(position_.size()),
        starts_(rows_ + 1) {
    require_aligned(values, columns, starts);
    const Csr P = csr(values, columns, starts, rows_);
    require(P.rows == rows_, "the affinities have the wrong shape");
    for (Index i = 0; i < rows_; ++i) {
      const Index padded = round_up(P.starts[i + 1] - P.starts[i], kWidth);
      starts_[i + 1] = starts_[i] + padded, longest_ = std::max(longest_, padded);
    }
    affinities_.reserve(starts_[rows_]), neighbours_.reserve(starts_[rows_]);
    for (Index i = 0; i < rows_; ++i) {
      for (Index k = 0; k < starts_[i + 1] - starts_[i]; ++k) {
        const Index from = P.starts[i] + k, lane = k % kWidth;
        const bool real = from < P.starts[i + 1];
        affinities_[starts_[i] + k] = real ? float(P.values[from]) : 0;
        // The order that the swaps in `for_neighbours` undo.
        const Index place = k - lane + lane % kStride * (kWidth / kStride) + lane / kStride;
        neighbours_[starts_[i] + place] = real ? P.columns[from] : int32_t(i);
      }
    }
  }

  // Fills `out` with the positions, and `progress` with the divergence before the last step and the length
  // of that step's gradient times the gains. Returns false if a position is out of range.
  bool advance(Index steps, Out<double, 2> out, Out<double> progress, int threads) {
    require(steps > 0, "there must be a step");
    require_aligned(out, progress);
    require_shape(out, "out", rows_, kDims);
    require_shape(progress, "progress", 2);
    Team team(threads);
    Scratch<float> gathered(team, longest_ * kStride);
    std::vector<typename CellTree<kDims>::Visits> visits(team.size());
    bool finite = round_positions(0, rows_);
    for (Index step = 0; step < steps && finite; ++step) {
      team.for_each(1 + ceil_div(rows_, kRowsPerTask), [&](Index task, int slot) {
        if (task == 0) return tree_.build(rounded_.data(), kStride, team);
        for (Index i = (task - 1) * kRowsPerTask; i < std::min(rows_, task * kRowsPerTask); ++i)
          attract(i, gathered[slot]);
      });
      const double total = std::max(
          sum_over(team, kRowsPerTask,
                   [&](Index begin, Index end, int slot) { return repel(begin, end, visits[slot]); }),
          std::numeric_limits<double>::epsilon());
      if (step == steps - 1)
        progress(0) = sum_over(team, kRowsPerTask, [&](Index begin, Index end, int slot) {
          return divergence(begin, end, total, gathered[slot]);
        });
      progress(1) = std::sqrt(sum_over(team, 32 * kRowsPerTask,
                                       [&](Index begin, Index end, int) { return move(begin, end, total); }));
      finite = std::isfinite(progress(1));
    }
    std::copy(position_.begin(), position_.end(), out.data());
    return finite;
  }

 private:
  // Comes before anything is allocated for the rows.
  static Index checked_rows(const In<double, 2>& start) {
    require_aligned(start);
    require_shape(start, "start", start.shape(0), kDims);
    require(start.shape(0) > 0 && start.shape(0) <= INT32_MAX / 2, "start has no rows, or too many");
    return start.shape(0);
  }

  // Adds in a fixed order, whatever the threads.
  template <class Part>
  double sum_over(Team& team, Index grain, Part part) const {
    std::vector<double> sums(ceil_div(rows_, grain));
    team.for_ranges(rows_, grain,
                    [&](Index begin, Index end, int slot) { sums[begin / grain] = part(begin, end, slot); });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  // Calls visit(affinity, closeness, offsets) for each vector of a row's neighbours.
  template <class Visit>
  UXL_INLINE void for_neighbours(Index i, float* gathered, Visit visit) const {
    const Index count = starts_[i + 1] - starts_[i];
    const int32_t* neighbours = neighbours_.data() + starts_[i];
    const float *rounded = rounded_.data(), *affinities = affinities_.data() + starts_[i];
    for (Index k = 0; k < count; k += kWidth) {
      UXL_UNROLL for (int lane = 0; lane < kWidth; ++lane) {
        std::memcpy(gathered + (k + lane) * kStride, rounded + Index(neighbours[k + lane]) * kStride,
                    kStride * sizeof(float));
      }
    }
    for (Index k = 0; k < count; k += kWidth) {
      Vec<float> offsets[kStride], square{};
      UXL_UNROLL for (int a = 0; a < kStride; ++a) offsets[a] = load(gathered + k * kStride + a * kWidth);
      constexpr auto kOrder = std::make_integer_sequence<int, kWidth>();
      UXL_UNROLL for (int a = 0; a + 1 < kStride; a += 2) swap_blocks<1>(offsets[a], offsets[a + 1], kOrder);
      UXL_UNROLL for (int a = 0; a + 2 < kStride; ++a) swap_blocks<2>(offsets[a], offsets[a + 2], kOrder);
      UXL_UNROLL for (int a = 0; a < kDims; ++a) {
        offsets[a] = rounded[i * kStride + a] - offsets[a];
        square += offsets[a] * offsets[a];
      }
      visit(load(affinities + k), closeness<kDims>(square), offsets);
    }
  }

  // Equal rows list their neighbours in different lanes. Adding in double gives them the same force all the
  // same, so that they stay on one spot, as in scikit-learn, whose divergence depends on that.
  void attract(Index i, float* gathered) {
    Vec<double> sums[kDims] = {};
    for_neighbours(i, gathered, [&](Vec<float> affinity, Vec<float> weight, const Vec<float>* offsets) {
      UXL_UNROLL for (int a = 0; a < kDims; ++a) {
        float terms[kWidth];
        store(terms, affinity * weight * offsets[a]);
        sums[a] += load_as<double>(terms) + load_as<double>(terms + kWidth / 2);
      }
    });
    UXL_UNROLL for (int a = 0; a < kDims; ++a) pull_[i * kDims + a] = float(sum_lanes(sums[a]));
  }

  // The range is of the tree's points. Returns their sum of closeness to all others.
  double repel(Index begin, Index end, typename CellTree<kDims>::Visits& visits) {
    double total = 0;
    for (Index first = begin; first < end; first += kWidth) {
      Vec<float> force[kDims];
      const Vec<float> sums = tree_.repel(first, force, visits);
      for (Index lane = 0; lane < std::min<Index>(kWidth, end - first); ++lane) {
        const Index row = tree_.points[first + lane].row;
        UXL_UNROLL for (int a = 0; a < kDims; ++a) push_[row * kDims + a] = force[a][lane];
        total += sums[lane];
      }
    }
    return total;
  }

  double divergence(Index begin, Index end, double total, float* gathered) const {
    constexpr float kTiny = std::numeric_limits<float>::min();
    double sum = 0;
    for (Index i = begin; i < end; ++i) {
      for_neighbours(i, gathered, [&](Vec<float> affinity, Vec<float> weight, const Vec<float>*) {
        const Vec<float> ratio =
            max(max(affinity, splat(kTiny)) / max(weight / float(total), splat(kTiny)), splat(kTiny));
        for (int lane = 0; lane < kWidth; ++lane) sum += affinity[lane] * std::log(ratio[lane]);
      });
    }
    return sum;
  }

  bool round_positions(Index begin, Index end) {
    bool finite = true;
    for (Index i = begin; i < end; ++i) {
      UXL_UNROLL for (int a = 0; a < kDims; ++a) {
        finite &= std::abs(position_[i * kDims + a]) < kFarthest;
        rounded_[i * kStride + a] = float(position_[i * kDims + a]);
      }
    }
    return finite;
  }

  // A coordinate's gain grows while it keeps its direction. Returns the sum of squared gradients times gains.
  double move(Index begin, Index end, double total) {
    constexpr double kFactor = kDims < 3 ? 4 : 3;
    const double share = 1 / total;
    double squares = 0;
    for (Index k = begin * kDims; k < end * kDims; ++k) {
      const double gradient = kFactor * (pull_[k] - push_[k] * share);
      const double choices[] = {gains_[k] * 0.8, gains_[k] + 0.2};
      gains_[k] = std::max(choices[velocity_[k] * gradient < 0], least_gain_);
      const double step = gradient * gains_[k];
      velocity_[k] = momentum_ * velocity_[k] - learning_rate_ * step;
      position_[k] = single_ ? float(position_[k] + velocity_[k]) : position_[k] + velocity_[k];
      squares += step * step;
    }
    return round_positions(begin, end) ? squares : kInfinity<double>;
  }

  const Index rows_;
  const double learning_rate_, momentum_, least_gain_;
  const bool single_;  // positions are rounded to float32 after each step
  CellTree<kDims> tree_;
  std::vector<double> position_, velocity_, gains_;
  std::vector<float> rounded_, pull_, push_;
  std::vector<Index> starts_;
  Buffer<float> affinities_;
  Buffer<int32_t> neighbours_;
  Index longest_ = 0;
};

template <int kDims>
void define_descent(nb::module_& module, const char* name) {
  // Converting 64-bit indices would wrap them into range.
  const auto array = nb::arg().noconvert();
  const auto number = nb::arg();
  nb::class_<Descent<kDims>>(module, name)
      .def(nb::init<In<double>, In<int32_t>, In<int32_t>, In<double, 2>, double, double, double, double,
                    bool>(),
           array, array, array, array, number, number, number, number, number)
      .def("advance", &Descent<kDims>::advance, number, array, array, number);
}

const Binding binding([](nb::module_& module) {
  define_descent<1>(module, "TsneDescent1");
  define_descent<2>(module, "TsneDescent2");
  define_descent<3>(module, "TsneDescent3");
});

}  // namespace
}  // namespace uxl
