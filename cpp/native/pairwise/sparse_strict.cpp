// Compares sparse rows with all rows of another sparse matrix, which is held by column. Each entry of a row
// adds its column to one line of sums, in the order of scikit-learn's product. A full column is held dense.
#include "pairwise/finish.hpp"
#include "pairwise/pairs.hpp"

namespace uxl {
namespace {

// A column is full from one entry in so many rows, once so many rows are to be compared.
constexpr Index kRowsPerEntry = 6, kFewestQueries = 16;

// Many threads may use one at a time.
template <class T>
class SparsePairs {
 public:
  // The arrays of the others' CSC form. `norms` are their squared ones, for the expansion alone.
  SparsePairs(In<T> values, In<int32_t> indices, In<int32_t> starts, Index others, In<T> norms, int base,
              int finish, double scale, double shift, unsigned degree, Index queries)
      : values_(values),
        indices_(indices),
        starts_(starts),
        Y_(compressed(values, indices, starts, others)),
        base_(Base(base)),
        formula_{Finish(finish), scale, shift, degree},
        pitch_(round_up(others, kLanes<T>)),
        norms_(pitch_, 0),
        places_(Y_.rows, -1) {
    require(others > 0 &&
                (base_ == Base::kProduct || base_ == Base::kExpansion || base_ == Base::kManhattan) &&
                finish >= 0 && finish < int(Finish::kCount),
            "a setting is out of range");
    require_aligned(norms), require_shape(norms, "norms", base_ == Base::kExpansion ? others : 0);
    std::copy_n(norms.data(), norms.size(), norms_.data());
    for (Index j = 0; j < Y_.rows; ++j) {
      const bool is_full = Index(Y_.starts[j + 1] - Y_.starts[j]) * kRowsPerEntry >= others;
      if (is_full && (queries >= kFewestQueries || base_ == Base::kManhattan)) places_[j] = full_count_++;
    }
    full_ = Buffer<T>(full_count_ * pitch_, 0);
    for (Index j = 0; j < Y_.rows; ++j) {
      if (places_[j] >= 0)
        Y_.scatter(j, [&](Index i, T y) { full_[places_[j] * pitch_ + i] += y; });
      else if (base_ == Base::kManhattan)
        Y_.scatter(j, [&](Index i, T y) { norms_[i] += std::abs(y); });
    }
  }

  // Both take a CSR matrix and its norms. Unless `own` is empty, it names one of the others for each row,
  // whose value is zero. This one returns false if a power has overflowed.
  template <class O>
  bool matrix(In<T> values, In<int32_t> indices, In<int32_t> starts, In<T> norms, In<int64_t> own,
              Out<O, 2> out, int threads) const {
    require_aligned(out), require_shape(out, "out", starts.size() - 1, Y_.cols);
    return each_line(values, indices, starts, norms, own, threads,
                     [&](Index i, const T* line) { std::copy_n(line, Y_.cols, &out(i, 0)); });
  }

  // Each row's least values, rising, once they are rounded to O. Among equal ones any may win.
  template <class O>
  void nearest(In<T> values, In<int32_t> indices, In<int32_t> starts, In<T> norms, In<int64_t> own,
               Out<O, 2> least, Out<int64_t, 2> places, int threads) const {
    const Index k = least.shape(1);
    require_aligned(least, places), require(k > 0 && k <= Y_.cols, "k is out of range");
    require_shape(least, "least", starts.size() - 1, k),
        require_shape(places, "places", starts.size() - 1, k);
    each_line(values, indices, starts, norms, own, threads, [&](Index i, const T* line) {
      // Candidates gather, and now and then the worse half of them is dropped.
      std::vector<std::pair<T, int32_t>> found;
      found.reserve(3 * k + 2 * kLanes<T>);
      T bar = kInfinity<T>;
      for (Index j = 0; j < Y_.cols; j += kLanes<T>) {
        const unsigned below = ~lanes_at_least(load(line + j), splat(bar)) & ((1u << kLanes<T>)-1);
        if (!below) continue;
        for_each_bit(below, [&](int lane) {
          require(line[j + lane] == line[j + lane] || j + lane >= Y_.cols, "a distance is not a number");
          if (j + lane < Y_.cols) found.emplace_back(line[j + lane], j + lane);
        });
        if (Index(found.size()) < 2 * k + kLanes<T>) continue;
        std::nth_element(found.begin(), found.begin() + k - 1, found.end());
        bar = found[k - 1].first, found.resize(k);
      }
      require(Index(found.size()) >= k, "a distance has overflowed");
      std::partial_sort(found.begin(), found.begin() + k, found.end());
      for (Index at = 0; at < k; ++at) least(i, at) = O(found[at].first), places(i, at) = found[at].second;
    });
  }

 private:
  using V = Vec<T>;

  struct Term {
    T factor;
    const T* column;
  };

