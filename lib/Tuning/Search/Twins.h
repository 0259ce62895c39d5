//===- Twins.h - One decision for both branches of a decoder ----*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_TWINS_H
#define TUNE_LIB_TUNING_SEARCH_TWINS_H

#include "tune/Tuning/Search/Search.h"

namespace tune::tuning {

/// A merged decoder has most layers twice, and generation runs those with a
/// cache. This makes the others their twins, so that the file has one copy of
/// the weights, and gives the time of a first run its small share.
void pairBranches(SearchProblem &problem);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_TWINS_H
