//===- Dynamic.cpp - Matmul whose rows are scaled to u8 as they are read --===//
//
// Parameters: `vectors` (the width of the register tile), `rows` (that are
// scaled together, and share each panel of weights) and `split`.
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
  return tileWidths(dotFor(site), kernelsFor(site.target.isa).lanes,
                    site.operand(1).shape[0]);
}

std::vector<int64_t> tileRowsOf(const Site &site) {
  Window window = windowOf(site);
  return bandHeights(window.y.output,
                     window.depth() * wordBytes / dotFor(site).depth +
                         4 * cacheLine);
}

class DynamicStep final : public ImageStep {
public:
  DynamicStep(const Site &site, const Parameters &parameters)
      : ImageStep(site, windowOf(site), parameters, Split::Channels),
        kernels(kernelsFor(site.target.isa)), dot(dotFor(site)),
        vectors(readParameter(parameters, "vectors",
                              tileVectorsOf(site).front(), 1, dot.gemmVectors)),
        words(divideUp(window.depth(), dot.depth)),
        width(vectors * kernels.lanes),
        // An odd number of cache lines apart, rows fall in different sets.
        rowStride(roundUp(words * wordBytes, cacheLine) | cacheLine),
        arrayBytes(roundUp((window.outputChannels + kernels.lanes) * wordBytes,
                           cacheLine)),
        stage(outputStageOf(site)), residual(site.layer().inputs[3]) {
    bandRows = readParameter(parameters, "rows", tileRowsOf(site).front(), 1,
                             window.y.output);
  }

  /// Bias, weight scales and weight sums, then the panels.
  size_t packedBytes() const override {
    return panelOffset(roundUp(window.outputChannels, kernels.lanes));
  }

  std::string packingLayout() const override {
    return concat("dynamic ", vectors);
  }

  void pack(const Site &site, std::byte *to) const override {
    const Tensor &source = site.operand(1);
    if (const Tensor *bias = site.optionalOperand(2))
      std::memcpy(to, bias->data.get(), bias->byteSize());
    int64_t count = window.outputChannels, depth = window.depth();
    for (int64_t channel = 0; channel < count; ++channel) {
      reinterpret_cast<float *>(to + arrayBytes)[channel] =
          source.quantization.scale(channel);
      reinterpret_cast<int32_t *>(to + 2 * arrayBytes)[channel] =
          sumOfChannel(source, channel);
    }
    for (int64_t first = 0; first < count; first += width)
      packPanel(kernels, dot, source, first * depth,
                std::min(width, count - first), depth,
                reinterpret_cast<char *>(to + panelOffset(first)));
  }

  void attach(const std::byte *bytes) override {
    packed = reinterpret_cast<const char *>(bytes);
  }

  /// The scaled rows, the sums of a panel, each row's scale, and one row of u8.
  size_t scratchBytes() const override {
    return bandRows * (rowStride + width * wordBytes + sizeof(RowScale)) +
           window.depth();
  }

private:
  int64_t panelOffset(int64_t channel) const {
    return 3 * arrayBytes + channel * words * wordBytes;
  }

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
    char *sums = band.scratch + rows * rowStride;
    auto *scales =
        reinterpret_cast<RowScale *>(sums + rows * width * wordBytes);
    const char *input =
        band.input + (band.begin - band.firstInputRow) * inputRowBytes;
    for (int64_t row = 0; row < rows && !band.isStaged; ++row) {
      scales[row] =
          stageRow(reinterpret_cast<const float *>(input + row * inputRowBytes),
                   band.scratch + row * rowStride,
                   reinterpret_cast<char *>(scales + rows));
      if (std::isnan(scales[row].scale))
        band.workspace.metNan = true;
    }

    Epilogue epilogue = {
        .stage = stage,
        .bias = packed,
        .multipliers = reinterpret_cast<const float *>(packed + arrayBytes),
        .output = band.output,
        .channels = count};
    if (residual != noTensor)
      epilogue.residual =
          band.workspace.tensor<char>(residual) + band.begin * outputRowBytes;
    Share panels(divideUp(count, width), band.part, band.parts);
    for (int64_t first = panels.begin * width; first < panels.end * width;
         first += width) {
      int64_t channels = std::min(width, count - first);
      dot.batchGemm(
          {.input = band.scratch,
           .rowStride = rowStride,
           .count = 1,
           .rows = rows,
           .words = words,
           .weights = packed + panelOffset(first),
           .vectors = static_cast<int>(divideUp(channels, kernels.lanes)),
           .sums = sums});
      kernels.finishScaledRows(
          {sums, rows, first, channels, scales,
           reinterpret_cast<const int32_t *>(packed + 2 * arrayBytes),
           epilogue});
    }
  }

  const KernelTable &kernels;
  const DotKernels &dot;
  int vectors;
  /// Words in a row, and channels in a panel.
  int64_t words, width;
  int64_t rowStride, arrayBytes;
  OutputStage stage;
  TensorId residual;
  const char *packed = nullptr;
};

std::vector<Parameters> dynamicCandidates(const Site &site) {
  return withSplits(site, combine(tileVectorsOf(site), tileRowsOf(site)),
                    Split::Channels);
}

} // namespace

std::unique_ptr<ImageStep> createDynamicStep(const Site &site,
                                             const Parameters &parameters) {
  return std::make_unique<DynamicStep>(site, parameters);
}

const Variant dynamicVariant = {
    .name = "scaled",
    .applies = [](const Site &site) { return site.precision().scalesRows(); },
    .create = createAs<DynamicStep>,
    .candidates = dynamicCandidates};

} // namespace tune::rt
