//===- OpenList.cpp - Text files that name the samples' files -------------===//

#include "ClassLabels.h"
#include "Sources.h"
#include "Table.h"
#include "Text.h"

#include <algorithm>
#include <climits>

namespace tune::data {
namespace {

/// Finds the files that a line names. Spaces both separate paths and occur in
/// them, so the files that exist decide.
class LineReader {
public:
  LineReader(const std::string &list, std::string_view line)
      : list(list), line(line) {}

  Result<Paths> read() {
    auto whole = findListedFile(list, line);
    TUNE_TRY(whole);
    if (*whole)
      return Paths{**whole};
    TUNE_TRY(readFrom(line));
    if (readings.size() > 1)
      return makeError("'", line, "' can be split into files in several ways; ",
                       "put each path in quotes");
    if (readings.empty())
      return requireListedFile(list, missing).error();
    return readings.front();
  }

private:
  /// The paths that `rest` may start with, each with the length of its text.
  static std::vector<std::pair<std::string_view, size_t>>
  findCandidates(std::string_view rest) {
    if (rest.front() == '"' || rest.front() == '\'')
      if (size_t end = rest.find(rest.front(), 1); end != rest.npos)
        return {{rest.substr(1, end - 1), end + 1}};
    std::vector<std::pair<std::string_view, size_t>> candidates;
    for (size_t end = 0; end < std::min<size_t>(rest.size(), PATH_MAX);) {
      end = std::min(rest.find_first_of(" \t", end + 1), rest.size());
      candidates.emplace_back(rest.substr(0, end), end);
    }
    return candidates;
  }

  Status readFrom(std::string_view rest) {
    if (rest.empty()) {
      readings.push_back(chosen);
      return {};
    }
    auto candidates = findCandidates(rest);
    if (missing.empty() || rest.size() < missingFrom) {
      // The first word that ends as a file's name does is the likeliest path.
      auto likeliest = std::ranges::find_if(candidates, [](const auto &each) {
        return looksLikeFile(each.first);
      });
      missing = (likeliest == candidates.end() ? candidates.back() : *likeliest)
                    .first;
      missingFrom = rest.size();
    }
    for (const auto &[name, length] : candidates) {
      auto found = findListedFile(list, name);
      TUNE_TRY(found);
      if (!*found || readings.size() > 1)
        continue;
      chosen.push_back(**found);
      TUNE_TRY(readFrom(trim(rest.substr(length))));
      chosen.pop_back();
    }
    return {};
  }

  const std::string &list;
  std::string_view line;
  Paths chosen;
  std::vector<Paths> readings;
  /// Where the reading that got furthest stopped.
  std::string_view missing;
  size_t missingFrom = 0;
};

Result<std::vector<Paths>> readRecords(const std::string &path,
                                       std::string_view text) {
  std::vector<Paths> records;
  size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty())
      continue;
    Result<Paths> files = LineReader(path, line).read();
    if (files)
      records.push_back(std::move(*files));
    else if (!line.starts_with('#'))
      return atLine(path, number, files.error());
  }
  if (records.empty())
    return makeError("'", path, "': lists no files");
  return records;
}

Result<Opened> openRows(const std::string &path, const Table &table,
                        const Settings &settings) {
  Paths files;
  for (const Table::Row &row : table.rows) {
    Result<std::string> file = requireListedFile(path, row.key);
    if (!file)
      return atLine(path, row.line, file.error());
    files.push_back(std::move(*file));
  }
  Result<Opened> opened = openFiles(path, std::move(files), settings);
  if (opened && table.hasLabels)
    opened->source = withLabels(std::move(opened->source),
                                numberRows(path, table, settings.classOrder));
  return opened;
}

} // namespace

Result<Opened> openTable(const std::string &path, const Settings &settings) {
  Result<Table> table = readTable(path, Table::Column::Key);
  TUNE_TRY(table);
  return openRows(path, *table, settings);
}

Result<Opened> openList(const std::string &path, const Settings &settings) {
  Result<std::string> text = readText(path);
  TUNE_TRY(text);
  Result<std::vector<Paths>> records = readRecords(path, *text);
  if (!records) {
    if (settings.format == DataFormat::List)
      return records.error();
    // Tables are also saved as `.txt`.
    Result<Table> table = readTable(path, Table::Column::Key);
    if (table && table->hasLabels && looksLikeFile(table->rows.front().key) &&
        !looksLikeFile(table->rows.front().label))
      return openRows(path, *table, settings);
    return makeError(records.error().message, " (read as a list of files, ",
                     "since it is text)");
  }

  Paths firsts;
  for (const Paths &record : *records)
    firsts.push_back(record.front());
  if (std::ranges::max(*records, {}, &Paths::size).size() == 1)
    return openFiles(path, std::move(firsts), settings);
  for (const Paths &record : *records)
    for (const std::string &file : record)
      if (FileKind kind = kindOfFile(file);
          kind == FileKind::Numpy || kind == FileKind::Image)
        return makeError("'", path, "': has several files in a line, which ",
                         "must be raw, but lists '", file, "'");
  auto source = openRaw(path, *records);
  TUNE_TRY(source);
  return Opened{std::move(*source), std::move(firsts)};
}

} // namespace tune::data
