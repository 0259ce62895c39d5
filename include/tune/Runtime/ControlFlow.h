//===- ControlFlow.h - Blocks, and sizes read from data ---------*- C++ -*-===//
//
// A graph stays a flat list of layers. Those that steer set symbols, or mark
// the blocks that are skipped or repeated. The layers between two of them are a
// stage, which is bound once its symbols are known.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_CONTROLFLOW_H
#define TUNE_RUNTIME_CONTROLFLOW_H

#include "tune/Runtime/Graph.h"

#include <set>

namespace tune::rt {

using SymbolSet = std::set<std::string, std::less<>>;

inline bool steers(const Layer &layer) { return layer.op.info().steers; }

bool hasControlFlow(const Graph &graph);

/// The blocks that a layer lies in. A block's begin and end lie outside it.
struct Scope {
  /// A formula that is 0 when a branch around the layer is not taken. Empty if
  /// there is none.
  std::string guard;
  bool isInLoop = false;
  /// For a begin its end, and for an end its begin.
  std::optional<size_t> partner;
};

/// One for each layer.
std::vector<Scope> listScopes(const Graph &graph);

/// The symbols in a layer's attributes, operands and results.
SymbolSet listSymbols(const Graph &graph, const Layer &layer);

/// For each layer, the symbols that it reads from data.
std::vector<SymbolSet> listSymbolReads(const Graph &graph);

/// All of those.
SymbolSet listReadSymbols(const Graph &graph);

bool mentionsAny(std::string_view formula, const SymbolSet &symbols);

/// For each output and axis, whether only a run tells its size.
std::vector<std::vector<bool>> findAxesSizedByRun(const Graph &graph);

/// Checks that blocks nest, and that what they compute stays inside them.
Status verifyControlFlow(const Graph &graph);

} // namespace tune::rt

#endif // TUNE_RUNTIME_CONTROLFLOW_H
