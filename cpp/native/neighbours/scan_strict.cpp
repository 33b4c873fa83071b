// Euclidean pairs are screened by a product of centred rows in float, whatever the input's precision, and
// Manhattan pairs by a sum of minima. Where the error bound leaves too many in doubt, that is done in double,
// and failing that every pair is measured, as for the other norms. Rows are packed in panels, and queries
// stay row-major.
#include "neighbours/scan.hpp"

#include <unordered_map>

#include "runtime/panel.hpp"

namespace uxl {
namespace {

constexpr Index kExactPanel = kPanel<double>;
// So few queries do not repay centring and packing the rows, which are read in place if they are this long.
constexpr Index kFewQueries = 4, kLongRow = 16;

// Not zero unless x is a whole number.
template <class V>
UXL_INLINE V fraction(V x) {
  const V rest = (x + 0x1.8p52) - 0x1.8p52 - x;
  return max(rest, -rest);
}

// Returns whether the rows hold only whole numbers.
template <class T>
bool centre(const Points& points, RowList rows, const double* __restrict origin, double* spare,
            T* __restrict out) {
  const Index cols = points.cols;
  bool whole = true;
  for (int32_t row : rows) {
    points.with_row(row, spare, [&](const auto* x) {
      Index c = 0;
      for (; c + kLanes<double> <= cols; c += kLanes<double>)
        store_as(out + c, load_as<double>(x + c) - load(origin + c));
      for (; c < cols; ++c) out[c] = T(x[c] - origin[c]);
      if (!whole) return;
      Vec<double> fractions{};
      for (c = 0; c + kLanes<double> <= cols; c += kLanes<double>)
        fractions += fraction(load_as<double>(x + c));
      for (; c < cols; ++c) whole &= fraction(double(x[c])) == 0;
      whole &= sum_lanes(fractions) == 0;
    });
    out += cols;
  }
  return whole;
}

// Writes a row at unit length, or zeros if it is too short to have a direction. Returns whether it has one.
template <class T>
bool unit_row(const T* x, Index cols, double* __restrict out) {
  constexpr Index kStep = kLanes<double>;
  const auto square = [=](Index c) { return load_as<double>(x + c) * load_as<double>(x + c); };
  Vec<double> even{}, odd{};
  Index c = 0;
  for (; c + 2 * kStep <= cols; c += 2 * kStep) even += square(c), odd += square(c + kStep);
  double sum = sum_lanes(even + odd);
  for (; c < cols; ++c) sum += double(x[c]) * x[c];
  if (!(sum < std::numeric_limits<T>::max())) throw std::overflow_error("a row's length is not finite");
  const double length = std::sqrt(sum),
               scale = length < 10 * std::numeric_limits<T>::epsilon() ? 0 : 1 / length;
  for (c = 0; c + kStep <= cols; c += kStep) store(out + c, load_as<double>(x + c) * scale);
  for (; c < cols; ++c) out[c] = x[c] * scale;
  return scale != 0;
}

// A pair's reduced distance is the sum of its rows' shares, less twice their product or sum of minima. A
// row's norm, which is its reduced distance from the origin, bounds the rounding.
template <class T>
void shares_and_norms(const Norm& norm, const T* panel, Index cols, T* shares, T* norms) {
  if (norm.euclidean()) {
    squared_norms_panel(panel, cols, norms);
    std::copy_n(norms, kPanel<T>, shares);
    return;
  }
  Vec<T> sums[kPanelVectors] = {}, sizes[kPanelVectors] = {};
  for (Index c = 0; c < cols; ++c) {
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Vec<T> x = load(panel + c * kPanel<T> + v * kLanes<T>);
      sums[v] += x, sizes[v] += abs_lanes(x);
    }
  }
  for (int v = 0; v < kPanelVectors; ++v)
    store(shares + v * kLanes<T>, sums[v]), store(norms + v * kLanes<T>, sizes[v]);
}

// A Euclidean or Manhattan reduced distance, summed in another order than `Norm`'s.
template <bool kSquares, class T, class S>
double estimate(const T* row, const S* query, Index cols) {
  constexpr Index kStep = kLanes<double>;
  const auto term = [=](Index c) {
    const Vec<double> gap = load_as<double>(row + c) - load_as<double>(query + c);
    return kSquares ? gap * gap : abs_lanes(gap);
  };
  Vec<double> even{}, odd{};
  Index c = 0;
  for (; c + 2 * kStep <= cols; c += 2 * kStep) even += term(c), odd += term(c + kStep);
  if (c + kStep <= cols) even += term(c), c += kStep;
  double sum = sum_lanes(even + odd);
  for (; c < cols; ++c) {
    const double gap = double(row[c]) - query[c];
    sum += kSquares ? gap * gap : std::abs(gap);
  }
  return sum;
}

RowList front(RowList rows, Index most) { return rows.first(std::min<Index>(most, rows.size())); }

// The rows, less those that have `copies` equals before them. Only a row that is frequent is noticed.
std::vector<int32_t> without_excess_copies(const Points& points, RowList rows, Index copies) {
  constexpr Index kSampledRows = 256;
  std::vector<int32_t> kept;
  points.with([&](auto X) {
    const auto hash = [&](int32_t row) {
      uint64_t sum = 0;
      // Adding zero drops the sign of a zero.
      for (Index c = 0; c < X.cols; ++c)
        sum += std::rotl(std::bit_cast<uint64_t>(X(row, c) + 0.), c * 7 % 64);
      return sum;
    };
    const auto equal = [&](int32_t a, int32_t b) {
      return std::equal(X.row(a), X.row(a) + X.cols, X.row(b));
    };
    std::unordered_map<int32_t, Index, decltype(hash), decltype(equal)> seen(kSampledRows, hash, equal);
    for (size_t i = 0; i < rows.size(); i += rows.size() / kSampledRows + 1) seen[rows[i]] += 1;
    std::erase_if(seen, [](const auto& each) { return each.second == 1; });
    if (seen.empty()) return kept.assign(rows.begin(), rows.end());
    for (auto& each : seen) each.second = 0;
    for (int32_t row : rows)
      if (const auto found = seen.find(row); found == seen.end() || found->second++ < copies)
        kept.push_back(row);
  });
  return kept;
}

}  // namespace

