//===- Table.cpp - The files and labels in a CSV or TSV file --------------===//

#include "Table.h"

#include "Csv.h"
#include "Paths.h"
#include "Text.h"
#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cctype>
#include <span>

namespace tune::data {
namespace {

using RowSpan = std::span<const CsvRow>;
using Column = std::optional<size_t>;

// Without case and punctuation, the preferred first.
constexpr std::string_view keyHeadings =
    "file filename filepath path imagepath imagefile imagename image img "
    "imageid sample id name index";
constexpr std::string_view labelHeadings =
    "label labels labelid classid classindex classidx target class classname "
    "category y";

const std::string &cellOf(const CsvRow &row, size_t column) {
  static const std::string none;
  return column < row.cells.size() ? row.cells[column] : none;
}

size_t countFilled(const CsvRow &row) {
  return row.cells.size() - std::ranges::count(row.cells, "");
}

/// The columns under any of `headings`, the preferred first.
std::vector<size_t> findHeadings(const CsvRow &row, std::string_view headings) {
  std::vector<std::string> words;
  for (const std::string &cell : row.cells) {
    words.push_back(looksLikeFile(cell) ? "" : toLower(cell));
    std::erase_if(words.back(),
                  [](unsigned char letter) { return !std::isalnum(letter); });
  }
  std::vector<size_t> columns;
  for (std::string_view heading : split(headings, ' '))
    for (size_t column = 0; column < words.size(); ++column)
      if (words[column] == heading)
        columns.push_back(column);
  return columns;
}

bool namesSamples(const std::string &cell) {
  using enum FileKind;
  FileKind kind = kindOfFile(cell);
  return kind == Numpy || kind == Image || kind == Raw;
}

bool holdsData(const CsvRow &row) {
  return std::ranges::any_of(row.cells, [](const std::string &cell) {
    return looksLikeFile(cell) || parseReal(cell);
  });
}

/// The number of rows that are titles or the header.
size_t countLeadingRows(RowSpan rows) {
  auto heads = [](const CsvRow &row, std::string_view headings) {
    return !holdsData(row) && !findHeadings(row, headings).empty();
  };
  // A title may hold a number too, but it is narrower than the table.
  size_t width = countFilled(rows[rows.size() / 2]);
  std::optional<size_t> firstData;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (heads(rows[i], keyHeadings) && heads(rows[i], labelHeadings))
      return i + 1;
    if (std::ranges::any_of(rows[i].cells, namesSamples))
      return firstData.value_or(i);
    if (!firstData && holdsData(rows[i]) && countFilled(rows[i]) >= width)
      firstData = i;
  }
  return firstData.value_or(heads(rows.front(), labelHeadings) ? 1 : 0);
}

class ColumnFinder {
public:
  ColumnFinder(const CsvRow *header, RowSpan rows)
      : header(header), rows(rows) {
    size_t width = 0;
    for (const CsvRow &row : rows)
      width = std::max(width, row.cells.size());
    for (size_t column = 0; column < width; ++column)
      if (mostly(column, [](const std::string &cell) { return !cell.empty(); }))
        filled.push_back(column);
  }

  Column findKeys(Table::Column needed) const {
    std::vector<size_t> named = headed(keyHeadings);
    std::vector<size_t> labels = headed(labelHeadings);
    for (const std::vector<size_t> &columns : {named, filled})
      for (size_t column : columns)
        if (std::ranges::count(labels, column) == 0 &&
            mostly(column, looksLikeFile))
          return column;
    if (!named.empty())
      return named.front();
    // Such as the unnamed index that pandas writes.
    bool wanted = needed == Table::Column::Key || filled.size() == 2;
    if (wanted && !filled.empty() && std::ranges::count(labels, filled[0]) == 0)
      return filled.front();
    return std::nullopt;
  }

  /// Numbers are preferred to names, whose order is only a convention.
  Column findLabels(Column keys) const {
    std::vector<size_t> named = headed(labelHeadings);
    for (size_t column : named)
      if (mostly(column, parseReal))
        return column;
    if (!named.empty())
      return named.front();
    std::vector<size_t> others, numbering = headed(keyHeadings);
    for (size_t column : filled)
      if (column != keys && std::ranges::count(numbering, column) == 0 &&
          !(column == 0 && header && header->cells.front().empty()))
        others.push_back(column);
    return others.size() == 1 ? Column(others.front()) : std::nullopt;
  }

  /// Whether a row has cells where the table has no column.
  bool overflows(const CsvRow &row) const {
    size_t width = filled.empty() ? 0 : filled.back() + 1;
    if (header && countFilled(*header) > 1)
      width = header->cells.size();
    for (size_t column = width; column < row.cells.size(); ++column)
      if (!row.cells[column].empty())
        return true;
    return false;
  }

private:
  template <typename Predicate>
  bool mostly(size_t column, Predicate holds) const {
    return 2 * std::ranges::count_if(rows,
                                     [&](const CsvRow &row) {
                                       return static_cast<bool>(
                                           holds(cellOf(row, column)));
                                     }) >=
           std::ssize(rows);
  }

  std::vector<size_t> headed(std::string_view headings) const {
    return header ? findHeadings(*header, headings) : std::vector<size_t>();
  }

  const CsvRow *header;
  RowSpan rows;
  std::vector<size_t> filled;
};

} // namespace

Result<Table> readTable(const std::string &path, Table::Column needed) {
  Result<std::vector<CsvRow>> all = readCsv(path);
  TUNE_TRY(all);
  size_t leading = all->empty() ? 0 : countLeadingRows(*all);
  const CsvRow *header = leading > 0 ? &(*all)[leading - 1] : nullptr;
  RowSpan rows = RowSpan(*all).subspan(leading);
  if (rows.empty())
    return makeError("'", path, "': has no rows of samples");
  ColumnFinder finder(header, rows);
  Column keys = finder.findKeys(needed), labels = finder.findLabels(keys);
  bool needsKeys = needed == Table::Column::Key;
  if (!(needsKeys ? keys : labels))
    return makeError("'", path, "': cannot tell which column holds the ",
                     needsKeys ? "files" : "labels", " among ",
                     quoteNames((header ? *header : rows.front()).cells),
                     "; head it '", needsKeys ? "file" : "label", "'");

  Table table{{}, keys.has_value(), labels.has_value()};
  for (const CsvRow &row : rows) {
    // Files that were joined repeat their header.
    if (header && row.cells == header->cells)
      continue;
    if (finder.overflows(row))
      return atLine(path, row.line,
                    makeError("has more cells than the table has columns; put "
                              "quotes around a cell that holds the separator"));
    table.rows.push_back({row.line, keys ? cellOf(row, *keys) : "",
                          labels ? cellOf(row, *labels) : ""});
    if (keys && table.rows.back().key.empty())
      return atLine(path, row.line, makeError("names no file"));
  }
  if (table.rows.empty())
    return makeError("'", path, "': has no rows of samples");
  return table;
}

} // namespace tune::data
