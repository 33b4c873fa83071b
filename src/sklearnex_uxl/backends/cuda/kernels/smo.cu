// SMO with second-order selection and shrinking (Fan, Chen and Lin, 2005), rounded and scheduled as in
// scikit-learn, so that it takes the same steps. A group of blocks solves each problem, and a variable has
// one thread.
//
// A variable's pull is -y * gradient. Shrinking masks the variables whose rank is `live` or more, and the
// highest rank wins a tie.
#include "group.cuh"

constexpr int kThreads = 512;
constexpr double kFlattest = 1e-12;  // the curvature along a direction in which the kernel is not positive

// As in smo.py. A launch goes on from where the last one stopped.
enum Status { kNew, kRunning, kConverged, kStoppedEarly, kOverflowed };
struct Problem {
  Index first, variables, positives, has_start, status, steps, live, countdown, revived_near_end;
};

// Each has the variables of one problem after those of another.
struct Variables {
  const int* samples;  // rows of the matrix
  const double *linear, *bounds, *diagonal;
  double *alpha, *pulls, *bounded;  // the last is what the variables at their upper bounds add to a pull
  int *ranks, *order, *scratch;
};

struct Settings {
  Index by_sign, shrinking, max_steps, steps_per_launch;
  double tolerance;
};

struct Choice : Bid {
  int variable, sample;
  double pull, alpha;
};

// scikit-learn's builds for Arm fuse these.
DEVICE double multiply_add(double a, double b, double c) { return FUSES ? fma(a, b, c) : a * b + c; }

class Solver {
 public:
  DEVICE Solver(Group& group, Problem* saved, Variables all, Settings settings, const float* matrix,
                Index pitch)
      : group_(group), saved_(saved), problem_(*saved), settings_(settings), matrix_(matrix), pitch_(pitch) {
    const Index at = problem_.first;
    x_ = {all.samples + at, all.linear + at,  all.bounds + at, all.diagonal + at, all.alpha + at,
          all.pulls + at,   all.bounded + at, all.ranks + at,  all.order + at,    all.scratch + 2 * at};
    count_ = int(problem_.variables), positives_ = int(problem_.positives), live_ = int(problem_.live);
  }

  DEVICE void run() {
    if (problem_.status > kRunning) return;
    const int period = least(count_, 1000);
    if (problem_.status == kNew) start(), problem_.countdown = period + 1;
    Status status = kRunning;
    for (const Index last = problem_.steps + settings_.steps_per_launch; problem_.steps < last;
         ++problem_.steps) {
      if (problem_.steps == settings_.max_steps) {
        status = kStoppedEarly;
        break;
      }
      if (--problem_.countdown == 0) {
        problem_.countdown = period;
        if (settings_.shrinking) shrink();
      }
      Choice up, low;
      bool has_pair;
      while (!(has_pair = select(up, low)) && live_ < count_) revive(), problem_.countdown = 1;
      if (has_pair && step(up, low)) continue;
      status = has_pair ? kOverflowed : kConverged;
      break;
    }
    problem_.status = status, problem_.live = live_;
    group_.synchronise();
    if (group_.thread() == 0) *saved_ = problem_;
  }

 private:
  template <class Visit>
  DEVICE void for_own(Visit visit) const {
    for (int v = group_.thread(); v < count_; v += group_.threads()) visit(v);
  }

  DEVICE int side_of(int v) const { return v >= positives_; }
  DEVICE int class_of(int v) const { return settings_.by_sign ? side_of(v) : 0; }
  DEVICE double sign(int v) const { return side_of(v) ? -1 : 1; }
  DEVICE bool in_I_up(int v) const { return side_of(v) ? x_.alpha[v] > 0 : x_.alpha[v] < x_.bounds[v]; }
  DEVICE bool in_I_low(int v) const { return side_of(v) ? x_.alpha[v] < x_.bounds[v] : x_.alpha[v] > 0; }
  DEVICE bool is_live(int v) const { return x_.ranks[v] < live_; }
  DEVICE const float* row(int sample) const { return matrix_ + sample * pitch_; }

  DEVICE void bid(Choice& best, double value, int v) const {
    const Bits key = ordered_bits(value);
    const unsigned rank = x_.ranks[v];
    if (key > best.key || (key == best.key && rank > best.tie))
      best = {{key, rank, best.flag}, v, x_.samples[v], x_.pulls[v], x_.alpha[v]};
  }

