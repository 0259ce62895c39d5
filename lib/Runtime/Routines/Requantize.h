//===- Requantize.h - The constants that all routines share -----*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_REQUANTIZE_H
#define TUNE_LIB_RUNTIME_ROUTINES_REQUANTIZE_H

#include "Kernels/OutputStage.h"
#include "Routines/Step.h"

namespace tune::rt {

/// The size of a step of `tensor`: its scale, or 1 for f32.
double stepOf(const Tensor &tensor, int64_t channel = 0);

/// What turns a count of `step`s into steps of `result`: the quotient in f64,
/// rounded once to f32.
float multiplierFor(double step, const Tensor &result);

/// The activation and rounding of a single layer. Sigmoid is not part of it.
OutputStage outputStageOf(const Site &site);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_REQUANTIZE_H
