// Takes the top off a binary heap, and leaves equal entries where scikit-learn's own C++ library would.
// The hole at the top sinks to a leaf along the larger children, and the last entry rises from there.
#pragma once

#include <algorithm>
#include <vector>

namespace uxl::trees {

// Of two equal children, libstdc++ and Microsoft's library promote the right one, and libc++ the left.
// scikit-learn is built with libc++ on macOS alone, whichever library this module has.
template <class T, class Less>
void pop_heap_as_stock(std::vector<T>& heap, Less less) {
#if defined(__APPLE__)
  std::pop_heap(heap.begin(), heap.end(), less);
#else
  const size_t size = heap.size() - 1;
  const T top = heap.front();
  size_t hole = 0;
  for (size_t child; (child = 2 * hole + 1) < size; hole = child) {
    child += child + 1 < size && !less(heap[child + 1], heap[child]);
    heap[hole] = heap[child];
  }
  heap[hole] = heap.back();
  std::push_heap(heap.begin(), heap.begin() + hole + 1, less);
  heap.back() = top;
#endif
}

}  // namespace uxl::trees
