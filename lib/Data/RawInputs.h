//===- RawInputs.h - Inputs for samples that have no shape ------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_RAWINPUTS_H
#define TUNE_LIB_DATA_RAWINPUTS_H

#include "tune/Data/SampleSource.h"

namespace tune::data {

/// The inputs, if all their sizes are known. Errors name `path`.
Result<std::vector<InputSpec>> requireFixed(const std::string &path,
                                            std::span<const InputSpec> inputs);

std::vector<rt::Shape> shapesOf(std::span<const InputSpec> inputs);

/// Fails unless `bytes` is the size of all `inputs`, one after another.
Status checkRawSize(uint64_t bytes, std::span<const InputSpec> inputs);

/// Checks bytes that were read into an input as they are.
Status checkRawValues(const InputSpec &input, const void *bytes);

size_t byteSize(const InputSpec &input);

Status checkSampleNumber(const std::string &path, int64_t sample,
                         int64_t count);

} // namespace tune::data

#endif // TUNE_LIB_DATA_RAWINPUTS_H
