//===- Table.h - The vector kernels of one instruction set ------*- C++ -*-===//
//
// Kernels are stateless: they never allocate, schedule or detect the CPU. This
// header defines nothing with external linkage, because every instruction set's
// files include it, and the linker could keep any one copy of an inline
// function.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_TABLE_H
#define TUNE_LIB_RUNTIME_KERNELS_TABLE_H

#include "Kernels/OutputStage.h"

namespace tune::rt {

/// Products work on words of four bytes: one f32, two i16 or four 8-bit values.
constexpr int wordBytes = 4;
/// Buffers that kernels read by whole vectors have this much to spare.
constexpr int readSlack = 256;

/// Products with i16 activations are "wide": they are summed in 32 bits for a
/// while, and those sums in f64, which is exact. i16 weights are split into two
/// digits of base 256, and each is packed like the weights of a whole layer.
struct Digits {
  int count;
  /// Bytes from the low digit's weights to the high one's.
  int64_t stride;
};
/// The words that a 32-bit sum holds: of i8 weights, and twice of digits.
constexpr int64_t wideWords = 254;

/// Turns the sums of a layer with weights into rows of its result.
struct Epilogue {
  OutputStage stage;
  /// For each channel. Sums start at `bias`, which has their type, or
  /// f64 for wide sums; `multipliers` are for integer sums alone. Both have
  /// read slack.
  const char *bias;
  const float *multipliers;
  /// Null, or laid out like the output: of the input's type.
  const char *residual;
  float residualMultiplier;
  int32_t residualZeroPoint;
  char *output;
  /// Elements from one pixel to the next.
  int64_t channels;
};

/// The extra steps of `pairs` products: one vector of weights each, for the
/// word at an offset from each pixel.
struct ExcessSteps {
  /// For each vector of channels its first step, and then the end of the last.
  const int64_t *starts;
  const int64_t *offsets;
  const char *weights;
};

/// output[pixel][channel] = the products of the pixel's runs with the weights.
struct GemmArgs {
  const char *input;
  /// Bytes from `input` to each pixel, and from a pixel to each of its runs.
  const int64_t *pixelOffsets, *runOffsets;
  int64_t pixels, runs, runWords;
  /// Panels of `vectors` vectors of channels, each [run][word][vector][lane].
  /// The last has only as many vectors as it needs.
  const char *weights;
  int vectors;
  int64_t firstChannel, channels;
  ExcessSteps excess;
  Digits digits;
  Epilogue epilogue;
};

/// sums[i] = input[i] x weights[i] for each of `count` matrices and one panel.
struct BatchGemmArgs {
  const char *input;
  int64_t inputStride, rowStride;
  int64_t count, rows, words;
  /// [matrix][word][vector][lane].
  const char *weights;
  int vectors;
  /// [matrix][row][vector][lane].
  char *sums;
  int64_t sumStride;
};

/// Some output rows of one image. A word holds neighbouring pixels of one
/// channel, so one product covers several taps of a kernel row.
struct DepthwiseArgs {
  /// Holds the rows from `firstInputRow` on.
  const char *input;
  int64_t firstInputRow, height, width;
  /// What pixels outside the image hold.
  int32_t padValue;
  /// The input row of the first output row's first tap.
  int64_t startRow, rows, outputWidth;
  int64_t tapRows, strideY, dilationY;
  /// An input row is staged as `stagedWords` words, which start `stagedStep`
  /// pixels apart, from column `startColumn` on.
  int64_t stagedWords, stagedStep, startColumn;
  /// In staged words: between outputs, and between the `tapWords` of one.
  int64_t outputStep, tapStep, tapWords;
  /// Blocks of channels, each [tap row][tap word][vector][lane].
  const char *weights;
  int vectors;
  /// Wide products have at most `wideWords` taps.
  Digits digits;
  /// Room for a pointer to each tap word, and for the rows that a window spans.
  const char **taps;
  char *ring;
  Epilogue epilogue;
};

/// The width of the next block, when `left` channels remain: whole vectors, at
/// most `most`, or else a partial one.
static constexpr int depthwiseBlockVectors(int64_t left, int lanes, int most) {
  return left < lanes ? 1 : left / lanes < most ? left / lanes : most;
}

/// A grid of Winograd tiles, each `tile` outputs square.
struct WinogradTiles {
  int tile;
  int64_t rows, columns;
};

/// Padded pixels to one matrix, [tile][channel], for each place in a tile.
struct WinogradInputArgs {
  WinogradTiles tiles;
  const char *input;
  int64_t inputRowStride, channels;
  char *matrices;
  int64_t matrixStride, matrixRowStride;
};

/// The sums of one panel to `height` x `width` output pixels.
struct WinogradOutputArgs {
  WinogradTiles tiles;
  const char *sums;
  int64_t sumStride;
  int64_t firstChannel, channels, height, width;
  Epilogue epilogue;
};

/// The kernels built on one kind of product. All are null if the instruction
/// set has none of that kind.
struct DotKernels {
  /// Elements in a word.
  int depth;
  /// The most vectors of channels in a register tile.
  int gemmVectors, depthwiseVectors;
  void (*gemm)(const GemmArgs &);
  void (*depthwise)(const DepthwiseArgs &);
  void (*batchGemm)(const BatchGemmArgs &);
  /// Null for bytes, whose transforms would not fit their type.
  void (*winogradInput)(const WinogradInputArgs &);
  void (*winogradOutput)(const WinogradOutputArgs &);
  /// Multiplies in registers for a while, and gives the number of products.
  int64_t (*spin)(int64_t rounds);
};

struct ElementwiseOperand {
  const char *data;
  /// Elements between rows; 0 repeats one row.
  int64_t rowStride;
  /// Whether one element stands for a whole row.
  bool isSplat;
  int32_t zeroPoint;
  float multiplier;
};

/// With a and b less their zero points: Scale gives a times its multiplier;
/// Add, Min and Max combine both so scaled; Multiply gives a * b *
/// productMultiplier; PRelu is Multiply where a is negative, else Scale; and
/// Divide gives a / b. Scale alone reads i8.
struct ElementwiseArgs {
  enum Kind : uint8_t { Scale, Add, Min, Max, Multiply, PRelu, Divide };

