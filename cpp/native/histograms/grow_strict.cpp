// Grows one tree on binned rows, best first. After a split, each thread takes a range of the features: it
// sums the smaller child's histograms, subtracts them from the parent's, and searches both children.
#include <nanobind/stl/tuple.h>

#include "histograms/frontier.hpp"
#include "histograms/partition.hpp"
#include "histograms/search.hpp"
#include "histograms/sums.hpp"
#include "runtime/module.hpp"
#include "trees/nodes.hpp"

namespace uxl::histograms {
namespace {

using Clock = std::chrono::steady_clock;

// Adds the time since the last lap to a total.
struct Stopwatch {
  Clock::time_point last = Clock::now();

  void lap(double& seconds) {
    const Clock::time_point before = std::exchange(last, Clock::now());
    seconds += std::chrono::duration<double>(last - before).count();
  }
};

// Not safe to share between threads. It keeps its memory from one tree to the next.
class Grower {
 public:
  Grower(In<uint8_t, 2> columns, In<int64_t> bins, Index missing_bin, In<bool> is_categorical,
         In<int8_t> monotonic, In<double, 2> thresholds, Index max_leaves, Index max_depth, Index min_leaf,
         double min_hessian, double l2, bool in_two_sums, bool missing_first, int threads)
      : columns_(columns),
        thresholds_(thresholds),
        rules_{max_leaves, max_depth, min_leaf, min_hessian, l2, in_two_sums, missing_first} {
    const Index width = columns.shape(0), rows = columns.shape(1);
    require_aligned(bins, thresholds);
    require(width > 0 && rows > 0 && rows <= 1 << 30, "X is empty or too large");
    require_shape(bins, "bins", width), require_shape(is_categorical, "is_categorical", width);
    require_shape(monotonic, "monotonic", width), require_shape(thresholds, "thresholds", width, kMostBins);
    require(missing_bin > 0 && missing_bin < kMostBins && all_below(bins.data(), width, missing_bin + 1) &&
                max_leaves > 1 && max_depth > 0 && min_leaf > 0 && min_leaf <= UINT32_MAX &&
                std::abs(min_hessian) < 1e15,
            "a setting is out of range");
    const auto* flags = reinterpret_cast<const uint8_t*>(is_categorical.data());
    for (Index j = 0; j < width; ++j)
      table_.features.push_back({bins(j), 0, false, flags[j] != 0, (monotonic(j) > 0) - (monotonic(j) < 0)});
    table_.missing_bin = missing_bin;
    Team team(threads);
    table_.fill(team, columns.data(), rows);
    partition_.reserve(rows), derivatives_.reserve(rows);
    every_feature_.resize(width), found_.resize(2 * width);
    std::iota(every_feature_.begin(), every_feature_.end(), 0);
  }

  // Sums the root's histograms, and writes the first feature's gradients and hessians. No hessians are ones.
  void start(In<float> gradients, In<float> hessians, Out<double, 2> first, int threads) {
    state_ = State::kIdle, has_unit_hessians_ = hessians.size() == 0;
    require_aligned(gradients, hessians, first);
    require_shape(gradients, "gradients", table_.rows),
        require_shape(first, "first", 2, table_.missing_bin + 1);
    if (!has_unit_hessians_) require_shape(hessians, "hessians", table_.rows);
    Team team(threads);
    Stopwatch watch;
    team.for_ranges(table_.rows, 1 << 15, [&](Index begin, Index end, int) {
      const float* __restrict g = gradients.data(), * __restrict h = hessians.data();
      Derivatives* __restrict to = derivatives_.data();
      if (has_unit_hessians_)
        for (Index i = begin; i < end; ++i) to[i] = {g[i], 1};
      else
        for (Index i = begin; i < end; ++i) to[i] = {g[i], h[i]};
    });
    for (Node& node : nodes_) release(node);
    nodes_.clear(), nodes_.emplace_back();
    Node& root = nodes_[0];
    root.summary.sums.count = table_.rows, root.histogram = histogram();
    is_wanted_.assign(table_.features.size(), true);
    share_features(team, table_.rows,
                   [&](Index begin, Index end, int slot) { sum(team, root, begin, end, slot); });
    std::fill_n(first.data(), first.size(), 0);
    for (Index slot = 0, bins = table_.features[0].bins; slot <= bins; ++slot) {
      const Index bin = slot == bins ? table_.missing_bin : slot;
      first(0, bin) = root.histogram->gradients[slot], first(1, bin) = root.histogram->hessians[slot];
    }
    seconds_ = {}, watch.lap(seconds_.summing), state_ = State::kStarted;
  }

