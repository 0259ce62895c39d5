//===- Tiles.h - A step's work, divided among threads -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_TILES_H
#define TUNE_LIB_RUNTIME_TILES_H

#include <cstdint>

namespace tune::rt {

struct Range {
  int64_t begin = 0, end = 0;

  int64_t size() const { return end - begin; }
  /// The `index`-th of `parts` nearly equal parts.
  Range part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts,
            begin + size() * (index + 1) / parts};
  }
  /// The same share of `to` items as this is of `from`.
  Range scaled(int64_t from, int64_t to) const {
    return {begin * to / from, end * to / from};
  }
  bool operator==(const Range &) const = default;
};

/// A grid of units that can be computed in any order. In a layer with weights,
/// columns are panels of output channels.
struct Work {
  int64_t rows = 1, columns = 1;
  /// The most rows in a tile, or 0 if any number is as good.
  int64_t bandRows = 0;
  /// What all rows read between them, and all columns.
  int64_t rowBytes = 0, columnBytes = 0;
};

struct Tile {
  Range rows, columns;
  /// Of this thread's previous tile in the step. What that left in the thread's
  /// scratch memory is still there.
  Range lastRows = {-1, -1};
  int thread = 0;

  /// Whether this thread did not just compute the row before `row`.
  bool startsAnewAt(int64_t row) const {
    return row == rows.begin && row != lastRows.end;
  }
};

/// The `split` parameter: the axis to divide further, if either gives even
/// shares.
enum class Split : uint8_t { None, Rows, Channels };

/// One block of the grid for each thread, so that a thread mostly reads the
/// rows that it wrote in the step before. A block is a few tiles, so that
/// another thread can take over its end.
struct Tiles {
  Tiles() = default;
  Tiles(const Work &work, int mostThreads, Split split);

  int threads() const { return rowBlocks * columnBlocks; }
  int perBlock() const { return bands * strips; }
  /// It may be empty.
  Tile at(int block, int index) const {
    return {
        rows.part(block / columnBlocks, rowBlocks).part(index / strips, bands),
        columns.part(block % columnBlocks, columnBlocks)
            .part(index % strips, strips)};
  }

  Range rows, columns;
  int rowBlocks = 1, columnBlocks = 1;
  /// Tiles down and across a block.
  int bands = 1, strips = 1;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_TILES_H
