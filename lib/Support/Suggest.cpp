//===- Suggest.cpp - Help with misspelled names ---------------------------===//

#include "tune/Support/Suggest.h"

#include "tune/Support/Result.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <vector>

namespace tune {
namespace {

bool sameLetter(unsigned char a, unsigned char b) {
  return std::tolower(a) == std::tolower(b);
}

/// Counts insertions, deletions, substitutions and swaps of neighbours.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), old(older), row(older);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1,
                         old[j - 1] + !sameLetter(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && sameLetter(a[i - 1], b[j - 2]) &&
          sameLetter(a[i - 2], b[j - 1]))
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

} // namespace

std::string nearestName(std::string_view name,
                        std::span<const std::string> known) {
  // The distance takes quadratic time, and a damaged file has any names.
  constexpr size_t mostCompared = 512;
  std::string nearest;
  size_t least = SIZE_MAX;
  for (const std::string &candidate : known) {
    size_t distance =
        editDistance(name.substr(0, mostCompared),
                     std::string_view(candidate).substr(0, mostCompared));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string didYouMean(std::string_view name,
                       std::span<const std::string> known) {
  if (known.empty())
    return "";
  return concat("; did you mean '", nearestName(name, known), "'?");
}

std::string quoteNames(std::span<const std::string> names) {
  constexpr size_t mostShown = 8;
  if (names.empty())
    return "none";
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == mostShown)
      return concat(text, " and ", names.size() - i, " more");
    if (i > 0)
      text += i + 1 == names.size() ? " and " : ", ";
    text += concat("'", names[i], "'");
  }
  return text;
}

} // namespace tune
