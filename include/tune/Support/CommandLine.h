//===- CommandLine.h - What the tools' parsers share ------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_COMMANDLINE_H
#define TUNE_SUPPORT_COMMANDLINE_H

#include "tune/Support/Result.h"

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

} // namespace tune

#endif // TUNE_SUPPORT_COMMANDLINE_H
