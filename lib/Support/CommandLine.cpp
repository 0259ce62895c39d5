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

} // namespace tune
