//===- Table.h - The files and labels in a CSV or TSV file ------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_TABLE_H
#define TUNE_LIB_DATA_TABLE_H

#include "tune/Support/Result.h"

#include <vector>

namespace tune::data {

struct Table {
  enum class Column { Key, Label };

  struct Row {
    size_t line;
    /// A file's path or name, or a sample's number.
    std::string key;
    std::string label;
  };

  /// At least one, and not the header.
  std::vector<Row> rows;
  bool hasKeys = false;
  bool hasLabels = false;
};

/// Finds the columns by their headings, or else by their content. The `needed`
/// one must be there, and is what a sole column is. Errors name the file.
Result<Table> readTable(const std::string &path, Table::Column needed);

} // namespace tune::data

#endif // TUNE_LIB_DATA_TABLE_H