  // `choose` is None, or `Choose` of operations/histograms.py. Returns the number of nodes, that of the
  // categorical splits, and the seconds spent on summing, searching and partitioning.
  std::tuple<Index, Index, double, double, double> grow(double gradient, double hessian, nb::handle choose,
                                                        int threads) {
    require(std::exchange(state_, State::kIdle) == State::kStarted, "no tree has been started");
    choose_ = choose.is_none() ? nb::handle() : choose;
    Team team(threads);
    Frontier frontier;
    nodes_[0].summary = {{gradient, hessian, table_.rows}, 0, -kInfinity<double>, kInfinity<double>};
    if (table_.rows >= 2 * rules_.min_leaf && !(hessian < rules_.min_hessian)) search(team, -1, frontier);
    category_splits_ = 0;
    for (Index leaves = 1; leaves < rules_.max_leaves && !frontier.is_empty();) {
      const Index parent = frontier.pop();
      divide(team, parent);
      if (++leaves < rules_.max_leaves && nodes_[parent].depth + 1 < rules_.max_depth)
        search(team, parent, frontier);
      release(nodes_[parent]);
    }
    list_in_preorder();
    state_ = State::kGrown;
    return {nodes_.size(), category_splits_, seconds_.summing, seconds_.searching, seconds_.partitioning};
  }

  // `sets` has each categorical split's bins, and then the same without that of the missing values.
  void write(Out<uint8_t> bytes, Out<uint32_t, 3> sets) const {
    require(state_ == State::kGrown, "no tree has been grown");
    require_aligned(sets);
    require_shape(bytes, "nodes", nodes_.size() * sizeof(trees::BoostedNode));
    require_shape(sets, "sets", 2, category_splits_, BinSet().size());
    std::fill_n(sets.data(), sets.size(), 0);
    Index set_count = 0;
    for (const Index id : preorder_) {
      const Node& node = nodes_[id];
      trees::BoostedNode record{};
      record.value = node.summary.value, record.rows = node.summary.sums.count, record.depth = node.depth;
      record.gain = node.split.gain, record.leaf = !node.children;
      if (node.children) {
        const Feature& feature = table_.features[node.feature];
        record.feature = node.feature, record.bin = node.split.bin,
        record.categorical = feature.is_categorical;
        record.missing_left = node.split.missing_left;
        record.left = nodes_[node.children].number, record.right = nodes_[node.children + 1].number;
        if (node.split.bin == feature.bins - 1) {
          record.threshold = kInfinity<double>;
        } else if (feature.is_categorical) {
          for (int copy = 0; copy < 2; ++copy)
            std::ranges::copy(node.split.categories, &sets(copy, set_count, 0));
          sets(1, set_count, table_.missing_bin / 32) &= ~(1u << table_.missing_bin % 32);
          record.category_set = set_count++;
        } else {
          record.threshold = thresholds_(node.feature, node.split.bin);
        }
      }
      std::memcpy(bytes.data() + node.number * sizeof record, &record, sizeof record);
    }
  }

  // The rows of each leaf, from left to right.
  void leaf_rows(Out<uint32_t> out) const {
    require(state_ == State::kGrown, "no tree has been grown");
    require_aligned(out), require_shape(out, "out", table_.rows);
    for (const Index id : leaves_)
      std::copy_n(rows_of(nodes_[id]), nodes_[id].summary.sums.count, out.data() + nodes_[id].start);
  }

  // Adds each leaf's value to its rows. A range of `out` stays in cache while the leaves pass.
  void add_leaves(In<double> values, Out<double> out, int threads) const {
    require(state_ == State::kGrown, "no tree has been grown");
    require_aligned(values, out);
    require_shape(values, "values", leaves_.size()), require_shape(out, "out", table_.rows);
    Team team(threads);
    const Index most = std::max<Index>(1 << 15, 64 * leaves_.size());
    const Index range = ceil_div(table_.rows, ceil_div(table_.rows, most));
    team.for_ranges(table_.rows, range, [&, to = out.data()](Index begin, Index end, int) {
      for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
        const Node& node = nodes_[leaves_[leaf]];
        const uint32_t *rows = rows_of(node), *last = rows + node.summary.sums.count;
        const double value = values(leaf);
        rows = std::lower_bound(rows, last, begin), last = std::lower_bound(rows, last, end);
        for (; rows + 8 <= last; rows += 8) {  // as in `Compressed::scatter`
          Index at[8];
          UXL_UNROLL for (int k = 0; k < 8; ++k) at[k] = rows[k];
          asm volatile("" ::: "memory");
          UXL_UNROLL for (int k = 0; k < 8; ++k) to[at[k]] += value;
        }
        for (; rows < last; ++rows) to[*rows] += value;
      }
    });
  }

