// Nearest and radius searches by brute force. A query keeps every row that its bounds cannot rule out,
// and these few are then measured exactly. Among equidistant rows the lowest wins.
#include "neighbours/neighbourhoods.hpp"
#include "neighbours/scan.hpp"
#include "runtime/panel.hpp"

namespace uxl {
namespace {

class NearestScan : public Scan {
  struct Candidate {
    double lower;
    Neighbour upper;

    bool operator<(const Candidate& other) const { return upper < other.upper; }
  };

 public:
  static Index room_for(Index k) { return 2 * k + 16; }
  static Index bytes_for(Index k) { return room_for(k) * sizeof(Candidate); }

  NearestScan(const Space& space, RowList queries, Index k)
      : Scan(space, queries, kInfinity<double>),
        k_(k),
        room_(room_for(k)),
        kept_(queries.size() * room_),
        sizes_(queries.size()),
        doubtful_(room_),
        exact_(room_) {
    allowance_ = 4 * kPanel<double>;
  }

  void write(Index query, double* distances, int64_t* rows) {
    Candidate* kept = kept_.data() + query * room_;
    // Only NaN leaves a query short.
    while (sizes_[query] < k_) kept[sizes_[query]++] = {kInfinity<double>, {kInfinity<double>, 0}};
    trim(query), settle(query);
    std::sort(kept, kept + k_);
    for (Index i = 0; i < k_; ++i)
      distances[i] = space_.norm.root(kept[i].lower), rows[i] = kept[i].upper.row;
  }

  // The k-th distance alone, for which the rows that are surely nearer need no measuring.
  double kth(Index query) {
    Candidate* kept = kept_.data() + query * room_;
    if (sizes_[query] < k_) return kInfinity<double>;
    trim(query);
    Candidate* end = kept + sizes_[query];
    std::nth_element(kept, kept + k_ - 1, end,
                     [](const Candidate& a, const Candidate& b) { return a.lower < b.lower; });
    const double least = kept[k_ - 1].lower;
    size_t count = 0;
    for (const Candidate* c = kept; c < end; ++c)
      if (c->upper.reduced >= least) doubtful_[count++] = c->upper.row;
    measure(query, {doubtful_.data(), count}, exact_.data());
    const auto place = exact_.begin() + (k_ - 1 - (sizes_[query] - count));
    std::nth_element(exact_.begin(), place, exact_.begin() + count);
    return space_.norm.root(*place);
  }

 private:
  void offer(Index query, int32_t row, double lower, double upper) override {
    kept_[query * room_ + sizes_[query]] = {lower, {upper, row}};
    if (++sizes_[query] < room_) return;
    trim(query);
    if (2 * sizes_[query] > k_ + room_) settle(query);
  }

  // Drops the rows that k others are sure to beat.
  void trim(Index query) {
    Candidate *kept = kept_.data() + query * room_, *end = kept + sizes_[query];
    std::nth_element(kept, kept + k_ - 1, end);
    const double enough = kept[k_ - 1].upper.reduced;
    sizes_[query] =
        std::remove_if(kept + k_, end, [&](const Candidate& c) { return c.lower > enough; }) - kept;
    limits_[query] = std::min(limits_[query], enough);
  }

  // Measures the rows, and keeps the best k.
  void settle(Index query) {
    Candidate *kept = kept_.data() + query * room_, *end = kept + sizes_[query];
    const size_t count =
        std::partition(kept, end, [](const Candidate& c) { return c.lower < c.upper.reduced; }) - kept;
    for (size_t i = 0; i < count; ++i) doubtful_[i] = kept[i].upper.row;
    measure(query, {doubtful_.data(), count}, exact_.data());
    for (size_t i = 0; i < count; ++i) kept[i].lower = kept[i].upper.reduced = exact_[i];
    std::nth_element(kept, kept + k_ - 1, end);
    sizes_[query] = k_;
    limits_[query] = std::nextafter(kept[k_ - 1].lower, -1);  // a later row loses a tie
  }

