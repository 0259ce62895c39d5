//===- LabelFile.cpp - Labels from names and tables -----------------------===//

#include "ClassLabels.h"

#include "Text.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace fs = std::filesystem;

namespace tune::data {
namespace {

/// Spreadsheets and pandas may write 3 as "3.0".
std::optional<int64_t> parseWholeNumber(const std::string &text) {
  std::optional<double> value = parseReal(text);
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 0x1p53)
    return std::nullopt;
  return static_cast<int64_t>(*value);
}

bool isNumberLike(const std::string &text) {
  return parseReal(text) ||
         text.find_first_not_of("0123456789.,+- ") == text.npos;
}

bool isInClassFolder(const Table::Row &row) {
  std::string key = row.key;
  std::ranges::replace(key, '\\', '/');
  return fs::path(key).parent_path().filename() == row.label;
}

std::string absolutePath(const fs::path &path) {
  std::error_code error;
  return compose(fs::absolute(path, error).lexically_normal());
}

/// Finds a file's row. A row may give its path from the table, or any end of
/// its path, with or without the extension.
class RowIndex {
public:
  RowIndex(const std::string &path, const Table &table) {
    for (size_t row = 0; row < table.rows.size(); ++row) {
      std::string key = compose(table.rows[row].key);
      std::ranges::replace(key, '\\', '/');
      rows.emplace(absolutePath(fs::path(path).parent_path() / key), row);
      rows.emplace(fs::path(key).lexically_normal(), row);
    }
  }

  /// The rows that match the most of the file's path.
  std::vector<size_t> find(const std::string &file) const {
    std::string whole = absolutePath(file);
    std::string bare = fs::path(whole).replace_extension();
    std::vector<size_t> found;
    for (const std::string &name : {whole, bare})
      for (size_t start = 0; found.empty();) {
        for (auto [row, end] = rows.equal_range(name.substr(start)); row != end;
             ++row)
          found.push_back(row->second);
        size_t slash = name.find('/', start);
        if (slash == name.npos)
          break;
        start = slash + 1;
      }
    return found;
  }

private:
  std::multimap<std::string, size_t> rows;
};

Result<std::vector<int64_t>>
matchFiles(const Table &table, const ClassLabels &labels, const Paths &files) {
  RowIndex index(labels.path, table);
  std::vector<const std::string *> fileOfRow(table.rows.size());
  std::vector<int64_t> numbers;
  for (const std::string &file : files) {
    std::vector<size_t> rows = index.find(file);
    if (rows.empty())
      return makeError("'", labels.path, "': has no row for '", file,
                       "'; its rows are for such as '", table.rows[0].key, "'");
    size_t row = rows.front();
    for (size_t other : rows)
      if (labels.numbers[other] != labels.numbers[row])
        return atLine(labels.path, table.rows[other].line,
                      makeError("gives '", file, "' another label than line ",
                                table.rows[row].line, " does"));
    if (fileOfRow[row] && *fileOfRow[row] != file)
      return atLine(labels.path, table.rows[row].line,
                    makeError("'", table.rows[row].key, "' may be '",
                              *fileOfRow[row], "' or '", file,
                              "'; give more of its path"));
    fileOfRow[row] = &file;
    numbers.push_back(labels.numbers[row]);
  }
  return numbers;
}

Result<std::vector<int64_t>> matchNumbers(const Table &table,
                                          const ClassLabels &labels) {
  int64_t count = std::ssize(table.rows);
  std::vector<int64_t> numbers(count);
  std::vector<bool> seen(count);
  for (int64_t row = 0; row < count; ++row) {
    const std::string &key = table.rows[row].key;
    int64_t sample = parseWholeNumber(key).value_or(-1);
    if (sample < 0 || sample >= count || seen[sample])
      return atLine(labels.path, table.rows[row].line,
                    makeError("is for '", key, "', but the samples have no ",
                              "names; expected each number from 0 to ",
                              count - 1, " once, or a column of labels alone"));
    seen[sample] = true;
    numbers[sample] = labels.numbers[row];
  }
  return numbers;
}

} // namespace

ClassLabels numberClasses(const std::string &path,
                          const std::vector<std::string> &names,
                          std::vector<std::string> classes, ClassOrder order) {
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  ClassLabels labels{path};
  for (const std::string &name : names)
    if (std::optional<int64_t> number = parseWholeNumber(name))
      labels.numbers.push_back(*number);
  if (labels.numbers.size() == names.size() && order != ClassOrder::Text) {
    if (order == ClassOrder::Unknown &&
        std::ranges::all_of(classes, isNumberLike) &&
        !std::ranges::is_sorted(classes, {}, parseWholeNumber))
      labels.names = {std::ssize(classes), /*areAmbiguous=*/true};
    return labels;
  }
  labels.names = {std::ssize(classes)};
  labels.numbers.clear();
  for (const std::string &name : names)
    labels.numbers.push_back(std::ranges::lower_bound(classes, name) -
                             classes.begin());
  return labels;
}

Result<ClassLabels> numberRows(const std::string &path, const Table &table,
                               ClassOrder order) {
  std::vector<std::string> names;
  names.reserve(table.rows.size());
  // A name's place in the order must not depend on how its accents were saved.
  for (const Table::Row &row : table.rows)
    names.push_back(compose(row.label));
  // One "N/A" must not turn all numbers into names, while digits can be some of
  // the names, as in a set of handwritten characters.
  bool areNumbers =
      2 * std::ranges::count_if(names, isNumberLike) > std::ssize(names);
  for (const Table::Row &row : table.rows) {
    if (row.label.empty())
      return atLine(path, row.line, makeError("has no label"));
    if (areNumbers && !parseWholeNumber(row.label))
      return atLine(
          path, row.line,
          makeError("the label is '", row.label, "', expected a class number"));
  }
  // A column of numbers holds class numbers, unless it just repeats the names
  // of class folders.
  if (order == ClassOrder::Unknown &&
      !std::ranges::all_of(table.rows, isInClassFolder))
    order = ClassOrder::Number;
  return numberClasses(path, names, names, order);
}

Result<ClassLabels> readLabelFile(const std::string &path, const Paths &files,
                                  ClassOrder order) {
  Result<Table> table = readTable(path, Table::Column::Label);
  TUNE_TRY(table);
  // Giving such a file is itself the way to say which numbers are meant.
  Result<ClassLabels> labels = numberRows(
      path, *table, order == ClassOrder::Text ? order : ClassOrder::Number);
  if (!labels || !table->hasKeys)
    return labels;
  auto numbers = files.empty() ? matchNumbers(*table, *labels)
                               : matchFiles(*table, *labels, files);
  TUNE_TRY(numbers);
  labels->numbers = std::move(*numbers);
  return labels;
}

} // namespace tune::data
