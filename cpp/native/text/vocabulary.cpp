// Sorts the terms that `count_terms` found, and makes strings of those that are kept.
// Term i is text[starts[i]:starts[i + 1]].
#include "runtime/team.hpp"
#include "text/terms.hpp"

namespace uxl::text {
namespace {

struct Chosen {
  Chosen(const In<uint8_t>& text, const In<int64_t>& starts, const In<int64_t>& numbers)
      : text(text.data()), starts(starts.data()), numbers(numbers.data()), count(numbers.size()) {
    require_offsets(starts, text.size());
    require(all_below(numbers.data(), count, starts.size() - 1), "a term's number is out of range");
  }

  Term operator[](Index i) const {
    return {text + starts[numbers[i]], starts[numbers[i] + 1] - starts[numbers[i]]};
  }

  const uint8_t* text;
  const int64_t *starts, *numbers;
  Index count;
};

struct Keyed {
  uint64_t key;  // seven bytes, and then how many of them the term has, or 8 if it goes on
  Index place;
};

// Terms that agree in their first `depth` bytes, by the next seven at a time. Many are first dealt by byte.
void sort_from(Team& team, const Chosen& terms, std::vector<Keyed>& items) {
  struct Range {
    Index begin, end, depth;
    int dealt;  // bytes of the keys that are known to agree
  };
  std::vector<Range> pending{{0, Index(items.size()), 0, 0}};
  std::vector<Keyed> spare(items.size());
  for (Index turn = 1; !pending.empty(); ++turn) {
    if (turn % 1024 == 0) team.checkpoint();
    const auto [begin, end, depth, dealt] = pending.back();
    pending.pop_back();
    for (Index i = begin; !dealt && i < end; ++i) {
      const Term term = terms[items[i].place];
      const Index rest = std::min<Index>(term.size - depth, 8);
      uint64_t key = rest;
      for (Index k = 0; k < std::min<Index>(rest, 7); ++k)
        key |= uint64_t(term.bytes[depth + k]) << (56 - 8 * k);
      items[i].key = key;
    }
    if (end - begin > 64 && dealt < 7) {
      const auto byte = [shift = 56 - 8 * dealt](const Keyed& item) { return item.key >> shift & 255; };
      Index places[256] = {}, total = begin;
      for (Index i = begin; i < end; ++i) ++places[byte(items[i])];
      for (Index& place : places) {
        if (place > 1) pending.push_back({total, total + place, depth, dealt + 1});
        total += std::exchange(place, total);
      }
      for (Index i = begin; i < end; ++i) spare[places[byte(items[i])]++] = items[i];
      std::copy(spare.begin() + begin, spare.begin() + end, items.begin() + begin);
      continue;
    }
    std::sort(items.begin() + begin, items.begin() + end, [](Keyed a, Keyed b) { return a.key < b.key; });
    for (Index first = begin, last = begin; first < end; first = last) {
      while (last < end && items[last].key == items[first].key) ++last;
      if (last - first > 1 && (items[first].key & 255) == 8) pending.push_back({first, last, depth + 7, 0});
    }
  }
}

void rank_terms(In<uint8_t> text, In<int64_t> starts, In<int64_t> numbers, Out<int64_t> ranks) {
  const Chosen terms(text, starts, numbers);
  require_shape(ranks, "ranks", terms.count);
  Team team(1);
  std::vector<Keyed> items(terms.count);
  for (Index i = 0; i < terms.count; ++i) items[i].place = i;
  sort_from(team, terms, items);
  for (Index i = 0; i < terms.count; ++i) ranks.data()[items[i].place] = i;
}

nb::list term_strings(In<uint8_t> text, In<int64_t> starts, In<int64_t> numbers) {
  const Chosen terms(text, starts, numbers);
  nb::list strings;
  for (Index i = 0; i < terms.count; ++i) strings.append(terms[i].as_string());
  return strings;
}

const Binding binding([](nb::module_& module) {
  define(module, "rank_terms", rank_terms);
  define(module, "term_strings", term_strings);
});

}  // namespace
}  // namespace uxl::text
