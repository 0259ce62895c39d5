//===- Direct.cpp - Conv and matmul as one matrix product -----------------===//
//
// Parameters: `vectors` (the width of the register tile), `rows` (of a band,
// over which each panel of weights is reused) and `split`.
//
// The `pairs` variant multiplies bytes where `direct` has to widen them to i16;
// PairExcess.h says how it stays exact.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/PairExcess.h"
#include "Routines/Staging.h"
#include "Routines/WeightedStep.h"

namespace tune::rt {
namespace {

/// In a larger image, too few pixels meet the padding for skipping it to pay.
constexpr int64_t mostPixelsToSkip = 1024;

const DotKernels &pairsDot(const Site &site) {
  return kernelsFor(site.target.isa).pairs;
}

std::vector<int64_t> widthsOf(const Site &site, const DotKernels &dot) {
  return tileWidths(dot, kernelsFor(site.target.isa).lanes,
                    windowOf(site).groupOutputs());
}

std::vector<int64_t> heightsOf(const Site &site, const DotKernels &dot) {
  Window window = windowOf(site);
  // A band's input is read for every panel, and its output lines fill slowly.
  int64_t inputBytes = window.x.output * window.inputChannels * wordBytes /
                       dot.depth * std::min(window.y.taps, window.y.stride) *
                       std::min(window.x.taps, window.x.stride);
  return bandHeights(window.y.output, inputBytes + window.x.output * cacheLine);
}

/// Where the extra steps of `pairs` start, as in ExcessSteps, and the pairs
/// that they cover.
struct Excess {
  std::vector<int64_t> starts;
  std::vector<int32_t> pairs;
};

class DirectStep final : public WeightedStep {
public:
  DirectStep(const Site &site, const DotKernels &dot,
             const Parameters &parameters)
      : WeightedStep(site, dot, parameters, Split::Channels),
        staging(window, window.x.output, kernels, dot.depth, site.operand(0)),
        vectors(readParameter(parameters, "vectors",
                              widthsOf(site, dot).front(), 1,
                              dot.gemmVectors)) {
    const WindowAxis &y = window.y, &x = window.x;
    bandRows = readParameter(parameters, "rows", heightsOf(site, dot).front(),
                             1, y.output);

    // The taps of a kernel row lie side by side, unless something is between.
    int64_t runTaps = window.groups == 1 && x.dilation == 1 ? x.taps : 1;
    runLength = runTaps * window.groupInputs();
    runWords = divideUp(runLength, dot.depth);
    // A run's last word may reach past the input's end, but not past the slack.
    readsInPlace = staging.elementBytes == elementSize(site.operand(0).type) &&
                   runLength % dot.depth == 0 && !y.readsPadding() &&
                   !x.readsPadding();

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
    if (y.readsPadding() && inputZeroPoint == dot.inputOffset &&
        !site.isWide() && y.output * x.output <= mostPixelsToSkip)
      findUsedRuns();
    if (&dot == &kernels.pairs)
      shareExcess(site);
  }

  std::string packingLayout() const override {
    return concat(excess ? "pairs " : "direct ", vectors, " ", runLength, " ",
                  window.groups);
  }

  bool spreadPixels(int64_t stride) override { return spreadResults(stride); }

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
  int64_t excessOffset() const { return window.groups * groupBytes(); }
  int64_t excessSteps() const { return excess ? excess->starts.back() : 0; }
  /// The extra steps' offsets follow their weights, unless they depend on the
  /// image's width, which entry points that share the weights may differ in.
  bool packsOffsets() const { return runOffsets.size() == 1; }
  int64_t tableOffset() const {
    return excessOffset() + excessSteps() * vectorBytes;
  }
  size_t weightBytes() const override {
    return tableOffset() +
           (packsOffsets() ? 2 * excessSteps() * sizeof(int64_t) : 0);
  }

  void writeOffsets(int64_t *to) const {
    // The second of a step is the upper half of the word that is read.
    for (int64_t i = 0; i < 2 * excessSteps(); ++i)
      to[i] = runOffsets[excess->pairs[i] / 2 / runWords] +
              excess->pairs[i] % (2 * runWords) * 2 - i % 2 * 2;
  }

  /// Leaves out the kernel rows that lie in the padding, but for one at least.
  void findUsedRuns() {
    const WindowAxis &y = window.y;
    int64_t rowRuns = std::ssize(runOffsets) / y.taps;
    for (int64_t row = 0; row < y.output; ++row) {
      auto tapsBefore = [&](int64_t limit, int64_t least, int64_t most) {
        int64_t distance = std::max<int64_t>(limit - y.start(row), 0);
        return static_cast<int32_t>(
            std::clamp(divideUp(distance, y.dilation), least, most));
      };
      int32_t begin = tapsBefore(0, 0, y.taps - 1);
      int32_t end = tapsBefore(y.input, begin + 1, y.taps);
      usedRuns.insert(usedRuns.end(), window.x.output,
                      {static_cast<int32_t>(begin * rowRuns),
                       static_cast<int32_t>(end * rowRuns)});
    }
  }

  Excess findExcess(const Tensor &source) const {
    int64_t count = window.groupOutputs();
    Excess found = {.starts = {0}};
    for (int64_t channel = 0; channel < window.outputChannels;) {
      int64_t channels =
          std::min<int64_t>(kernels.lanes, count - channel % count);
      std::ranges::copy(
          findExcessPairs(&source.values<int8_t>()[channel * window.depth()],
                          channels, std::ssize(runOffsets), runLength),
          std::back_inserter(found.pairs));
      found.starts.push_back(std::ssize(found.pairs) / 2);
      channel += channels;
    }
    found.pairs.shrink_to_fit();
    return found;
  }

