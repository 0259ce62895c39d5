//===- States.h - Which outputs are the next run's inputs -------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_STATES_H
#define TUNE_TARGET_IMPORT_STATES_H

#include "tune/Target/Import/GraphBuilder.h"

#include "llvm/ADT/ArrayRef.h"

namespace tune::importer {

/// The names that exporters give the next value of a KV cache, for an input
/// that is named as one. Else none.
std::vector<std::string> listNextCacheNames(std::string_view input);

/// Adds the states that the user has `named`, and the KV caches that the names
/// of the ports show.
Status addStates(ImportedGraph &imported, llvm::ArrayRef<rt::State> named);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_STATES_H
