//===- Markup.cpp - HTML in which text stays text -------------------------===//

#include "Markup.h"

#include "tune/Support/Result.h"

#include <array>
#include <cmath>
#include <cstdio>

namespace tune::html {

Markup::Markup(const std::string &text) {
  for (char letter : text) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos)
      html += concat("&#", static_cast<int>(letter), ";");
    else if (static_cast<unsigned char>(letter) < ' ' && letter != '\n')
      html += "&#xFFFD;";
    else
      html += letter;
  }
}

Markup::Markup(std::initializer_list<Markup> pieces) {
  for (const Markup &piece : pieces)
    html += piece.html;
}

Markup Markup::raw(std::string html) {
  Markup markup;
  markup.html = std::move(html);
  return markup;
}

Markup element(const char *name, const Attributes &attributes,
               const Markup &content) {
  std::string start = concat("<", name);
  for (const auto &[key, value] : attributes)
    start += concat(" ", key, "=\"", Markup(value).str(), "\"");
  return Markup::raw(concat(start, ">", content.str(), "</", name, ">"));
}

Markup element(const char *name, const Markup &content) {
  return element(name, Attributes(), content);
}

Markup styled(const char *name, const std::string &style,
              const Markup &content) {
  return element(name, Attributes{std::pair("class", style)}, content);
}

std::string fixed(double value, int decimals) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(),
                std::abs(value) < 1e15 ? "%.*f" : "%.*e", decimals, value);
  return text.data();
}

std::string rounded(double value) {
  if (std::abs(value) >= 100 && std::abs(value) < 1e6)
    return fixed(value, 0);
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.3g", value);
  return text.data();
}

} // namespace tune::html
