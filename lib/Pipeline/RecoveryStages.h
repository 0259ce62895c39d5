//===- RecoveryStages.h - Accuracy recovery in the flow ---------*- C++ -*-===//

#ifndef TUNE_LIB_PIPELINE_RECOVERYSTAGES_H
#define TUNE_LIB_PIPELINE_RECOVERYSTAGES_H

#include "tune/Pipeline/Pipeline.h"

namespace tune {

/// The passes that keep the float function, between calibration and selection.
void addRescaling(mlir::OpPassManager &manager, const PipelineOptions &options);

/// Those that fit constants to the selected precisions.
void addFitting(mlir::OpPassManager &manager, const PipelineOptions &options);

} // namespace tune

#endif // TUNE_LIB_PIPELINE_RECOVERYSTAGES_H
