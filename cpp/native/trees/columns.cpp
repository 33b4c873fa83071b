// Ranks come from a hash table where a column has few distinct values, and otherwise from one sort.
// X is read a few columns at a time, which uses whole cache lines of a row-major matrix.
#include "trees/columns.hpp"

#include "trees/sparse_columns.hpp"

namespace uxl::trees {
namespace {

constexpr Index kFewValues = 2048;
constexpr int kTableBits = 13;

// The range of a vector of codes or more.
Span span_of(const Code* codes, Index count) {
  Vec<Code> low = load(codes + count - kLanes<Code>), high = low;
  for (Index i = 0; i + kLanes<Code> < count; i += kLanes<Code>)
    low = min(low, load(codes + i)), high = max(high, load(codes + i));
  return {fold(low, kLeast), fold(high, kGreatest), 0};
}

// Turns the bits of floats into codes. A loop of its own uses vectors.
void encode(Code* bits, Index count) {
  for (Index i = 0; i < count; ++i) bits[i] = code_of(std::bit_cast<float>(bits[i]));
}

template <class T>
UXL_INLINE Span read_codes(const T* from, Index stride, const uint32_t* rows, Index count,
                           Code* __restrict codes) {
  constexpr bool kFloats = std::is_same_v<T, float>;
  if (count >= 2 * kLanes<Code>) {
    _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i) {
      if constexpr (kFloats)
        codes[i] = std::bit_cast<Code>(from[rows[i] * stride]);
      else
        codes[i] = from[rows[i]];
    }
    if (kFloats) encode(codes, count);
    return span_of(codes, count);
  }
  Code lowest = INT32_MAX, highest = INT32_MIN;
  for (Index i = 0; i < count; ++i) {
    const Code code = codes[i] = kFloats ? code_of(from[rows[i] * stride]) : Code(from[rows[i]]);
    lowest = min(lowest, code), highest = max(highest, code);
  }
  return {lowest, highest, 0};
}

template <class Use>
UXL_INLINE auto with_stored(const Column& column, Use use) {
  if (column.code_bytes == 1) return use(column.stored);
  if (column.code_bytes == 2) return use(reinterpret_cast<uint16_t*>(column.stored));
  return use(reinterpret_cast<Code*>(column.stored));
}

// The unused part of a block.
struct Room {
  std::atomic<uint8_t*> next;

  uint8_t* take(Index bytes) { return next.fetch_add(round_up(bytes, 64)); }
};

// Takes the distinct codes in order, and makes room for their ranks.
void set_values(Column& column, const std::vector<Code>& distinct, Index rows, Room& room) {
  const Index present = distinct.size() - (distinct.back() == kMissing);
  column.values.resize(std::max<Index>(present, 1));
  for (Index rank = 0; rank < present; ++rank) column.values[rank] = float_of(distinct[rank]);
  if (std::isinf(column.values.front()) || std::isinf(column.values.back())) throw NotFinite();
  column.missing_code = present;
  column.widest_tie = 0;
  for (Index low = 0, high = 0; high < present; ++high) {
    while (column.values[high] > column.values[low] + column.resolution) ++low;
    column.widest_tie = std::max(column.widest_tie, high - low);
  }
  column.code_bytes = distinct.size() <= 1 << 8 ? 1 : distinct.size() <= 1 << 16 ? 2 : 4;
  column.stored = room.take(rows * column.code_bytes);
}

bool rank_by_hashing(Column& column, const Code* codes, Index rows, Room& room) {
  constexpr Code kEmpty = INT32_MIN;  // which `code_of` never gives
  std::vector<Code> keys(1 << kTableBits, kEmpty), distinct;
  const auto slot_of = [&keys](Code code) {
    uint32_t slot = uint64_t(uint32_t(code)) * 0x9e3779b97f4a7c15u >> (64 - kTableBits);
    while (keys[slot] != code && keys[slot] != kEmpty) slot = (slot + 1) % (1 << kTableBits);
    return slot;
  };
  for (Index i = 0; i < rows; ++i) {
    if (Code& key = keys[slot_of(codes[i])]; key == kEmpty) {
      if (Index(distinct.size()) == kFewValues) return false;
      distinct.push_back(key = codes[i]);
    }
  }
  std::sort(distinct.begin(), distinct.end());
  set_values(column, distinct, rows, room);
  uint16_t ranks[1 << kTableBits];
  for (size_t rank = 0; rank < distinct.size(); ++rank) ranks[slot_of(distinct[rank])] = rank;
  with_stored(column, [&](auto* stored) {
    for (Index i = 0; i < rows; ++i) stored[i] = ranks[slot_of(codes[i])];
  });
  return true;
}

void rank_by_sorting(Column& column, const Code* codes, Index rows, Sorter& sorter, Room& room) {
  const Entry* sorted = sorter.sort(codes, rows, INT32_MIN, INT32_MAX);
  std::vector<Code> distinct{sorted[0].code};
  for (Index i = 1; i < rows; ++i)
    if (sorted[i].code != distinct.back()) distinct.push_back(sorted[i].code);
  set_values(column, distinct, rows, room);
  with_stored(column, [&](auto* stored) {
    for (Index i = 0, rank = 0; i < rows; ++i) {
      rank += i > 0 && sorted[i].code != sorted[i - 1].code;
      stored[sorted[i].index] = rank;
    }
  });
}

void prepare(Column& column, Code* codes, Index rows, Effort effort, Sorter& sorter, Room& room) {
  if (effort == Effort::kCopyFloats) {
    void* copy = std::memcpy(room.take(rows * sizeof(float)), codes, rows * sizeof(float));
    column.source = static_cast<const float*>(copy), column.stride = 1;
    return;
  }
  encode(codes, rows);
  const bool is_short = rows <= kFewValues;
  if (effort >= Effort::kRankFewValues && !is_short && rank_by_hashing(column, codes, rows, room)) return;
  if (effort == Effort::kRank || (effort == Effort::kRankFewValues && is_short))
    return rank_by_sorting(column, codes, rows, sorter, room);
  column.code_bytes = sizeof(Code);
  column.stored = room.take(rows * sizeof(Code));
  std::memcpy(column.stored, codes, rows * sizeof(Code));
}

// Prepares the first columns, as far as `spare_bytes` go. `read` writes the bits of a range of them.
void store_columns(Team& team, Columns& prepared, Index rows, Effort effort, Index spare_bytes,
                   const std::function<void(Index begin, Index end, Code* bits, Index pitch)>& read) {
  std::vector<Column>& columns = prepared.each;
  const Index width = columns.size();
  const Index most_bytes = 4 * (rows + (effort == Effort::kRank ? rows : std::min(rows, kFewValues)));
  const Index pitch = round_up(rows + kSlack, 32) + 16;
  const Index group = std::clamp<Index>(std::min((2 << 20) / pitch, width / (2 * team.size())), 1, 16);
  std::vector<Sorter> sorters(team.size());
  Scratch<Code> scratch(team, group * pitch);
  // Each round takes the columns that are sure to fit, so the outcome does not depend on the threads.
  for (Index done = 0, taken; (taken = std::min(width - done, spare_bytes / most_bytes)) > 0; done += taken) {
    Room room{prepared.memory.emplace_back(taken * round_up(rows * sizeof(Code), 64)).data()};
    team.for_ranges(taken, group, [&](Index begin, Index end, int slot) {
      Code* codes = scratch[slot];
      read(done + begin, done + end, codes, pitch);
      for (Index j = begin; j < end; ++j)
        prepare(columns[done + j], codes + (j - begin) * pitch, rows, effort, sorters[slot], room);
    });
    for (Index j = done; j < done + taken; ++j)
      spare_bytes -= rows * (columns[j].code_bytes ? columns[j].code_bytes : sizeof(float)) +
                     columns[j].values.size() * sizeof(float);
  }
}

}  // namespace