Points::Points(const AnyFloats& array, bool cosine, int zero_axis)
    : data(array.data()),
      rows(array.shape(0)),
      cols(array.shape(1) + 2 * cosine),
      single(array.dtype() == nb::dtype<float>()),
      cosine(cosine),
      zero_axis(zero_axis) {
  require(single || array.dtype() == nb::dtype<double>(), "points must be float32 or float64");
  require(rows <= INT32_MAX && array.shape(1) >= 1, "points need columns, and rows that 32 bits can count");
}

void Points::read(Index row, double* out) const {
  with([&](auto X) {
    if (!cosine) return void(std::copy_n(X.row(row), cols, out));
    out[X.cols + zero_axis] = !unit_row(X.row(row), X.cols, out), out[X.cols + 1 - zero_axis] = 0;
  });
}

Space::Space(const AnyFloats& X_array, const AnyFloats& query_array, const In<double>& middle, double p,
             bool cosine)
    : X(X_array, cosine, 0), queries(query_array, cosine, 1), origin(middle.data()), norm(p) {
  require_shape(query_array, "queries", queries.rows, X_array.shape(1));
  require_shape(middle, "origin", X.cols);
}

Index Space::block_size(const Team& team, Index count, Index bytes) const {
  constexpr Index kBlockBytes = 8 << 20, kMostQueries = 1536;
  const Index most = std::clamp<Index>(kBlockBytes / (bytes + 4 * X.cols), kTileRows, kMostQueries);
  const Index blocks = round_up(ceil_div(std::max<Index>(count, 1), most), team.size());
  return round_up(ceil_div(std::max<Index>(count, 1), blocks), kTileRows);
}

Scan::Scan(const Space& space, RowList queries, double limit)
    : space_(space),
      queries_(queries),
      limits_(queries.size(), limit),
      scratch_((space.X.cols + 1) * kExactPanel + space.X.cols),
      spare_(space.X.cols * (space.X.cosine ? kExactPanel : 1)) {}

void Scan::gather(RowList rows, double* panel) {
  const Index cols = space_.X.cols, count = rows.size();
  if (!space_.X.cosine)
    return space_.X.with([&](auto X) { gather_panel<double>(X, rows.data(), count, nullptr, panel); });
  for (Index i = 0; i < count; ++i) space_.X.read(rows[i], spare_.data() + i * cols);
  pack_panel<double>(Matrix<double>{spare_.data(), count, cols, cols, 1}, 0, count, nullptr, panel);
}

void Scan::measure(Index query, RowList rows, double* reduced) {
  const Index cols = space_.X.cols;
  double *panel = scratch_.data(), *out = panel + cols * kExactPanel, *x = out + kExactPanel;
  read_query(query, x);
  for (RowList some; !(some = front(rows, kExactPanel)).empty(); rows = rows.subspan(some.size())) {
    gather(some, panel);
    space_.norm.to_block(x, panel, kExactPanel, some.size(), cols, out);
    // NaN, from data changed since its check, must not reach a sort.
    for (size_t i = 0; i < some.size(); ++i) *reduced++ = min(kInfinity<double>, out[i]);
    measured_ += kExactPanel;
  }
}

