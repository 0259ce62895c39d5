//===- BlockMatmul.cpp - Matmul with weights in blocks --------------------===//
//
// Parameter: `rows`, of a band that is scaled at once and meets every panel.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/RowScaler.h"
#include "Routines/Variants.h"
#include "Routines/WeightedStep.h"
#include "tune/Runtime/Blocks.h"

#include <cstring>

namespace tune::rt {
namespace {

static_assert(sizeof(RowBlock::steps) == blockLength);

/// As BlockGemmArgs says.
class BlockPacking final : public Packing {
public:
  using Packing::Packing;

  const int64_t bits = infoOf(precision).blockBits,
                blocks = groupInputs / blockLength;

  int64_t blockBytes(int64_t width) const {
    return (1 + vectors * width) * vectorBytes();
  }

private:
  size_t weightBytes() const override {
    return divideUp(channels, panelWidth()) * blocks * blockBytes(bits);
  }

  void packWeights(const Tensor &source, char *packed) const override {
    const uint8_t *from = source.values<uint8_t>().data();
    const int64_t stride = vectors * vectorBytes();
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t place = channel % panelWidth();
      char *to = packed + channel / panelWidth() * blocks * blockBytes(bits);
      char *scale =
          to + place % kernels->lanes * wordBytes + place / kernels->lanes * 2;
      to += vectorBytes() + place * wordBytes;
      for (int64_t i = 0; i < blocks; ++i) {
        const WeightBlock block = WeightBlock::read(from, bits);
        std::memcpy(scale, &block.scale, 2);
        const std::array planes = toPlanes(block);
        for (int64_t plane = 0; plane < bits; ++plane)
          std::memcpy(to + plane * stride, &planes[plane], wordBytes);
        from += WeightBlock::bytes(bits);
        to += blockBytes(bits);
        scale += blockBytes(bits);
      }
    }
  }

  std::array<uint32_t, 8> toPlanes(const WeightBlock &block) const {
    constexpr uint32_t ones = 0x01010101;
    auto words = std::bit_cast<std::array<uint32_t, 8>>(block.steps);
    for (uint32_t &word : words)
      word = (word ^ ones << (bits - 1)) & ones * ((1 << bits) - 1);
    if (bits == 8)
      return words;
    std::array<uint32_t, 8> planes = {};
    for (int word = 0; word < 8; ++word) {
      const int64_t at = word * (bits - 4);
      planes[word / 2] |= (words[word] & ones * 15) << word % 2 * 4;
      planes[4 + at / 8] |= (words[word] >> 4 & ones * 15) << at % 8;
    }
    return planes;
  }
};

class BlockStep final : public WeightedStep {
public:
  BlockStep(const Site &site, const BlockPacking &packing,
            const Parameters &parameters)
      : WeightedStep(site, packing), packing(packing),
        scaler(site, packing, bandRows = readBandRows(parameters)) {
    panelCount = divideUp(window.outputChannels, packing.panelWidth());
    panelOffset = roundUp(scaler.scratchBytes, cacheLine);
    scratchBytes = panelOffset + packing.blocks * packing.blockBytes(8);
  }

private:
  int64_t readBandRows(const Parameters &parameters) const {
    // Tall bands unpack each panel seldom, and still fit a second-level cache.
    const int64_t rows = window.y.output,
                  most = std::max<int64_t>((400 << 10) / window.depth(), 12);
    return readParameter(parameters, "rows",
                         roundUp(divideUp(rows, divideUp(rows, most)), 12), 1,
                         rows);
  }

  void computeBand(const Band &band) const override {
    if (!band.isStaged)
      scaler.stage(band);
    kernels.blockGemm({.input = reinterpret_cast<RowBlock *>(band.scratch),
                       .rows = band.end - band.begin,
                       .blocks = packing.blocks,
                       .bits = static_cast<int>(packing.bits),
                       .weights = weights,
                       .firstPanel = band.panels.begin,
                       .endPanel = band.panels.end,
                       .scratch = band.scratch + panelOffset,
                       .epilogue = epilogueFor(band)});
  }

  const BlockPacking &packing;
  RowScaler scaler;
  int64_t panelOffset;
};

} // namespace

const Variant blocksVariant = {
    .name = "blocks",
    .applies =
        [](const Site &site) {
          return site.layer().op.is(OpKind::MatMul) &&
                 site.precision().blockBits > 0;
        },
    .format =
        [](const Site &site, const Parameters &) {
          return formatAs<BlockPacking, BlockStep>(
              site, kernelsFor(site.target.isa).floats, BlockGemmArgs::vectors);
        },
    .parameters = {{{"rows"}}},
    .mostSplit = Split::Channels};

} // namespace tune::rt
