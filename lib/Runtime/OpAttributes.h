//===- OpAttributes.h - Attributes in checked, typed form -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_OPATTRIBUTES_H
#define TUNE_LIB_RUNTIME_OPATTRIBUTES_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

/// A list of integers of any length.
Result<std::vector<int64_t>> readIntegers(const Attributes &attributes,
                                          std::string_view name);

/// A single number, which is required unless it has a `fallback`.
Result<int64_t> readInteger(const Attributes &attributes, std::string_view name,
                            int64_t least, int64_t most,
                            std::optional<int64_t> fallback = {});
Result<float> readFloat(const Attributes &attributes, std::string_view name,
                        std::optional<float> fallback = {});

/// The `axis` attribute, for a tensor of `shape`.
Result<int64_t> readAxis(const Attributes &attributes, const Shape &shape);

struct Activation {
  enum Kind {
    None,
    Clamp,
    HardSwish,
    HardSigmoid,
    LeakyRelu,
    Sigmoid,
    Tanh,
    Silu,
    Gelu,
    GeluTanh
  };
  Kind kind = None;
  /// Low and high, or alpha and beta.
  float args[2] = {0, 0};
};

Result<Activation> readActivation(const Attributes &attributes);

enum class BinaryKind { Add, Sub, Mul, Div, Min, Max, Pow, Mod, FMod, PRelu };
Result<BinaryKind> readBinaryKind(const Attributes &attributes);

enum class CompareKind { Equal, NotEqual, Less, LessEqual };
Result<CompareKind> readCompareKind(const Attributes &attributes);

enum class ReduceKind { Mean, Sum, Max, Min, Product };
Result<ReduceKind> readReduceKind(const Attributes &attributes);

// clang-format off
/// Up to Sign, they take integers too.
enum class MathKind {
  Abs, Neg, Sign, Exp, Log, Sqrt, Erf, Floor, Ceil, Round, Sin, Cos, Tan, Asin,
  Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Softplus
};
// clang-format on
Result<MathKind> readMathKind(const Attributes &attributes);

Result<ElementType> readCastType(const Attributes &attributes);

struct Norm {
  /// Whether the mean is taken off first.
  bool centres;
  float epsilon;
};

Result<Norm> readNorm(const Attributes &attributes);

struct Slice {
  std::vector<int64_t> starts, sizes, steps;
};

Result<Slice> readSlice(const Shape &input, const Attributes &attributes);

struct Pad {
  enum Kind { Constant, Edge, Reflect, Wrap };
  Kind kind;
  std::vector<int64_t> before, after;
  float value;
};

Result<Pad> readPad(size_t rank, const Attributes &attributes);

struct Attention {
  int64_t batch, heads, queries, keys;
  /// Of one head.
  int64_t keySize, valueSize;
  float scale;
};

Result<Attention> readAttention(const Shape &query, const Shape &key,
                                const Shape &value, const Shape *mask,
                                const Attributes &attributes);
/// Of a verified layer.
Attention attentionOf(const Graph &graph, const Layer &layer);

/// How a window slides along one axis of an image.
struct WindowAxis {
  int64_t input = 1, output = 1;
  int64_t taps = 1, stride = 1, dilation = 1;
  int64_t padBefore = 0, padAfter = 0;

  /// The distance from the first tap to just past the last.
  int64_t span() const { return (taps - 1) * dilation + 1; }
  /// The input position of an output's first tap; negative in the padding.
  int64_t start(int64_t position) const {
    return position * stride - padBefore;
  }
  /// How many positions, padding included, `count` outputs in a row read.
  int64_t extent(int64_t count) const { return (count - 1) * stride + span(); }
  bool readsPadding() const { return padBefore > 0 || extent(output) > input; }
};

/// A conv or pool on NHWC images.
struct Window {
  WindowAxis y, x;
  int64_t batch = 1, inputChannels = 1, outputChannels = 1, groups = 1;

  int64_t groupInputs() const { return inputChannels / groups; }
  int64_t groupOutputs() const { return outputChannels / groups; }
  /// The number of products in each output.
  int64_t depth() const { return y.taps * x.taps * groupInputs(); }
  Shape outputShape() const {
    return {batch, y.output, x.output, outputChannels};
  }
};

Result<Window> readConvWindow(const Shape &input, const Shape &weights,
                              const Attributes &attributes);

/// The window of a verified conv, or of a matmul seen as a 1x1 conv on an image
/// that is one pixel wide.
Window weightedWindow(const Graph &graph, const Layer &layer);

struct Pool {
  Window window;
  bool isMax = true;
  /// Top, left, bottom, right.
  int64_t countedPads[4] = {0, 0, 0, 0};

  /// What the average at an output pixel divides by.
  int64_t divisor(int64_t row, int64_t column) const;
};

Result<Pool> readPool(const Shape &input, const Attributes &attributes);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_OPATTRIBUTES_H
