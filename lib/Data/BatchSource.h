//===- BatchSource.h - Samples in a folder of batches -----------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_BATCHSOURCE_H
#define TUNE_LIB_DATA_BATCHSOURCE_H

#include "NumpyFile.h"
#include "Paths.h"
#include "tune/Data/SampleSource.h"

namespace tune::data {

/// The samples of several `.npz` files, one after another. At least one file.
Result<std::unique_ptr<SampleSource>> openBatches(const Paths &files);
std::unique_ptr<SampleSource>
createBatchSource(std::vector<std::shared_ptr<const NumpyFile>> files);

} // namespace tune::data

#endif // TUNE_LIB_DATA_BATCHSOURCE_H
