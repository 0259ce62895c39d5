//===- Depthwise.cpp - Conv with one channel in each group ----------------===//
//
// Parameters: `vectors` (of channels in a block) and `rows` (of a band, which
// is done for every block before the next band starts).
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Requantize.h"
#include "Routines/WeightedStep.h"

#include <numeric>

namespace tune::rt {
namespace {

/// The kernels, as a Format's `tile`.
enum Walk : uint8_t { Staged, Sliding, Rolling };

Walk walkOf(const Site &site) {
  if (!readsDepthwiseInPlace(site))
    return Staged;
  const Window window = windowOf(site);
  const OutputStage::Curve curve = outputStageOf(site).curve;
  // Along such pixels, a walk would meet too few of the cache's sets.
  const bool isCrowded = window.groups * wordBytes % (8 * cacheLine) == 0;
  return window.x.taps == 3 && window.y.taps == 3 &&
                 window.x.stride == window.y.stride && !isCrowded &&
                 !site.optionalOperand(3) &&
                 (curve == OutputStage::Straight ||
                  curve == OutputStage::HardSwish)
             ? Rolling
             : Sliding;
}

int mostVectorsOf(const Site &site) {
  const Walk walk = walkOf(site);
  return walk == Rolling   ? 1
         : walk == Sliding ? kernelsFor(site.target.isa).slidingVectors
                           : dotFor(site).depthwiseVectors;
}

std::vector<int64_t> heightsOf(const Site &site) {
  Window window = windowOf(site);
  // A block touches one cache line of each pixel, and the next block the same.
  int64_t pixels = window.x.input * window.y.stride + window.x.output;
  return bandHeights(window.y.output, pixels * cacheLine);
}

class DepthwisePacking final : public Packing {
public:
  using Packing::Packing;

  /// The taps that one word covers, and the words of a kernel row and of all.
  const int64_t wordTaps = dilationX == 1 ? dot->depth : 1;
  const int64_t tapWords = divideUp(tapColumns, wordTaps);
  const int64_t words = tapRows * tapWords;

private:
  size_t weightBytes() const override {
    return divideUp(groups, kernels->lanes) * words * vectorBytes();
  }

  void packWeights(const Tensor &source, char *packed) const override {
    withElementTypes(source, packed, [&](const auto *from, auto *to) {
      for (int64_t left = groups; left > 0;) {
        int64_t width = kernels->lanes *
                        depthwiseBlockVectors(left, kernels->lanes, vectors);
        if (tile != Staged && left < width) {
          from -= (width - left) * words;
          left = width;
        }
        for (int64_t channel = 0; channel < std::min(width, left); ++channel) {
          for (int64_t i = 0; i < tapRows; ++i) {
            for (int64_t j = 0; j < tapColumns; ++j) {
              int64_t word = i * tapWords + j / wordTaps;
              to[(word * width + channel) * dot->depth + dot->depth - 1 -
                 j % wordTaps] = *from++ - source.quantization.zeroPoint;
            }
          }
        }
        to += words * width * dot->depth;
        left -= width;
      }
    });
  }
};

class DepthwiseStep final : public WeightedStep {
public:
  DepthwiseStep(const Site &site, const DepthwisePacking &packing,
                const Parameters &parameters)
      : WeightedStep(site, packing),
        kernel(packing.tile == Rolling   ? kernels.rollingDepthwise
               : packing.tile == Sliding ? kernels.slidingDepthwise
                                         : dot.depthwise) {
    const WindowAxis &y = window.y, &x = window.x;
    bandRows =
        readParameter(parameters, "rows", heightsOf(site).front(), 1, y.output);
    int64_t tapWords = packing.tapWords;
    int64_t wordDistance = tapWords == 1 ? 0 : packing.wordTaps * x.dilation;
    int64_t step = std::gcd(x.stride, wordDistance);
    shape = {
        .height = y.input,
        .width = x.input,
        .padValue = packing.inputZeroPoint,
        .outputWidth = x.output,
        .tapRows = y.taps,
        .strideY = y.stride,
        .dilationY = y.dilation,
        .stagedWords =
            ((x.output - 1) * x.stride + (tapWords - 1) * wordDistance) / step +
            1,
        .stagedStep = step,
        .startColumn = -x.padBefore,
        .outputStep = x.stride / step,
        .tapStep = wordDistance / step,
        .tapWords = tapWords,
        .weights = weights,
        .vectors = packing.vectors,
        .digits = digits,
    };
    ringBytes =
        packing.tile == Rolling ? roundUp(inputRowBytes, cacheLine)
        : packing.tile == Sliding
            ? 0
            : y.span() * shape.stagedWords * packing.panelWidth() * wordBytes;
    scratchBytes = ringBytes + packing.words * sizeof(char *);
  }

private:
  void computeBand(const Band &band) const override {
    DepthwiseArgs args = shape;
    args.input = band.input;
    args.firstInputRow = band.firstInputRow;
    args.startRow = window.y.start(band.begin);
    args.rows = band.end - band.begin;
    args.ring = band.scratch;
    args.taps = reinterpret_cast<const char **>(band.scratch + ringBytes);
    args.epilogue = epilogueFor(band);
    kernel(args);
  }

  void (*kernel)(const DepthwiseArgs &);
  /// The arguments that are the same for every band.
  DepthwiseArgs shape;
  int64_t ringBytes;
};

Format depthwiseFormat(const Site &site, const Parameters &parameters) {
  int most = mostVectorsOf(site);
  return formatAs<DepthwisePacking, DepthwiseStep>(
      site, dotFor(site), readParameter(parameters, "vectors", most, 1, most),
      walkOf(site));
}

bool depthwiseApplies(const Site &site) {
  if (!hasWeights(site))
    return false;
  Window window = windowOf(site);
  return window.groups > 1 && window.groupInputs() == 1 &&
         window.groupOutputs() == 1 &&
         (!site.isWide() || window.depth() <= wideWords) &&
         (!site.isFloat() || window.depth() <= shortProducts);
}

std::vector<Parameters> depthwiseCandidates(const Site &site) {
  int64_t most = std::clamp<int64_t>(windowOf(site).groups /
                                         kernelsFor(site.target.isa).lanes,
                                     1, mostVectorsOf(site));
  return combine({most, divideUp(most, 2)}, heightsOf(site));
}

} // namespace

bool readsDepthwiseInPlace(const Site &site) {
  const Window window = windowOf(site);
  const WindowAxis &x = window.x;
  return site.isFloat() && window.groups >= kernelsFor(site.target.isa).lanes &&
         (x.taps == 3 || x.taps == 5 || x.taps == 7) && x.stride <= 2 &&
         x.dilation == 1 && window.y.dilation == 1;
}

const Variant depthwiseVariant = {.name = "depthwise",
                                  .applies = depthwiseApplies,
                                  .format = depthwiseFormat,
                                  .parameters = {{{"vectors", true}, {"rows"}}},
                                  .candidates = depthwiseCandidates};

} // namespace tune::rt
