// Terms are UTF-8, in which a lone surrogate has three bytes like its neighbours. So bytes sort as Python's
// strings do. A table numbers them in the order of their arrival, and keeps their bytes end to end.
#pragma once

#include <cstring>

#include "runtime/module.hpp"
#include "runtime/simd.hpp"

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

  // A new term gets the next number, or else -1.
  template <bool kAdds = true>
  UXL_INLINE int32_t number(Term term, uint64_t key) {
    const int32_t length = std::min<Index>(term.size, 9);
    for (size_t at = mixed(key) >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.key == key && slot.length == length && (length <= 8 || holds(slot.number, term)))
        return slot.number;
      if (slot.length < 0) return kAdds ? add(at, {key, length, int32_t(size())}, term) : -1;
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

  [[gnu::noinline]] int32_t add(size_t at, Slot slot, Term term) {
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

// Appends a string's bytes.
inline void append_utf8(nb::handle string, std::vector<uint8_t>& to) {
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(string.ptr(), "utf-8", "surrogatepass"));
  if (!bytes.is_valid()) throw nb::python_error();
  to.insert(to.end(), bytes.c_str(), bytes.c_str() + bytes.size());
}

// A Python dictionary of terms and their columns, or a frozen set of terms, whose columns are all zero.
// Python is asked about each new term, until that has cost as much as copying them all. So one short
// document pays for no copy, and an endless stream needs no endless memory.
class Lookup {
 public:
  static constexpr int32_t kAbsent = INT32_MIN;

  explicit Lookup(nb::handle terms) : terms_(terms), questions_left_(nb::len(terms)) {}

  void prefetch(uint64_t key) const { table_.prefetch(key); }

  UXL_INLINE int32_t column(Term term, uint64_t key) {
    const int32_t number = table_.number<false>(term, key);
    return number >= 0 ? columns_[number] : is_complete_ ? kAbsent : ask(term, key);
  }

 private:
  static int32_t as_column(nb::handle value) {
    const long long column = PyLong_AsLongLong(nb::int_(value).ptr());
    if (column == -1 && PyErr_Occurred()) throw nb::python_error();
    if (column <= kAbsent || column > INT32_MAX) throw std::overflow_error("a term's column is out of range");
    return column;
  }

  int32_t column_of(nb::handle string) const {
    const int found = PySequence_Contains(terms_.ptr(), string.ptr());
    if (found < 0) throw nb::python_error();
    return !found ? kAbsent : PyDict_Check(terms_.ptr()) ? as_column(nb::object(terms_[string])) : 0;
  }

  [[gnu::noinline]] int32_t ask(Term term, uint64_t key) {
    if (questions_left_-- == 0 && copy_all()) return column(term, key);
    if (table_.size() > 1 << 20) table_ = {}, columns_.clear();
    table_.number(term, key);
    return columns_.emplace_back(column_of(term.as_string()));
  }

  // Only Python knows what an object of another class is equal to.
  bool copy_all() {
    const bool is_dictionary = PyDict_Check(terms_.ptr());
    const nb::list strings(terms_),
        values = is_dictionary ? nb::borrow<nb::dict>(terms_).values() : nb::list();
    for (nb::handle string : strings)
      if (!PyUnicode_CheckExact(string.ptr())) return false;
    table_ = {}, columns_.clear();
    std::vector<uint8_t> bytes;
    for (nb::handle string : strings) {
      bytes.clear(), append_utf8(string, bytes), bytes.resize(bytes.size() + kSlack);
      const Term term{bytes.data(), Index(bytes.size()) - kSlack};
      const size_t number = table_.number(term, TermTable::key_of(term));
      columns_.push_back(is_dictionary ? as_column(nb::object(values[number])) : 0);
    }
    return is_complete_ = true;
  }

  const nb::handle terms_;
  Index questions_left_;
  bool is_complete_ = false;
  TermTable table_;
  std::vector<int32_t> columns_;
};

}  // namespace uxl::text