Span Column::gather(const uint32_t* rows, Index count, Code* codes) const {
  Span span;
  if (code_bytes) {
    span = with_stored(*this, [=](const auto* from) __attribute__((always_inline)) {
      return read_codes(from, 1, rows, count, codes);
    });
  } else {
    span = read_codes(source, stride, rows, count, codes);
  }
  if (span.highest == missing_code) {
    if (!allow_nan) throw NotFinite();
    const Code absent = std::exchange(span.highest, span.lowest);
    for (Index i = 0; i < count; ++i) {
      const bool is_missing = codes[i] == absent;
      span.missing += is_missing;
      span.highest = max(span.highest, is_missing ? span.lowest : codes[i]);
      codes[i] = is_missing ? kMissing : codes[i];
    }
  }
  if (span.lowest == code_of(-kInfinity<float>) || span.highest == code_of(kInfinity<float>))
    throw NotFinite();
  return span;
}

Columns prepare_columns(Team& team, const Matrix<float>& X, Effort effort, Index spare_bytes,
                        float resolution, bool allow_nan) {
  Columns prepared;
  prepared.each.reserve(X.cols);
  for (Index j = 0; j < X.cols; ++j)
    prepared.each.push_back({X.data + j * X.col_stride, X.row_stride, resolution, allow_nan});
  if (effort == Effort::kNone) return prepared;
  if (effort == Effort::kRank && 8 * X.rows * X.cols > spare_bytes) effort = Effort::kRankFewValues;
  store_columns(team, prepared, X.rows, effort, spare_bytes,
                [&](Index begin, Index end, Code* bits, Index pitch) {
                  for (Index top = 0; top < X.rows; top += 64)
                    for (Index j = begin; j < end; ++j)
                      for (Index i = top; i < std::min(top + 64, X.rows); ++i)
                        bits[(j - begin) * pitch + i] = std::bit_cast<Code>(X(i, j));
                });
  return prepared;
}

Columns expand_columns(Team& team, const SparseColumns& X, Effort effort, Index spare_bytes,
                       float resolution) {
  if (effort < Effort::kCopy || X.height * X.width * (effort == Effort::kCopy ? 4 : 1) > spare_bytes)
    return {};
  Columns prepared;
  prepared.each.assign(X.width, {nullptr, 0, resolution, false});
  if (effort == Effort::kRank && 8 * X.entries() + X.height * X.width > spare_bytes)
    effort = Effort::kRankFewValues;
  store_columns(team, prepared, X.height, effort, spare_bytes,
                [&](Index begin, Index end, Code* bits, Index pitch) {
                  for (Index j = begin; j < end; ++j, bits += pitch) {
                    std::fill_n(bits, X.height, 0);
                    for (Index k = X.starts[j]; k < X.starts[j + 1]; ++k)
                      bits[X.rows[k]] = std::bit_cast<Code>(X.values[k]);
                  }
                });
  return prepared.each.back().stored ? std::move(prepared) : Columns();
}

}  // namespace uxl::trees
