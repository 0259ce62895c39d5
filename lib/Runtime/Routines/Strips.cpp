//===- Strips.cpp - Depthwise 3x3 and 5x5 with their sums in registers ----===//
//
// A band is padded into scratch memory. At a stride of 2 each row is stored as
// its even pixels and then its odd ones, so that neighbouring outputs read
// neighbouring pixels. Parameters: `rows` (of a band) and `split`.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/WeightedStep.h"

#include <cstring>
#include <numeric>

namespace tune::rt {
namespace {

/// How an output row divides into strips.
struct StripLayout {
  explicit StripLayout(const Site &site)
      : channels(site.result().shape[3]),
        length(site.result().shape[2] * channels),
        width(dotFor(site).stripVectors * kernelsFor(site.target.isa).lanes),
        period(std::min(channels / std::gcd(channels, width), length / width)) {
  }

  int64_t patterns() const { return period + (length % width != 0); }
  int64_t channelAt(int64_t pattern, int64_t element) const {
    return ((pattern < period ? pattern * width : length - width) + element) %
           channels;
  }

  /// The elements of a pixel, of a row and of a strip.
  int64_t channels, length, width;
  /// The strips after which their channels repeat.
  int64_t period;
};

std::vector<int64_t> heightsOf(const Site &site) {
  Window window = windowOf(site);
  // Each band starts every strip anew, and reads some rows again.
  std::vector<int64_t> heights;
  for (int64_t most : {14, 7, 32})
    heights.push_back(
        divideUp(window.y.output, divideUp(window.y.output, most)));
  return heights;
}

class StripsStep final : public WeightedStep {
public:
  StripsStep(const Site &site, const Parameters &parameters)
      : WeightedStep(site, dotFor(site), parameters, Split::Rows), layout(site),
        pixelBytes(inputRowBytes / window.x.input),
        phasePixels(
            divideUp(window.x.extent(window.x.output), window.x.stride)),
        // An odd number of cache lines apart, rows fall in different sets.
        rowBytes(
            roundUp(window.x.stride * phasePixels * pixelBytes, cacheLine) |
            cacheLine),
        tapWords(divideUp(window.x.taps, dot.depth)),
        padPixel(pixelBytes, inputZeroPoint) {
    bandRows = readParameter(parameters, "rows", heightsOf(site).front(), 1,
                             window.y.output);
  }

  std::string packingLayout() const override {
    return concat("strips ", layout.period, " ", layout.patterns(), " ",
                  layout.channelAt(layout.period, 0));
  }

  size_t scratchBytes() const override {
    return (window.y.extent(bandRows) + 1) * rowBytes;
  }

private:
  int64_t stripBytes() const { return layout.width * wordBytes; }
  size_t weightBytes() const override {
    return layout.patterns() * (2 + window.y.taps * tapWords) * stripBytes();
  }

  void packWeights(const Tensor &source, char *packed) const override {
    Epilogue arrays = channelArraysBefore(packed);
    int64_t taps = window.x.taps;
    for (int64_t pattern = 0; pattern < layout.patterns(); ++pattern) {
      for (int element = 0; element < layout.width; ++element) {
        int64_t channel = layout.channelAt(pattern, element);
        char *word =
            packed + wordBytes * (dot.depth == 1
                                      ? element
                                      : stripPosition(element, kernels.lanes,
                                                      dot.stripVectors));
        std::memcpy(word, arrays.bias + channel * wordBytes, wordBytes);
        std::memcpy(word + stripBytes(), arrays.multipliers + channel,
                    wordBytes);
        withElementTypes(dot, source, word + 2 * stripBytes(),
                         [&](const auto *from, auto *to) {
                           from += channel * taps * taps;
                           for (int64_t row = 0; row < taps; ++row)
                             for (int64_t tap = 0; tap < taps; ++tap)
                               to[(row * tapWords + tap / dot.depth) *
                                      layout.width * dot.depth +
                                  tap % dot.depth] =
                                   *from++ - source.quantization.zeroPoint;
                         });
      }
      packed += weightBytes() / layout.patterns();
    }
  }