  Kind kind;
  Element reads;
  ElementwiseOperand a, b;
  float productMultiplier;
  int64_t rows, columns;
  OutputStage stage;
  char *output;
  /// Elements between rows.
  int64_t outputStride;
};

/// One output pixel from `rows` x `columns` input pixels.
struct WindowArgs {
  Element reads;
  const char *input;
  /// Elements between rows; pixels are `channels` apart.
  int64_t rowStride, rows, columns, channels;
  /// For sums alone.
  int32_t zeroPoint;
  float multiplier;
  OutputStage stage;
  char *output;
};

/// The least and the greatest of a row and 0. `high` is NaN if any value is.
struct RowRange {
  float low, high;
};

/// The u8 parameters of one row at `cpu:qint8dyn`.
struct RowScale {
  float scale;
  int32_t zeroPoint;
};

/// The sums of one panel, [row][vector][lane], to f32 results. The bias and the
/// residual are f32 too.
struct ScaledRowsArgs {
  const char *sums;
  int64_t rows, firstChannel, channels;
  const RowScale *scales;
  /// For each channel, with read slack.
  const int32_t *weightSums;
  Epilogue epilogue;
};

struct NormArgs {
  const float *input;
  float *output;
  int64_t rows, length;
  /// Either may be null.
  const float *scale, *shift;
  bool centres;
  float epsilon;
};

struct KernelTable {
  /// Words in a vector.
  int lanes;
  /// f32 x f32, i16 x i16 and u8 x i8.
  DotKernels floats, shorts, bytes;
  /// u8 x i8 whose pair sums must fit i16 (Routines/PairExcess.h); gemm alone.
  DotKernels pairs;
  /// i16 x i16 with wide sums; gemm and depthwise alone.
  DotKernels wide;
  /// Copies `count` bytes to i16.
  void (*widen)(const uint8_t *from, int16_t *to, int64_t count);
  void (*elementwise)(const ElementwiseArgs &);
  /// One value through an output stage's curve, from Sigmoid on.
  float (*smoothCurve)(const OutputStage &stage, float value);
  /// to = exp(from - the greatest of from), which may be in place. Gives the
  /// sum.
  float (*exponentials)(const float *from, float *to, int64_t count);
  /// Rounds `from` times `levels` half up, with NaN as 0, and gives the sum.
  int32_t (*roundWeights)(const float *from, int16_t *to, int64_t count,
                          float levels);
  void (*normalize)(const NormArgs &);
  RowRange (*rowRange)(const float *row, int64_t count);
  void (*finishScaledRows)(const ScaledRowsArgs &);
  void (*windowMax)(const WindowArgs &);
  void (*windowSum)(const WindowArgs &);
  /// to[column][row] = from[row][column], for columns `begin` to `end`, with
  /// elements of 1, 2 or 4 bytes.
  void (*transpose)(const char *from, char *to, int64_t rows, int64_t columns,
                    int64_t begin, int64_t end, int elementBytes);
};

// Each may be called only on a CPU that has its instruction set.
namespace portable {
KernelTable makeTable();
} // namespace portable
namespace avx2 {
KernelTable makeTable();
} // namespace avx2
namespace avx512vnni {
KernelTable makeTable();
} // namespace avx512vnni

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_KERNELS_TABLE_H