  void shareExcess(const Site &site) {
    const Tensor &source = site.operand(1);
    std::string key =
        concat("excess ", reinterpret_cast<uintptr_t>(source.data.get()), " ",
               formatShape(source.shape), " ", window.groups, " ", runLength);
    std::shared_ptr<const void> own;
    auto &known = site.findings ? (*site.findings)[key] : own;
    if (!known)
      known = std::make_shared<Excess>(findExcess(source));
    excess = std::static_pointer_cast<const Excess>(known);
    if (!packsOffsets()) {
      ownOffsets.resize(2 * excessSteps());
      writeOffsets(ownOffsets.data());
    }
  }

  /// Takes the excess out of a packed panel of `width` vectors.
  void packExcess(char *packed, char *panel, int64_t width) const {
    const int64_t *starts = &excess->starts[(panel - packed) / columnBytes()];
    for (int64_t v = 0; v < width; ++v)
      for (int64_t i = 2 * starts[v]; i < 2 * starts[v + 1]; ++i)
        moveExcess(reinterpret_cast<int8_t *>(panel) +
                       (excess->pairs[i] / 2 * width + v) * vectorBytes +
                       excess->pairs[i] % 2 * 2,
                   reinterpret_cast<int8_t *>(packed) + excessOffset() +
                       i / 2 * vectorBytes + i % 2 * 2,
                   kernels.lanes);
  }

  void packWeights(const Tensor &source, char *packed) const override {
    int64_t count = window.groupOutputs(), width = vectors * kernels.lanes;
    for (int64_t group = 0; group < window.groups; ++group) {
      for (int64_t first = 0; first < count; first += width) {
        char *panel = packed + group * groupBytes() +
                      first / kernels.lanes * columnBytes();
        int64_t channels = std::min(width, count - first);
        char *to = panel;
        for (int64_t at = 0; at < window.depth(); at += runLength)
          to = packPanel(kernels, dot, source,
                         (group * count + first) * window.depth() + at,
                         channels, runLength, to);
        if (excess)
          packExcess(packed, panel, divideUp(channels, kernels.lanes));
      }
    }
    if (packsOffsets())
      writeOffsets(reinterpret_cast<int64_t *>(packed + tableOffset()));
  }

  void computeBand(const Band &band) const override {
    int64_t count = window.groupOutputs(), width = vectors * kernels.lanes;
    int64_t groupPanels = divideUp(count, width);
    Share panels(window.groups * groupPanels, band.part, band.parts);

    const char *input = band.scratch;
    if (readsInPlace)
      input = band.input +
              (window.y.start(band.begin) - band.firstInputRow) * inputRowBytes;
    else if (!band.isStaged)
      staging.stage(band, band.end - band.begin);
    if (panels.size() == 0)
      return;

    GemmArgs args = {.pixelOffsets = pixelOffsets.data(),
                     .runOffsets = runOffsets.data(),
                     .pixels = (band.end - band.begin) * window.x.output,
                     .runs = std::ssize(runOffsets),
                     .runWords = runWords,
                     .usedRuns = usedRuns.empty()
                                     ? nullptr
                                     : &usedRuns[band.begin * window.x.output],
                     .vectors = vectors,
                     .digits = digits(),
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
      if (excess)
        args.excess = {
            &excess->starts[(args.weights - weights) / columnBytes()],
            packsOffsets()
                ? reinterpret_cast<const int64_t *>(weights + tableOffset())
                : ownOffsets.data(),
            weights + excessOffset()};
      dot.gemm(args);
    }
  }

  Staging staging;
  int vectors;
  /// Elements and words in each run.
  int64_t runLength, runWords;
  bool readsInPlace;
  std::vector<int64_t> runOffsets, pixelOffsets;
  /// Empty, or one for each pixel of an image.
  std::vector<RunRange> usedRuns;
  /// Null, but for `pairs`.
  std::shared_ptr<const Excess> excess;
  std::vector<int64_t> ownOffsets;
};

using DotOf = const DotKernels &(*)(const Site &);

template <DotOf Dot>
std::unique_ptr<Step> create(const Site &site, const Parameters &parameters) {
  return std::make_unique<DirectStep>(site, Dot(site), parameters);
}

template <DotOf Dot>
std::vector<Parameters> directCandidates(const Site &site) {
  return withSplits(
      site, combine(widthsOf(site, Dot(site)), heightsOf(site, Dot(site))),
      Split::Channels);
}

bool directApplies(const Site &site) {
  return hasWeights(site) && !depthwiseVariant.applies(site);
}

bool pairsApply(const Site &site) {
  return site.precision().activations == ElementType::U8 &&
         pairsDot(site).gemm && directApplies(site) &&
         site.operand(1).quantization.zeroPoint == 0;
}

/// Each channel has a few large weights, so long sums have the least excess.
bool pairsArePromising(const Site &site) {
  return pairsApply(site) && windowOf(site).depth() >= 256;
}

} // namespace

std::unique_ptr<ImageStep> createDirectStep(const Site &site,
                                            const Parameters &parameters) {
  return std::make_unique<DirectStep>(
      site, pairsArePromising(site) ? pairsDot(site) : dotFor(site),
      parameters);
}

const Variant directVariant = {.name = "direct",
                               .applies = directApplies,
                               .create = create<dotFor>,
                               .candidates = directCandidates<dotFor>};

const Variant pairsVariant = {.name = "pairs",
                              .applies = pairsApply,
                              .create = create<pairsDot>,
                              .candidates = directCandidates<pairsDot>,
                              .isPromising = pairsArePromising};

} // namespace tune::rt
