// The two halves of a Lloyd step that rounds as scikit-learn's does. screen.cpp and sums_strict.cpp describe
// them.
#pragma once

#include "runtime/module.hpp"

namespace uxl {

template <class T>
bool screen_step(Strided<T> X, In<T> origin, In<T, 2> before, In<T, 2> after, double rate,
                 Out<int32_t> labels, Out<T> margins, Out<uint8_t> doubtful, int threads);

template <class T>
Index ordered_sums(In<T, 2> X, In<T> weights, In<T> origin, In<int32_t> labels, In<int64_t> edges,
                   Out<int32_t> summed, Out<T, 3> sums, int threads);

}  // namespace uxl
