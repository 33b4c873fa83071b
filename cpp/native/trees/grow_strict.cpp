// Grows one tree, depth first or best first. A node's rows, weights and targets are a range of three
// arrays, which a split copies, in order, to the arrays that the next depth uses.
#include "runtime/module.hpp"
#include "trees/channel_search.hpp"
#include "trees/grown.hpp"
#include "trees/scalar_search.hpp"
#include "trees/splitter.hpp"

namespace uxl::trees {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// What the growers of one fit share.
struct Table {
  Table(Strided<float> array, int effort, Index spare_bytes, float resolution, bool allow_nan, int threads)
      : X(array) {
    require(X.size() > 0 && X.shape(0) <= 1 << 30 && X.shape(1) <= 1 << 30, "X is empty or too large");
    require(effort >= 0 && effort <= int(Effort::kRank) && resolution >= 0, "a setting is out of range");
    require_aligned(X);
    const Matrix<float> view = matrix(X);
    Team team(threads);
    columns = prepare_columns(team, view, Effort(effort), spare_bytes, resolution, allow_nan);
    may_be_ranked = Effort(effort) > Effort::kCopy;
  }

  Strided<float> X;
  Columns columns;
  bool may_be_ranked;
  std::atomic<bool> abandoned = false;
};

struct Level {
  Buffer<uint32_t> ids;
  Buffer<double> w, y;
};

// Copies the rows at [start, start + count) whose codes are at most `cut`, and then the others.
void partition(const Level& from, const Level& to, Index start, Index count, const Code* codes, Code cut,
               Index left_count) {
  const uint32_t* ids = from.ids.data() + start;
  const double *w = from.w.data() + start, *y = from.y.data() + start;
  uint32_t* to_ids = to.ids.data();
  double *to_w = to.w.data(), *to_y = to.y.data();
  Index left = start, right = start + left_count, i = 0;
#if defined(__AVX512F__)
  for (; i < count; i += 8) {
    const __mmask8 inside = _bzhi_u32(0xff, std::min<Index>(count - i, 8));
    const __m256i code = _mm256_maskz_loadu_epi32(inside, codes + i),
                  id = _mm256_maskz_loadu_epi32(inside, ids + i);
    const __m512d weight = _mm512_maskz_loadu_pd(inside, w + i),
                  target = _mm512_maskz_loadu_pd(inside, y + i);
    const auto move = [&](__mmask8 lanes, Index& at) {
      const __mmask8 filled = _bzhi_u32(0xff, std::popcount(lanes));
      _mm256_mask_storeu_epi32(to_ids + at, filled, _mm256_maskz_compress_epi32(lanes, id));
      _mm512_mask_storeu_pd(to_w + at, filled, _mm512_maskz_compress_pd(lanes, weight));
      _mm512_mask_storeu_pd(to_y + at, filled, _mm512_maskz_compress_pd(lanes, target));
      at += std::popcount(lanes);
    };
    const __mmask8 goes_left = _mm256_mask_cmple_epi32_mask(inside, code, _mm256_set1_epi32(cut));
    move(goes_left, left), move(inside & ~goes_left, right);
  }
#endif
  for (; i < count; ++i) {
    const Index goes_left = codes[i] <= cut, at = right + ((left - right) & -goes_left);
    to_ids[at] = ids[i], to_w[at] = w[i], to_y[at] = y[i];
    left += goes_left, right += 1 - goes_left;
  }
}

// Not safe to share between threads. As a rule it keeps its memory from one tree to the next.
class Grower {
 public:
  explicit Grower(const Table& table) : table_(table) {}

