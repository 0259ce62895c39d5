//===- ArenaLayout.cpp - Placing buffers by lifetime ----------------------===//

#include "ArenaLayout.h"

#include "Memory.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tune::rt {
namespace {

/// Finds overlaps in a time that does not depend on how long buffers live. The
/// steps of an unrolled loop leave thousands that live to its end.
class LifetimeIndex {
public:
  explicit LifetimeIndex(size_t steps) : steps(steps), covering(2 * steps) {}

  void add(const Lifetime &life, size_t index) {
    starting.emplace(life.first, index);
    for (size_t low = steps + life.first, high = steps + life.last + 1;
         low < high; low /= 2, high /= 2) {
      if (low % 2 == 1)
        covering[low++].push_back(index);
      if (high % 2 == 1)
        covering[--high].push_back(index);
    }
  }

  /// Those that are alive at its first step, and those that start later in it.
  template <typename Visit>
  void forEachOverlap(const Lifetime &life, const Visit &visit) const {
    for (size_t node = steps + life.first; node > 0; node /= 2)
      for (size_t index : covering[node])
        visit(index);
    for (auto next = starting.upper_bound(life.first);
         next != starting.end() && next->first <= life.last; ++next)
      visit(next->second);
  }

private:
  size_t steps;
  /// A segment tree: node n has the children 2n and 2n + 1, and step s is the
  /// leaf `steps` + s.
  std::vector<std::vector<size_t>> covering;
  std::multimap<size_t, size_t> starting;
};

} // namespace

// Largest first, each at the lowest offset that is free for its whole life.
ArenaLayout layOutArena(std::span<const Lifetime> buffers) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(buffers[b].bytes, a) < std::pair(buffers[a].bytes, b);
  });

  ArenaLayout layout;
  layout.offsets.resize(buffers.size());
  auto endOf = [&](size_t index) -> size_t {
    return layout.offsets[index] + roundUp(buffers[index].bytes, cacheLine);
  };
  size_t steps = 0;
  for (const Lifetime &buffer : buffers)
    steps = std::max(steps, buffer.last + 1);
  LifetimeIndex placed(steps);
  for (size_t index : order) {
    const Lifetime &buffer = buffers[index];
    std::vector<std::pair<size_t, size_t>> taken;
    placed.forEachOverlap(buffer, [&](size_t other) {
      taken.emplace_back(layout.offsets[other], endOf(other));
    });
    placed.add(buffer, index);
    std::sort(taken.begin(), taken.end());
    for (auto [begin, end] : taken) {
      if (endOf(index) <= begin)
        break;
      layout.offsets[index] = std::max(layout.offsets[index], end);
    }
    layout.bytes = std::max(layout.bytes, endOf(index));
  }
  return layout;
}

} // namespace tune::rt