  // Adds to `sums` of the wanted variables the kernel rows of others, in the order of their ranks.
  template <class IsTerm, class IsWanted>
  DEVICE void add_rows(double* sums, IsTerm is_term, IsWanted is_wanted) const {
    __shared__ double factors[kThreads];
    __shared__ int samples[kThreads];
    for (int first = 0; first < live_; first += kThreads) {
      const int v = first + threadIdx.x < live_ ? x_.order[first + threadIdx.x] : -1;
      const bool counts = v >= 0 && is_term(v);
      const BlockSums<int> terms = block_sums(int(counts));
      if (counts) factors[terms.before] = -sign(v) * x_.alpha[v], samples[terms.before] = x_.samples[v];
      __syncthreads();
      for_own([&](int own) {
        if (!is_wanted(own)) return;
        const float* const column = matrix_ + x_.samples[own];
        double sum = sums[own];
        _Pragma("unroll 16") for (int k = 0; k < terms.total; ++k) {
          sum = multiply_add(__ldg(column + samples[k] * pitch_), factors[k], sum);
        }
        sums[own] = sum;
      });
    }
    __syncthreads();
  }

  DEVICE void start() {
    live_ = count_;
    for_own([&](int v) {
      x_.ranks[v] = x_.order[v] = v, x_.pulls[v] = -sign(v) * x_.linear[v], x_.bounded[v] = 0;
    });
    if (!problem_.has_start) return;
    group_.synchronise();
    const auto all = [](int) { return true; };
    add_rows(x_.pulls, [&](int v) { return x_.alpha[v] > 0; }, all);
    add_rows(x_.bounded, [&](int v) { return x_.alpha[v] >= x_.bounds[v]; }, all);
  }

  // The greatest pull in I_up, or the least in I_low. Its key is zero if there is none.
  DEVICE Choice extreme(int of_class, bool is_up) {
    Choice best{};
    for_own([&](int v) {
      if (is_live(v) & (class_of(v) == of_class) & (is_up ? in_I_up(v) : in_I_low(v)))
        bid(best, is_up ? x_.pulls[v] : -x_.pulls[v], v);
    });
    return group_.elect(best);
  }

  // Returns whether a pair violates optimality by the tolerance.
  DEVICE bool select(Choice& up, Choice& low) {
    const Choice first = extreme(0, true), second = settings_.by_sign ? extreme(1, true) : Choice{};
    Choice best{};
    for_own([&](int v) {
      const Choice other = class_of(v) ? second : first;
      if (!(is_live(v) & in_I_low(v) & (other.key != 0))) return;
      const double value = __ldg(row(other.sample) + x_.samples[v]), gap = other.pull - x_.pulls[v];
      const double bend = x_.diagonal[other.variable] + x_.diagonal[v] - 2 * value;
      best.flag |= gap >= settings_.tolerance;
      if (gap > 0) bid(best, gap * gap / (bend > 0 ? bend : kFlattest), v);
    });
    low = group_.elect(best), up = class_of(low.variable) ? second : first;
    return low.flag && low.key;
  }

  // Brings a step's ends back along their line, in the order of bounds that decides libsvm's rounding.
  DEVICE void clip(const Choice& i, const Choice& j, double& a, double& b) const {
    const double top_a = x_.bounds[i.variable], top_b = x_.bounds[j.variable];
    if (side_of(i.variable) == side_of(j.variable)) {
      const double sum = i.alpha + j.alpha;
      if (sum > top_a ? a > top_a : b < 0) a = least(sum, top_a), b = sum - a;
      if (sum > top_b ? b > top_b : a < 0) b = least(sum, top_b), a = sum - b;
      return;
    }
    const double lead = i.alpha - j.alpha;
    const bool a_is_nearer_top = lead > top_a - top_b;
    if ((lead > 0 ? b : a) < 0) a = greatest(0.0, lead), b = a - lead;
    if (a_is_nearer_top && a > top_a) a = top_a, b = a - lead;
    if (!a_is_nearer_top && b > top_b) b = top_b, a = b + lead;
  }

  // The multiple of its kernel row that a variable's move adds to `bounded`.
  DEVICE double bounded_change(const Choice& moved, double to) const {
    const double top = x_.bounds[moved.variable];
    return ((moved.alpha >= top) - (to >= top)) * sign(moved.variable);
  }

