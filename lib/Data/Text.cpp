//===- Text.cpp - Text files, words and numbers ---------------------------===//

#include "Text.h"

#include "tune/Support/Limits.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iconv.h>
#include <utf8proc.h>

namespace tune::data {
namespace {

/// As PowerShell and Excel's "Unicode text" write it.
bool isUtf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::optional<std::string> fromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data(), *to = text.data();
  size_t unread = bytes.size(), room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(text) : std::nullopt;
}

std::string normalize(const std::string &text, decltype(utf8proc_NFC) form) {
  uint8_t *normal = form(reinterpret_cast<const uint8_t *>(text.c_str()));
  std::string result = normal ? reinterpret_cast<char *>(normal) : text;
  std::free(normal);
  return result;
}

template <typename T>
std::optional<T> parseNumber(std::string_view text) {
  T value;
  const char *end = text.data() + text.size();
  auto [rest, error] =
      std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || rest != end || !std::isfinite(value))
    return std::nullopt;
  return value;
}

} // namespace

Result<std::string> readText(const std::string &path) {
  Result<std::string> bytes = limits::readFileUpTo(path, limits::maxTextBytes);
  TUNE_TRY(bytes);
  std::optional<std::string> decoded =
      isUtf16(*bytes) ? fromUtf16(*bytes) : std::move(*bytes);
  if (!decoded || decoded->find('\0') != std::string::npos)
    return makeError("'", path, "': is not text, expected UTF-8, or UTF-16 ",
                     "with a byte-order mark");
  std::string_view raw = *decoded;
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; raw.starts_with(mark))
    raw.remove_prefix(mark.size());
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i)
    if (raw[i] != '\r' || !raw.substr(i + 1).starts_with('\n'))
      text += raw[i] == '\r' ? '\n' : raw[i];
  if (!text.ends_with('\n'))
    text += '\n';
  return text;
}

bool startsAsText(std::string_view bytes) {
  return isUtf16(bytes) || std::ranges::all_of(bytes, [](unsigned char byte) {
           return byte >= ' ' || byte == '\t' || byte == '\n' || byte == '\r';
         });
}

std::string compose(const std::string &text) {
  return normalize(text, utf8proc_NFC);
}

std::string decompose(const std::string &text) {
  return normalize(text, utf8proc_NFD);
}

std::string toLower(std::string_view text) {
  std::string lower(text);
  for (char &letter : lower)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + 1))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

std::optional<int64_t> parseInteger(std::string_view text) {
  return parseNumber<int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
  return parseNumber<double>(text);
}

} // namespace tune::data
