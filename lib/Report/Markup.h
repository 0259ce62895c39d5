//===- Markup.h - HTML in which text stays text -----------------*- C++ -*-===//

#ifndef TUNE_LIB_REPORT_MARKUP_H
#define TUNE_LIB_REPORT_MARKUP_H

#include <string>
#include <vector>

namespace tune::html {

/// Every string that becomes markup is escaped, unless it goes through raw().
class Markup {
public:
  Markup() = default;
  Markup(const std::string &text);
  Markup(const char *text) : Markup(std::string(text)) {}
  Markup(std::initializer_list<Markup> pieces);

  static Markup raw(std::string html);

  Markup &operator+=(const Markup &more) {
    html += more.html;
    return *this;
  }
  const std::string &str() const { return html; }

private:
  std::string html;
};

using Attributes = std::vector<std::pair<const char *, std::string>>;

Markup element(const char *name, const Attributes &attributes,
               const Markup &content);
Markup element(const char *name, const Markup &content);
/// An element with a class.
Markup styled(const char *name, const std::string &style,
              const Markup &content);

/// With this many decimals.
std::string fixed(double value, int decimals);
/// With three significant digits, or all digits before the point.
std::string rounded(double value);

} // namespace tune::html

#endif // TUNE_LIB_REPORT_MARKUP_H
