//===- Padding.h - The positions that stand for no data ---------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_PADDING_H
#define TUNE_TUNING_ANALYSIS_PADDING_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

/// For each axis of a tensor, which of its indices are padding; empty if none
/// is. An element is padding if any of its indices is.
using Padding = std::vector<std::vector<bool>>;

/// The padding of each tensor, given how far each input's data reaches along
/// each axis. It is followed op by op, so it holds where an axis is moved,
/// merged, reversed or strided. An element counts as data where that is unsure.
std::vector<Padding> tracePadding(const rt::Graph &graph,
                                  std::span<const rt::Shape> extents);

bool hasPadding(const Padding &padding);

/// The elements of a tensor that are not padding, in order.
std::vector<float> dropPadding(std::span<const float> values,
                               const rt::Shape &shape, const Padding &padding);

/// Appends all elements of a tensor to `list`, with NaN for the padding.
void appendBlanked(std::span<const float> values, const rt::Shape &shape,
                   const Padding &padding, std::vector<float> &list);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_PADDING_H
