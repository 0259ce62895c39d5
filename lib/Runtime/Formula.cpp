//===- Formula.cpp - Sizes as text that names symbols ---------------------===//

#include "tune/Runtime/Formula.h"

namespace tune::rt {
namespace {

struct Arithmetic {
  std::optional<int64_t> symbol(std::string_view name) const {
    auto found = symbols.find(name);
    return found == symbols.end() ? std::nullopt : std::optional(found->second);
  }

  static std::optional<int64_t> apply(char op, int64_t a, int64_t b) {
    int64_t result = 0;
    bool fails = false;
    switch (op) {
    case '+':
      fails = __builtin_add_overflow(a, b, &result);
      break;
    case '-':
      fails = __builtin_sub_overflow(a, b, &result);
      break;
    case '*':
      fails = __builtin_mul_overflow(a, b, &result);
      break;
    case '/':
      fails = b < 1;
      result = fails ? 0 : a / b - (a % b < 0);
      break;
    case 'm':
      return std::min(a, b);
    default:
      return op == '<' ? a <= b : (a == b) == (op == '=');
    }
    return fails ? std::nullopt : std::optional(result);
  }

  const Symbols &symbols;
};

} // namespace

std::optional<int64_t> evaluate(std::string_view formula,
                                const Symbols &symbols) {
  Arithmetic arithmetic{symbols};
  return FormulaReader<int64_t, Arithmetic>(formula, arithmetic).read();
}

bool holds(std::string_view condition, const Symbols &symbols) {
  constexpr std::string_view word = " if ";
  const size_t guard = condition.find(word);
  return (guard != condition.npos &&
          evaluate(condition.substr(guard + word.size()), symbols) == 0) ||
         evaluate(condition.substr(0, guard), symbols) == 1;
}

bool mentions(std::string_view formula, std::string_view symbol) {
  for (size_t at = formula.find(symbol); at != formula.npos;
       at = formula.find(symbol, at + 1))
    if (const size_t end = at + symbol.size();
        (at == 0 || !isSymbolCharacter(formula[at - 1])) &&
        (end == formula.size() ||
         (!isSymbolCharacter(formula[end]) && formula[end] != '(')))
      return true;
  return false;
}

} // namespace tune::rt
