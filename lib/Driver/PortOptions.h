//===- PortOptions.h - The types of inputs and outputs ----------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_PORTOPTIONS_H
#define TUNE_LIB_DRIVER_PORTOPTIONS_H

#include "tune/Driver/Command.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune::driver {

/// `--input-type` and `--output-type`.
std::vector<Option> portOptions();

/// Its errors are wrong usage.
Status readPortOptions(const Arguments &arguments, PipelineOptions &options);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_PORTOPTIONS_H
