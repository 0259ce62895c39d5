//===- Product.h - A product of two computed matrices -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_PRODUCT_H
#define TUNE_LIB_RUNTIME_ROUTINES_PRODUCT_H

#include "Routines/Kernels.h"
#include "Routines/Step.h"

namespace tune::rt {

/// result[row][column] = multiplier x the sum of left[row][i] x
/// right[column][i]. The right side is packed at run time, as weights are at
/// load. Bytes are multiplied as i16, with their zero points taken off.
class Product {
public:
  /// The most rows of one multiply().
  static constexpr int64_t blockRows = 48;

  /// Sums of floats are not scaled.
  Product(const Site &site, int64_t columns, int64_t depth, float multiplier,
          const OutputStage &stage);

  /// Both are multiples of a cache line.
  int64_t rightBytes() const;
  int64_t leftBytes() const { return blockRows * leftStride; }

  /// Strides count elements.
  void packRight(const char *from, int64_t columnStride, int64_t stride,
                 int32_t zeroPoint, char *to) const;
  void stageLeft(const char *from, int64_t rows, int64_t rowStride,
                 int32_t zeroPoint, char *to) const;

  void multiply(const char *left, int64_t rows, const char *right,
                char *result) const;

  /// Bytes between staged rows.
  const int64_t leftStride;

private:
  const DotKernels &dot;
  int lanes, vectors;
  int64_t columns, depth, words;
  OutputStage stage;
  std::vector<int64_t> rowOffsets;
  std::vector<float> zeros, multipliers;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_PRODUCT_H
