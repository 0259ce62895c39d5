//===- Sources.h - What the source says about an entry point ----*- C++ -*-===//

#ifndef TUNE_BRIDGE_SOURCES_H
#define TUNE_BRIDGE_SOURCES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Dialect/Tune/Source.h"
#include "tune/Tuning/Plan/Source.h"

namespace tune {

inline tuning::Sources readSources(const EntryPoint &entry) {
  const rt::Graph &graph = entry.getGraph();
  tuning::Sources sources(graph.tensors.size());
  for (size_t id = 0; id < sources.size(); ++id)
    if (!graph.tensors[id].isConstant())
      sources[id] = getSource(entry.getValue(id));
  tuning::spreadParameters(graph, sources);
  return sources;
}

} // namespace tune

#endif // TUNE_BRIDGE_SOURCES_H
