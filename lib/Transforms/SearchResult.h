//===- SearchResult.h - Chosen precisions back to the IR --------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_SEARCHRESULT_H
#define TUNE_LIB_TRANSFORMS_SEARCHRESULT_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Tuning/Search/Search.h"

namespace tune {

/// Notes each layer's precision, float reason and sensitivity, and
/// `tune.search`. It removes what followed from earlier precisions.
void applySearchResult(EntryPoints model, const tuning::SearchProblem &problem,
                       const tuning::SearchResult &result,
                       llvm::StringRef method);

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_SEARCHRESULT_H
