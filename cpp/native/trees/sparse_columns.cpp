// A long column gets a bit for each row, so a small node looks its rows up. The pattern by row tells a node
// which columns it has at all. Columns sorted once spare every later sort, where any order of ties will do.
#include "trees/sparse_columns.hpp"

#include <numeric>

namespace uxl::trees {
namespace {

// A column is long from one entry in so many rows. Its words then take at most twice its own bytes.
constexpr Index kRowsPerEntry = 64;

}  // namespace

SparseColumns::SparseColumns(const float* values, const int32_t* rows, const int32_t* starts, Index height,
                             Index width)
    : values(values), rows(rows), starts(starts), height(height), width(width), first_words(width, -1) {
  for (Index j = 0; j < width; ++j) {
    const int32_t *first = rows + starts[j], *last = rows + starts[j + 1];
    bool rises = true;
    for (const int32_t* at = first + 1; at < last; ++at) rises &= at[-1] < at[0];
    require(first == last || (rises && *first >= 0 && last[-1] < height),
            "a sparse row index is out of range, out of order, or repeated");
  }
  int is_finite = 1;
  for (Index k = 0; k < entries(); ++k) is_finite &= std::abs(values[k]) < kInfinity<float>;
  if (!is_finite) throw NotFinite();
}

void SparseColumns::make_indexes(Team& team, Effort effort, Index spare_bytes, float resolution) {
  const auto is_clear = [resolution](float value) { return std::abs(value) > 2 * resolution; };
  for (Index j = 0; j < width; ++j) {
    const bool is_plain =
        length(j) < UINT8_MAX && std::all_of(values + starts[j], values + starts[j + 1], is_clear);
    is_positive.push_back(
        std::all_of(values + starts[j], values + starts[j + 1], [](float x) { return x >= 0; }));
    plain_lengths.push_back(is_plain ? length(j) : UINT8_MAX);
  }
  const auto affords = [&](Index bytes) { return bytes <= spare_bytes && (spare_bytes -= bytes, true); };
  index_long_columns(team, spare_bytes);
  if (width > 32 && 4 * entries() < height * width && affords(4 * (entries() + height))) index_rows(team);
  if (effort >= Effort::kRankFewValues && affords(8 * entries())) sort_columns(team);
}

void SparseColumns::index_long_columns(Team& team, Index& spare_bytes) {
  const Index each = ceil_div(height, 32),
              most = std::min<Index>(spare_bytes / 2 / Index(sizeof(Word)), INT32_MAX);
  std::vector<int32_t> chosen;
  for (Index j = 0; j < width; ++j)
    if (length(j) * kRowsPerEntry >= height && length(j) > 8) chosen.push_back(j);
  std::ranges::stable_sort(chosen, [this](Index a, Index b) { return length(a) > length(b); });
  chosen.resize(std::clamp<Index>(most / each, 0, chosen.size()));
  words = Buffer<Word>(chosen.size() * each, {});
  spare_bytes -= chosen.size() * each * sizeof(Word);
  team.for_ranges(chosen.size(), grain_for(height, 1), [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      Word* own = &words[first_words[chosen[i]] = i * each];
      for (Index k = starts[chosen[i] + 1] - 1; k >= starts[chosen[i]]; --k)
        own[rows[k] / 32] = {own[rows[k] / 32].rows | 1u << rows[k] % 32, uint32_t(k)};
    }
  });
}

void SparseColumns::index_rows(Team& team) {
  row_starts = Buffer<int32_t>(height + 2, 0), row_columns.reserve(entries() + 1);
  for (Index k = 0; k < entries(); ++k) ++row_starts[rows[k] + 2];
  std::partial_sum(row_starts.data(), row_starts.data() + height + 2, row_starts.data());
  for (Index j = 0; j < width; ++j) {
    if (length(j) > 1024 || j % 1024 == 0) team.checkpoint();
    for (Index k = starts[j]; k < starts[j + 1]; ++k) row_columns[row_starts[rows[k] + 1]++] = j;
  }
}

void SparseColumns::sort_columns(Team& team) {
  sorted_rows.reserve(entries() + 1), sorted_values.reserve(entries() + 1);
  std::vector<Sorter> sorters(team.size());
  std::vector<Buffer<Code>> codes(team.size());
  team.for_ranges(width, grain_for(32 * entries() / width, 1), [&](Index begin, Index end, int slot) {
    for (Index j = begin; j < end; ++j) {
      const Index first = starts[j], count = length(j);
      if (count == 0) continue;
      codes[slot].reserve(count + kSlack);
      std::transform(values + first, values + first + count, codes[slot].data(), code_of);
      const auto [lowest, highest] = std::minmax_element(codes[slot].data(), codes[slot].data() + count);
      const Entry* sorted = sorters[slot].sort(codes[slot].data(), count, *lowest, *highest);
      for (Index i = 0; i < count; ++i)
        sorted_rows[first + i] = rows[first + sorted[i].index],
                            sorted_values[first + i] = float_of(sorted[i].code);
    }
  });
}

}  // namespace uxl::trees