  // Returns the number of nodes. Without `shares_nodes`, one thread is used.
  Index grow(In<double, 2> Y, In<double> weights, Index classes, uint32_t seed, int criterion, bool at_random,
             bool side_first, Index max_features, Index max_depth, Index max_leaves, Index min_split,
             Index min_leaf, double min_weight, double min_decrease, bool shares_nodes, int threads) {
    const Index rows = table_.X.shape(0), outputs = Y.shape(1);
    grown_.is_whole = false;
    require_aligned(Y, weights);
    require_shape(Y, "Y", rows, outputs);
    const double* factors = optional_weights(weights, rows);
    require(criterion >= 0 && criterion <= int(Criterion::kFriedman) && outputs > 0 && min_leaf > 0 &&
                max_features > 0 && classes > 0 && classes <= 1 << 30 && !(at_random && table_.may_be_ranked),
            "a setting is out of range");
    problem_ = {Criterion(criterion),
                at_random,
                side_first,
                std::min<Index>(max_features, table_.columns.each.size()),
                max_depth,
                max_leaves,
                min_split,
                std::min(min_leaf, rows),
                min_weight,
                min_decrease,
                Y.data(),
                outputs,
                classes};
    require(problem_.classifies() || classes == 1, "a regression has no classes");
    Team team(threads);
    const Watch watch{team, table_.abandoned};
    drafts_.clear();
    const Index count = load_rows(rows, factors);
    const Index leaves =
        std::min(count / problem_.min_leaf + 1, Index(1) << std::clamp<Index>(max_depth, 0, 22));
    grown_.start(2 * leaves, problem_.channels());
    if (ScalarSearch::serves(problem_))
      build(watch, scalar_, count, seed, shares_nodes);
    else
      build(watch, channel_, count, seed, shares_nodes);
    grown_.is_whole = true;
    return grown_.size();
  }

  Index write(Out<uint8_t> bytes, Out<double, 2> values) const { return grown_.write(bytes, values); }

  // Gives up the last tree, and the working memory, whose place the caller's copy can then take.
  Grown take() {
    levels_[0] = {}, levels_[1] = {}, scalar_ = {}, channel_ = {};
    return std::exchange(grown_, {});
  }

 private:
  // A node that waits for its turn. The root is the first, and then a left child has an odd place, and its
  // sibling the next.
  struct Draft {
    Summary summary;
    uint32_t start, count, depth, constants;
    uint32_t parent;    // its number in the tree
    uint32_t children;  // the left one's place among the drafts, or zero
  };

  Index load_rows(Index rows, const double* weights) {
    if (problem_.classifies())
      require(std::all_of(problem_.Y, problem_.Y + rows * problem_.outputs,
                          [this](double y) { return y >= 0 && y <= problem_.classes - 1; }),
              "a class number is out of range");
    Index count = weights ? 0 : rows, valid = count;
    for (Index row = 0; weights && row < rows; ++row) count += weights[row] > 0, valid += weights[row] >= 0;
    require(count > 0 && valid == rows, "no row has weight, or a weight is negative or NaN");
    for (Level& level : levels_) {
      const Index room = std::min(rows, count + count / 16) + kSlack;
      level.ids.reserve(room), level.w.reserve(room), level.y.reserve(room);
    }
    const Level& top = levels_[0];
    for (Index row = 0, at = 0; row < rows && at < count; ++row) {
      const double w = weights ? weights[row] : 1;
      top.ids[at] = row, top.w[at] = w, top.y[at] = problem_.Y[row * problem_.outputs];
      at += w > 0;
    }
    return count;
  }

  Rows rows_at(Index start, Index count, Index depth) const {
    const Level& level = levels_[depth % 2];
    return {level.ids.data() + start, level.w.data() + start, level.y.data() + start, count};
  }

  template <class Search>
  void draft(uint32_t start, uint32_t count, uint32_t depth, uint32_t constants, uint32_t parent) {
    const size_t at = drafts_.size() * problem_.channels();
    if (totals_.size() < at + problem_.channels()) totals_.resize(at + problem_.channels() + 4096);
    Draft& node = drafts_.emplace_back();
    node.start = start, node.count = count, node.depth = depth, node.constants = constants,
    node.parent = parent;
    node.summary = Search::summarise(problem_, rows_at(start, count, depth), &totals_[at]);
  }

  double improvement(Index parent, Index children) const {
    const Summary &all = drafts_[parent].summary, &left = drafts_[children].summary,
                  &right = drafts_[children + 1].summary;
    if (problem_.criterion != Criterion::kFriedman)
      return all.weight / drafts_[0].summary.weight *
             (all.impurity - right.weight / all.weight * right.impurity -
              left.weight / all.weight * left.impurity);
    const Index outputs = problem_.outputs;
    const auto sum = [&](Index id) {
      return std::accumulate(&totals_[id * outputs], &totals_[id * outputs] + outputs, 0.0);
    };
    const double difference = (right.weight * sum(children) - left.weight * sum(children + 1)) / outputs;
    return difference * difference / (left.weight * right.weight * all.weight);
  }