  /// The pixels of one phase of `rows` rows, with the padding beside them.
  void stagePhase(const char *from, char *to, int64_t rows,
                  int64_t phase) const {
    const WindowAxis &x = window.x;
    auto pixelsBefore = [&](int64_t column) {
      return std::min(
          divideUp(std::max<int64_t>(column + x.padBefore - phase, 0),
                   x.stride),
          phasePixels);
    };
    int64_t begin = pixelsBefore(0), end = pixelsBefore(x.input);
    for (int64_t pixel = 0; pixel < phasePixels; ++pixel) {
      if (pixel == begin && begin < end)
        pixel = end - 1;
      else
        kernels.copyLines({padPixel.data(), to + pixel * pixelBytes, rows,
                           pixelBytes, 0, rowBytes});
    }
    if (begin == end)
      return;
    from += (x.start(begin) + phase) * pixelBytes;
    to += begin * pixelBytes;
    if (x.stride == 1)
      return kernels.copyLines({from, to, rows, (end - begin) * pixelBytes,
                                inputRowBytes, rowBytes});
    for (int64_t row = 0; row < rows; ++row)
      kernels.copyLines({from + row * inputRowBytes, to + row * rowBytes,
                         end - begin, pixelBytes, x.stride * pixelBytes,
                         pixelBytes});
  }

  void stage(const Band &band) const {
    const WindowAxis &y = window.y;
    int64_t top = y.start(band.begin), rows = y.extent(band.end - band.begin);
    int64_t begin = std::clamp<int64_t>(-top, 0, rows);
    int64_t end = std::clamp<int64_t>(y.input - top, begin, rows);
    std::memset(band.scratch, inputZeroPoint, begin * rowBytes);
    std::memset(band.scratch + end * rowBytes, inputZeroPoint,
                (rows - end) * rowBytes);
    // A few rows at a time, so that the second phase finds them in the cache.
    int64_t piece = window.x.stride == 1 ? rows : 1 + (8 << 10) / inputRowBytes;
    for (int64_t row = begin; row < end; row += piece)
      for (int64_t phase = 0; phase < window.x.stride; ++phase)
        stagePhase(
            band.input + (top + row - band.firstInputRow) * inputRowBytes,
            band.scratch + row * rowBytes + phase * phasePixels * pixelBytes,
            std::min(piece, end - row), phase);
  }

  void computeBand(const Band &band) const override {
    const WindowAxis &x = window.x;
    stage(band);
    StripArgs args = {.input = band.scratch,
                      .inputStride = rowBytes,
                      .outputStride = outputRowBytes,
                      .taps = static_cast<int>(x.taps),
                      .stride = static_cast<int>(x.stride),
                      .rows = band.end - band.begin,
                      .length = layout.length,
                      .patterns = weights,
                      .period = layout.period,
                      .stage = epilogueFor(band).stage,
                      .output = band.output};
    for (int64_t tap = 0; tap < x.taps; ++tap)
      args.tapOffsets[tap] =
          (tap % x.stride * phasePixels + tap / x.stride) * pixelBytes;
    dot.strips(args);
  }

  StripLayout layout;
  /// Of a staged pixel, of each phase of a staged row, and of that row.
  int64_t pixelBytes, phasePixels, rowBytes;
  int64_t tapWords;
  std::vector<char> padPixel;
};

bool applies(const Site &site) {
  if (!depthwiseVariant.applies(site) || !dotFor(site).strips ||
      site.optionalOperand(3) || site.result().type != site.operand(0).type)
    return false;
  Window window = windowOf(site);
  const WindowAxis &y = window.y, &x = window.x;
  if ((x.taps != 3 && x.taps != 5) || y.taps != x.taps || x.stride > 2 ||
      y.stride != x.stride || x.dilation != 1 || y.dilation != 1)
    return false;
  // Patterns repeat the weights, which should still fit the cache.
  constexpr int64_t mostRepeated = 4096;
  StripLayout layout(site);
  return layout.length >= layout.width &&
         layout.patterns() * layout.width <= layout.channels + mostRepeated;
}

std::vector<Parameters> candidates(const Site &site) {
  std::vector<Parameters> all;
  for (int64_t rows : heightsOf(site))
    all.push_back({{"rows", rows}});
  return withSplits(site, std::move(all), Split::Rows);
}

} // namespace

std::unique_ptr<ImageStep> createStripsStep(const Site &site,
                                            const Parameters &parameters) {
  return std::make_unique<StripsStep>(site, parameters);
}

const Variant stripsVariant = {.name = "strips",
                               .applies = applies,
                               .create = createAs<StripsStep>,
                               .candidates = candidates};

} // namespace tune::rt
