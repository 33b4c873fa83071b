// From a panel of rows' kernel values to what a prediction returns, one class's pairs at a time, so that
// many classes need no value for every pair of every row. Everything is a panel: [item][row].
#pragma once

#include "runtime/team.hpp"
#include "svm/libsvm_kernel.hpp"
#include "svm/platt.hpp"

namespace uxl {

enum Answer { kValues, kWinner, kProbabilities };

// A fitted model and the rows to predict. A regression has two classes, and the second is empty.
struct Prediction {
  const LibsvmKernel& libsvm;
  Points X, vectors;
  Classes classes;
  const double *coefficients, *intercepts, *slopes, *offsets;
  Answer answer;
  double* out;

  // A panel holds either each pair's sum or, if they are fewer, each vector's kernel value.
  bool holds_sums() const { return classes.pairs() <= vectors.rows; }
  Index held() const { return std::min(classes.pairs(), vectors.rows); }
  // The pair that row k of the coefficients serves, for the vectors of class `own`.
  Index pair_of(Index own, Index k) const {
    return k < own ? classes.pair(k, own) : classes.pair(own, k + 1);
  }
};

// What decides how far a decision value may be from libsvm's.
struct Magnitudes {
  Magnitudes(const Prediction&, double largest_norm);

  // The bound for a row of this squared norm, for each unit of the coefficients' weight.
  double error_for(double norm) const;

  KernelFunction kernel;
  double largest_norm;          // of a vector, squared, as far as it enters the kernel's rounding
  std::vector<double> weights;  // for each class, the most that its coefficients add up to in any pair
};

// One for each thread. A value whose sign is in doubt is redone as libsvm does it, so that an exact tie,
// as between rows of dummies, gets libsvm's vote.
class Decider {
 public:
  Decider(Team&, const Prediction&, const Magnitudes&);

  // Writes the answers for `count` rows from `first` on. `norms` are the rows' squared norms.
  void decide(Index first, Index count, const double* held, const double* norms);

  bool all_finite = true;

 private:
  static constexpr Index kRows = kPanel<double>;

  template <int kVectors>
  void fill_strip(Index label, Index from_row);
  void settle_signs(Index label);
  const double* libsvm_values(Index label, Index from_row, unsigned lanes);
  void write_winners();
  void write_probabilities();

  Team& team_;
  const Prediction& model_;
  const Classes& classes_;
  const Magnitudes& magnitudes_;

  Index first_ = 0, count_ = 0;
  const double* held_ = nullptr;
  alignas(64) double errors_[kRows] = {};
  Buffer<double> strip_;  // the values of one class against each later one
  Buffer<double> by_class_, by_pair_;
  // libsvm's kernel values, [rows of a vector][support vector][lane], and the lanes that each class has.
  Buffer<double> libsvm_values_, difference_;
  std::vector<unsigned> known_lanes_;
};

}  // namespace uxl
