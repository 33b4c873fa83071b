// A CSR matrix of the terms in a stream of documents. A term's column is its order of arrival, its value in
// a vocabulary, or its hash. The GIL is held, since the documents come from Python code.
#include <bit>

#include "runtime/results.hpp"
#include "runtime/team.hpp"
#include "text/analyzer.hpp"
#include "text/tally.hpp"

namespace uxl::text {
namespace {

struct Counts {
  std::vector<int32_t> values, columns;
  std::vector<int64_t> starts{0};

  void add(uint32_t column, Index count) { columns.push_back(column), values.push_back(count); }
};

// Lets Ctrl-C and other threads into one long document.
class Interrupts {
 public:
  void after(Term term) {
    if ((bytes_ += term.size + 32) < 1 << 22) return;
    bytes_ = 0;
    Team{1};  // which gives up the GIL while it lives
    if (PyErr_CheckSignals()) throw nb::python_error();
  }

 private:
  Index bytes_ = 0;
};

// The next document, if there is one.
nb::object next_of(const nb::iterator& stream) {
  PyObject* const document = in_python([&] { return PyIter_Next(stream.ptr()); });
  if (!document && PyErr_Occurred()) throw nb::python_error();
  return nb::steal(document);
}

// With a vocabulary that is not empty, other terms are dropped. Else the terms are returned too.
nb::tuple count_terms(nb::iterable documents, int unit, Index lowest, Index highest, Index shortest_word,
                      bool drops_marks, nb::handle stop_words, Out<uint8_t> classes, nb::callable classify,
                      nb::dict vocabulary) {
  constexpr int kBatch = 32;  // terms whose slots are fetched together
  Analyzer analyzer(unit, lowest, highest, shortest_word, drops_marks, stop_words, classes, classify);
  const bool learns = vocabulary.size() == 0;
  TermTable learned;
  Lookup known(vocabulary);
  Tally tally;
  Counts counts;
  Interrupts interrupts;
  Term terms[kBatch];
  uint64_t keys[kBatch];
  int waiting = 0;
  const auto look_up = [&] {
    for (int i = 0; i < waiting; ++i) {
      const int32_t column = learns ? learned.number(terms[i], keys[i]) : known.column(terms[i], keys[i]);
      if (column != Lookup::kAbsent) tally.keys.push_back(column);
      interrupts.after(terms[i]);
    }
    waiting = 0;
  };
  for (const nb::iterator stream = nb::iter(documents); const nb::object document = next_of(stream);) {
    analyzer.for_each_term(document, [&](Term term) {
      terms[waiting] = term, keys[waiting] = TermTable::key_of(term);
      learns ? learned.prefetch(keys[waiting]) : known.prefetch(keys[waiting]);
      if (++waiting == kBatch) look_up();
    });
    look_up();
    tally.drain([&](uint32_t column, Index count) { counts.add(column, count); });
    counts.starts.push_back(counts.columns.size());
  }
  return nb::make_tuple(to_array(counts.values), to_array(counts.columns), to_array(counts.starts),
                        to_array(learned.text), to_array(learned.starts));
}

// Appleby's 32-bit MurmurHash3, with a seed of zero.
int32_t murmur(Term term) {
  const auto scrambled = [](uint32_t word) { return std::rotl(word * 0xcc9e2d51u, 15) * 0x1b873593u; };
  uint32_t hash = 0;
  Index at = 0;
  for (; at + 4 <= term.size; at += 4)
    hash = std::rotl(hash ^ scrambled(term.word_at<uint32_t>(at)), 13) * 5 + 0xe6546b64u;
  hash ^= scrambled(term.word_at<uint32_t>(at) & ((1u << 8 * (term.size - at)) - 1)) ^ uint32_t(term.size);
  hash = (hash ^ hash >> 16) * 0x85ebca6bu, hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
  return hash ^ hash >> 16;
}

// With `signs`, a term whose hash is negative counts as -1. A sum of zero is stored.
nb::tuple hash_terms(nb::iterable documents, int unit, Index lowest, Index highest, Index shortest_word,
                     bool drops_marks, nb::handle stop_words, Out<uint8_t> classes, nb::callable classify,
                     Index width, bool signs) {
  require(width >= 1 && width <= INT32_MAX, "the number of columns is out of range");
  Analyzer analyzer(unit, lowest, highest, shortest_word, drops_marks, stop_words, classes, classify);
  Tally tally;
  Counts counts;
  Interrupts interrupts;
  for (const nb::iterator stream = nb::iter(documents); const nb::object document = next_of(stream);) {
    analyzer.for_each_term(document, [&](Term term) {
      const int64_t hash = murmur(term);
      tally.keys.push_back(2 * (uint32_t(std::abs(hash)) % uint32_t(width)) + (signs && hash < 0));
      interrupts.after(term);
    });
    uint32_t last = UINT32_MAX;
    tally.drain([&](uint32_t key, Index count) {
      if (key / 2 == last)
        counts.values.back() -= count;
      else
        counts.add(last = key / 2, key % 2 ? -count : count);
    });
    counts.starts.push_back(counts.columns.size());
  }
  return nb::make_tuple(to_array(counts.values), to_array(counts.columns), to_array(counts.starts));
}

const Binding binding([](nb::module_& module) {
  define(module, "count_terms", count_terms);
  define(module, "hash_terms", hash_terms);
});

}  // namespace
}  // namespace uxl::text
