//===- Requantize.h - The constants that all routines share -----*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_REQUANTIZE_H
#define TUNE_LIB_RUNTIME_ROUTINES_REQUANTIZE_H

#include "Kernels/Table.h"
#include "Routines/Step.h"
#include "tune/Runtime/Rounding.h"

#include <cmath>

namespace tune::rt {

Element elementOf(const Tensor &tensor);

/// Whether a 32-bit sum holds any `count` elements of a site's input.
bool sumsFit(const Site &site, int64_t count);

inline OutputStage outputStageOf(const Site &site) {
  return outputStageOf(site.layer().op, site.result());
}

/// Stores f32 values as they are.
constexpr OutputStage plainFloats = {
    .writes = Element::F32, .low = -INFINITY, .high = INFINITY};

/// The whole number that stands for the largest weight of integer attention: as
/// large as i16 weights and 32-bit sums over `keys` values allow.
float attentionLevels(int64_t keys);

/// Integer attention takes this for the zero point of its keys. Their own would
/// add the same to all scores of a query, which changes no weight.
constexpr int32_t keyCentre = 128;

/// The step of these inputs at `cpu:qint16dyn`, from those that are finite.
float lineScaleFor(std::span<const float> values);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_REQUANTIZE_H
