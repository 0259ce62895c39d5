//===- Survey.h - The graphs and ops that a model needs ---------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_SURVEY_H
#define TUNE_LIB_TARGET_TFLITE_SURVEY_H

#include "Names.h"

#include <map>

namespace tune::tflite {

using Operators = std::vector<const schema::Operator *>;

struct GraphPlan {
  /// Those that some output needs, in the file's order.
  Operators operators;
  std::vector<std::string> tensorNames;
};

/// By the graph's index in the file.
using GraphPlans = std::map<int32_t, GraphPlan>;

/// The operators of the file's graph that `outputs` need. With the read of a
/// variable come all that assign it, and each CALL_ONCE.
Operators findNeeded(const ModelFile &file, std::vector<int32_t> outputs,
                     bool needsAssignments = false);

/// Follows the calls from the first graph, whose ports are those of `names`.
/// It refuses recursion and calls beyond the limits, and names all that is out
/// of scope at once.
Result<GraphPlans> surveyGraphs(const ModelFile &file, const Names &names,
                                const Operators &operators);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_SURVEY_H
