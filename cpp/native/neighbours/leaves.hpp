// What the searches in a kd-tree and in a ball tree do alike: meet a leaf's rows in the tree's order, and
// gather the lists of a radius search into pieces.
#pragma once

#include "neighbours/heap.hpp"
#include "neighbours/tree.hpp"

namespace uxl {

inline void push_leaf(const Heap& heap, const Tree& tree, Node leaf, const double* x, double* scratch) {
  tree.to_leaf(leaf, x, scratch);
  for_each_within(scratch, leaf.size(), heap.furthest(), [&](Index i) {
    if (scratch[i] < heap.furthest()) heap.push({scratch[i], tree.row_at(leaf.begin + i)});
  });
}

// Lists a leaf's rows up to a reduced distance. With no limit and no `distances`, any node will do.
inline void list_rows(const Tree& tree, Node node, const double* x, double limit, bool distances,
                      double* scratch, std::vector<Neighbour>& found) {
  if (limit == kInfinity<double> && !distances) {
    for (Index place = node.begin; place < node.end; ++place) found.push_back({0, tree.row_at(place)});
    return;
  }
  tree.to_leaf(node, x, scratch);
  for_each_within(scratch, node.size(), limit,
                  [&](Index i) { found.push_back({scratch[i], tree.row_at(node.begin + i)}); });
}

// Calls search(query, scratch, found) for each query. With `others`, query i is not its own neighbour.
template <class Search>
nb::list list_in_tree(Tree& tree, const In<double, 2>& queries, bool others, bool distances, bool sorted,
                      int threads, Search search) {
  constexpr Index kQueriesPerPiece = 128;
  const Index count = queries.shape(0);
  require_shape(queries, "queries", count, tree.cols);
  std::vector<Piece> pieces(ceil_div(count, kQueriesPerPiece));
  {
    Team team(threads);
    if (tree.repays_packing(count)) tree.pack(team);
    Scratch<double> scratch(team, tree.scratch_size());
    team.for_ranges(count, kQueriesPerPiece, [&](Index begin, Index end, int slot) {
      Piece piece;
      std::vector<Neighbour> found;
      for (Index q = begin; q < end; ++q) {
        if (q % 4 == 3) team.checkpoint();
        found.clear();
        search(queries.data() + q * tree.cols, scratch[slot], found);
        piece.add(found, others ? q : -1, tree.norm, distances, sorted);
      }
      piece.finish();
      pieces[begin / kQueriesPerPiece] = std::move(piece);
    });
  }
  return Piece::hand_over(pieces);
}

}  // namespace uxl
