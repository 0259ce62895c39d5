//===- RowScaler.cpp - A band's input, scaled to u8 row by row ------------===//

#include "Routines/RowScaler.h"

#include "Memory.h"

#include <bit>
#include <cstring>

namespace tune::rt {

RowScaler::RowScaler(const Site &site, const Packing &packing, int64_t bandRows)
    : kernels(kernelsFor(site.target.isa)),
      window(weightedWindow(site.graph, site.layer())),
      gathers(!isPointwise(site.layer().op, site.operand(1).shape)),
      transform(packing.transform) {
  const DotKernels &dot = *packing.dot;
  const int64_t length = window.depth(),
                mostPixels = bandRows * window.x.output;
  const int64_t padded = roundUp(length, ScaleRowsArgs::rowBlock);
  pixelBytes = divideUp(length, dot.depth) * wordBytes;
  // Or the rows of a tile could all meet in a few sets of the cache.
  if (pixelBytes % (4 * cacheLine) == 0)
    pixelBytes += cacheLine;

  const int bits = site.precision().blockBits;
  if (bits > 0)
    pixelBytes = length / ScaleRowsArgs::rowBlock * sizeof(RowBlock);
  // The transformed rows stay in the first-level cache.
  constexpr int64_t mostFloats = 4096;
  shape = {.length = length,
           .rotation = static_cast<int>(transform.rotation),
           .rowsAtOnce = static_cast<int>(std::clamp<int64_t>(
               std::bit_floor<uint64_t>(mostFloats / padded), 4,
               ScaleRowsArgs::mostRowsAtOnce)),
           .outputStride = pixelBytes,
           .widens = dot.depth == 2,
           .inputOffset = bits > 0 ? kernels.fieldOffset - (1 << (bits - 1))
                                   : dot.inputOffset,
           .inBlocks = bits > 0};
  const int64_t arrayBytes =
      roundUp((mostPixels + kernels.lanes) * wordBytes, cacheLine);
  scalesOffset = roundUp(mostPixels * pixelBytes + readSlack, cacheLine);
  zeroPointsOffset = scalesOffset + arrayBytes;
  floatsOffset = zeroPointsOffset + arrayBytes;
  const int64_t floatBytes = shape.rowsAtOnce * padded * wordBytes + readSlack;
  windowsOffset = floatsOffset + floatBytes;
  scratchBytes = windowsOffset + (gathers ? floatBytes : 0);
}

void RowScaler::gather(const Band &band, int64_t row, int64_t column,
                       int64_t count, char *to) const {
  const WindowAxis &y = window.y, &x = window.x;
  const int64_t bytes = window.inputChannels * wordBytes;
  for (int64_t pixel = column; pixel < column + count; ++pixel) {
    for (int64_t i = 0; i < y.taps; ++i) {
      const int64_t top = y.start(row) + i * y.dilation;
      for (int64_t j = 0, run = 1; j < x.taps; j += run, to += run * bytes) {
        const int64_t left = x.start(pixel) + j * x.dilation;
        const bool isInside =
            top >= 0 && top < y.input && left >= 0 && left < x.input;
        run = isInside && x.dilation == 1 ? std::min(x.taps - j, x.input - left)
                                          : 1;
        if (isInside)
          std::memcpy(to,
                      band.input +
                          ((top - band.firstInputRow) * x.input + left) * bytes,
                      run * bytes);
        else
          std::memset(to, 0, bytes);
      }
    }
  }
}

void RowScaler::stage(const Band &band) const {
  ScaleRowsArgs args = shape;
  args.factors = transform.factors.empty() ? nullptr : transform.factors.data();
  args.offsets = transform.offsets.data();
  args.scratch = reinterpret_cast<float *>(band.scratch + floatsOffset);
  args.output = band.scratch;
  args.scales = reinterpret_cast<float *>(band.scratch + scalesOffset);
  args.zeroPoints =
      reinterpret_cast<int32_t *>(band.scratch + zeroPointsOffset);
  auto scale = [&](const char *input, int64_t rows) {
    args.input = reinterpret_cast<const float *>(input);
    args.rows = rows;
    if (kernels.scaleRows(args))
      band.workspace.metNan = true;
    args.output += rows * pixelBytes;
    args.scales += rows;
    args.zeroPoints += rows;
  };
  const int64_t width = window.x.output;
  if (!gathers)
    return scale(band.input + (band.begin - band.firstInputRow) * width *
                                  shape.length * wordBytes,
                 (band.end - band.begin) * width);
  for (int64_t row = band.begin; row < band.end; ++row) {
    for (int64_t column = 0; column < width; column += shape.rowsAtOnce) {
      const int64_t count = std::min<int64_t>(width - column, shape.rowsAtOnce);
      gather(band, row, column, count, band.scratch + windowsOffset);
      scale(band.scratch + windowsOffset, count);
    }
  }
}

void RowScaler::addScales(const Band &band, Epilogue &epilogue) const {
  epilogue.rowScales =
      reinterpret_cast<const float *>(band.scratch + scalesOffset);
  epilogue.rowZeroPoints =
      reinterpret_cast<const int32_t *>(band.scratch + zeroPointsOffset);
}

} // namespace tune::rt
