// Grows one tree, depth first or best first. A node is a range of the rows that a splitter holds, and waits
// for its turn as a draft, with its totals in an array beside the drafts.
#include <optional>

#include "runtime/module.hpp"
#include "trees/channel_search.hpp"
#include "trees/grown.hpp"
#include "trees/heap.hpp"
#include "trees/levels.hpp"
#include "trees/ordered_splitter.hpp"
#include "trees/scalar_search.hpp"
#include "trees/sparse_splitter.hpp"

namespace uxl::trees {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// A sparse matrix with fewer cells for each entry is searched faster as ranked columns, if they fit.
constexpr Index kMostCellsPerEntry = 40;

// What the growers of one fit share.
// Where every column is mostly zeros, each split peels a few rows off, and full columns would be read often.
bool repays_expanding(const SparseColumns& X) {
  Index in_full_columns = 0;
  for (Index j = 0; j < X.width; ++j) in_full_columns += 4 * X.length(j) >= X.height ? X.length(j) : 0;
  return X.height * X.width <= kMostCellsPerEntry * X.entries() && 5 * in_full_columns >= X.entries();
}

struct Table {
  Table(Strided<float> X, int effort, Index spare_bytes, float resolution, bool allow_nan, int threads)
      : Table(X.shape(0), X.shape(1), effort, resolution) {
    require_aligned(dense = X);
    const Matrix<float> view = matrix(X);
    Team team(threads);
    columns = prepare_columns(team, view, Effort(effort), spare_bytes, resolution, allow_nan);
  }

  // The arrays of a CSC matrix.
  Table(In<float> values, In<int32_t> indices, In<int32_t> starts, Index rows, int effort, Index spare_bytes,
        float resolution, int threads)
      : Table(rows, Index(starts.size()) - 1, effort, resolution) {
    require_aligned(stored = values, stored_rows = indices, column_starts = starts);
    require_offsets(starts, std::min(values.size(), indices.size()));
    Team team(threads);
    sparse.emplace(values.data(), indices.data(), starts.data(), rows, width);
    if (repays_expanding(*sparse))
      columns = expand_columns(team, *sparse, Effort(effort), spare_bytes, resolution);
    columns.each.empty() ? sparse->make_indexes(team, Effort(effort), spare_bytes, resolution)
                         : sparse.reset();
  }

  const Index rows, width;
  const Effort effort;
  const float resolution;
  Strided<float> dense;
  In<float> stored;
  In<int32_t> stored_rows, column_starts;
  Columns columns;
  std::optional<SparseColumns> sparse;
  std::atomic<bool> abandoned = false;

 private:
  Table(Index rows, Index width, int effort, float resolution)
      : rows(rows), width(width), effort(Effort(effort)), resolution(resolution) {
    require(rows > 0 && width > 0 && rows <= 1 << 30 && width <= 1 << 30, "X is empty or too large");
    require(effort >= 0 && effort <= int(Effort::kRank) && resolution >= 0, "a setting is out of range");
  }
};

// Not safe to share between threads. As a rule it keeps its memory from one tree to the next.
class Grower {
 public:
  explicit Grower(const Table& table) : table_(table) {}

  // Returns the number of nodes. Without `shares_nodes`, one thread is used.
  Index grow(In<double, 2> Y, In<double> weights, Index classes, uint32_t seed, int criterion, bool at_random,
             bool side_first, bool in_order, Index longest_inserted, bool natural_log, Index max_features,
             Index max_depth, Index max_leaves, Index min_split, Index min_leaf, double min_weight,
             double min_decrease, bool shares_nodes, int threads) {
    const Index rows = table_.rows, outputs = Y.shape(1);
    grown_.is_whole = false;
    require_aligned(Y, weights);
    require_shape(Y, "Y", rows, outputs);
    const double* factors = optional_weights(weights, rows);
    const Effort most_effort = in_order ? Effort::kCopyFloats : at_random ? Effort::kCopy : Effort::kRank;
    require(criterion >= 0 && criterion <= int(Criterion::kFriedman) && outputs > 0 && min_leaf > 0 &&
                max_features > 0 && classes > 0 && classes <= 1 << 30 && longest_inserted >= 0 &&
                longest_inserted <= 16 && table_.effort <= most_effort,
            "a setting is out of range");
    problem_ = {Criterion(criterion),
                at_random,
                side_first,
                std::min<Index>(max_features, table_.width),
                max_depth,
                max_leaves,
                min_split,
                std::min(min_leaf, rows),
                min_weight,
                min_decrease,
                Y.data(),
                factors,
                outputs,
                classes};
    require(problem_.classifies() || classes == 1, "a regression has no classes");
    require(problem_.channels() <= 1 << 30, "there are too many classes and outputs");
    grown_.keep(Y);
    Team team(threads);
    const Watch watch{team, table_.abandoned};
    drafts_.clear();
    const Index count = count_rows(rows);
    const Index leaves =
        std::min(count / problem_.min_leaf + 1, Index(1) << std::clamp<Index>(max_depth, 0, 22));
    grown_.start(problem_, 2 * leaves);
    const auto build_with = [&](auto& splitter, const auto& columns, auto... rules) {
      splitter.start(columns, problem_, rules..., rows, count, seed, shares_nodes);
      build(watch, splitter, count);
    };
    const Introsort sort{longest_inserted, natural_log};
    if (table_.sparse)
      build_with(sparse_, *table_.sparse, SparseSplitter::Rules{sort, table_.resolution, in_order});
    else if (in_order)
      build_with(ordered_, table_.columns.each, sort);
    else if (ScalarSearch::can_search(problem_))
      build_with(scalar_, table_.columns.each);
    else
      build_with(channel_, table_.columns.each);
    grown_.is_whole = true;
    return grown_.size();
  }

