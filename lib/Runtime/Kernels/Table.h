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

#include "tune/Runtime/OutputStage.h"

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
/// The most f32 products that one sum takes. `gemm` divides more into blocks.
constexpr int64_t shortProducts = 16384;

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
  /// Null, but where `gemm` reads rows that were scaled at run time. There sums
  /// start at `bias` times the pixel's zero point, if it has one, and are
  /// multiplied by its scale. `floatBias` is then added, and the residual is
  /// f32.
  const float *rowScales;
  const int32_t *rowZeroPoints;
  const float *floatBias;
  /// Null, or the output factors, with read slack.
  const float *factors;
};

/// The extra steps of `pairs` products: one vector of weights each, for the
/// lower half of the word at one offset from each pixel and the upper half of
/// the word at a second.
struct ExcessSteps {
  /// For each vector of channels its first step, and then the end of the last.
  const int64_t *starts;
  const int64_t *offsets;
  const char *weights;
  /// Whether the products of two words may be added in 16 bits. A run's odd
  /// word is its last.
  bool joinsWords;
};

struct RunRange {
  int32_t begin, end;
};

/// output[pixel][channel] = the products of the pixel's runs with the weights.
struct GemmArgs {
  const char *input;
  /// Bytes from `input` to each pixel, and from a pixel to each of its runs.
  const int64_t *pixelOffsets, *runOffsets;
  int64_t pixels, runs, runWords;
  /// If not null, the runs of each pixel that hold anything but zeros. Neither
  /// end rises from one pixel to the next.
  const RunRange *usedRuns;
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
  /// A rolling conv needs room for one input row.
  char *ring;
  Epilogue epilogue;
};

/// The width of the next block, when `left` channels remain: whole vectors, at
/// most `most`, or else a partial one.
static constexpr int depthwiseBlockVectors(int64_t left, int lanes, int most) {
  return left < lanes ? 1 : left / lanes < most ? left / lanes : most;
}

/// Some neighbouring elements of every output row.
struct StripPlace {
  static constexpr int64_t inPadding = -1;
  /// Bytes from the start of an input row to each tap of a kernel row.
  int64_t taps[5];
  /// Bytes from the start of an output row, and from the first pattern.
  int64_t output, pattern;
  /// Null, or the output factors, in the order of the strip's sums.
  const float *factors;
};

/// Some output rows of a depthwise conv with a square kernel of 3 or 5 taps and
/// a stride of 1 or 2.
struct StripArgs {
  /// Of the rows that the outputs read, the first `rowsAbove` are padding. The
  /// next `inputRows` lie here, and the rest is padding again.
  const char *input;
  int64_t rowsAbove, inputRows;
  /// Bytes between rows.
  int64_t inputStride, outputStride;
  /// A strip's width of what padding holds.
  const char *padding;
  int taps, stride;
  int64_t rows;
  const StripPlace *places;
  int64_t placeCount;
  const char *patterns;
  OutputStage stage;
  char *output;
};

