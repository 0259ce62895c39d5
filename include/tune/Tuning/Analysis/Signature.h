//===- Signature.h - Text that identifies a computation ---------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_SIGNATURE_H
#define TUNE_TUNING_ANALYSIS_SIGNATURE_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

/// A layer's op and attributes, exactly.
std::string describeOperation(const rt::Layer &layer);

/// Equal for graphs that differ only in names, scales and constants' values.
std::string describeWork(const rt::Graph &graph);

/// A hash that is the same on every machine, as 16 hexadecimal digits.
std::string hashBytes(std::string_view bytes);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_SIGNATURE_H