  Index write(Out<uint8_t> bytes, Out<double, 2> values) const { return grown_.write(bytes, values); }

  // Gives up the last tree, and the working memory, whose place the caller's copy can then take.
  Grown take() {
    ordered_ = {}, sparse_ = {}, scalar_ = {}, channel_ = {};
    return std::exchange(grown_, {});
  }

 private:
  // A node that waits for its turn. The root is the first, and then a left child has an odd place, and its
  // sibling the next.
  struct Draft {
    Summary summary;
    uint32_t start, count, depth, constants;
    uint32_t parent;    // the number of its parent's split
    uint32_t children;  // the left one's place among the drafts, or zero
  };

  // Counts the rows that have weight. Weights that are all one are dropped.
  Index count_rows(Index rows) {
    const double* weights = problem_.weights;
    if (problem_.classifies())
      require(std::all_of(problem_.Y, problem_.Y + rows * problem_.outputs,
                          [this](double y) { return y >= 0 && y <= problem_.classes - 1; }),
              "a class number is out of range");
    Index count = weights ? 0 : rows, valid = count;
    for (Index row = 0; weights && row < rows; ++row) count += weights[row] > 0, valid += weights[row] >= 0;
    require(count > 0 && valid == rows, "no row has weight, or a weight is negative or NaN");
    if (weights && std::all_of(weights, weights + rows, [](double w) { return w == 1; }))
      problem_.weights = nullptr;
    return count;
  }

  // Makes room for the next two drafts, and returns the place of their totals.
  double* next_totals() {
    if (drafts_.capacity() < drafts_.size() + 2) drafts_.reserve(2 * drafts_.size() + 2);
    const size_t at = drafts_.size() * problem_.channels(), end = at + 2 * problem_.channels();
    if (totals_.size() < end) totals_.resize(end + 4096);
    return &totals_[at];
  }

  double improvement(const Summary& all, const Division& division) const {
    const auto [left, right] = division.weights;
    if (problem_.criterion != Criterion::kFriedman)
      return all.weight / drafts_[0].summary.weight *
             (all.impurity - right / all.weight * division.children[1].impurity -
              left / all.weight * division.children[0].impurity);
    const double difference = (right * division.sums[0] - left * division.sums[1]) / problem_.outputs;
    return difference * difference / (left * right * all.weight);
  }

  // Numbers the node and, unless it is a leaf, drafts its children. Returns the split's improvement.
  template <class Splitter>
  double visit(const Watch& watch, Splitter& splitter, uint32_t id) {
    double* const children_totals = next_totals();
    Draft& node = drafts_[id];
    const Range range{node.start, node.count, node.depth, node.summary, &totals_[id * problem_.channels()]};
    grown_.add(range, splitter.first_row(range));
    if (id && id % 2 == 0) grown_.attach(node.parent);
    if (node.depth >= problem_.max_depth ||
        node.count < std::max(problem_.min_split, 2 * problem_.min_leaf) ||
        node.summary.weight < 2 * problem_.min_weight || node.summary.impurity <= kEpsilon)
      return 0;
    if ((unwatched_ += (node.count + 16) * problem_.max_features) > 1 << 16) watch.check(), unwatched_ = 0;
    Index constants = problem_.max_leaves > 0 ? 0 : node.constants;
    Division division;
    if (!splitter.divide(watch, range, constants, division, children_totals)) return 0;
    const double gain = improvement(node.summary, division);
    if (gain + kEpsilon < problem_.min_decrease) return 0;
    node.children = drafts_.size();
    const uint32_t left = division.left_count, depth = node.depth + 1, known = constants,
                   number = grown_.split(division);
    drafts_.push_back({division.children[0], node.start, left, depth, known, number, 0});
    drafts_.push_back({division.children[1], node.start + left, node.count - left, depth, known, number, 0});
    return gain;
  }

  template <class Splitter>
  void build(const Watch& watch, Splitter& splitter, uint32_t count) {
    const Summary root = splitter.summarise_root(count, next_totals());
    drafts_.push_back({root, 0, count, 0, 0, 0, 0});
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
      pop_heap_as_stock(heap, smaller);
      const uint32_t id = heap.back().second;
      heap.pop_back();
      if (const uint32_t left = drafts_[id].children) add(left), add(left + 1), ++leaves;
    }
  }

  const Table& table_;
  Problem problem_{};
  OrderedSplitter ordered_;
  SparseSplitter sparse_;
  LevelSplitter<ScalarSearch> scalar_;
  LevelSplitter<ChannelSearch> channel_;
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
  const auto exact = nb::arg().noconvert();
  nb::class_<Table>(module, "TreeTable")
      .def(nb::init<Strided<float>, int, Index, float, bool, int>())
      .def(nb::init<In<float>, In<int32_t>, In<int32_t>, Index, int, Index, float, int>(), exact, exact,
           exact, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg())
      .def("abandon", [](Table& table) { table.abandoned = true; });
  nb::class_<Grower>(module, "TreeGrower")
      .def(nb::init<const Table&>(), nb::keep_alive<1, 2>())
      .def("grow", &Grower::grow)
      .def("write", &Grower::write, exact, exact)
      .def("take", &Grower::take);
  nb::class_<Grown>(module, "GrownTree")
      .def("depth", &Grown::depth)
      .def("write", &Grown::write, exact, exact);
});

}  // namespace
}  // namespace uxl::trees
