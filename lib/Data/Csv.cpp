//===- Csv.cpp - Rows of cells --------------------------------------------===//

#include "Csv.h"

#include "Paths.h"
#include "Text.h"

#include <algorithm>

namespace tune::data {
namespace {

using Rows = std::vector<CsvRow>;

/// Takes a cell, up to its separator, from a text that ends in a newline.
/// Nothing if its quote is never closed.
std::optional<std::string> takeCell(std::string_view &text, char separator,
                                    size_t &line) {
  std::string cell;
  text.remove_prefix(text.find_first_not_of(' '));
  for (bool first = true; text.starts_with('"'); first = false) {
    size_t end = text.find('"', 1);
    if (end == text.npos)
      return std::nullopt;
    // A doubled quote stands for one.
    cell += first ? text.substr(1, end - 1) : text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  line += std::ranges::count(cell, '\n');
  size_t end = text.find_first_of(std::string{separator, '\n'});
  cell += text.substr(0, end);
  text.remove_prefix(end);
  return std::string(trim(cell));
}

Result<Rows> parse(const std::string &path, std::string_view text,
                   char separator) {
  Rows rows;
  for (size_t line = 1; !text.empty(); ++line) {
    CsvRow row{line};
    for (bool more = true; more; text.remove_prefix(1)) {
      std::optional<std::string> cell = takeCell(text, separator, line);
      if (!cell)
        return atLine(path, row.line, makeError("a quote is never closed"));
      row.cells.push_back(std::move(*cell));
      more = text.front() != '\n';
    }
    const std::string &first = row.cells.front();
    bool isComment = first.starts_with('#') && !looksLikeFile(first);
    if (!isComment && std::ranges::count(row.cells, "") != row.cells.size())
      rows.push_back(std::move(row));
  }
  return rows;
}

size_t countSplit(const Rows &rows) {
  return std::ranges::count_if(
      rows, [](const CsvRow &row) { return row.cells.size() > 1; });
}

/// "photo 1.jpg 7", as Caffe's lists have it.
Rows splitAtLastSpace(Rows rows) {
  for (CsvRow &row : rows) {
    std::string text = row.cells.front();
    size_t space = text.rfind(' ');
    if (space == text.npos)
      continue;
    std::string first(trim(text.substr(0, space))),
        last = text.substr(space + 1);
    if (parseInteger(last) && (looksLikeFile(first) || parseInteger(first)))
      row.cells = {first, last};
  }
  return rows;
}

} // namespace

Result<Rows> readCsv(const std::string &path) {
  Result<std::string> text = readText(path);
  TUNE_TRY(text);
  Result<Rows> lines = parse(path, *text, '\n');
  TUNE_TRY(lines);
  Rows best = *lines;
  auto consider = [&](Rows rows) {
    if (2 * countSplit(rows) >= rows.size() &&
        countSplit(rows) > countSplit(best))
      best = std::move(rows);
  };
  // Of two that split as many rows, the earlier is less likely inside a name.
  for (char separator : {'\t', ';', '|', ','})
    if (Result<Rows> rows = parse(path, *text, separator))
      consider(std::move(*rows));
  consider(splitAtLastSpace(std::move(*lines)));
  return best;
}

} // namespace tune::data
