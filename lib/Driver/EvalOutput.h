//===- EvalOutput.h - What `tune eval` prints -------------------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_EVALOUTPUT_H
#define TUNE_LIB_DRIVER_EVALOUTPUT_H

#include "tune/Tuning/Evaluation/Evaluation.h"

namespace tune::driver {

/// `plans` are the entry points that were evaluated.
void printEvaluation(const tuning::Evaluation &evaluation,
                     std::span<const rt::Graph> plans, bool asJson);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_EVALOUTPUT_H
