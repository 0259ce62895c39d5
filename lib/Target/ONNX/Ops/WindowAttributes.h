//===- WindowAttributes.h - What convs and pools share ----------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_OPS_WINDOWATTRIBUTES_H
#define TUNE_LIB_TARGET_ONNX_OPS_WINDOWATTRIBUTES_H

#include "Node.h"
#include "tune/Target/Import/Window.h"

namespace tune::importer {

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

struct DeclaredWindow {
  /// With the pads that the node lists.
  Window axes;
  AutoPad autoPad = AutoPad::NotSet;

  bool padsToSame() const { return autoPad >= AutoPad::SameUpper; }
  /// Sets the pads that `auto_pad` means for a conv or pool of `input`.
  void resolvePads(const Value &input);
};

/// The attribute `name`, as `count` values of at least `least`. That is also
/// their default.
Result<Ints> readSizes(Node &node, std::string_view name, size_t count,
                       int64_t least);

/// Reads strides, pads and, if `canDilate`, dilations.
Result<DeclaredWindow> readWindow(Node &node, const Ints &taps, bool canDilate);

/// Checks that `value` has a batch, channels and 1 to 3 more axes.
Status expectWindowRank(const Value &value);

/// Move axis 1 to the end, and back.
Result<Value> moveChannelsLast(GraphBuilder &builder, const Value &value);
Result<Value> moveChannelsFirst(GraphBuilder &builder,
                                const Result<Value> &value);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_OPS_WINDOWATTRIBUTES_H
