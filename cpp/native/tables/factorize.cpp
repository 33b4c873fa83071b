// Numbers a column's distinct values in the order of their first rows, through a hash table that grows.
// A value is a row of bytes, or a Python object, which is equal to another as it is in a set.
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
constexpr Index kRowsPerLook = 1 << 18;  // for Ctrl-C

// Reversible, so two short values are equal if their hashes are.
inline uint64_t mixed(uint64_t bits) { return (bits ^ bits >> 32) * kGolden; }

class Numbering {
 public:
  int32_t count() const { return count_; }

  // The code of the value with this hash for which `equals(code)` holds, or else the next one.
  template <class Equals>
  int32_t find(uint64_t hash, Equals equals) {
    size_t at = hash >> shift_;
    for (; slots_[at].code >= 0; at = (at + 1) & (slots_.size() - 1))
      if (slots_[at].hash == hash && equals(slots_[at].code)) return slots_[at].code;
    slots_[at] = {hash, count_};
    // A small table stays sparse, so that a search seldom takes a branch that was not foreseen.
    if (size_t(++count_) * (slots_.size() < kSparseSlots ? 8 : 2) > slots_.size()) grow();
    return count_ - 1;
  }

 private:
  static constexpr size_t kSparseSlots = 1 << 15;
  struct Slot {
    uint64_t hash = 0;
    int32_t code = -1;
  };

  void grow() {
    std::vector<Slot> old(4 * slots_.size());
    old.swap(slots_), shift_ -= 2;
    for (const Slot& slot : old) {
      if (slot.code < 0) continue;
      size_t at = slot.hash >> shift_;
      while (slots_[at].code >= 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(128);
  int shift_ = 64 - 7;
  int32_t count_ = 0;
};

void require_room(Index rows, const Out<int32_t>& codes, const Out<int64_t>& firsts) {
  require(rows < INT32_MAX, "the column is too long");
  require_shape(codes, "codes", rows), require_shape(firsts, "firsts", rows);
}

template <class Word>
uint64_t word_at(const uint8_t* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Returns the number of distinct rows. `firsts` gets the first place of each.
Index factorize_bytes(Strided<uint8_t> values, Out<int32_t> code_array, Out<int64_t> first_array) {
  const Matrix<uint8_t> X = matrix(values);
  require(X.cols <= 1 || X.col_stride == 1 || !X.rows, "a value's bytes must lie together");
  require_room(X.rows, code_array, first_array);
  int32_t* const codes = code_array.data();
  int64_t* const firsts = first_array.data();
  Team team(1);
  Numbering numbering;
  const auto number = [&](auto hash_of, bool compares) {
    for (Index row = 0; row < X.rows; ++row) {
      if (row % kRowsPerLook == 0) team.checkpoint();
      const int32_t next = numbering.count();
      codes[row] = numbering.find(hash_of(X.row(row)), [&](int32_t code) {
        return !compares || !std::memcmp(X.row(row), X.row(firsts[code]), X.cols);
      });
      if (codes[row] == next) firsts[next] = row;
    }
  };
  if (X.cols == 8) {
    number([](const uint8_t* bytes) { return mixed(word_at<uint64_t>(bytes)); }, false);
  } else if (X.cols == 4) {
    number([](const uint8_t* bytes) { return mixed(word_at<uint32_t>(bytes)); }, false);
  } else if (X.cols == 2) {
    number([](const uint8_t* bytes) { return mixed(word_at<uint16_t>(bytes)); }, false);
  } else if (X.cols == 1) {
    number([](const uint8_t* bytes) { return mixed(*bytes); }, false);
  } else {
    const auto hash_of = [&](const uint8_t* bytes) {
      uint64_t hash = 0, rest = 0;
      Index at = 0;
      for (; at + 8 <= X.cols; at += 8) hash = mixed(hash ^ word_at<uint64_t>(bytes + at));
      if (at + 4 <= X.cols) rest = word_at<uint32_t>(bytes + at), at += 4;
      for (; at < X.cols; ++at) rest = rest << 8 | bytes[at];
      return mixed(hash ^ rest);
    };
    number(hash_of, X.cols > 8);
  }
  return numbering.count();
}

struct Exported : Py_buffer {
  explicit Exported(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), this, PyBUF_RECORDS_RO)) throw nb::python_error();
  }
  ~Exported() { PyBuffer_Release(this); }
};

// Whether hashing it, and comparing it with its like, runs no Python code.
bool is_built_in(PyObject* value) {
  return PyUnicode_CheckExact(value) || PyFloat_CheckExact(value) || PyLong_CheckExact(value) ||
         value == Py_None;
}

// As above, for a vector of objects, of which all float NaN are one. It holds the GIL. Many columns hold a
// few objects many times, so those last seen are kept by address, until Python code may have freed one.
Index factorize_objects(nb::handle array, Out<int32_t> code_array, Out<int64_t> first_array) {
  const Exported view(array);
  require(view.ndim == 1 && view.format && !std::strcmp(view.format, "O"),
          "values must be objects in a vector");
  const Index rows = view.shape[0];
  require_room(rows, code_array, first_array);
  int32_t* const codes = code_array.data();
  const auto at = [&](Index row) {
    PyObject* address;
    std::memcpy(&address, static_cast<const char*>(view.buf) + row * view.strides[0], sizeof address);
    return address;
  };
  const int shift = 64 - std::clamp<int>(std::bit_width(size_t(rows)) - 2, 4, 13);
  std::vector<std::pair<PyObject*, int32_t>> seen;
  bool trusts_addresses = true;
  std::vector<nb::object> distinct;
  Numbering numbering;
  const nb::float_ nan(NAN);
  for (Index row = 0; row < rows; ++row) {
    if (row % kRowsPerLook == 0) {
      if (PyErr_CheckSignals()) throw nb::python_error();
      seen.assign(size_t(1) << (64 - shift), {});
    }
    __builtin_prefetch(at(std::min(row + 16, rows - 1)));
    PyObject* key = at(row);
    require(key, "a value is missing");
    auto& [address, code] = seen[reinterpret_cast<uintptr_t>(key) * kGolden >> shift];
    if (address != key || !trusts_addresses) {
      address = key;
      trusts_addresses &= is_built_in(key);
      const nb::object held = trusts_addresses ? nb::object() : nb::borrow(key);
      const bool is_text = PyUnicode_CheckExact(key);
      if (PyFloat_CheckExact(key) && std::isnan(PyFloat_AsDouble(key))) key = nan.ptr();
      const Py_hash_t hash = PyObject_Hash(key);
      if (hash == -1) throw nb::python_error();
      code = numbering.find(mixed(hash), [&](int32_t place) -> bool {
        PyObject* const other = distinct[place].ptr();
        if (is_text && PyUnicode_CheckExact(other)) return !PyUnicode_Compare(other, key);
        const int same = PyObject_RichCompareBool(other, key, Py_EQ);
        if (same < 0) throw nb::python_error();
        return same;
      });
      if (size_t(code) == distinct.size()) distinct.push_back(nb::borrow(key)), first_array(code) = row;
    }
    codes[row] = code;
  }
  return numbering.count();
}

const Binding binding([](nb::module_& module) {
  define(module, "factorize_bytes", factorize_bytes);
  define(module, "factorize_objects", factorize_objects);
});

}  // namespace
}  // namespace uxl
