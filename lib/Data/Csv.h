//===- Csv.h - Rows of cells ------------------------------------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_CSV_H
#define TUNE_LIB_DATA_CSV_H

#include "tune/Support/Result.h"

#include <vector>

namespace tune::data {

struct CsvRow {
  /// From 1.
  size_t line = 0;
  /// Without quotes, and without white space at their ends.
  std::vector<std::string> cells;
};

/// The rows that are neither blank nor comments. Cells are separated by tabs,
/// semicolons, commas or bars, or a last word that is a number by a space.
Result<std::vector<CsvRow>> readCsv(const std::string &path);

} // namespace tune::data

#endif // TUNE_LIB_DATA_CSV_H
