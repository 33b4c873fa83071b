// Prim's algorithm on mutual reachability, with the edges and order that the plain quadratic loop gives.
// A row that joins offers itself only to the leaves within a horizon, and to further ones once the cheapest
// edge is that long, so no row meets a leaf twice. A leaf's block keeps its unjoined rows at the front.
#include <queue>

#include "neighbours/sphere.hpp"
#include "neighbours/tree.hpp"

namespace uxl {
namespace {

constexpr double kHorizonGrowth = 3;

// A row that has not joined, and its cheapest edge so far, from the row that joined at turn `source`.
struct Waiting {
  double reach, core;
  int32_t row, source;
};

// Of the rows waiting in a node: the next to join, and the dearest reach, which is negative if there is none.
struct Summary {
  double reach = kInfinity<double>;
  int32_t row = INT32_MAX, leaf = 0;
  double dearest = -1, gate = -1;

  void consider(double other_reach, int32_t other_row, int32_t other_leaf) {
    if (other_reach < reach || (other_reach == reach && other_row < row))
      reach = other_reach, row = other_row, leaf = other_leaf;
  }
};

// A joined row has met the leaves up to the reduced distance `done`. The rest start at `next`, and offer
// it no edge cheaper than `level`.
struct Pending {
  double level, done, next;
  int32_t turn;

  bool operator<(const Pending& other) const { return level > other.level; }
};

class Prim {
 public:
  Prim(Team& team, const Tree& tree, const double* core, double alpha, const double* angles, double slack,
       int64_t* joined)
      : team_(team),
        tree_(tree),
        core_(core),
        alpha_(alpha),
        angles_(angles),
        slack_(slack),
        joined_(joined),
        waiting_(tree.leaves() * tree.stride()),
        gates_(waiting_.size(), kInfinity<double>),
        counts_(tree.leaves()),
        summaries_(tree.nodes()),
        scratch_(team, tree.stride()) {
    for (Index number = 0; number < tree.leaves(); ++number) {
      const Node leaf = tree.leaf(number);
      counts_[number] = leaf.size();
      for (Index i = 0; i < leaf.size(); ++i) {
        const int32_t row = tree.row_at(leaf.begin + i);
        waiting_[number * tree.stride() + i] = {kInfinity<double>, core[row], row, 0};
      }
      summarise_leaf(leaf);
    }
    for (Index id = tree.leaves() - 2; id >= 0; --id) summarise(id);
  }

  // Joins the next row. With no edges yet, that is the first.
  Waiting join(int32_t turn) {
    while (!pending_.empty() && pending_.top().level <= summaries_[0].reach) {
      const Pending due = pending_.top();
      pending_.pop();
      spread(due);
    }
    const Waiting next = remove(summaries_[0]);
    joined_[turn] = next.row;
    spread({next.core, -1, 0, turn});
    return next;
  }

 private:
  struct Offer {
    const double* x;
    double core, done, horizon;
    int32_t turn;
    double* scratch;
    double next = kInfinity<double>;
    Index rows_met = 0;
  };

  // No edge with a larger reduced distance than this costs `reach` or less.
  double gate(double reach) const {
    return tree_.norm.reduce(reach * alpha_ * (1 + 1e-12) + slack_) + std::numeric_limits<double>::min();
  }

  void summarise_leaf(Node leaf) {
    const Index number = tree_.number(leaf), base = number * tree_.stride();
    Summary summary;
    for (Index i = base; i < base + counts_[number]; ++i) {
      summary.consider(waiting_[i].reach, waiting_[i].row, number);
      summary.dearest = max(summary.dearest, waiting_[i].reach), summary.gate = max(summary.gate, gates_[i]);
    }
    summaries_[leaf.id] = summary;
  }

  void summarise(Index id) {
    Summary both = summaries_[2 * id + 1];
    const Summary& right = summaries_[2 * id + 2];
    both.consider(right.reach, right.row, right.leaf);
    both.dearest = max(both.dearest, right.dearest), both.gate = max(both.gate, right.gate);
    summaries_[id] = both;
  }

  Waiting remove(Summary chosen) {
    const Node leaf = tree_.leaf(chosen.leaf);
    const Index stride = tree_.stride(), base = chosen.leaf * stride, last = --counts_[chosen.leaf];
    Index i = 0;
    while (waiting_[base + i].row != chosen.row) ++i;
    const Waiting removed = std::exchange(waiting_[base + i], waiting_[base + last]);
    gates_[base + i] = gates_[base + last];
    double* block = tree_.block(leaf);
    for (Index c = 0; c < tree_.cols; ++c) block[c * stride + i] = block[c * stride + last];
    summarise_leaf(leaf);
    for (Index id = leaf.id; id > 0;) summarise(id = (id - 1) / 2);
    return removed;
  }

