//===- Blocks.h - Weights of a few bits, in blocks --------------*- C++ -*-===//
//
// A row is stored as bytes, block after block. A block is its scale as
// bfloat16, and then `blockLength` unsigned fields, from the lowest bit of the
// first byte on. A weight is its field less 2^(bits - 1), times the scale.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_BLOCKS_H
#define TUNE_RUNTIME_BLOCKS_H

#include "tune/Runtime/ShortFloat.h"

#include <array>

namespace tune::rt {

constexpr int64_t blockLength = 32;

struct WeightBlock {
  static constexpr int64_t bytes(int64_t bits) {
    return 2 + blockLength * bits / 8;
  }

  static WeightBlock read(const uint8_t *from, int64_t bits);
  void write(uint8_t *to, int64_t bits) const;

  uint16_t scale = 0;
  /// From -2^(bits - 1) up to 2^(bits - 1) - 1.
  std::array<int8_t, blockLength> steps = {};
};

/// The weights in a row of so many bytes, which with 0 bits are not in blocks.
constexpr int64_t countWeights(int64_t bytes, int64_t bits) {
  return bits == 0 ? bytes : bytes / WeightBlock::bytes(bits) * blockLength;
}

/// The real values of whole blocks.
void widenBlocks(const uint8_t *from, int64_t bits, std::span<float> to);

} // namespace tune::rt

#endif // TUNE_RUNTIME_BLOCKS_H
