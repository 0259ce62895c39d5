//===- ArenaLayout.cpp - Placing buffers by lifetime ----------------------===//

#include "ArenaLayout.h"

#include "Memory.h"

#include <algorithm>
#include <numeric>

namespace tune::rt {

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
  std::vector<std::vector<size_t>> placedAtStep;
  for (size_t index : order) {
    const Lifetime &buffer = buffers[index];
    placedAtStep.resize(std::max(placedAtStep.size(), buffer.last + 1));
    std::vector<std::pair<size_t, size_t>> taken;
    for (size_t step = buffer.first; step <= buffer.last; ++step) {
      for (size_t other : placedAtStep[step])
        if (step == std::max(buffer.first, buffers[other].first))
          taken.emplace_back(layout.offsets[other], endOf(other));
      placedAtStep[step].push_back(index);
    }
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
