//===- OpSurvey.h - Naming all unsupported ops at once ----------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_OPSURVEY_H
#define TUNE_LIB_TARGET_ONNX_OPSURVEY_H

#include "tune/Support/Result.h"
#include "tune/Target/Import/Cut.h"

#include <vector>

namespace onnx {
class GraphProto;
} // namespace onnx

namespace tune::importer {

struct OpSurvey {
  /// Names each op that cannot be imported, those of subgraphs included.
  Error refusal;
  /// False if there are none, or all lie in branches that may be left out.
  bool isCertain = false;
};

/// Looks at the nodes with these indices, which are in the order of execution.
OpSurvey surveyOps(const onnx::GraphProto &graph, const std::vector<int> &order,
                   const Cut &cut);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_OPSURVEY_H
