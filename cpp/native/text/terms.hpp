// Terms are UTF-8, in which a lone surrogate has three bytes like its neighbours. So bytes sort as Python's
// strings do. A table numbers them in the order of their arrival, and keeps their bytes end to end.
#pragma once

#include <cstring>

#include "runtime/module.hpp"

namespace uxl::text {

// So many bytes may be read, or written, beyond a term that lies in one of our buffers.
constexpr Index kSlack = 16;

struct Term {
  const uint8_t* bytes;
  Index size;

  template <class Word>
  Word word_at(Index at) const {
    Word word;
    std::memcpy(&word, bytes + at, sizeof word);
    return word;
  }

  nb::object as_string() const {
    PyObject* string = PyUnicode_DecodeUTF8(reinterpret_cast<const char*>(bytes), size, "surrogatepass");
    if (!string) throw nb::python_error();
    return nb::steal(string);
  }
};

class TermTable {
 public:
  std::vector<uint8_t> text;
  std::vector<int64_t> starts{0};

  Index size() const { return starts.size() - 1; }

  // A term of up to eight bytes is its own key.
  static uint64_t key_of(Term term) {
    if (term.size <= 8) return term.size ? term.word_at<uint64_t>(0) << (64 - 8 * term.size) : 0;
    uint64_t key = term.size;
    for (Index at = 0; at + 8 < term.size; at += 8) key = mixed(key ^ term.word_at<uint64_t>(at));
    return mixed(key) ^ term.word_at<uint64_t>(term.size - 8);
  }

  void prefetch(uint64_t key) const { __builtin_prefetch(&slots_[mixed(key) >> shift_]); }

  // A new term gets the next number.
  int32_t number(Term term, uint64_t key) {
    const int32_t length = std::min<Index>(term.size, 9);
    for (size_t at = mixed(key) >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.key == key && slot.length == length && (length <= 8 || holds(slot.number, term)))
        return slot.number;
      if (slot.length < 0) return add(at, {key, length, int32_t(size())}, term);
    }
  }

 private:
  struct Slot {
    uint64_t key = 0;
    int32_t length = -1, number = 0;
  };

  static uint64_t mixed(uint64_t bits) { return (bits ^ bits >> 32) * 0x9e3779b97f4a7c15; }

  bool holds(int32_t number, Term term) const {
    return starts[number + 1] - starts[number] == term.size &&
           !std::memcmp(&text[starts[number]], term.bytes, term.size);
  }

  int32_t add(size_t at, Slot slot, Term term) {
    require(size() < INT32_MAX, "there are too many terms");
    slots_[at] = slot;
    text.insert(text.end(), term.bytes, term.bytes + term.size), starts.push_back(text.size());
    if (2 * size_t(size()) > slots_.size()) grow();
    return slot.number;
  }

  void grow() {
    const int bits = slots_.size() < 1 << 18 ? 2 : 1;
    std::vector<Slot> old(slots_.size() << bits);
    old.swap(slots_), shift_ -= bits;
    for (const Slot& slot : old) {
      if (slot.length < 0) continue;
      size_t at = mixed(slot.key) >> shift_;
      while (slots_[at].length >= 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  int shift_ = 64 - 8;
};

// What Python has said about the terms so far. It forgets them when they are many, since a stream of
// documents may bring new ones without end.
struct Answers {
  TermTable table;
  std::vector<int32_t> values;

  template <class Ask>
  int32_t about(Term term, uint64_t key, Ask ask) {
    const size_t number = table.number(term, key);
    if (number < values.size()) return values[number];
    const int32_t value = values.emplace_back(ask(term.as_string()));
    if (values.size() > 1 << 19 || table.text.size() > 1 << 24) *this = {};
    return value;
  }
};

}  // namespace uxl::text
