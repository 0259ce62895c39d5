//===- CommandLine.h - What the tools' parsers share ------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_COMMANDLINE_H
#define TUNE_SUPPORT_COMMANDLINE_H

#include "tune/Support/Result.h"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tune {

/// In the reversed order that CLI11 takes, with hyphens for the underscores
/// that users of ONE spell options with.
std::vector<std::string> normalizeWords(std::vector<std::string> words);

/// Fails if a parser has left any word over, and suggests a `known` option.
Status refuseExtras(std::vector<std::string> extras,
                    std::span<const std::string> known);

/// The items of a list that was cut at every comma, though names may hold some:
/// pieces are joined again until they make an item that `isWhole`. Blanks
/// around an item are dropped.
std::vector<std::string>
rejoinItems(std::span<const std::string> pieces,
            const std::function<bool(std::string_view)> &isWhole);

} // namespace tune

#endif // TUNE_SUPPORT_COMMANDLINE_H
