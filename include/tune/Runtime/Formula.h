//===- Formula.h - Sizes as text that names symbols -------------*- C++ -*-===//
//
// A formula has integers, symbols, parentheses, + - *, / that rounds down, and
// min(a, b). A condition is two of them with ==, != or <= between.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_FORMULA_H
#define TUNE_RUNTIME_FORMULA_H

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tune::rt {

/// A size for each symbol.
using Symbols = std::map<std::string, int64_t, std::less<>>;

/// Goes with a list of integers. It is empty if they are all fixed, and else
/// has the formula of each, or "" for one that is fixed.
using Formulas = std::vector<std::string>;

/// Integers that may depend on symbols, with their values at the graph's sizes.
struct Sizes : std::vector<int64_t> {
  Sizes() = default;
  Sizes(std::initializer_list<int64_t> values) : vector(values) {}
  Sizes(std::vector<int64_t> values, Formulas formulas = {})
      : vector(std::move(values)), formulas(std::move(formulas)) {}
  bool operator==(const Sizes &) const = default;

  Formulas formulas;
};

constexpr size_t maxFormulaLength = 1000;

constexpr bool isSymbolCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         (c >= '0' && c <= '9') || c == '_';
}

/// Works a formula out in some kind of number. `Algebra` has `symbol(name)` and
/// `apply(op, a, b)`, which give an optional Number. An op is its first
/// character: 'm' for min, '=', '!' and '<' for the relations.
template <typename Number, typename Algebra>
class FormulaReader {
public:
  using Maybe = std::optional<Number>;

  FormulaReader(std::string_view text, Algebra &algebra)
      : text(text), algebra(algebra) {}

  Maybe read() {
    if (text.size() > maxFormulaLength)
      return {};
    Maybe value = readLevel(0);
    skipSpaces();
    return text.empty() ? value : Maybe();
  }

private:
  void skipSpaces() {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  }

  bool take(std::string_view token) {
    skipSpaces();
    const bool found = text.starts_with(token);
    text.remove_prefix(found ? token.size() : 0);
    return found;
  }

  Maybe apply(char op, const Maybe &lhs, const Maybe &rhs) {
    return lhs && rhs ? algebra.apply(op, *lhs, *rhs) : Maybe();
  }

  /// Relations, then sums, then products.
  Maybe readLevel(size_t level) {
    constexpr std::string_view levels[] = {"=!<", "+-", "*/"};
    if (level == std::size(levels))
      return readFactor();
    Maybe value = readLevel(level + 1);
    for (skipSpaces();
         value && !text.empty() && levels[level].find(text[0]) != text.npos;
         skipSpaces()) {
      const char op = text[0];
      text.remove_prefix(1);
      if (level == 0 && !take("="))
        return {};
      value = apply(op, value, readLevel(level + 1));
    }
    return value;
  }

  Maybe readFactor() {
    if (take("-"))
      return apply('-', Number(0), readFactor());
    if (const bool isMin = take("min("); isMin || take("(")) {
      Maybe value = readLevel(1);
      if (value && isMin)
        value = apply('m', value, take(",") ? readLevel(1) : Maybe());
      return take(")") ? value : Maybe();
    }
    const std::string_view word(
        text.begin(), std::ranges::find_if_not(text, isSymbolCharacter));
    text.remove_prefix(word.size());
    if (word.empty())
      return {};
    if (word[0] > '9')
      return algebra.symbol(word);
    int64_t number = 0;
    auto [end, error] =
        std::from_chars(word.data(), word.data() + word.size(), number);
    return end == word.data() + word.size() && error == std::errc()
               ? Maybe(Number(number))
               : Maybe();
  }

  std::string_view text;
  Algebra &algebra;
};

/// Nothing if the formula is malformed, names another symbol, divides by less
/// than 1, or overflows. A relation gives 0 or 1.
std::optional<int64_t> evaluate(std::string_view formula,
                                const Symbols &symbols);

/// A condition may end in " if " and a formula, and then holds where that is 0.
bool holds(std::string_view condition, const Symbols &symbols);

bool mentions(std::string_view formula, std::string_view symbol);

/// The formula at `index`, or "".
inline std::string_view formulaAt(const Formulas &formulas, size_t index) {
  return index < formulas.size() ? formulas[index] : std::string_view();
}

} // namespace tune::rt

#endif // TUNE_RUNTIME_FORMULA_H
