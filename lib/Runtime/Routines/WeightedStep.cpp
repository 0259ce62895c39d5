//===- WeightedStep.cpp - What all fast conv routines share ---------------===//

#include "Routines/WeightedStep.h"

#include "Memory.h"
#include "Routines/Requantize.h"

namespace tune::rt {

WeightedStep::WeightedStep(const Site &site, const Packing &packing)
    : ImageStep(site, windowOf(site)), dot(*packing.dot),
      weights(packing.weights), digits(packing.digits()),
      epilogue{.stage = outputStageOf(site),
               .bias = packing.bias,
               .multipliers = packing.multipliers,
               .channels = window.outputChannels,
               .floatBias = packing.floatBias} {
  packedBytes = packing.bytes();
  if (!packing.outputFactors.empty())
    epilogue.factors = packing.outputFactors.data();
  if (const Tensor *tensor = site.optionalOperand(3)) {
    epilogue.residualMultiplier = multiplierFor(stepOf(*tensor), site.result());
    epilogue.residualZeroPoint = tensor->quantization.zeroPoint;
    residualRowBytes = tensor->byteSize() / window.batch / window.y.output;
  }
}

bool WeightedStep::spreadResults(int64_t stride) {
  // A residual is laid out like the result, and partial vectors would lose more
  // than the copy costs.
  if (inputs[3] != noTensor || window.groupOutputs() % kernels.lanes != 0)
    return false;
  outputRowBytes = outputRowBytes / window.outputChannels * stride;
  epilogue.channels = stride;
  return true;
}

Epilogue WeightedStep::epilogueFor(const Band &band) const {
  Epilogue result = epilogue;
  result.output = band.output;
  if (inputs[3] != noTensor)
    result.residual =
        band.workspace.tensor<char>(inputs[3]) +
        (band.image * window.y.output + band.begin) * residualRowBytes;
  return result;
}

std::vector<int64_t> tileWidths(const Site &site, const DotKernels &dot,
                                int64_t channels, int64_t rows) {
  int64_t needed = divideUp(channels, kernelsFor(site.target.isa).lanes);
  // An eighth of the threads may idle. Two threads never narrow a tile, which
  // would cost them more.
  int64_t most = std::clamp<int64_t>(
      needed * rows * 8 / 7 / site.target.threads, 1, needed);
  most = std::min<int64_t>(site.target.threads > 2 ? most : needed,
                           dot.gemmVectors);
  std::vector<int64_t> widths;
  for (int64_t width = most; width >= std::min<int64_t>(2, most); --width)
    widths.push_back(width);
  // A last panel of one vector loads as much as it multiplies, and three
  // vectors do not narrow to whole stores.
  auto rank = [&](int64_t width) {
    return std::tuple(width > 1 && needed % width == 1,
                      width == 3 && needed != 3, -width);
  };
  std::sort(widths.begin(), widths.end(),
            [&](int64_t a, int64_t b) { return rank(a) < rank(b); });
  return widths;
}

std::vector<Parameters> combine(const std::vector<int64_t> &widths,
                                const std::vector<int64_t> &heights) {
  std::vector<Parameters> all;
  for (int64_t vectors : widths)
    for (int64_t rows : heights)
      all.push_back({{"vectors", vectors}, {"rows", rows}});
  return all;
}

} // namespace tune::rt
