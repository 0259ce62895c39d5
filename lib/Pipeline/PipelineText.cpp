//===- PipelineText.cpp - Quoted text in a pipeline -----------------------===//

#include "tune/Pipeline/PipelineText.h"

#include <algorithm>

/// An option with no name, which MLIR skips.
static std::string filler(size_t count, char brace) {
  return count == 0 ? "" : " ='" + std::string(count, brace) + "' ";
}

std::string tune::balanceQuotedBraces(std::string_view pipeline) {
  constexpr size_t none = std::string_view::npos;
  std::string text;
  size_t depth = 0, start = 0, opening = 0, closing = 0;
  for (size_t i = 0; i < pipeline.size(); ++i) {
    const char letter = pipeline[i];
    // An apostrophe within a word opens nothing.
    const bool opensQuote = depth > 0 && (letter == '"' || letter == '\'') &&
                            std::string_view("={, ").find(text.back()) != none;
    if (size_t end = opensQuote ? pipeline.find(letter, i + 1) : none;
        end != none) {
      std::string_view quoted = pipeline.substr(i, end + 1 - i);
      opening += std::ranges::count(quoted, '{');
      closing += std::ranges::count(quoted, '}');
      text += quoted;
      i = end;
      continue;
    }
    if (letter == '{' && depth++ == 0) {
      start = text.size() + 1;
      opening = closing = 0;
    } else if (letter == '}' && depth == 1) {
      text.insert(start, filler(closing, '{'));
      text += filler(opening, '}');
    }
    if (letter == '}' && depth > 0)
      --depth;
    text += letter;
  }
  return text;
}
