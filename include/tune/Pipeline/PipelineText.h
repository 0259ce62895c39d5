//===- PipelineText.h - Quoted text in a pipeline ---------------*- C++ -*-===//

#ifndef TUNE_PIPELINE_PIPELINETEXT_H
#define TUNE_PIPELINE_PIPELINETEXT_H

#include <string>
#include <string_view>

namespace tune {

/// MLIR finds the end of a pass's options by counting braces, even those in
/// quotes. This gives a pipeline of the same meaning in which they balance.
std::string balanceQuotedBraces(std::string_view pipeline);

} // namespace tune

#endif // TUNE_PIPELINE_PIPELINETEXT_H
