//===- Blocks.cpp - Weights of a few bits, in blocks ----------------------===//

#include "tune/Runtime/Blocks.h"

#include <cstring>

namespace tune::rt {

// Eight fields take as many bytes as each has bits.
template <int Bits>
static void readSteps(const uint8_t *from, int8_t *to) {
  for (int group = 0; group < blockLength / 8; ++group) {
    uint64_t fields = 0;
    std::memcpy(&fields, from + group * Bits, Bits);
    for (int i = 0; i < 8; ++i)
      *to++ = static_cast<int8_t>((fields >> i * Bits & ((1 << Bits) - 1)) -
                                  (1 << (Bits - 1)));
  }
}

WeightBlock WeightBlock::read(const uint8_t *from, int64_t bits) {
  WeightBlock block;
  std::memcpy(&block.scale, from, 2);
  (bits == 4   ? readSteps<4>
   : bits == 5 ? readSteps<5>
   : bits == 6 ? readSteps<6>
               : readSteps<8>)(from + 2, block.steps.data());
  return block;
}

void WeightBlock::write(uint8_t *to, int64_t bits) const {
  std::memcpy(to, &scale, 2);
  for (int group = 0; group < blockLength / 8; ++group) {
    uint64_t fields = 0;
    for (int i = 0; i < 8; ++i)
      fields |= static_cast<uint64_t>(steps[8 * group + i] + (1 << (bits - 1)))
                << i * bits;
    std::memcpy(to + 2 + group * bits, &fields, bits);
  }
}

void widenBlocks(const uint8_t *from, int64_t bits, std::span<float> to) {
  for (auto next = to.begin(); next != to.end();
       from += WeightBlock::bytes(bits)) {
    const WeightBlock block = WeightBlock::read(from, bits);
    for (int8_t step : block.steps)
      *next++ = static_cast<float>(step) * widenBF16(block.scale);
  }
}

} // namespace tune::rt