// Only Euclidean and Manhattan bounds are ever loose.
double Scan::measure_one(Index query, int32_t row) {
  double *x = scratch_.data(), sum = 0;
  read_query(query, x);
  space_.X.with_row(row, spare_.data(), [&](const auto* y) {
    const bool squares = space_.norm.euclidean();
    for (Index c = 0; c < space_.X.cols; ++c) {
      const double gap = y[c] - x[c];
      sum += squares ? gap * gap : std::abs(gap);
    }
  });
  measured_ += 4;
  return sum;
}

double Scan::estimate_one(Index query, int32_t row) {
  double sum = 0;
  space_.queries.with_row(queries_[query], scratch_.data(), [&](const auto* x) {
    space_.X.with_row(row, spare_.data(), [&](const auto* y) { sum = estimate<true>(y, x, space_.X.cols); });
  });
  measured_ += 2;
  return sum;
}

bool Scan::confirm(Index query, int32_t row, double upper) {
  return upper <= limits_[query] || measure_one(query, row) <= limits_[query];
}

// Returns the rows that it left, on meeting values too large for T or too many pairs in doubt.
template <class T>
RowList Scan::screen(Team& team, RowList rows, Index pairs_per_measure) {
  constexpr Index kBand = 8 * kTileRows, kWidth = kPanel<T>;
  constexpr double kLargest = std::numeric_limits<T>::max() / 16;
  const Index cols = space_.X.cols, count = queries_.size();
  const bool euclidean = space_.norm.euclidean();
  // With a and b the centred norms, and u half of epsilon: the shares are off by cols u (a + b), twice the
  // product by as much again (twice the minima by double that), and centring and the final sums by a few
  // u (a + b). The second epsilon covers the rounding of the measured distance, and the floor covers
  // underflow.
  const double usual_rate =
      (euclidean ? 1.1 : 1.65) * (cols + 32) * (std::numeric_limits<T>::epsilon() + 0x1p-52);
  const double usual_floor = 4. * (cols + 32) * std::numeric_limits<T>::min();
  if (rows.empty() || usual_rate > 0.02) return rows;

  const Buffer<T> A(count * cols), centred(kWidth * cols), panel(kWidth * cols), products(kBand * kWidth);
  std::vector<double> query_shares(count), query_norms(count);
  T shares[kWidth], norms[kWidth];
  const bool whole_queries = centre(space_.queries, queries_, space_.origin, spare_.data(), A.data());
  for (Index first = 0; first < count; first += kWidth) {
    const Index height = std::min(kWidth, count - first);
    pack_panel<T>(Matrix<T>{A.data(), count, cols, cols, 1}, first, height, nullptr, panel.data());
    shares_and_norms(space_.norm, panel.data(), cols, shares, norms);
    std::copy_n(shares, height, query_shares.begin() + first);
    std::copy_n(norms, height, query_norms.begin() + first);
  }
  const auto fits = [](double norm) { return norm < kLargest; };
  if (!std::all_of(query_norms.begin(), query_norms.end(), fits)) return rows;
  // Small whole numbers, such as counts and indicators, tie often and are not rounded at all.
  const auto small = [](double norm) { return norm < 0.125 / std::numeric_limits<T>::epsilon(); };
  const bool exact_queries =
      whole_queries && std::all_of(query_norms.begin(), query_norms.end(), small) &&
      std::all_of(space_.origin, space_.origin + cols, [](double x) { return fraction(x) == 0; });

  measured_ = -allowance_ * count;
  for (RowList some; !(some = front(rows, kWidth)).empty(); rows = rows.subspan(some.size())) {
    const Index width = some.size();
    team.checkpoint();
    if (measured_ > 0) break;
    measured_ -= count * width / pairs_per_measure;
    const bool whole = centre(space_.X, some, space_.origin, spare_.data(), centred.data());
    pack_panel<T>(Matrix<T>{centred.data(), width, cols, cols, 1}, 0, width, nullptr, panel.data());
    shares_and_norms(space_.norm, panel.data(), cols, shares, norms);
    if (!std::all_of(norms, norms + kWidth, fits)) break;
    const bool exact = exact_queries && whole && std::all_of(norms, norms + kWidth, small);
    const double rate = exact ? 0 : usual_rate, floor = exact ? 0 : usual_floor;
    Vec<T> halves[kPanelVectors];
    for (int v = 0; v < kPanelVectors; ++v)
      halves[v] = (load(shares + v * kLanes<T>) - load(norms + v * kLanes<T>) * T(rate)) / 2;

    for (Index first = 0; first < count; first += kBand) {
      const Index height = std::min(kBand, count - first);
      (euclidean ? multiply_panel<T> : minima_panel<T>)(A.data() + first * cols, height, cols, panel.data(),
                                                        cols, products.data());
      for (Index q = first; q < first + height; ++q) {
        const T* product = products.data() + (q - first) * kWidth;
        // A limit just short of a whole number would round up to it, and let every tie through.
        const double limit = exact ? std::floor(limits_[q]) : limits_[q];
        const Vec<T> cut = splat(T((query_shares[q] - rate * query_norms[q] - floor - limit) / 2));
        uint64_t hits = 0;
        UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          hits |= uint64_t(lanes_at_least(load(product + v * kLanes<T>) - halves[v], cut)) << v * kLanes<T>;
        }
        for (; hits && limits_[q] >= 0; hits &= hits - 1) {
          const int lane = std::countr_zero(hits);
          const double estimate = query_shares[q] + shares[lane] - 2. * product[lane];
          const double error = rate * (query_norms[q] + norms[lane]) + floor,
                       lower = std::max(estimate - error, 0.);
          if (lane < width && lower <= limits_[q]) offer(q, some[lane], lower, estimate + error);
        }
      }
    }
  }
  return rows;
}

