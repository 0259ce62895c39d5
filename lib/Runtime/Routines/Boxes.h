//===- Boxes.h - The overlap of two boxes -----------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_BOXES_H
#define TUNE_LIB_RUNTIME_ROUTINES_BOXES_H

#include <algorithm>

namespace tune::rt {

struct Rectangle {
  /// From two opposite corners.
  explicit Rectangle(const float *corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  /// Whether the intersection over the union is above `threshold`.
  bool covers(const Rectangle &other, float threshold) const {
    const float height =
        std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width =
        std::min(right, other.right) - std::max(left, other.left);
    const float shared = height * width;
    return height > 0 && width > 0 &&
           shared / (area + other.area - shared) > threshold;
  }

  float top, left, bottom, right, area;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_BOXES_H