 private:
  enum class State { kIdle, kStarted, kGrown };
  // Work is counted in additions to a histogram, of which the searches of a slot are worth several.
  static constexpr Index kWorkPerSlot = 8, kLeastSharedWork = 20'000;

  struct Node {
    Summary summary = {};
    Index start = 0, depth = 0;
    Split split = {};
    Index feature = 0, children = 0;  // the left child's place, or zero
    Index number = 0;                 // in preorder
    std::unique_ptr<Histogram> histogram = nullptr;
  };

  const uint32_t* rows_of(const Node& node) const { return partition_.rows(node.depth, node.start); }

  std::unique_ptr<Histogram> histogram() {
    if (spare_.empty()) return std::make_unique<Histogram>(table_.slots);
    std::unique_ptr<Histogram> last = std::move(spare_.back());
    return spare_.pop_back(), std::move(last);
  }

  void release(Node& node) {
    if (node.histogram) spare_.push_back(std::move(node.histogram));
  }

  template <class Body>
  void share_features(Team& team, Index rows, Body body) {
    const Index width = table_.features.size(), work = rows * width + kWorkPerSlot * table_.slots;
    const Index threads = std::min<Index>(team.size(), 1 + work / kLeastSharedWork);
    const Index tasks = std::min(width, round_up(ceil_div(width, Summer::kMostFeatures), threads));
    summers_.resize(std::max<size_t>(summers_.size(), team.size()));
    team.for_each(
        tasks, [&](Index task, int slot) { body(task * width / tasks, (task + 1) * width / tasks, slot); });
  }

  void sum(Team& team, Node& node, Index begin, Index end, int slot) {
    while (begin < end && !is_wanted_[begin]) ++begin;
    while (begin < end && !is_wanted_[end - 1]) --end;
    const Summer::Job job{table_,
                          derivatives_.data(),
                          rows_of(node),
                          node.summary.sums.count,
                          is_wanted_.data(),
                          has_unit_hessians_,
                          rules_.in_two_sums};
    if (begin < end) summers_[slot].sum(team, job, begin, end, *node.histogram);
  }

  // Makes a node's children.
  void divide(Team& team, Index id) {
    Stopwatch watch;
    nodes_[id].children = nodes_.size();
    nodes_.resize(nodes_.size() + 2);
    Node &node = nodes_[id], &left = nodes_[node.children], &right = nodes_[node.children + 1];
    const Feature& feature = table_.features[node.feature];
    Split& split = node.split;
    uint32_t goes_left[kMostBins];
    for (Index bin = 0; bin < kMostBins; ++bin)
      goes_left[bin] =
          Partition::kLeft * (feature.is_categorical ? holds(split.categories, bin) : bin <= split.bin);
    goes_left[table_.missing_bin] = Partition::kLeft * split.missing_left;
    const Sums all = node.summary.sums;
    partition_.split(team, node.depth, node.start, all.count, split.left.count, table_.column(node.feature),
                     goes_left);
    if (!feature.has_missing) split.missing_left = 2 * split.left.count > all.count;
    category_splits_ += feature.is_categorical;
    const auto describe = [&](Node& child, const Sums& sums, Index start) {
      const double value = value_of(sums.gradient, sums.hessian, node.summary, rules_.l2);
      child.summary = {sums, value, node.summary.lower, node.summary.upper};
      child.start = start, child.depth = node.depth + 1;
    };
    describe(left, split.left, node.start), describe(right, all - split.left, node.start + split.left.count);
    const double middle = (left.summary.value + right.summary.value) / 2;
    if (feature.monotonic > 0) left.summary.upper = right.summary.lower = middle;
    if (feature.monotonic < 0) left.summary.lower = right.summary.upper = middle;
    watch.lap(seconds_.partitioning);
  }

  // Sets the features whose histograms a node and its descendants need, and lists those to search in it.
  void choose_features(Team& team, Index id, Index parent, std::vector<Index>& searched) {
    const Index width = table_.features.size();
    team.call_python([&] {
      const nb::tuple chosen =
          nb::cast<nb::tuple>(choose_(id, parent, parent < 0 ? -1 : nodes_[parent].feature));
      require(chosen.size() == 2, "choose must return two lists of features");
      const auto read = [&](nb::handle list) {
        searched.clear();
        for (const nb::handle feature : list) searched.push_back(nb::cast<Index>(feature));
        require(all_below(searched.data(), searched.size(), width), "a chosen feature is out of range");
      };
      read(chosen[0]);
      std::ranges::fill(is_wanted_, false);
      for (const Index j : searched) is_wanted_[j] = true;
      read(chosen[1]);
    });
    for (const Index j : searched) require(is_wanted_[j], "a searched feature is not allowed");
  }