  bool meet(Node leaf, Offer& offer) {
    const Index number = tree_.number(leaf), base = number * tree_.stride(), count = counts_[number];
    tree_.norm.to_block(offer.x, tree_.block(leaf), tree_.stride(), count, tree_.cols, offer.scratch);
    offer.rows_met += count;
    bool changed = false;
    for (Index first = 0; first < count; first += kLanes<double>) {
      for_each_bit(lanes_at_least(load(&gates_[base + first]), load(offer.scratch + first)), [&](int lane) {
        const Index i = first + lane;
        if (i >= count) return;
        Waiting& other = waiting_[base + i];
        const double distance = angles_
                                    ? haversine(angles_ + 2 * joined_[offer.turn], angles_ + 2 * other.row)
                                    : tree_.norm.root(offer.scratch[i]);
        const double cost = max(max(offer.core, other.core), distance / alpha_);
        if (cost == other.reach) other.source = std::min(other.source, offer.turn);
        if (!(cost < other.reach)) return;
        other.reach = cost, other.source = offer.turn;
        gates_[base + i] = gate(cost);
        changed = true;
      });
    }
    if (changed) summarise_leaf(leaf);
    return changed;
  }

  // `gap` is the reduced distance to the node's box. Returns whether any reach in the node fell.
  bool visit(Node node, double gap, Offer& offer) {
    const Summary& summary = summaries_[node.id];
    // On its first offer a row is the latest to have joined, and so loses every tie.
    if (gap > summary.gate || offer.core > summary.dearest ||
        (offer.done < 0 && offer.core == summary.dearest))
      return false;
    if (gap > offer.horizon) return offer.next = min(offer.next, gap), false;
    if (tree_.is_leaf(node)) return gap > offer.done && meet(node, offer);
    const Pair gaps = tree_.to_children(node, offer.x);
    const bool left = visit(node.child(false), gaps[0], offer),
               right = visit(node.child(true), gaps[1], offer);
    if (left || right) summarise(node.id);
    return left || right;
  }

  // In many dimensions an offer meets most rows, which is worth sharing out by subtree.
  void visit_together(Offer& offer) {
    Offer parts[kSubtrees];
    team_.for_each(kSubtrees, [&](Index i, int slot) {
      Offer part = offer;
      part.scratch = scratch_[slot];
      const Node node = node_at(kSubtrees - 1 + i, tree_.rows);
      visit(node, tree_.span(node, part.x)[0], part);
      parts[i] = part;
    });
    for (const Offer& part : parts) offer.next = min(offer.next, part.next), offer.rows_met += part.rows_met;
    for (Index id = kSubtrees - 2; id >= 0; --id) summarise(id);
  }

  void spread(Pending due) {
    if (++spreads_ % 16 == 0) team_.checkpoint();
    const Index row = joined_[due.turn];
    const double horizon = max(due.next, gate(due.level * kHorizonGrowth));
    Offer offer{tree_.point(row), core_[row], due.done, horizon, due.turn, scratch_[0]};
    if (usual_rows_ * tree_.cols > kValuesWorthSharing && tree_.leaves() >= kSubtrees)
      visit_together(offer);
    else
      visit(tree_.root(), 0, offer);
    usual_rows_ += (offer.rows_met - usual_rows_) / 8;
    if (offer.next < kInfinity<double>)
      pending_.push(
          {max(offer.core, (tree_.norm.root(offer.next) - slack_) / alpha_), horizon, offer.next, due.turn});
  }

  static constexpr Index kSubtrees = 16, kValuesWorthSharing = 50'000;

  Team& team_;
  const Tree& tree_;
  const double* core_;
  const double alpha_;
  const double* angles_;
  const double slack_;
  int64_t* joined_;
  std::vector<Waiting> waiting_;  // [leaf][row], as are the gates
  std::vector<double> gates_;
  std::vector<int32_t> counts_;
  std::vector<Summary> summaries_;
  std::priority_queue<Pending> pending_;
  Scratch<double> scratch_;
  Index spreads_ = 0, usual_rows_ = 0;
};

// At turn t the row joined[t] joins by an edge of costs[t] from sources[t]. Turn 0 has no edge.
// With `angles`, X holds points of the unit sphere, whose chords are right to `slack`, and arcs are measured.
void spanning_tree(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p, In<double> core,
                   double alpha, In<double, 2> angles, double slack, Out<int64_t> sources,
                   Out<int64_t> joined, Out<double> costs, int threads) {
  Tree tree(X, order, bounds, p);
  require_shape(core, "core", tree.rows);
  if (angles.size()) require_shape(angles, "angles", tree.rows, 2);
  require(slack >= 0, "the slack must not be negative");
  require_shape(sources, "sources", tree.rows);
  require_shape(joined, "joined", tree.rows);
  require_shape(costs, "costs", tree.rows);
  require(alpha > 0 && std::all_of(core.data(), core.data() + tree.rows, [](double c) { return c >= 0; }),
          "alpha must be positive, and no core distance negative");
  Team team(threads);
  tree.require_every_row();
  tree.pack(team);
  Prim prim(team, tree, core.data(), alpha, angles.size() ? angles.data() : nullptr, slack, joined.data());
  for (Index turn = 0; turn < tree.rows; ++turn) {
    const Waiting next = prim.join(turn);
    team.advance("rows", tree.rows);
    sources.data()[turn] = joined.data()[next.source], costs.data()[turn] = next.reach;
  }
}

const Binding binding([](nb::module_& module) { define(module, "spanning_tree", spanning_tree); });

}  // namespace
}  // namespace uxl
