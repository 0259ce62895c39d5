//===- Memory.h - Aligned blocks for weights and arenas ---------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_MEMORY_H
#define TUNE_LIB_RUNTIME_MEMORY_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tune::rt {

constexpr int64_t cacheLine = 64;

constexpr int64_t divideUp(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return divideUp(value, multiple) * multiple;
}

/// A stride of an odd number of cache lines, so that rows fall in different
/// sets.
constexpr int64_t oddLines(int64_t bytes) {
  return roundUp(bytes, cacheLine) | cacheLine;
}

using Block = std::shared_ptr<std::byte>;

/// Zeroed memory that starts on a cache line. Large blocks ask for huge pages,
/// and go back to the system when they are freed.
Result<Block> allocateBlock(size_t bytes);

/// A block of each size. They lie side by side, so that those too small for
/// huge pages of their own share some, which is several times quicker to fill.
Result<std::vector<Block>> allocateBlocks(std::span<const size_t> sizes);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_MEMORY_H
