//===- CommandLine.cpp - What the tools' parsers share --------------------===//

#include "tune/Support/CommandLine.h"

#include "tune/Support/Suggest.h"

#include <algorithm>

namespace tune {

std::vector<std::string> normalizeWords(std::vector<std::string> words) {
  for (std::string &word : words) {
    if (word == "--")
      break;
    if (word.starts_with("--"))
      std::replace(word.begin(), std::ranges::find(word, '='), '_', '-');
  }
  std::ranges::reverse(words);
  return words;
}

Status refuseExtras(std::vector<std::string> extras,
                    std::span<const std::string> known) {
  std::erase(extras, "--");
  for (const std::string &extra : extras)
    if (std::string name = extra.substr(0, extra.find('='));
        name.starts_with('-'))
      return makeError("unknown option '", name, "'", didYouMean(name, known));
  if (!extras.empty())
    return makeError("unexpected argument '", extras.front(), "'");
  return {};
}

static std::string trim(const std::string &text) {
  const size_t first = text.find_first_not_of(' ');
  return first == std::string::npos
             ? ""
             : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::vector<std::string>
rejoinItems(std::span<const std::string> pieces,
            const std::function<bool(std::string_view)> &isWhole) {
  std::vector<std::string> items;
  std::string item;
  size_t first = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    item = i == first ? pieces[i] : concat(item, ",", pieces[i]);
    if (isWhole(trim(item))) {
      items.push_back(trim(item));
      first = i + 1;
    }
  }
  // These are wrong, and an error about one alone is clearest.
  for (const std::string &piece : pieces.subspan(first))
    items.push_back(trim(piece));
  return items;
}

} // namespace tune
