//===- Signature.h - Text that identifies a computation ---------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_SIGNATURE_H
#define TUNE_TUNING_ANALYSIS_SIGNATURE_H

#include "tune/Tuning/Analysis/Entry.h"

namespace tune::tuning {

/// Equal for graphs that differ only in names, scales and constants' values.
std::string describeWork(const rt::Graph &graph);

/// A hash of all that a graph's results depend on. The numbers and names of
/// tensors do not count, nor do tensors that nothing uses.
std::string identifyResults(const rt::Graph &graph);

/// A hash of the ports' names and shapes, then that of the source's structure
/// if an importer noted one. No pass changes it.
std::string identifyStructure(const Entry &entry);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_SIGNATURE_H
