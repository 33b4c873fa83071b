// Cuts a document into n-grams, the shorter first. The document is rewritten so that each n-gram is a span
// of it: its words with one space between them, or its characters with the white space reduced.
#pragma once

#include "runtime/system.hpp"
#include "text/terms.hpp"

namespace uxl::text {

// What a code point is. Python is asked at the first meeting, and `classes` keeps the answer.
enum Class : uint8_t { kKnown = 1, kWord = 2, kSpace = 4, kMark = 8 };
enum Unit { kWords, kCharacters, kCharactersInWords };

// Runs Python code. At shutdown that may end a daemon thread by unwinding its stack, so it sleeps instead.
template <class Action>
auto in_python(Action action) {
  try {
    return action();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    os::sleep_forever();
  }
}

// Holds the GIL.
class Analyzer {
 public:
  Analyzer(int unit, Index lowest, Index highest, Index shortest_word, bool drops_marks,
           nb::handle stop_words, const Out<uint8_t>& classes, nb::handle classify)
      : unit_(unit),
        lowest_(lowest),
        highest_(highest),
        shortest_word_(shortest_word),
        drops_marks_(drops_marks),
        classify_(classify),
        classes_(classes.data()),
        stop_words_(stop_words) {
    require(unit >= kWords && unit <= kCharactersInWords, "the unit is unknown");
    require(lowest >= 1 && lowest <= highest && shortest_word >= 1, "a length is out of range");
    require(PyFrozenSet_CheckExact(stop_words.ptr()), "the stop words must be a frozenset");
    require_shape(classes, "classes", 0x110000);
    for (uint32_t point = 0; point < 0x80; ++point) classes_of(point);
    has_stop_words_ = PySet_Size(stop_words.ptr()) > 0;
  }

  // A document is bytes, or a list of words. The terms stay valid until the next call.
  template <class Visit>
  void for_each_term(nb::handle document, Visit visit) {
    end_ = 0, starts_.clear();
    if (unit_ == kWords && nb::isinstance<nb::list>(document)) {
      take_words(nb::borrow<nb::list>(document));
      return word_grams(visit);
    }
    const Term source = read(document);
    text_.reserve(source.size + 2 + kSlack);
    if (unit_ == kWords) return find_words(source), word_grams(visit);
    if (unit_ == kCharacters) {
      const Index count = reduce_spaces(source);
      for (Index n = lowest_; n <= std::min(highest_, count); ++n) character_grams(0, end_, n, visit);
      return;
    }
    text_[end_++] = ' ';
    for_each_run(source, kSpace, 0, [&](Term word, Index characters) {
      const Index begin = end_ - 1;
      append(word);
      for (Index n = lowest_; n <= highest_; ++n) {
        character_grams(begin, end_, std::min(n, characters + 2), visit);
        if (n >= characters + 2) break;
      }
    });
  }

 private:
  struct Character {
    uint8_t classes;
    int width;
  };

  static int width_of(uint8_t lead) { return 1 + (lead >= 0x80) + (lead >= 0xe0) + (lead >= 0xf0); }

  UXL_INLINE Character character_at(Term source, Index at) {
    const uint8_t lead = source.bytes[at];
    return lead < 0x80 ? Character{classes_[lead], 1} : wide_character_at(source, at);
  }

  uint8_t classes_of(uint32_t point) {
    if (!classes_[point])
      classes_[point] = kKnown | in_python([&] { return nb::cast<uint8_t>(classify_(point)); });
    return classes_[point];
  }

  Character wide_character_at(Term source, Index at) {
    const uint8_t lead = source.bytes[at];
    const int width = width_of(lead);
    require(lead >= 0xc2 && lead <= 0xf4 && at + width <= source.size, "a document is not UTF-8");
    uint32_t point = lead & (0x7f >> width);
    for (int i = 1; i < width; ++i) point = point << 6 | (source.bytes[at + i] & 0x3f);
    require(point < 0x110000, "a document is not UTF-8");
    return {classes_of(point), width};
  }

