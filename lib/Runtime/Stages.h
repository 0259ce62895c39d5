//===- Stages.h - A graph, cut at the layers that steer ---------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_STAGES_H
#define TUNE_LIB_RUNTIME_STAGES_H

#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/Session.h"

namespace tune::rt {

/// A stage, or one layer between stages.
struct Action {
  size_t layer = 0;
  bool isInLoop = false;
  /// Null but for a stage.
  std::shared_ptr<const Program> program;
  /// For each tensor of a stage, that of the whole graph. Else empty.
  std::vector<TensorId> ids;
  /// For a begin, the action of its end, and the reverse.
  std::optional<size_t> partner;
  /// The symbols that the layer sets, and the conditions that are then known.
  SymbolSet reads;
  std::vector<std::string> conditions;
};

/// All bindings of a graph share them.
struct Stages {
  /// Gives the graph of each stage, and takes their constants from `graph`,
  /// whose calls are resolved. The programs are left to the caller.
  std::vector<Graph> cut(Graph &graph);

  std::vector<Action> actions;
  SymbolSet readSymbols;
  /// For each tensor, the call that writes it.
  std::vector<size_t> calls;
  /// For each tensor, whether it is a carry that its loop only appends to. Such
  /// a concat is an action, so the loop neither copies the rest nor binds anew.
  std::vector<bool> growsInPlace;
  /// For each output.
  std::vector<bool> isSizedByRun;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_STAGES_H
