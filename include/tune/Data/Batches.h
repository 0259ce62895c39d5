//===- Batches.h - Files that each hold several samples ---------*- C++ -*-===//

#ifndef TUNE_DATA_BATCHES_H
#define TUNE_DATA_BATCHES_H

#include <string_view>

namespace tune::data {

/// In a folder or a list, a NumPy file is one sample unless its name ends so.
constexpr std::string_view batchSuffix = ".batch.npz";

} // namespace tune::data

#endif // TUNE_DATA_BATCHES_H
