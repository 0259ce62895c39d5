//===- Dynamic.cpp - Matmul whose rows are scaled to u8 as they are read --===//
//
// Parameters: `vectors` (the width of the register tile) and `rows` (that are
// scaled together, and share each panel of weights).
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Requantize.h"
#include "Routines/WeightedStep.h"

#include <cmath>
#include <cstring>

namespace tune::rt {
namespace {

std::vector<int64_t> tileVectorsOf(const Site &site) {
  return tileWidths(site, dotFor(site), site.operand(1).shape[0],
                    windowOf(site).y.output);
}

std::vector<int64_t> tileRowsOf(const Site &site) {
  Window window = windowOf(site);
  return bandHeights(window.y.output,
                     window.depth() * wordBytes / dotFor(site).depth +
                         4 * cacheLine);
}

/// The sum of each channel's weights, then the panels.
class DynamicPacking final : public Packing {
public:
  using Packing::Packing;

  int64_t panelOffset(int64_t channel) const {
    return arrayBytes() + channel * words * wordBytes;
  }

  /// In a row.
  const int64_t words = divideUp(groupInputs, dot->depth);

private:
  size_t weightBytes() const override {
    return panelOffset(roundUp(channels, kernels->lanes));
  }

  void packWeights(const Tensor &source, char *to) const override {
    for (int64_t channel = 0; channel < channels; ++channel)
      reinterpret_cast<int32_t *>(to)[channel] = sumOfChannel(source, channel);
    for (int64_t first = 0; first < channels; first += panelWidth())
      packPanel(source, first * depth(),
                std::min(panelWidth(), channels - first), depth(),
                to + panelOffset(first));
  }
};

class DynamicStep final : public WeightedStep {
public:
  DynamicStep(const Site &site, const DynamicPacking &packing,
              const Parameters &parameters)
      : WeightedStep(site, packing), packing(packing),
        width(packing.panelWidth()),
        rowStride(oddLines(packing.words * wordBytes)) {
    bandRows = readParameter(parameters, "rows", tileRowsOf(site).front(), 1,
                             window.y.output);
    panelCount = divideUp(window.outputChannels, width);
    // The scaled rows and their scales, which `joint` shares, and then a row of
    // u8 or the sums of a panel.
    sumsOffset = roundUp(bandRows * (rowStride + sizeof(RowScale)), cacheLine);
    scratchBytes =
        sumsOffset + std::max(bandRows * width * wordBytes, window.depth());
  }

private:
  /// What follows the row in its last word meets weights of 0.
  RowScale stageRow(const float *from, char *to, char *spare) const {
    RowScale scale = rowScaleFor(kernels.rowRange(from, window.depth()));
    auto low = static_cast<float>(-scale.zeroPoint);
    kernels.elementwise(
        {.kind = ElementwiseArgs::Divide,
         .reads = Element::F32,
         .a = {.data = reinterpret_cast<const char *>(from)},
         .b = {.data = reinterpret_cast<const char *>(&scale.scale),
               .isSplat = true},
         .rows = 1,
         .columns = window.depth(),
         .stage = {.low = low, .high = low + 255, .zeroPoint = scale.zeroPoint},
         .output = dot.depth == 2 ? spare : to});
    if (dot.depth == 2)
      kernels.widen(reinterpret_cast<uint8_t *>(spare),
                    reinterpret_cast<int16_t *>(to), window.depth());
    scale.zeroPoint -= dot.inputOffset;
    return scale;
  }

  void computeBand(const Band &band) const override {
    int64_t rows = band.end - band.begin, count = window.outputChannels;
    auto *scales =
        reinterpret_cast<RowScale *>(band.scratch + rows * rowStride);
    char *sums = band.scratch + sumsOffset;
    const char *input =
        band.input + (band.begin - band.firstInputRow) * inputRowBytes;
    for (int64_t row = 0; row < rows && !band.isStaged; ++row) {
      scales[row] =
          stageRow(reinterpret_cast<const float *>(input + row * inputRowBytes),
                   band.scratch + row * rowStride, sums);
      if (std::isnan(scales[row].scale))
        band.workspace.metNan = true;
    }

    Epilogue epilogue = epilogueFor(band);
    for (int64_t first = band.panels.begin * width;
         first < band.panels.end * width; first += width) {
      int64_t channels = std::min(width, count - first);
      dot.batchGemm(
          {.input = band.scratch,
           .rowStride = rowStride,
           .count = 1,
           .rows = rows,
           .words = packing.words,
           .weights = weights + packing.panelOffset(first),
           .vectors = static_cast<int>(divideUp(channels, kernels.lanes)),
           .sums = sums});
      kernels.finishScaledRows({sums, rows, first, channels, scales,
                                reinterpret_cast<const int32_t *>(weights),
                                epilogue});
    }
  }

  const DynamicPacking &packing;
  int64_t width, rowStride, sumsOffset;
};

Format dynamicFormat(const Site &site, const Parameters &parameters) {
  return formatAs<DynamicPacking, DynamicStep>(
      site, dotFor(site),
      readParameter(parameters, "vectors", tileVectorsOf(site).front(), 1,
                    dotFor(site).gemmVectors));
}

std::vector<Parameters> dynamicCandidates(const Site &site) {
  return combine(tileVectorsOf(site), tileRowsOf(site));
}

} // namespace

const Variant dynamicVariant = {
    .name = "scaled",
    .applies = [](const Site &site) { return site.precision().scalesRows(); },
    .format = dynamicFormat,
    .parameters = {{{"vectors", true}, {"rows"}}},
    .mostSplit = Split::Channels,
    .candidates = dynamicCandidates};

} // namespace tune::rt