  // Numbers the node and, unless it is a leaf, drafts its children. Returns the split's improvement.
  template <class Search>
  double visit(const Watch& watch, Splitter<Search>& splitter, uint32_t id) {
    if (drafts_.capacity() < drafts_.size() + 2) drafts_.reserve(2 * drafts_.size() + 2);
    Draft& node = drafts_[id];
    const uint32_t number =
        grown_.add(node.summary, &totals_[id * problem_.channels()], node.count, node.depth);
    if (id) grown_[node.parent].children[1 - id % 2] = number;
    if (node.depth >= problem_.max_depth ||
        node.count < std::max(problem_.min_split, 2 * problem_.min_leaf) ||
        node.summary.weight < 2 * problem_.min_weight || node.summary.impurity <= kEpsilon)
      return 0;
    if ((unwatched_ += (node.count + 16) * problem_.max_features) > 1 << 16) watch.check(), unwatched_ = 0;
    Rows rows = rows_at(node.start, node.count, node.depth);
    rows.totals = &totals_[id * problem_.channels()], rows.summary = node.summary;
    rows.reach = Search::reach(problem_, rows);
    Index constants = problem_.max_leaves > 0 ? 0 : node.constants;
    const Split& split = splitter.find(watch, rows, constants);
    if (split.feature < 0) return 0;
    partition(levels_[node.depth % 2], levels_[1 - node.depth % 2], node.start, node.count, splitter.codes(),
              split.cut.code, split.left_count);
    const uint32_t children = drafts_.size();
    draft<Search>(node.start, split.left_count, node.depth + 1, constants, number);
    draft<Search>(node.start + split.left_count, node.count - split.left_count, node.depth + 1, constants,
                  number);
    const double gain = improvement(id, children);
    if (gain + kEpsilon < problem_.min_decrease) return 0;
    node.children = children;
    Grown::Knot& knot = grown_[number];
    knot.feature = split.feature, knot.threshold = split.threshold;
    knot.missing_left = split.missing_left, knot.has_split = true;
    return gain;
  }

  template <class Search>
  void build(const Watch& watch, Splitter<Search>& splitter, Index count, uint32_t seed, bool shares_nodes) {
    splitter.start(table_.columns.each, problem_, seed, shares_nodes);
    draft<Search>(0, count, 0, 0, 0);
    if (problem_.max_leaves <= 0) {
      for (std::vector<uint32_t> waiting{0}; !waiting.empty();) {
        const uint32_t id = waiting.back();
        waiting.pop_back();
        drafts_.resize((id + 1) | 1);  // the drafts past its pair have had their turns
        visit(watch, splitter, id);
        if (const uint32_t left = drafts_[id].children) waiting.push_back(left + 1), waiting.push_back(left);
      }
      return;
    }
    // Leaves stay in the heap, since its shape decides among equal improvements.
    std::vector<std::pair<double, uint32_t>> heap;
    const auto smaller = [](const auto& a, const auto& b) { return a.first < b.first; };
    const auto add = [&](uint32_t id) {
      heap.emplace_back(visit(watch, splitter, id), id);
      std::push_heap(heap.begin(), heap.end(), smaller);
    };
    add(0);
    for (Index leaves = 1; !heap.empty() && leaves < problem_.max_leaves;) {
      std::pop_heap(heap.begin(), heap.end(), smaller);
      const uint32_t id = heap.back().second;
      heap.pop_back();
      if (const uint32_t left = drafts_[id].children) add(left), add(left + 1), ++leaves;
    }
  }

  const Table& table_;
  Problem problem_{};
  Level levels_[2];
  Splitter<ScalarSearch> scalar_;
  Splitter<ChannelSearch> channel_;
  std::vector<Draft> drafts_;
  std::vector<double> totals_;
  Grown grown_;
  Index unwatched_ = 0;
};

const Binding binding([](nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const NotFinite&) {
      PyErr_SetString(PyExc_FloatingPointError, "X is not finite");
    }
  });
  nb::class_<Table>(module, "TreeTable")
      .def(nb::init<Strided<float>, int, Index, float, bool, int>())
      .def("abandon", [](Table& table) { table.abandoned = true; });
  nb::class_<Grower>(module, "TreeGrower")
      .def(nb::init<const Table&>(), nb::keep_alive<1, 2>())
      .def("grow", &Grower::grow)
      .def("write", &Grower::write, nb::arg().noconvert(), nb::arg().noconvert())
      .def("take", &Grower::take);
  nb::class_<Grown>(module, "GrownTree")
      .def("depth", &Grown::depth)
      .def("write", &Grown::write, nb::arg().noconvert(), nb::arg().noconvert());
});

}  // namespace
}  // namespace uxl::trees