  // Finds the splits of a node's children, or with a `parent` of -1 that of the root.
  void search(Team& team, Index parent, Frontier& frontier) {
    const Index first = parent < 0 ? 0 : nodes_[parent].children, count = parent < 0 ? 1 : 2;
    const Index width = table_.features.size();
    Node* const nodes = &nodes_[first];
    is_searched_.assign(2 * width, false);
    bool may_split[2] = {};
    for (Index side = 0; side < count; ++side) {
      if (!(may_split[side] = nodes[side].summary.sums.count >= 2 * rules_.min_leaf)) continue;
      if (choose_) choose_features(team, first + side, parent, chosen_[side]);
      for (const Index j : choose_ ? chosen_[side] : every_feature_) is_searched_[side * width + j] = true;
    }
    if (!may_split[0] && !may_split[1]) return;
    const Index smaller = parent >= 0 && nodes[0].summary.sums.count >= nodes[1].summary.sums.count;
    if (parent >= 0)
      nodes[smaller].histogram = histogram(),
      nodes[1 - smaller].histogram = std::move(nodes_[parent].histogram);
    Stopwatch watch;
    share_features(
        team, parent < 0 ? 0 : nodes[smaller].summary.sums.count, [&](Index begin, Index end, int slot) {
          if (parent >= 0) sum(team, nodes[smaller], begin, end, slot);
          if (slot == 0) watch.lap(seconds_.summing);
          for (Index j = begin; j < end; ++j) {
            if (parent >= 0 && is_wanted_[j] && may_split[1 - smaller])
              subtract(table_.features[j], *nodes[1 - smaller].histogram, *nodes[smaller].histogram);
            for (Index side = 0; side < count; ++side)
              if (is_searched_[side * width + j])
                found_[2 * j + side] =
                    Search(table_, rules_, nodes[side].summary, *nodes[side].histogram, j).best();
          }
          if (slot == 0) watch.lap(seconds_.searching);
        });
    for (Index side = 0; side < count; ++side) {
      Node& node = nodes[side];
      if (may_split[side])
        for (const Index j : choose_ ? chosen_[side] : every_feature_)
          if (found_[2 * j + side].gain > node.split.gain)
            node.split = found_[2 * j + side], node.feature = j;
      node.split.gain > 0 ? frontier.push(node.split.gain, first + side) : release(node);
    }
  }

  void list_in_preorder() {
    preorder_.clear(), leaves_.clear();
    for (std::vector<Index> waiting{0}; !waiting.empty();) {
      const Index id = waiting.back(), children = nodes_[id].children;
      waiting.pop_back();
      nodes_[id].number = preorder_.size(), preorder_.push_back(id);
      children ? (waiting.push_back(children + 1), waiting.push_back(children)) : leaves_.push_back(id);
    }
  }

  In<uint8_t, 2> columns_;
  In<double, 2> thresholds_;
  const Rules rules_;
  Table table_;
  Partition partition_;
  Buffer<Derivatives> derivatives_;
  std::vector<Summer> summers_;
  std::vector<Node> nodes_;
  std::vector<std::unique_ptr<Histogram>> spare_;
  std::vector<Split> found_;
  std::vector<uint8_t> is_wanted_, is_searched_;
  std::vector<Index> every_feature_, chosen_[2], preorder_, leaves_;
  nb::handle choose_;
  struct {
    double summing, searching, partitioning;
  } seconds_{};
  Index category_splits_ = 0;
  State state_ = State::kIdle;
  bool has_unit_hessians_ = false;
};

const Binding binding([](nb::module_& module) {
  const auto exact = nb::arg().noconvert();
  nb::class_<Grower>(module, "HistogramGrower")
      .def(nb::init<In<uint8_t, 2>, In<int64_t>, Index, In<bool>, In<int8_t>, In<double, 2>, Index, Index,
                    Index, double, double, bool, bool, int>())
      .def("start", &Grower::start, exact, exact, exact, exact)
      .def("grow", &Grower::grow, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("write", &Grower::write, exact, exact)
      .def("leaf_rows", &Grower::leaf_rows, exact)
      .def("add_leaves", &Grower::add_leaves, exact, exact, exact);
});

}  // namespace
}  // namespace uxl::histograms
