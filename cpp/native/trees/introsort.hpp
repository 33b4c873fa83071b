// Sorts and partitions that leave rows in the very order that scikit-learn's do, equal values included.
// Values and row numbers are two arrays, each of which can be read for kSlack entries past its end.
#pragma once

#include "runtime/team.hpp"
#include "trees/three_way.hpp"

namespace uxl::trees {

// `Introsort` of _operations/trees.py.
struct Introsort {
  Index longest_inserted;
  bool natural_log;

  bool operator==(const Introsort&) const = default;
};

class RowSorter {
 public:
  // With a team, a long segment is shared out.
  void sort(const Segment& rows, Introsort rules, Team* team);

  // Puts the rows whose values are at most `cut` first, and counts them. The values are left in no order.
  Index partition(const Segment& rows, float cut);

 private:
  struct Task {
    Segment rows;
    Index depth;  // the partitions that are left before heapsort takes over
  };

  // One thread's share of a sort, and its memory.
  class Worker {
   public:
    void reserve(Index count);
    // Given `deferred`, it only partitions, and lists the segments of at most `longest_deferred` rows there.
    void sort(Task task, Index longest_inserted, Index longest_deferred, std::vector<Task>* deferred);
    Index partition(const Segment& rows, float cut);

   private:
    void sort_by_levels(const Task& whole, Index longest_inserted);
    Middle partition_once(const Task& task);

    Segment spare_{};
    Buffer<float> values_;
    Buffer<uint32_t> ids_, queue_;
    Buffer<int64_t> heap_;
    Buffer<Task> tasks_;
    Buffer<Segment> inserted_;
  };

  std::vector<Worker> workers_ = std::vector<Worker>(1);
};

}  // namespace uxl::trees
