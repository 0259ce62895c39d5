//===- Direct.cpp - Conv and matmul as one matrix product -----------------===//
//
// Parameters: `vectors` (the width of the register tile), `rows` (of a band,
// over which each panel of weights is reused) and `split`.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Staging.h"
#include "Routines/WeightedStep.h"

#include <cstring>

namespace tune::rt {
namespace {

const DotKernels &dotOf(const Site &site) {
  return dotKernelsFor(site.target.isa, site.layer().precision);
}

std::vector<int64_t> widthsOf(const Site &site) {
  return tileWidths(dotOf(site), kernelsFor(site.target.isa).lanes,
                    windowOf(site).groupOutputs());
}

std::vector<int64_t> heightsOf(const Site &site) {
  Window window = windowOf(site);
  // A band's input is read for every panel, and its output lines fill slowly.
  int64_t inputBytes = window.x.output * window.inputChannels * wordBytes /
                       dotOf(site).depth *
                       std::min(window.y.taps, window.y.stride) *
                       std::min(window.x.taps, window.x.stride);
  return bandHeights(window.y.output, inputBytes + window.x.output * cacheLine);
}

class DirectStep final : public WeightedStep {
public:
  DirectStep(const Site &site, const Parameters &parameters)
      : WeightedStep(site, dotOf(site), parameters, Split::Channels),
        staging(window, window.x.output, kernels, dot.depth, inputZeroPoint),
        vectors(readParameter(parameters, "vectors", widthsOf(site).front(), 1,
                              dot.gemmVectors)) {
    const WindowAxis &y = window.y, &x = window.x;
    bandRows =
        readParameter(parameters, "rows", heightsOf(site).front(), 1, y.output);

    // The taps of a kernel row lie side by side, unless something is between.
    int64_t runTaps = window.groups == 1 && x.dilation == 1 ? x.taps : 1;
    runLength = runTaps * window.groupInputs();
    runWords = divideUp(runLength, dot.depth);
    // A run's last word may reach past the input's end, but not past the slack.
    readsInPlace = dot.depth != 2 && runLength % dot.depth == 0 &&
                   !y.readsPadding() && !x.readsPadding();

    int64_t pixelBytes = staging.pixelBytes;
    int64_t rowBytes = readsInPlace ? inputRowBytes : staging.rowBytes;
    for (int64_t i = 0; i < y.taps; ++i)
      for (int64_t j = 0; j < x.taps; j += runTaps)
        runOffsets.push_back(i * y.dilation * rowBytes +
                             j * x.dilation * pixelBytes);
    int64_t strideY = readsInPlace ? y.stride : staging.strideY;
    int64_t strideX = readsInPlace ? x.stride : staging.strideX;
    for (int64_t i = 0; i < bandRows; ++i)
      for (int64_t j = 0; j < x.output; ++j)
        pixelOffsets.push_back(i * strideY * rowBytes +
                               j * strideX * pixelBytes);
  }

  size_t scratchBytes() const override {
    return readsInPlace ? 0 : staging.bytesFor(bandRows);
  }

private:
  /// The weights of one vector of channels.
  int64_t columnBytes() const {
    return std::ssize(runOffsets) * runWords * vectorBytes;
  }
  int64_t groupBytes() const {
    return divideUp(window.groupOutputs(), kernels.lanes) * columnBytes();
  }
  size_t weightBytes() const override { return window.groups * groupBytes(); }

  template <typename From, typename To>
  void packPanel(const From *from, To *to, int64_t channels) const {
    constexpr int64_t depth = wordBytes / sizeof(To);
    int64_t width = roundUp(channels, kernels.lanes), stride = window.depth();
    for (size_t run = 0; run < runOffsets.size(); ++run, from += runLength) {
      for (int64_t at = 0; at < runLength; at += depth, to += width * depth) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          const From *word = from + channel * stride + at;
          if (at + depth <= runLength)
            std::copy_n(word, depth, to + channel * depth);
          else
            std::copy_n(word, runLength - at, to + channel * depth);
        }
      }
    }
  }

  void packWeights(const Tensor &source, char *packed) const override {
    int64_t count = window.groupOutputs(), width = vectors * kernels.lanes;
    for (int64_t group = 0; group < window.groups; ++group) {
      for (int64_t first = 0; first < count; first += width) {
        char *panel = packed + group * groupBytes() +
                      first / kernels.lanes * columnBytes();
        withElementTypes(source, panel, [&](const auto *from, auto *to) {
          packPanel(from + (group * count + first) * window.depth(), to,
                    std::min(width, count - first));
        });
      }
    }
  }

  void computeBand(const Band &band) const override {
    int64_t count = window.groupOutputs(), width = vectors * kernels.lanes;
    int64_t groupPanels = divideUp(count, width);
    Share panels(window.groups * groupPanels, band.part, band.parts);
    if (panels.size() == 0)
      return;

    const char *input = band.scratch;
    if (readsInPlace)
      input = band.input +
              (window.y.start(band.begin) - band.firstInputRow) * inputRowBytes;
    else
      staging.stage(band, band.end - band.begin);

    GemmArgs args = {.pixelOffsets = pixelOffsets.data(),
                     .runOffsets = runOffsets.data(),
                     .pixels = (band.end - band.begin) * window.x.output,
                     .runs = std::ssize(runOffsets),
                     .runWords = runWords,
                     .vectors = vectors,
                     .epilogue = epilogueFor(band)};
    for (int64_t group = panels.begin / groupPanels;
         group * groupPanels < panels.end; ++group) {
      int64_t base = group * groupPanels;
      int64_t first = std::max<int64_t>(panels.begin - base, 0) * width;
      args.input = input + group * window.groupInputs() * staging.elementBytes;
      args.weights = weights + group * groupBytes() +
                     first / kernels.lanes * columnBytes();
      args.firstChannel = group * count + first;
      args.channels = std::min((panels.end - base) * width, count) - first;
      dot.gemm(args);
    }
  }

  Staging staging;
  int vectors;
  /// Elements and words in each run.
  int64_t runLength, runWords;
  bool readsInPlace;
  std::vector<int64_t> runOffsets, pixelOffsets;
};

std::vector<Parameters> candidates(const Site &site) {
  std::vector<Parameters> all;
  for (int64_t vectors : widthsOf(site))
    for (int64_t rows : heightsOf(site))
      all.push_back({{"vectors", vectors}, {"rows", rows}});
  return withSplits(site, std::move(all), Split::Channels);
}

} // namespace

std::unique_ptr<ImageStep> createDirectStep(const Site &site,
                                            const Parameters &parameters) {
  return std::make_unique<DirectStep>(site, parameters);
}

const Variant directVariant = {.name = "direct",
                               .applies =
                                   [](const Site &site) {
                                     return hasWeights(site) &&
                                            !depthwiseVariant.applies(site);
                                   },
                               .create = createAs<DirectStep>,
                               .candidates = candidates};

} // namespace tune::rt
