//===- Product.cpp - A product of two computed matrices -------------------===//

#include "Routines/Product.h"

#include "Routines/Panels.h"
#include "Routines/WeightedStep.h"

#include <cstring>

namespace tune::rt {

Product::Product(const Site &site, int64_t columns, int64_t depth,
                 float multiplier, const OutputStage &stage)
    : leftStride(roundUp(depth * (site.isFloat() ? 4 : 2), cacheLine) |
                 cacheLine),
      dot(site.isFloat() ? kernelsFor(site.target.isa).floats
                         : kernelsFor(site.target.isa).shorts),
      lanes(kernelsFor(site.target.isa).lanes),
      vectors(tileWidths(dot, lanes, columns).front()), columns(columns),
      depth(depth), words(divideUp(depth, dot.depth)), stage(stage),
      zeros(columns + lanes), multipliers(columns + lanes, multiplier) {
  for (int64_t row = 0; row < blockRows; ++row)
    rowOffsets.push_back(row * leftStride);
}

int64_t Product::rightBytes() const {
  return roundUp(roundUp(columns, lanes) * words * wordBytes, cacheLine);
}

void Product::packRight(const char *from, int64_t columnStride, int64_t stride,
                        int32_t zeroPoint, char *to) const {
  auto pack = [&](const auto *source, auto *panel) {
    for (int64_t first = 0; first < columns; first += vectors * lanes)
      panel = packPanel(source + first * columnStride,
                        {std::min<int64_t>(vectors * lanes, columns - first),
                         depth, columnStride, stride, zeroPoint},
                        lanes, panel);
  };
  if (dot.depth == 1)
    pack(reinterpret_cast<const float *>(from), reinterpret_cast<float *>(to));
  else
    pack(reinterpret_cast<const uint8_t *>(from),
         reinterpret_cast<int16_t *>(to));
}

// What follows a row in its last word meets zeros on the right.
void Product::stageLeft(const char *from, int64_t rows, int64_t rowStride,
                        int32_t zeroPoint, char *to) const {
  for (int64_t row = 0; row < rows; ++row, to += leftStride) {
    if (dot.depth == 1) {
      std::memcpy(to, from + row * rowStride * sizeof(float),
                  depth * sizeof(float));
      continue;
    }
    const auto *bytes =
        reinterpret_cast<const uint8_t *>(from) + row * rowStride;
    std::transform(bytes, bytes + depth, reinterpret_cast<int16_t *>(to),
                   [=](uint8_t value) { return value - zeroPoint; });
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
            .weights = right,
            .vectors = vectors,
            .channels = columns,
            .epilogue = {.stage = stage,
                         .bias = reinterpret_cast<const char *>(zeros.data()),
                         .multipliers = multipliers.data(),
                         .output = result,
                         .channels = columns}});
}

} // namespace tune::rt
