//===- Tiles.cpp - A step's work, divided among threads -------------------===//

#include "Tiles.h"

#include "Memory.h"

#include <algorithm>

namespace tune::rt {

Tiles::Tiles(const Work &work, int mostThreads, Split split)
    : rows{0, work.rows}, columns{0, work.columns} {
  // Seven rows among eight threads still count as even.
  const double even = 1.15 * work.rows * work.columns / mostThreads;
  auto cost = [&](int down, int across) {
    double largest = divideUp(work.rows, down) * divideUp(work.columns, across);
    return std::tuple(std::max(largest, even),
                      split == Split::Channels ? down > across : across > down,
                      work.rowBytes / down + work.columnBytes / across);
  };
  for (int down = std::min<int64_t>(work.rows, mostThreads); down > 0; --down) {
    int across = std::min<int64_t>(work.columns, mostThreads / down);
    if (cost(down, across) < cost(rowBlocks, columnBlocks)) {
      rowBlocks = down;
      columnBlocks = across;
    }
  }
  if (threads() == 1)
    return;
  constexpr int64_t pieces = 4;
  int64_t height = divideUp(work.rows, rowBlocks);
  bands = work.bandRows > 0 ? divideUp(height, work.bandRows)
                            : std::min(height, pieces);
  strips = std::min(work.columns / columnBlocks, divideUp(pieces, bands));
}

} // namespace tune::rt
