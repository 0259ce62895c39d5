//===- ClassLabels.h - Labels that are kept apart from samples --*- C++ -*-===//

#ifndef TUNE_LIB_DATA_CLASSLABELS_H
#define TUNE_LIB_DATA_CLASSLABELS_H

#include "Paths.h"
#include "Settings.h"
#include "Table.h"
#include "tune/Data/SampleSource.h"

namespace tune::data {

struct ClassLabels {
  /// The file or folder that they are from.
  std::string path;
  std::vector<int64_t> numbers;
  ClassNames names;
};

/// If all `names` are numbers, they are the labels, unless the order is Text.
/// Otherwise a label is a name's place among the sorted `classes`, which must
/// have them all.
ClassLabels numberClasses(const std::string &path,
                          const std::vector<std::string> &names,
                          std::vector<std::string> classes, ClassOrder order);

/// A label for each row.
Result<ClassLabels> numberRows(const std::string &path, const Table &table,
                               ClassOrder order);

/// A label for each of `files`, or if there are none, those of samples 0, 1,
/// and so on.
Result<ClassLabels> readLabelFile(const std::string &path, const Paths &files,
                                  ClassOrder order);

/// Gives a source other labels. An error shows only when they are read, since
/// calibration needs none.
std::unique_ptr<SampleSource> withLabels(std::unique_ptr<SampleSource> source,
                                         Result<ClassLabels> labels);

} // namespace tune::data

#endif // TUNE_LIB_DATA_CLASSLABELS_H
