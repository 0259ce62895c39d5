//===- ModelInputs.h - What entry points take -------------------*- C++ -*-===//

#ifndef TUNE_DATA_MODELINPUTS_H
#define TUNE_DATA_MODELINPUTS_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Graph.h"

namespace tune::data {

/// The inputs of a model, with -1 where its entry points differ in size, and
/// where an axis is open and `source` gives sizes. Fails if their ports differ
/// in anything else.
Result<std::vector<InputSpec>>
describeInputs(std::span<const rt::Graph *const> entries,
               const SampleSource &source);

/// The end of a message about a sample of these shapes, which no entry point
/// takes. It lists the sizes that they do take.
std::string describeMisfit(std::span<const rt::Graph *const> entries,
                           std::span<const rt::Shape> shapes);

} // namespace tune::data

#endif // TUNE_DATA_MODELINPUTS_H
