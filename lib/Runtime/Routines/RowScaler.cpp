//===- RowScaler.cpp - A band's input, scaled to u8 row by row ------------===//

#include "Routines/RowScaler.h"

#include "Memory.h"

namespace tune::rt {

RowScaler::RowScaler(const Site &site, const DotKernels &dot,
                     int64_t mostPixels)
    : kernels(kernelsFor(site.target.isa)),
      transform(site.layer().op.inputTransform()) {
  const int64_t length = site.operand(0).shape.back();
  const int64_t padded = roundUp(length, ScaleRowsArgs::rowBlock);
  pixelBytes = divideUp(length, dot.depth) * wordBytes;
  // Or the rows of a tile could all meet in a few sets of the cache.
  if (pixelBytes % (4 * cacheLine) == 0)
    pixelBytes += cacheLine;
  if (transform) {
    transform.factors.resize(padded);
    transform.offsets.resize(padded);
  }
  // The transformed rows stay in the first-level cache.
  constexpr int64_t mostFloats = 4096;
  shape = {.length = length,
           .rotation = static_cast<int>(transform.rotation),
           .rowsAtOnce = static_cast<int>(
               std::clamp<int64_t>(mostFloats / padded, 2, kernels.lanes)),
           .outputStride = pixelBytes,
           .widens = dot.depth == 2,
           .inputOffset = dot.inputOffset};
  const int64_t arrayBytes =
      roundUp((mostPixels + kernels.lanes) * wordBytes, cacheLine);
  scalesOffset = roundUp(mostPixels * pixelBytes + readSlack, cacheLine);
  zeroPointsOffset = scalesOffset + arrayBytes;
  floatsOffset = zeroPointsOffset + arrayBytes;
  scratchBytes =
      floatsOffset + shape.rowsAtOnce * padded * wordBytes + readSlack;
}

void RowScaler::stage(const Band &band, const char *input,
                      int64_t pixels) const {
  ScaleRowsArgs args = shape;
  args.input = reinterpret_cast<const float *>(input);
  args.rows = pixels;
  args.factors = transform.factors.empty() ? nullptr : transform.factors.data();
  args.offsets = transform.offsets.data();
  args.scratch = reinterpret_cast<float *>(band.scratch + floatsOffset);
  args.output = band.scratch;
  args.scales = reinterpret_cast<float *>(band.scratch + scalesOffset);
  args.zeroPoints =
      reinterpret_cast<int32_t *>(band.scratch + zeroPointsOffset);
  if (kernels.scaleRows(args))
    band.workspace.metNan = true;
}

void RowScaler::addScales(const Band &band, Epilogue &epilogue) const {
  epilogue.rowScales =
      reinterpret_cast<const float *>(band.scratch + scalesOffset);
  epilogue.rowZeroPoints =
      reinterpret_cast<const int32_t *>(band.scratch + zeroPointsOffset);
}

} // namespace tune::rt
