//===- Window.h - Convs and pools of any rank -------------------*- C++ -*-===//
//
// Inputs and results are channels last: N x (a size for each window axis) x C.
// A conv takes the name of the builder's target.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_WINDOW_H
#define TUNE_TARGET_IMPORT_WINDOW_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// All sizes are at most rt::maxElements, and those that start at 1 stay so.
struct WindowAxis {
  Dim taps = 1;
  int64_t stride = 1, dilation = 1;
  Dim padBefore = 0, padAfter = 0;
  /// How much of each pad an average counts.
  Dim countedBefore = 0, countedAfter = 0;

  Dim span() const { return (taps - 1) * dilation + 1; }
  /// How many windows fit; fails if none does.
  Result<Dim> outputSize(const Dim &inputSize) const;
  /// Pads so that there is an output for each stride. The odd position goes
  /// after unless `isOddFirst`.
  void padToSame(const Dim &inputSize, bool isOddFirst = false);
};

using Window = std::vector<WindowAxis>;

/// For `count` windows, the i64 position of each tap in the padded axis.
Result<Value> listTaps(GraphBuilder &builder, const WindowAxis &axis,
                       const Dim &count);

/// N x (windows along each axis) x (all taps) x C, as in im2col.
Result<Value> gatherWindows(GraphBuilder &builder, const Value &input,
                            const Window &window,
                            PadKind padding = PadKind::Constant);

/// One to three axes. The weights are O x (taps of each axis) x I/groups.
/// If they are computed or f64, the conv becomes a product with the windows.
Result<Value> buildConv(GraphBuilder &builder, const Value &input,
                        const Value &weights, const Value *bias,
                        const Window &window, int64_t groups = 1);

/// Tap t of input position i adds to output position i * stride + t * dilation
/// - padBefore. So pads crop the result, and negative ones extend it. The
/// weights are laid out as for buildConv.
Result<Value> buildTransposedConv(GraphBuilder &builder, const Value &input,
                                  const Value &weights, const Value *bias,
                                  const Window &window, int64_t groups = 1);

/// Adds helpers only, unlike the convs: the caller names the result.
Result<Value> buildPool(GraphBuilder &builder, const Value &input,
                        PoolKind kind, const Window &window);

/// For each result of a max pool, the i64 row-major position within its image
/// of the first tap that holds it.
Result<Value> findMaxima(GraphBuilder &builder, const Value &input,
                         const Window &window);

op::Conv makeConv(const WindowAxis &y, const WindowAxis &x, int64_t groups);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_WINDOW_H