// Returns the rows that it left, as `screen` does. No term is negative, so either order of summing them is
// off by at most cols u of the sum.
RowList Scan::screen_in_place(Team& team, RowList rows) {
  constexpr Index kRowsPerMeasure = 4;
  const Index cols = space_.X.cols, count = queries_.size();
  const double rate = 1.1 * (cols + 32) * 0x1p-52,
               floor = 4. * (cols + 32) * std::numeric_limits<double>::min();
  const Buffer<double> A(count * cols);
  for (Index q = 0; q < count; ++q) read_query(q, A.data() + q * cols);
  double sums[kExactPanel][kFewQueries];
  measured_ = -allowance_ * count;
  for (RowList some; !(some = front(rows, kExactPanel)).empty() && measured_ <= 0;
       rows = rows.subspan(some.size())) {
    const Index width = some.size();
    team.checkpoint();
    measured_ -= count * width / kRowsPerMeasure;
    bool fits = true;
    for (Index i = 0; i < width; ++i)
      space_.X.with_row(some[i], spare_.data(), [&](const auto* row) {
        for (Index q = 0; q < count; ++q) {
          sums[i][q] = space_.norm.euclidean() ? estimate<true>(row, &A[q * cols], cols)
                                               : estimate<false>(row, &A[q * cols], cols);
          fits &= sums[i][q] < std::numeric_limits<double>::max() / 16;
        }
      });
    if (!fits) break;
    for (Index q = 0; q < count; ++q)
      for (Index i = 0; i < width; ++i) {
        const double error = rate * sums[i][q] + floor, lower = std::max(sums[i][q] - error, 0.);
        if (lower <= limits_[q]) offer(q, some[i], lower, sums[i][q] + error);
      }
  }
  return rows;
}

void Scan::measure_all(Team& team, RowList rows) {
  if (rows.empty()) return;
  const Index cols = space_.X.cols, count = queries_.size();
  const Buffer<double> A(count * cols), panel(cols * kExactPanel);
  for (Index q = 0; q < count; ++q) read_query(q, A.data() + q * cols);
  double out[kExactPanel];
  for (RowList some; !(some = front(rows, kExactPanel)).empty(); rows = rows.subspan(some.size())) {
    team.checkpoint();
    gather(some, panel.data());
    for (Index q = 0; q < count; ++q) {
      if (limits_[q] < 0) continue;
      space_.norm.to_block(A.data() + q * cols, panel.data(), kExactPanel, some.size(), cols, out);
      for_each_within(out, some.size(), limits_[q], [&](Index i) { offer(q, some[i], out[i], out[i]); });
    }
  }
}

void Scan::run(Team& team, RowList rows, Index copies) {
  std::vector<int32_t> fewer;
  if (space_.norm.euclidean() || space_.norm.manhattan()) {
    if (Index(queries_.size()) > kFewQueries) {
      rows = screen<float>(team, rows, 32);
      // No bound can tell copies of a row apart.
      if (copies < Index(rows.size())) {
        fewer = without_excess_copies(space_.X, rows, copies);
        if (fewer.size() < rows.size()) rows = screen<float>(team, fewer, 32);
      }
      rows = screen<double>(team, rows, 4);
    } else if (space_.X.cols >= kLongRow) {
      rows = screen_in_place(team, rows);
    }
  }
  measure_all(team, rows);
}

}  // namespace uxl
