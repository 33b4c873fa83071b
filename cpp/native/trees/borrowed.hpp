// Trees as Python holds them: a list with an array of records for each, which is read where it lies.
// The repacked trees can be kept for the next call, in a list that the caller owns.
#pragma once

#include <deque>

#include "runtime/module.hpp"
#include "trees/walkers.hpp"

namespace uxl::trees {

// The memory of contiguous arrays. The buffer protocol, unlike nanobind's arrays, admits records.
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    for (Py_buffer& view : views_) PyBuffer_Release(&view);
  }

  size_t item_size(nb::handle array) { return borrow(array).itemsize; }

  template <class T>
  std::pair<const T*, Index> items(nb::handle array) {
    const Py_buffer& view = borrow(array);
    require(view.itemsize == sizeof(T) && reinterpret_cast<uintptr_t>(view.buf) % alignof(T) == 0,
            "a tree's array has the wrong type or alignment");
    return {static_cast<const T*>(view.buf), view.len / sizeof(T)};
  }

  template <class Record>
  std::vector<Tree<Record>> trees(const nb::list& arrays) {
    std::vector<Tree<Record>> found;
    found.reserve(arrays.size());
    for (nb::handle array : arrays) {
      const auto [nodes, count] = items<Record>(array);
      if (count == 0 || count > INT32_MAX) damaged(found.size(), "it has no nodes, or too many");
      found.push_back({nodes, count});
    }
    return found;
  }

 private:
  const Py_buffer& borrow(nb::handle array) {
    Py_buffer& view = views_.emplace_back();
    if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
    return view;
  }

  std::deque<Py_buffer> views_;
};

template <class Record>
struct Repacked {
  // The one in `memo`, which is a list of None to begin with. An empty list gives a null pointer.
  static Repacked* kept_in(nb::list memo, const std::vector<Tree<Record>>& trees, Index columns) {
    static const std::string kind = "trees of " + std::to_string(sizeof(Record));
    if (memo.size() == 0) return nullptr;
    if (nb::handle(memo[0]).is_none())
      memo[0] = nb::capsule(new Repacked, kind.c_str(),
                            [](void* own) noexcept { delete static_cast<Repacked*>(own); });
    const nb::object held = memo[0];
    require(PyCapsule_IsValid(held.ptr(), kind.c_str()), "the memo is for another kind of tree");
    auto* own = static_cast<Repacked*>(PyCapsule_GetPointer(held.ptr(), kind.c_str()));
    const auto same = [](const auto& a, const auto& b) { return a.nodes == b.nodes && a.count == b.count; };
    if (own->columns != columns || !std::ranges::equal(own->sources, trees, same))
      *own = {std::vector<CompactTree<Record>>(trees.size()), std::vector<uint8_t>(trees.size()), trees,
              columns};
    return own;
  }

  std::vector<CompactTree<Record>> trees;
  std::vector<uint8_t> is_packed;
  std::vector<Tree<Record>> sources;
  Index columns = 0;
};

}  // namespace uxl::trees