  const Index k_, room_;
  const Buffer<Candidate> kept_;
  std::vector<Index> sizes_;
  std::vector<int32_t> doubtful_;
  std::vector<double> exact_;
};

// The outputs are [part][query][k]: the nearest in each of some equal parts of X, which gives every thread
// work when the queries are few.
void brute_nearest(AnyFloats X, AnyFloats queries, In<double> origin, double p, bool cosine,
                   Out<double, 3> distances, Out<int64_t, 3> rows, int threads) {
  const Space space(X, queries, origin, p, cosine);
  const Index parts = rows.shape(0), count = space.queries.rows, k = rows.shape(2);
  require(parts >= 1 && k >= 1 && k <= space.X.rows / parts, "k is out of range");
  require_shape(distances, "distances", parts, count, k);
  require_shape(rows, "rows", parts, count, k);
  Team team(threads);
  const std::vector<int32_t> all = row_range(0, std::max(space.X.rows, count));
  team.for_each(parts, [&](Index part, int) {
    const Index first = part * space.X.rows / parts, last = (part + 1) * space.X.rows / parts;
    team.for_ranges(count, space.block_size(team, count, NearestScan::bytes_for(k)),
                    [&](Index begin, Index end, int) {
                      NearestScan scan(space, RowList(all).subspan(begin, end - begin), k);
                      scan.run(team, RowList(all).subspan(first, last - first), k);
                      for (Index q = begin; q < end; ++q) {
                        if (q % 16 == 15) team.checkpoint();
                        scan.write(q - begin, distances.data() + (part * count + q) * k,
                                   rows.data() + (part * count + q) * k);
                      }
                    });
  });
}

// Each row's distance to its k-th nearest, itself included.
void brute_kth(AnyFloats X, In<double> origin, double p, Index k, Out<double> distances, int threads) {
  const Space space(X, X, origin, p);
  const Index count = space.X.rows;
  require(k >= 1 && k <= count, "k is out of range");
  require_shape(distances, "distances", count);
  Team team(threads);
  const std::vector<int32_t> all = row_range(0, count);
  team.for_ranges(count, space.block_size(team, count, NearestScan::bytes_for(k)),
                  [&](Index begin, Index end, int) {
                    NearestScan scan(space, RowList(all).subspan(begin, end - begin), k);
                    scan.run(team, all, k);
                    for (Index q = begin; q < end; ++q) {
                      if (q % 16 == 15) team.checkpoint();
                      distances.data()[q] = scan.kth(q - begin);
                    }
                  });
}

class RadiusScan : public Scan {
 public:
  RadiusScan(const Space& space, RowList queries, double limit)
      : Scan(space, queries, limit), found_(queries.size()) {}

  // Gives up a query's rows, in order.
  std::vector<Neighbour> take(Index query, bool distances) {
    const std::vector<int32_t> rows = std::move(found_[query]);
    std::vector<double> reduced(rows.size());
    if (distances) measure(query, rows, reduced.data());
    std::vector<Neighbour> found(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) found[i] = {reduced[i], rows[i]};
    return found;
  }

 private:
  void offer(Index query, int32_t row, double, double upper) override {
    if (confirm(query, row, upper)) found_[query].push_back(row);
  }

  std::vector<std::vector<int32_t>> found_;
};

// With `others`, query i is row i of X and is not its own neighbour.
nb::list brute_within(AnyFloats X, AnyFloats queries, In<double> origin, double p, bool cosine, double radius,
                      bool others, bool distances, bool sorted, int threads) {
  const Space space(X, queries, origin, p, cosine);
  require(radius >= 0, "the radius must not be negative");
  const Index count = space.queries.rows;
  std::vector<Piece> pieces;
  {
    Team team(threads);
    const std::vector<int32_t> all = row_range(0, std::max(space.X.rows, count));
    const Index block = space.block_size(team, count, 16 << 10);
    pieces.resize(ceil_div(count, block));
    team.for_ranges(count, block, [&](Index begin, Index end, int) {
      RadiusScan scan(space, RowList(all).subspan(begin, end - begin), space.norm.reduce(radius));
      scan.run(team, RowList(all).first(space.X.rows));
      Piece piece;
      for (Index q = begin; q < end; ++q) {
        team.checkpoint();
        std::vector<Neighbour> found = scan.take(q - begin, distances);
        piece.add(found, others ? q : -1, space.norm, distances, sorted);
      }
      piece.finish();
      pieces[begin / block] = std::move(piece);
    });
  }
  return Piece::hand_over(pieces);
}

const Binding binding([](nb::module_& module) {
  define(module, "brute_nearest", brute_nearest);
  define(module, "brute_kth", brute_kth);
  define(module, "brute_within", brute_within);
});

}  // namespace
}  // namespace uxl