  // A copy with slack, and without combining marks if they are to go.
  Term read(nb::handle document) {
    require(nb::isinstance<nb::bytes>(document), "a document must be bytes");
    const auto bytes = nb::borrow<nb::bytes>(document);
    const Term given{static_cast<const uint8_t*>(bytes.data()), Index(bytes.size())};
    source_.reserve(given.size + kSlack);
    uint8_t* const copy = source_.data();
    uint8_t bits = 0;
    for (Index at = 0; drops_marks_ && at < given.size; ++at) bits |= given.bytes[at];
    if (bits < 0x80) return std::memcpy(copy, given.bytes, given.size), Term{copy, given.size};
    Index size = 0;
    for (Index at = 0; at < given.size;) {
      const auto [classes, width] = character_at(given, at);
      for (int i = 0; i < width; ++i) copy[size + i] = given.bytes[at++];
      size += classes & kMark ? 0 : width;
    }
    return {copy, size};
  }

  // Calls visit(run, characters) for each longest run of characters whose class under `mask` is `wanted`.
  template <class Visit>
  void for_each_run(Term source, uint8_t mask, uint8_t wanted, Visit visit) {
    for (Index at = 0; at < source.size;) {
      const Index begin = at;
      Index characters = 0;
      Character next{};
      for (; at < source.size && ((next = character_at(source, at)).classes & mask) == wanted;
           at += next.width)
        ++characters;
      if (characters) visit(Term{source.bytes + begin, at - begin}, characters);
      at += next.width;
    }
  }

  UXL_INLINE void append(Term word) {
    uint8_t* const to = &text_[end_];
    word.size <= kSlack ? std::memcpy(to, word.bytes, kSlack) : std::memcpy(to, word.bytes, word.size);
    to[word.size] = ' ', end_ += word.size + 1;
  }

  UXL_INLINE void add_word(Term word) {
    if (has_stop_words_ && stop_words_.column(word, TermTable::key_of(word)) != Lookup::kAbsent) return;
    starts_.push_back(end_), append(word);
  }

  void find_words(Term source) {
    for_each_run(source, kWord, kWord, [&](Term word, Index characters) {
      if (characters >= shortest_word_) add_word(word);
    });
  }

  void take_words(const nb::list& words) {
    joined_.clear(), ends_.clear();
    for (nb::handle word : words) {
      Py_ssize_t size;
      const char* bytes = PyUnicode_AsUTF8AndSize(word.ptr(), &size);
      if (bytes)
        joined_.insert(joined_.end(), bytes, bytes + size);
      else  // it holds a surrogate
        PyErr_Clear(), append_utf8(word, joined_);
      ends_.push_back(joined_.size());
    }
    joined_.resize(joined_.size() + kSlack), text_.reserve(joined_.size() + ends_.size());
    Index begin = 0;
    for (Index end : ends_) add_word({&joined_[begin], end - begin}), begin = end;
  }

  // Two or more white characters become one space. Returns the number of characters.
  Index reduce_spaces(Term source) {
    uint8_t* const text = text_.data();
    Index count = 0, end = 0, space = -1;  // where the last character is, if it is white
    for (Index at = 0; at < source.size;) {
      const auto [classes, width] = character_at(source, at);
      if (classes & kSpace && space >= 0) {
        text[space] = ' ', end = space + 1;
      } else {
        std::memcpy(text + end, source.bytes + at, 4);
        space = classes & kSpace ? end : -1, end += width, ++count;
      }
      at += width;
    }
    end_ = end;
    return count;
  }

  template <class Visit>
  void word_grams(Visit visit) {
    const Index words = starts_.size();
    starts_.push_back(end_);
    for (Index n = lowest_; n <= std::min(highest_, words); ++n)
      for (Index i = 0; i + n <= words; ++i) visit(Term{&text_[starts_[i]], starts_[i + n] - 1 - starts_[i]});
  }

  // The span has at least n characters.
  template <class Visit>
  void character_grams(Index begin, Index end, Index n, Visit visit) {
    const uint8_t* const text = text_.data();
    Index stop = begin;
    while (--n) stop += width_of(text[stop]);
    for (; stop < end; begin += width_of(text[begin])) {
      stop += width_of(text[stop]);
      visit(Term{text + begin, stop - begin});
    }
  }

  const int unit_;
  const Index lowest_, highest_, shortest_word_;
  const bool drops_marks_;
  bool has_stop_words_;
  const nb::handle classify_;
  uint8_t* const classes_;
  Lookup stop_words_;
  Buffer<uint8_t> source_, text_;
  Index end_ = 0;
  std::vector<Index> starts_, ends_;
  std::vector<uint8_t> joined_;
};

}  // namespace uxl::text
