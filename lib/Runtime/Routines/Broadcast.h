//===- Broadcast.h - Walking operands that broadcast ------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_BROADCAST_H
#define TUNE_LIB_RUNTIME_ROUTINES_BROADCAST_H

#include "Routines/Step.h"

#include <array>

namespace tune::rt {

/// A number for each operand of an elementwise op.
using PerOperand = std::array<int64_t, 3>;

/// Neighbouring axes that all operands walk in the same way, as one.
struct MergedAxis {
  int64_t size = 1;
  /// In elements; 0 where an operand broadcasts.
  PerOperand strides = {};
};

/// Innermost first, and at least two.
inline std::vector<MergedAxis> mergeAxes(const Site &site) {
  const Shape &shape = site.result().shape;
  std::vector<MergedAxis> axes;
  PerOperand strides = {1, 1, 1};
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1)
      continue;
    MergedAxis axis = {shape[i]};
    bool continues = !axes.empty();
    for (size_t at = 0; at < site.layer().inputs.size(); ++at) {
      const int64_t size = site.operand(at).shape[i];
      axis.strides[at] = size == 1 ? 0 : strides[at];
      strides[at] *= size;
      continues = continues && !axes.back().strides[at] == !axis.strides[at];
    }
    if (continues)
      axes.back().size *= axis.size;
    else
      axes.push_back(axis);
  }
  axes.resize(std::max<size_t>(axes.size(), 2));
  return axes;
}

/// Where each operand has what element `index` of the result takes.
inline PerOperand findOperands(std::span<const MergedAxis> axes,
                               int64_t index) {
  PerOperand offsets = {};
  for (const MergedAxis &axis : axes) {
    for (size_t at = 0; at < offsets.size(); ++at)
      offsets[at] += index % axis.size * axis.strides[at];
    index /= axis.size;
  }
  return offsets;
}

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_BROADCAST_H