/// Which of a strip's sums belongs to an element of bytes. Groups of four take
/// the vectors in turn.
static constexpr int stripPosition(int element, int lanes, int vectors) {
  int group = element / 4;
  return group % vectors * lanes + group / vectors * 4 + element % 4;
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
  /// Null but for f32 and the fastest product of 8-bit values.
  void (*strips)(const StripArgs &);
  int stripVectors;
  void (*batchGemm)(const BatchGemmArgs &);
  /// Null for bytes, whose transforms would not fit their type.
  void (*winogradInput)(const WinogradInputArgs &);
  void (*winogradOutput)(const WinogradOutputArgs &);
  /// Multiplies in registers for a while, and gives the number of products.
  int64_t (*spin)(int64_t rounds);
  /// What products take off each input. Callers make up for it with the sum of
  /// the weights, as they do for a zero point.
  int32_t inputOffset;
  /// Unless null, must be called on each packed run of weights for `gemm` and
  /// `batchGemm`, to put it in the order that they read.
  void (*arrangeRun)(char *run, int64_t words, int vectors);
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
/// Divide gives a / b. Scale alone reads i8. The output overlaps no operand.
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

/// One output row of a max pool, from `rows` input rows.
struct MaxRowArgs {
  Element reads;
  const char *input;
  int64_t rows, inputWidth, pixelBytes;
  int64_t taps, stride, padBefore, outputWidth;
  /// Room for a padded input row, with read slack.
  char *scratch;
  char *output;
};

/// The sum of `rows` x `columns` input pixels, as one output pixel.
struct WindowArgs {
  Element reads;
  const char *input;
  /// Elements between rows; pixels are `channels` apart.
  int64_t rowStride, rows, columns, channels;
  int32_t zeroPoint;
  float multiplier;
  OutputStage stage;
  char *output;
};

/// A part of a row, with its own scale.
struct RowBlock {
  int8_t steps[32];
  float scale;
  /// Where a sum of products starts, to take the fields' zero point off.
  int32_t start;
};

/// output[row][channel] = the products of the row's blocks with the weights.
struct BlockGemmArgs {
  const RowBlock *input;
  int64_t rows, blocks;
  int bits;
  /// Panels of `vectors` vectors of channels, each [block]. A block is a vector
  /// whose words hold the scales of both vectors, and then
  /// [plane][vector][lane]. At 8 bits a plane is a word of fields. Else four
  /// planes have the low nibbles of two words each, and the rest have the
  /// higher bits, from the lowest bit of each byte on.
  const char *weights;
  int64_t firstPanel, endPanel;
  /// Room for a panel at 8 bits.
  char *scratch;
  Epilogue epilogue;

  static constexpr int vectors = 2;
};

/// Rows of f32 to u8, each with its own scale, after an InputTransform.
struct ScaleRowsArgs {
  const float *input;
  int64_t rows, length;
  /// Both null, or padded with zeros to `rowBlock`.
  const float *factors, *offsets;
  int rotation;
  /// Room for `rowsAtOnce` rows, each padded to `rowBlock`, with read slack.
  float *scratch;
  int rowsAtOnce;
  /// Rows are written in order, each with up to `readSlack` bytes after it.
  char *output;
  int64_t outputStride;
  /// Whether to store them as i16.
  bool widens;
  /// Each has room for whole vectors. Zero points are less `inputOffset`.
  float *scales;
  int32_t *zeroPoints;
  int32_t inputOffset;
  /// If so, the output is RowBlocks, which start at their sums times
  /// `inputOffset`.
  bool inBlocks;

  static constexpr int rowBlock = 32, mostRowsAtOnce = 64;
};

/// Each of `outer` blocks of `count` x `inner` f32 values to `inner` results.
struct FoldArgs {
  enum Kind : uint8_t { Sum, Max, Min };

  /// A sum needs an `inner` of 1, and is multiplied by `factor`.
  Kind kind;
  float factor;
  const float *input;
  float *output;
  int64_t outer, count, inner;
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

/// weight = exp(score - the row's greatest score), for rows of scores that are
/// first multiplied by `scale` and added to the mask.
struct SoftmaxArgs {
  const float *scores;
  int64_t scoreStride, rows, length;
  /// Whether the rows of scores and of weights end on whole vectors, as they
  /// must with a mask or with `levels`.
  bool isPadded;
  /// It may be null.
  const float *mask;
  int64_t maskStride;
  /// If `levels` is not 0, scores are not scaled, and weights are i16 with that
  /// many steps to 1. Else they are f32.
  float scale, levels;
  char *weights;
  /// In bytes.
  int64_t weightStride;
  /// The sum of each row's weights.
  float *totals;
};

/// One panel of `channels` by `length` elements, which are f32 if `depth` is 1
/// and else bytes. Words of two hold them less `zeroPoint`. Words of four hold
/// them as i8, which is 128 less if they are unsigned.
struct PackArgs {
  const char *from;
  int64_t channels, length;
  /// Elements between neighbours along the axis that is not contiguous.
  int64_t stride;
  int depth;
  bool isUnsigned;
  int32_t zeroPoint;
  char *to;
};

/// `count` lines of `bytes` each, with strides in bytes.
struct CopyArgs {
  const char *from;
  char *to;
  int64_t count, bytes, fromStride, toStride;
};

constexpr float largestAngle = 1e7F;

struct KernelTable {
  /// Words in a vector.
  int lanes;
  /// f32 x f32, i16 x i16 and u8 x i8.
  DotKernels floats, shorts, bytes;
  /// u8 x i8 whose pair sums must fit i16 (Routines/PairExcess.h); gemm alone.
  DotKernels pairs;
  /// i16 x i16 with wide sums; gemm and depthwise alone.
  DotKernels wide;
  /// An f32 depthwise conv with at least a vector of channels, 3, 5 or 7 tap
  /// columns, a stride up to 2 along them and no dilation. It stages nothing.
  void (*slidingDepthwise)(const DepthwiseArgs &);
  int slidingVectors;
  /// The same for 3x3 taps, equal strides, no residual, and no curve but hard
  /// swish.
  void (*rollingDepthwise)(const DepthwiseArgs &);

  void (*blockGemm)(const BlockGemmArgs &);
  /// What it takes off each field.
  int32_t fieldOffset;
  /// Copies `count` bytes to i16.
  void (*widen)(const uint8_t *from, int16_t *to, int64_t count);
  /// The largest magnitude, or NaN if there is one.
  float (*findPeak)(const float *from, int64_t count);
  /// Rounds each value times `factor`, which must fit. It may write up to a
  /// vector more.
  void (*roundToShorts)(const float *from, int16_t *to, int64_t count,
                        float factor);
  /// True if a Divide of f32 met a NaN in `a`.
  bool (*elementwise)(const ElementwiseArgs &);
  /// One value through an output stage's curve, from Sigmoid on.
  float (*smoothCurve)(const OutputStage &stage, float value);
  void (*exponentials)(const float *from, float *to, int64_t count);
  void (*logarithms)(const float *from, float *to, int64_t count);
  /// sin(x + `quarters` x pi / 2). True if an x is beyond `largestAngle`, whose
  /// result is then of no use.
  bool (*sines)(const float *from, float *to, int64_t count, int quarters);
  void (*weighRows)(const SoftmaxArgs &);
  void (*softmax)(const float *from, float *to, int64_t rows, int64_t length);
  /// The elements of a channel are contiguous.
  void (*packLines)(const PackArgs &);
  /// The channels are contiguous: f32, or u8 in words of two.
  void (*packAcross)(const PackArgs &);
  void (*copyLines)(const CopyArgs &);
  void (*normalize)(const NormArgs &);
  void (*fold)(const FoldArgs &);
  /// True if a row holds a NaN, which its scale then is.
  bool (*scaleRows)(const ScaleRowsArgs &);
  void (*maxRow)(const MaxRowArgs &);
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
namespace avx512 {
KernelTable makeTable();
} // namespace avx512
namespace avx512vnni {
KernelTable makeTable();
} // namespace avx512vnni
namespace avxvnni {
KernelTable makeTable();
} // namespace avxvnni
namespace neon {
KernelTable makeTable();
} // namespace neon
namespace neondot {
KernelTable makeTable();
} // namespace neondot
namespace neoni8mm {
KernelTable makeTable();
} // namespace neoni8mm

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_KERNELS_TABLE_H