  bool each_line(const In<T>& values, const In<int32_t>& indices, const In<int32_t>& starts,
                 const In<T>& norms, const In<int64_t>& own, int threads,
                 const std::function<void(Index, const T*)>& use) const {
    const Compressed<T> X = compressed(values, indices, starts, Y_.rows);
    require_aligned(norms, own), require_shape(norms, "norms", base_ == Base::kExpansion ? X.rows : 0);
    require(own.size() == 0 || (Index(own.size()) == X.rows && all_below(own.data(), X.rows, Y_.cols)),
            "own does not name one of the others for each row");
    Team team(threads);
    Scratch<T> lines(team, pitch_);
    std::atomic<bool> finite = true;
    team.for_ranges(
        X.rows, grain_for(2 * pitch_ + Y_.entries() / 8, 1), [&](Index begin, Index end, int slot) {
          T* line = lines[slot];
          std::vector<Term> terms;
          for (Index i = begin; i < end; ++i) {
            std::fill_n(line, pitch_, 0);
            base_ == Base::kManhattan ? add_differences(X, i, line, terms) : add_products(X, i, line, terms);
            for (Index j = 0; base_ == Base::kExpansion && j < pitch_; j += kLanes<T>)
              store(line + j, max(-2 * load(line + j) + norms(i) + load(&norms_[j]), V{}));
            if (own.size() && base_ == Base::kExpansion) line[own(i)] = 0;
            if (!finish_values(formula_, line, pitch_)) finite = false;
            if (own.size() && base_ != Base::kExpansion) line[own(i)] = 0;
            use(i, line);
          }
        });
    return finite;
  }

  // Adds a run of full columns in one pass over the line.
  template <class Combine>
  UXL_INLINE void add_terms(std::vector<Term>& terms, T* line, Combine combine) const {
    const auto add = [&, first = terms.data(), last = terms.data() + terms.size()]<int kVectors>(Index j) {
      V sums[kVectors];
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = load(line + j + v * kLanes<T>);
      for (const Term* term = first; term < last; ++term)
        UXL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] +=
            combine(term->factor, load(term->column + j + v * kLanes<T>));
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) store(line + j + v * kLanes<T>, sums[v]);
    };
    if (terms.empty()) return;
    Index j = 0;
    for (; j + 4 * kLanes<T> <= pitch_; j += 4 * kLanes<T>) add.template operator()<4>(j);
    for (; j < pitch_; j += kLanes<T>) add.template operator()<1>(j);
    terms.clear();
  }

  void add_products(const Compressed<T>& X, Index row, T* __restrict line, std::vector<Term>& terms) const {
    const auto product = [](T x, V y) { return x * y; };
    for (Index k = X.starts[row]; k < X.starts[row + 1]; ++k) {
      const T x = X.values[k];
      if (const Index place = places_[X.indices[k]]; place >= 0) {
        terms.push_back({x, &full_[place * pitch_]});
        continue;
      }
      add_terms(terms, line, product);
      Y_.scatter(X.indices[k], [=](Index i, T y) { line[i] += x * y; });
    }
    add_terms(terms, line, product);
  }

  // Outside the full columns, the distance is the two rows' norms less what their common columns take back.
  // Neither matrix may repeat an entry.
  void add_differences(const Compressed<T>& X, Index row, T* __restrict line,
                       std::vector<Term>& terms) const {
    for (Index place = 0; place < full_count_; ++place) terms.push_back({0, &full_[place * pitch_]});
    T norm = 0;
    for (Index k = X.starts[row]; k < X.starts[row + 1]; ++k) {
      const T x = X.values[k], size = std::abs(x);
      if (const Index place = places_[X.indices[k]]; place >= 0) {
        terms[place].factor = x;
        continue;
      }
      norm += size;
      Y_.scatter(X.indices[k], [=](Index i, T y) { line[i] += size + std::abs(y) - std::abs(x - y); });
    }
    // Equal rows add the same numbers in the same order, and so come out at zero.
    for (Index j = 0; j < pitch_; j += kLanes<T>)
      store(line + j, max(norm + load(&norms_[j]) - load(line + j), V{}));
    add_terms(terms, line, [](T x, V y) { return abs_lanes(x - y); });
  }

  In<T> values_;
  In<int32_t> indices_, starts_;
  const Compressed<T> Y_;
  const Base base_;
  const Formula formula_;
  const Index pitch_;
  Buffer<T> norms_, full_;
  std::vector<int32_t> places_;  // of each full column in `full_`, and -1 for the others
  Index full_count_ = 0;
};

template <class T, class... O>
void define_pairs(nb::module_& module, const char* name) {
  using Own = SparsePairs<T>;
  const auto exact = nb::arg().noconvert();
  nb::class_<Own> own(module, name);
  own.def(
      nb::init<In<T>, In<int32_t>, In<int32_t>, Index, In<T>, int, int, double, double, unsigned, Index>(),
      exact, exact, exact, nb::arg(), exact, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg());
  (own.def("matrix", &Own::template matrix<O>, exact, exact, exact, exact, exact, exact, exact), ...);
  (own.def("nearest", &Own::template nearest<O>, exact, exact, exact, exact, exact, exact, exact, exact),
   ...);
}

const Binding binding([](nb::module_& module) {
  define_pairs<float, float>(module, "SingleSparsePairs");
  define_pairs<double, float, double>(module, "DoubleSparsePairs");
});

}  // namespace
}  // namespace uxl
