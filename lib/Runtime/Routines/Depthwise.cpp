//===- Depthwise.cpp - Conv with one channel in each group ----------------===//
//
// Parameters: `vectors` (of channels in a block), `rows` (of a band, which is
// done for every block before the next band starts) and `split`.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/WeightedStep.h"

#include <numeric>

namespace tune::rt {
namespace {

std::vector<int64_t> heightsOf(const Site &site) {
  Window window = windowOf(site);
  // A block touches one cache line of each pixel, and the next block the same.
  int64_t pixels = window.x.input * window.y.stride + window.x.output;
  return bandHeights(window.y.output, pixels * cacheLine);
}

class DepthwiseStep final : public WeightedStep {
public:
  DepthwiseStep(const Site &site, const Parameters &parameters)
      : WeightedStep(site, dotFor(site), parameters, Split::Rows),
        wordTaps(window.x.dilation == 1 ? dot.depth : 1) {
    const WindowAxis &y = window.y, &x = window.x;
    bandRows =
        readParameter(parameters, "rows", heightsOf(site).front(), 1, y.output);
    int64_t tapWords = divideUp(x.taps, wordTaps);
    int64_t wordDistance = tapWords == 1 ? 0 : wordTaps * x.dilation;
    int64_t step = std::gcd(x.stride, wordDistance);
    shape = {
        .height = y.input,
        .width = x.input,
        .padValue = inputZeroPoint,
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
        .vectors = static_cast<int>(readParameter(parameters, "vectors",
                                                  dot.depthwiseVectors, 1,
                                                  dot.depthwiseVectors)),
    };
  }

  std::string packingLayout() const override {
    return concat("depthwise ", shape.vectors, " ", wordTaps);
  }

  size_t scratchBytes() const override {
    return ringBytes() + words() * sizeof(char *);
  }

private:
  int64_t words() const { return shape.tapRows * shape.tapWords; }
  int64_t ringBytes() const {
    return window.y.span() * shape.stagedWords * shape.vectors * vectorBytes;
  }
  size_t weightBytes() const override {
    return divideUp(window.groups, kernels.lanes) * words() * vectorBytes;
  }

  void packWeights(const Tensor &source, char *packed) const override {
    withElementTypes(dot, source, packed, [&](const auto *from, auto *to) {
      for (int64_t left = window.groups; left > 0;) {
        int64_t width = kernels.lanes * depthwiseBlockVectors(
                                            left, kernels.lanes, shape.vectors);
        for (int64_t channel = 0; channel < std::min(width, left); ++channel) {
          for (int64_t i = 0; i < window.y.taps; ++i) {
            for (int64_t j = 0; j < window.x.taps; ++j) {
              int64_t word = i * shape.tapWords + j / wordTaps;
              to[(word * width + channel) * dot.depth + dot.depth - 1 -
                 j % wordTaps] = *from++ - source.quantization.zeroPoint;
            }
          }
        }
        to += words() * width * dot.depth;
        left -= width;
      }
    });
  }

  void computeBand(const Band &band) const override {
    DepthwiseArgs args = shape;
    args.input = band.input;
    args.firstInputRow = band.firstInputRow;
    args.startRow = window.y.start(band.begin);
    args.rows = band.end - band.begin;
    args.weights = weights;
    args.digits = digits();
    args.ring = band.scratch;
    args.taps = reinterpret_cast<const char **>(band.scratch + ringBytes());
    args.epilogue = epilogueFor(band);
    dot.depthwise(args);
  }

  /// The taps that one word covers.
  int64_t wordTaps;
  /// The arguments that are the same for every band.
  DepthwiseArgs shape;
};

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
                                     1, dotFor(site).depthwiseVectors);
  return withSplits(site, combine({most, divideUp(most, 2)}, heightsOf(site)),
                    Split::Rows);
}

} // namespace

std::unique_ptr<ImageStep> createDepthwiseStep(const Site &site,
                                               const Parameters &parameters) {
  return std::make_unique<DepthwiseStep>(site, parameters);
}

const Variant depthwiseVariant = {.name = "depthwise",
                                  .applies = depthwiseApplies,
                                  .create = createAs<DepthwiseStep>,
                                  .candidates = depthwiseCandidates};

} // namespace tune::rt
