// The latest parts of C++20 that the kernels use. A compiler that refuses this gets the pure-Python install.
#include <algorithm>
#include <bit>
#include <numbers>
#include <ranges>
#include <span>
#include <utility>

typedef float Lanes __attribute__((vector_size(16)));

int main() {
  const auto [low, high] = std::pair(0, 4);
  const auto is_low = [&](int step) { return step < high / 2; };
  const auto steps = std::views::iota(low, high);
  const Lanes lanes{std::numbers::pi_v<float>};
  return *std::ranges::partition_point(steps, is_low) + std::bit_cast<int>((lanes < 1 ? lanes : -lanes)[0]);
}