  // Raises y * alpha for i and lowers it for j, as far as is best within the bounds.
  DEVICE bool step(const Choice& i, const Choice& j) {
    const float *const row_i = row(i.sample), *const row_j = row(j.sample);
    for_own([&](int v) { prefetch(row_j + x_.samples[v]); });
    const double bend = x_.diagonal[i.variable] + x_.diagonal[j.variable] - 2.0 * __ldg(row_i + j.sample);
    const double length = (i.pull - j.pull) / (bend > 0 ? bend : kFlattest);
    if (!is_finite(length) || !is_finite(bend)) return false;
    double a = i.alpha + sign(i.variable) * length, b = j.alpha - sign(j.variable) * length;
    clip(i, j, a, b);
    const double change_i = sign(i.variable) * (a - i.alpha), change_j = sign(j.variable) * (b - j.alpha);
    const double top_i = bounded_change(i, a), top_j = bounded_change(j, b);
    for_own([&](int v) {
      const double value_i = __ldg(row_i + x_.samples[v]), value_j = __ldg(row_j + x_.samples[v]);
      x_.pulls[v] -= multiply_add(value_i, change_i, value_j * change_j);
      if (top_i) x_.bounded[v] = multiply_add(value_i, top_i * x_.bounds[i.variable], x_.bounded[v]);
      if (top_j) x_.bounded[v] = multiply_add(value_j, top_j * x_.bounds[j.variable], x_.bounded[v]);
      if (v == i.variable || v == j.variable) x_.alpha[v] = v == i.variable ? a : b;
    });
    return true;
  }

  // Unmasks every variable. Its pull is the bounded variables' sum, the linear term, and the free ones'
  // terms.
  DEVICE void revive() {
    if (live_ == count_) return;
    const auto is_masked = [&](int v) { return !is_live(v); };
    for_own([&](int v) {
      if (is_masked(v)) x_.pulls[v] = x_.bounded[v] + -sign(v) * x_.linear[v];
    });
    group_.synchronise();
    add_rows(x_.pulls, [&](int v) { return in_I_up(v) && in_I_low(v); }, is_masked);
    live_ = count_;
  }

  // Masks the variables at a bound that no violating pair could hold now.
  DEVICE void shrink() {
    double max_up[2], min_low[2];
    UNROLL for (int of_class = 0; of_class < 2; ++of_class) {
      const Choice up = extreme(of_class, true), low = extreme(of_class, false);
      max_up[of_class] = up.key ? up.pull : -infinity(), min_low[of_class] = low.key ? low.pull : infinity();
    }
    const double gap = greatest(max_up[0] - min_low[0], max_up[1] - min_low[1]);
    if (gap <= 10 * settings_.tolerance && !problem_.revived_near_end)
      problem_.revived_near_end = true, revive();
    int* const is_idle = x_.scratch;
    for_own([&](int v) {
      const double top = class_of(v) ? max_up[1] : max_up[0], bottom = class_of(v) ? min_low[1] : min_low[0];
      is_idle[x_.ranks[v]] = !in_I_up(v) ? x_.pulls[v] > top : !in_I_low(v) && x_.pulls[v] < bottom;
    });
    group_.synchronise();
    int staying = 0;
    for (int rank = threadIdx.x; rank < live_; rank += kThreads) staying += !is_idle[rank];
    staying = block_sums(staying).total;
    if (group_.place == 0) exchange_ranks(is_idle, staying);
    live_ = staying;
    group_.synchronise();
  }

  // The first idle variable trades ranks with the last one that stays, the second with the last but one, and
  // so on.
  DEVICE void exchange_ranks(const int* is_idle, int staying) const {
    int* const vacant = x_.scratch + count_;
    for (int first = 0, found = 0; first < staying; first += kThreads) {
      const int rank = first + threadIdx.x, leaves = rank < staying && is_idle[rank];
      const BlockSums<int> sums = block_sums(leaves);
      if (leaves) vacant[found + sums.before] = rank;
      found += sums.total;
    }
    for (int last = live_ - 1, found = 0; last >= staying; last -= kThreads) {
      const int rank = last - int(threadIdx.x), enters = rank >= staying && !is_idle[rank];
      const BlockSums<int> sums = block_sums(enters);
      if (enters) {
        const int place = vacant[found + sums.before], entering = x_.order[rank], leaving = x_.order[place];
        x_.order[place] = entering, x_.ranks[entering] = place, x_.order[rank] = leaving,
        x_.ranks[leaving] = rank;
      }
      found += sums.total;
    }
  }

  Group& group_;
  Problem* const saved_;
  Problem problem_;
  const Settings settings_;
  const float* const matrix_;
  const Index pitch_;
  Variables x_;
  int count_, positives_, live_;
};

KERNEL __launch_bounds__(kThreads, 1) solve(Problem* problems, Variables variables, Settings settings,
                                            const float* matrix, Index pitch, Index group_size, Bits* mail) {
  Group group(mail, int(group_size));
  Solver(group, problems + group.number, variables, settings, matrix, pitch).run();
}
