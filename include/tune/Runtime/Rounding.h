//===- Rounding.h - How integer layers round --------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_ROUNDING_H
#define TUNE_RUNTIME_ROUNDING_H

#include "tune/Runtime/Op.h"
#include "tune/Runtime/OutputStage.h"

namespace tune::rt {

/// The size of a step of `tensor`: its scale, or 1 for f32.
double stepOf(const Tensor &tensor, int64_t channel = 0);

/// What turns a count of `step`s into steps of `result`: the quotient in f64,
/// rounded once to f32.
float multiplierFor(double step, const Tensor &result);

/// The activation and rounding of a layer.
OutputStage outputStageOf(const Op &op, const Tensor &result);

/// As a cast to an integer type or bool does it.
int64_t truncateTo(ElementType type, double value);

/// One element of `tensor`, in the low bytes. If it is quantized, `value` is 0.
int64_t storedBits(float value, const Tensor &tensor);

} // namespace tune::rt

#endif // TUNE_RUNTIME_ROUNDING_H
