//===- Product.cpp - A product of two computed matrices -------------------===//

#include "Routines/Product.h"

#include "Memory.h"

#include <cstring>

namespace tune::rt {

Product::Product(const Site &site, const DotKernels &dot, int64_t columns,
                 int64_t depth, float multiplier, const OutputStage &stage,
                 int32_t leftZeroPoint, int64_t resultStride)
    : leftStride(oddLines(roundUp(depth, kernelsFor(site.target.isa).lanes) *
                          wordBytes / dot.depth)),
      kernels(kernelsFor(site.target.isa)), dot(dot),
      vectors(tileWidths(site, dot, columns).front()), columns(columns),
      depth(depth), words(divideUp(depth, dot.depth)),
      resultStride(std::max(resultStride, columns)),
      biasBytes(roundUp((columns + kernels.lanes) * wordBytes, cacheLine)),
      panelBytes(roundUp(roundUp(columns, kernels.lanes) * words * wordBytes,
                         cacheLine)),
      stage(stage), leftZeroPoint(leftZeroPoint),
      multipliers(columns + kernels.lanes, multiplier),
      leftZeros(dot.depth == 4 ? words * wordBytes : 0, leftZeroPoint) {
  for (int64_t row = 0; row < blockRows; ++row)
    rowOffsets.push_back(row * leftStride);
}

// The bias goes in front. For bytes, it takes off the left zero point.
void Product::pack(void (*kernel)(const PackArgs &), PackArgs args,
                   int64_t columnStride) const {
  char *bias = args.to;
  const char *from = args.from;
  args.length = depth;
  args.depth = dot.depth;
  args.isUnsigned = true;
  std::memset(bias, 0, biasBytes);
  int64_t width = vectors * kernels.lanes;
  for (int64_t first = 0; first < columns; first += width) {
    args.from = from + first * columnStride * (dot.depth == 1 ? 4 : 1);
    args.channels = std::min(width, columns - first);
    args.to = bias + biasBytes + first * words * wordBytes;
    kernel(args);
    if (dot.arrangeRun)
      dot.arrangeRun(args.to, words, divideUp(args.channels, kernels.lanes));
    if (dot.depth == 4)
      dot.batchGemm(
          {.input = leftZeros.data(),
           .count = 1,
           .rows = 1,
           .words = words,
           .weights = args.to,
           .vectors = static_cast<int>(divideUp(args.channels, kernels.lanes)),
           .sums = bias + first * wordBytes});
  }
  if (dot.depth == 4)
    for (int32_t &sum : std::span(reinterpret_cast<int32_t *>(bias), columns))
      sum = -sum;
}

void Product::packLines(const char *from, int64_t stride, int32_t zeroPoint,
                        char *to) const {
  pack(kernels.packLines,
       {.from = from, .stride = stride, .zeroPoint = zeroPoint, .to = to},
       stride);
}

void Product::packAcross(const char *from, int64_t stride, int32_t zeroPoint,
                         char *to) const {
  pack(kernels.packAcross,
       {.from = from, .stride = stride, .zeroPoint = zeroPoint, .to = to}, 1);
}

// What follows a row in its last word meets zeros on the right.
void Product::stageLeft(const char *from, int64_t rows, int64_t rowStride,
                        char *to) const {
  if (dot.depth != 2) {
    int64_t bytes = wordBytes / dot.depth;
    return kernels.copyLines(
        {from, to, rows, depth * bytes, rowStride * bytes, leftStride});
  }
  for (int64_t row = 0; row < rows; ++row, to += leftStride) {
    const auto *bytes =
        reinterpret_cast<const uint8_t *>(from) + row * rowStride;
    std::transform(
        bytes, bytes + depth, reinterpret_cast<int16_t *>(to),
        [zero = leftZeroPoint](uint8_t value) { return value - zero; });
  }
}

void Product::multiply(const char *left, int64_t rows, const char *right,
                       char *result) const {
  dot.gemm({.input = left,
            .pixelOffsets = rowOffsets.data(),
            .runOffsets = rowOffsets.data(),
            .pixels = rows,
            .runs = 1,
            .runWords = words,
            .weights = right + biasBytes,
            .vectors = vectors,
            .channels = resultStride,
            .epilogue = {.stage = stage,
                         .bias = right,
                         .multipliers = multipliers.data(),
                         .output = result,
                         .channels = resultStride}});
}

} // namespace tune::rt
