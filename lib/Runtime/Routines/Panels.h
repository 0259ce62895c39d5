//===- Panels.h - The right side of a matrix product ------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_PANELS_H
#define TUNE_LIB_RUNTIME_ROUTINES_PANELS_H

#include "Kernels/Table.h"
#include "Memory.h"

#include <algorithm>

namespace tune::rt {

/// `channels` lines of `length` elements, with the strides between them.
struct PanelSource {
  int64_t channels, length;
  int64_t channelStride, stride = 1;
  int32_t zeroPoint = 0;
};

/// Writes [word][vector][lane], with zeros wherever the source ends, and gives
/// the end of what it wrote.
template <typename From, typename To>
To *packPanel(const From *from, const PanelSource source, int lanes, To *to) {
  constexpr int64_t depth = wordBytes / sizeof(To);
  int64_t wordStride = roundUp(source.channels, lanes) * depth;
  for (int64_t at = 0; at < source.length; at += depth, to += wordStride) {
    auto copy = [&](int64_t count) {
      for (int64_t channel = 0; channel < source.channels; ++channel)
        for (int64_t i = 0; i < count; ++i)
          to[channel * depth + i] = static_cast<To>(
              from[channel * source.channelStride + (at + i) * source.stride] -
              source.zeroPoint);
    };
    bool isWhole = at + depth <= source.length;
    std::fill(to + (isWhole ? source.channels * depth : 0), to + wordStride,
              To());
    if (isWhole)
      copy(depth);
    else
      copy(source.length - at);
  }
  return to;
}

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_PANELS_H
