//===- Geometry.h - The sizes of windows and attention ----------*- C++ -*-===//

#ifndef TUNE_RUNTIME_GEOMETRY_H
#define TUNE_RUNTIME_GEOMETRY_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

struct Attention {
  int64_t batch, heads, queries, keys;
  /// Of one head.
  int64_t keySize, valueSize;
  float scale;
  /// They divide `heads`.
  int64_t keyHeads;
};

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

Result<Window> readConvWindow(const op::Conv &conv, const Shape &input,
                              const Shape &weights);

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

Result<Pool> readPool(const op::Pool &op, const Shape &input);

} // namespace tune::rt

#endif // TUNE_RUNTIME_GEOMETRY_H
