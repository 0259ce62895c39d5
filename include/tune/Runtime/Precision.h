//===- Precision.h - A layer's numerics -------------------------*- C++ -*-===//
//
// Quantized activations have one scale. Weights have one zero point, and one
// scale or one for each output channel. An integer bias is in units of input
// scale times weight scale; its own scales are not read. With i16 products
// every zero point is 0. Operands of the role Plain are never quantized.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_PRECISION_H
#define TUNE_RUNTIME_PRECISION_H

#include "tune/Runtime/Tensor.h"

namespace tune::rt {

enum class Precision : uint8_t {
  F32,
  QInt8,
  QInt8Dyn,
  QInt16x8,
  QInt16,
  QInt8x7,
  QInt8x7Dyn,
  QInt4Dyn,
  QInt5Dyn,
  QInt6Dyn,
  QInt8x32Dyn,
  QInt16Dyn
};

/// Where the scale of an activation comes from.
enum class Scaling : uint8_t {
  None,
  /// From a range that was calibrated.
  Static,
  /// From each row of an f32 input, as it is read.
  PerRow,
  /// The same, but all pixels in a row of a conv's result share one.
  PerLine
};

/// The largest magnitude of an input at `cpu:qint16dyn`. It leaves the weights
/// as many bits of a 32-bit sum.
constexpr int32_t lineLevels = 8191;

struct PrecisionInfo {
  /// In files and options, and in summaries.
  std::string_view name, words;
  Scaling scaling;
  /// The types of the operands, and the one that the input is multiplied in.
  ElementType activations, weights, bias, factors;
  /// Whether i8 weights keep to 7 bits, so that no sum of two products
  /// saturates 16.
  bool isNarrow = false;
  /// If not 0, the weights are fields of so many bits, as in Blocks.h, and the
  /// input has a scale for each block too.
  int blockBits = 0;

  bool isStatic() const { return scaling == Scaling::Static; }
  bool scalesRows() const {
    return scaling == Scaling::PerRow || scalesLines();
  }
  bool scalesLines() const { return scaling == Scaling::PerLine; }
  bool isWide() const { return activations == ElementType::I16; }
};

/// In the order of Precision.
constexpr auto precisionInfos = [] {
  using enum ElementType;
  return std::to_array<PrecisionInfo>({
      {"cpu", "float", Scaling::None, F32, F32, F32, F32},
      {"cpu:qint8", "int8", Scaling::Static, U8, I8, I32, U8},
      {"cpu:qint8dyn", "dynamic int8", Scaling::PerRow, F32, I8, F32, U8},
      {"cpu:qint16x8", "int16x8", Scaling::Static, I16, I8, I64, I16},
      {"cpu:qint16", "int16", Scaling::Static, I16, I16, I64, I16},
      {"cpu:qint8x7", "int8x7", Scaling::Static, U8, I8, I32, U8, true},
      {"cpu:qint8x7dyn", "dynamic int8x7", Scaling::PerRow, F32, I8, F32, U8,
       true},
      {"cpu:qint4dyn", "4-bit blocks", Scaling::PerRow, F32, U8, F32, I8, false,
       4},
      {"cpu:qint5dyn", "5-bit blocks", Scaling::PerRow, F32, U8, F32, I8, false,
       5},
      {"cpu:qint6dyn", "6-bit blocks", Scaling::PerRow, F32, U8, F32, I8, false,
       6},
      {"cpu:qint8x32dyn", "8-bit blocks", Scaling::PerRow, F32, U8, F32, I8,
       false, 8},
      {"cpu:qint16dyn", "dynamic int16", Scaling::PerLine, F32, I16, F32, I16},
  });
}();

constexpr auto allPrecisions = [] {
  std::array<Precision, precisionInfos.size()> all = {};
  for (size_t i = 0; i < all.size(); ++i)
    all[i] = static_cast<Precision>(i);
  return all;
}();

constexpr const PrecisionInfo &infoOf(Precision precision) {
  return precisionInfos[static_cast<size_t>(precision)];
}
constexpr std::string_view toString(Precision precision) {
  return infoOf(precision).name;
}
constexpr ElementType activationType(Precision precision) {
  return infoOf(precision).activations;
}

/// The first precision whose description `matches`.
template <typename Test>
std::optional<Precision> findPrecision(Test matches) {
  for (Precision precision : allPrecisions)
    if (matches(infoOf(precision)))
      return precision;
  return std::nullopt;
}

inline std::optional<Precision> findBlockPrecision(int64_t bits) {
  return findPrecision([&](const PrecisionInfo &info) {
    return bits != 0 && info.blockBits == bits;
  });
}

inline std::optional<Precision> parsePrecision(std::string_view name) {
  return findPrecision(
      [&](const PrecisionInfo &info) { return info.name == name; });
}

} // namespace tune::rt

#endif // TUNE_RUNTIME_PRECISION_H
