//===- ControlFlow.h - Branches and loops that depend on data ---*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_CONTROLFLOW_H
#define TUNE_TARGET_IMPORT_CONTROLFLOW_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

using ValueList = std::vector<Value>;

/// Imports a subgraph on these arguments, and gives its results.
using Subgraph = std::function<Result<ValueList>(const ValueList &arguments)>;

/// `condition` is one bool. Unless it depends on data, only one branch is
/// imported. So too if the other cannot take the shapes at hand, and a run that
/// needs that one then fails.
Result<ValueList> buildIf(GraphBuilder &builder, const Value &condition,
                          const Subgraph &whenTrue, const Subgraph &whenFalse,
                          const ValueList &arguments = {});

/// Runs `body` if `enters` holds, and then for as long as its first result
/// does. Its next results replace `carried`, whose sizes may change. The loop
/// gives their last values, and then the body's further results from all
/// iterations, each along a new first axis. Once the body is imported, `count`
/// may hold the number of iterations.
Result<ValueList> buildWhile(GraphBuilder &builder, const Value &enters,
                             const ValueList &carried, const Subgraph &body,
                             const std::optional<Dim> &count = std::nullopt);

/// The same for at most `limit` iterations, unless that is null. The body's
/// first argument is the iteration's number.
Result<ValueList> buildCountedLoop(GraphBuilder &builder, const Value *limit,
                                   const Value &enters, ValueList carried,
                                   const Subgraph &body);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_CONTROLFLOW_H
