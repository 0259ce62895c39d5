//===- Text.h - Text files, words and numbers -------------------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_TEXT_H
#define TUNE_LIB_DATA_TEXT_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <vector>

namespace tune::data {

/// The file as UTF-8 with no byte-order mark, and with "\n" after each line.
/// Errors name the file.
Result<std::string> readText(const std::string &path);

/// Whether a file that starts with these bytes may be text.
bool startsAsText(std::string_view bytes);

/// Accented letters as one character, or as two, as macOS spells file names.
/// Text that is not UTF-8 stays as it is.
std::string compose(const std::string &text);
std::string decompose(const std::string &text);

std::string toLower(std::string_view text);
/// Without the white space at its ends.
std::string_view trim(std::string_view text);
/// At least one part.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Nothing unless all of `text` is such a number, and a finite one.
std::optional<int64_t> parseInteger(std::string_view text);
std::optional<double> parseReal(std::string_view text);

} // namespace tune::data

#endif // TUNE_LIB_DATA_TEXT_H
