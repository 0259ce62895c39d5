//===- Product.h - A product of two computed matrices -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_PRODUCT_H
#define TUNE_LIB_RUNTIME_ROUTINES_PRODUCT_H

#include "Routines/WeightedStep.h"

namespace tune::rt {

/// result[row][column] = multiplier x the sum of left[row][i] x
/// right[column][i], with zero points taken off. The right side is packed at
/// run time, as weights are at load.
class Product {
public:
  /// The most rows of one multiply().
  static constexpr int64_t blockRows = 48;

  /// A product of bytes needs a zero point of 128 on the right. Sums of floats
  /// are not scaled. Results are `resultStride` elements apart, which is
  /// `columns` or that rounded up to whole vectors.
  Product(const Site &site, const DotKernels &dot, int64_t columns,
          int64_t depth, float multiplier, const OutputStage &stage,
          int32_t leftZeroPoint, int64_t resultStride = 0);

  /// Both are multiples of a cache line.
  int64_t rightBytes() const { return biasBytes + panelBytes; }
  int64_t leftBytes() const { return blockRows * leftStride; }

  /// Strides count elements. The source is right[column][i].
  void packLines(const char *from, int64_t stride, int32_t zeroPoint,
                 char *to) const;
  /// The source is right[i][column].
  void packAcross(const char *from, int64_t stride, int32_t zeroPoint,
                  char *to) const;
  void stageLeft(const char *from, int64_t rows, int64_t rowStride,
                 char *to) const;

  void multiply(const char *left, int64_t rows, const char *right,
                char *result) const;

  /// Bytes between staged rows.
  const int64_t leftStride;

private:
  void pack(void (*kernel)(const PackArgs &), PackArgs args,
            int64_t columnStride) const;

  const KernelTable &kernels;
  const DotKernels &dot;
  int vectors;
  int64_t columns, depth, words, resultStride, biasBytes, panelBytes;
  OutputStage stage;
  int32_t leftZeroPoint;
  std::vector<int64_t> rowOffsets;
  std::vector<float> multipliers;
  /// A row of the left zero point.
  std::vector<char> leftZeros;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_PRODUCT_H
