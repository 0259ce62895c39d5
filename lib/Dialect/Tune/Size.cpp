//===- Size.cpp - Algebra on sizes that depend on symbols -----------------===//

#include "tune/Dialect/Tune/Size.h"

#include <cmath>
#include <numeric>

namespace tune {

/// A symbol, or else `first` and `second` under `op`, which is '/' or 'm'.
struct Size::Atom {
  std::string text;
  char op = 0;
  Size first, second;
};

struct Size::Terms {
  /// In the order of their texts.
  using Monomial = std::vector<std::shared_ptr<const Atom>>;

  /// Graded lexicographic order, the highest first.
  struct Order {
    bool operator()(const Monomial &a, const Monomial &b) const {
      return a.size() != b.size() ? a.size() > b.size()
                                  : std::ranges::lexicographical_compare(
                                        a, b, {}, textOf, textOf);
    }
  };
  using Map = std::map<Monomial, int64_t, Order>;

  static std::string_view textOf(const std::shared_ptr<const Atom> &atom) {
    return atom->text;
  }

  Map coefficients;
};

struct SizeAlgebra {
  using Monomial = Size::Terms::Monomial;
  using Map = Size::Terms::Map;
  static constexpr auto textOf = Size::Terms::textOf;

  static Size lost() {
    Size size;
    size.isLost = true;
    return size;
  }

  /// With the constant as the term of no atoms.
  static Map termsOf(const Size &size) {
    Map all = size.terms ? size.terms->coefficients : Map();
    if (size.constant != 0)
      all[{}] = size.constant;
    return all;
  }

  static Size make(Map all) {
    std::erase_if(all, [](const auto &term) { return term.second == 0; });
    size_t length = 0;
    for (const auto &[monomial, coefficient] : all) {
      // With its operators, and a coefficient of up to 13 digits.
      length += 20;
      for (const auto &atom : monomial)
        length += atom->text.size() + 5;
      if (all.size() > all.count({}) &&
          (coefficient < -(int64_t{1} << 40) || coefficient > int64_t{1} << 40))
        return lost();
    }
    // A condition may hold two.
    if (length > rt::maxFormulaLength / 2)
      return lost();
    auto constant = all.extract(Monomial());
    Size size = constant ? constant.mapped() : 0;
    if (!all.empty())
      size.terms = std::make_shared<Size::Terms>(Size::Terms{std::move(all)});
    return size;
  }

  static Size makeAtom(Size::Atom atom) {
    return make({{{std::make_shared<Size::Atom>(std::move(atom))}, 1}});
  }

  /// Null unless `size` is one atom alone.
  static const Size::Atom *asAtom(const Size &size) {
    const Map all = termsOf(size);
    return all.size() == 1 && all.begin()->first.size() == 1 &&
                   all.begin()->second == 1
               ? all.begin()->first.front().get()
               : nullptr;
  }

  /// The positive terms, and the others negated.
  static std::pair<Size, Size> splitBySign(const Size &size) {
    Map positive, negative;
    for (const auto &[monomial, coefficient] : termsOf(size))
      (coefficient > 0 ? positive : negative)[monomial] = std::abs(coefficient);
    return {make(positive), make(negative)};
  }

  static std::string enclose(const Size &size) {
    const Size::Atom *atom = asAtom(size);
    return size.getFixed() || (atom && atom->op != '/')
               ? size.getFormula()
               : concat("(", size.getFormula(), ")");
  }

  static Size makeQuotient(const Size &dividend, const Size &divisor) {
    return makeAtom({concat(enclose(dividend), " / ", enclose(divisor)), '/',
                     dividend, divisor});
  }

  /// Each coefficient of `rest` is from 0 to `divisor` - 1.
  static Size divideRest(const Size &rest, int64_t divisor) {
    if (!rest.terms)
      return rest.isLost ? lost() : 0;
    const int64_t common =
        std::gcd(divisor, (rest - rest.constant).getContent());
    if (common > 1)
      return rest.divideBy(common).first / (divisor / common);
    // (a / b + c) / d is (a + b c) / (b d).
    for (const auto &[monomial, coefficient] : rest.terms->coefficients)
      if (const Size::Atom &inner = *monomial.front();
          coefficient == 1 && monomial.size() == 1 && inner.op == '/' &&
          inner.second.getFixed())
        return (inner.first + (rest - make({{monomial, 1}})) * inner.second) /
               (inner.second * divisor);
    return makeQuotient(rest, divisor);
  }

  /// Puts a bound in the place of one quotient or minimum after another.
  static bool isNotNegative(const Size &size, int depth) {
    if (size.isLost || splitBySign(size).second == 0)
      return !size.isLost;
    for (const auto &[monomial, coefficient] : termsOf(size)) {
      if (depth == 0 || monomial.size() != 1 || monomial.front()->op == 0)
        continue;
      const auto &[text, op, first, second] = *monomial.front();
      const Size rest = size - make({{monomial, coefficient}});
      auto holds = [&](const Size &bound) {
        return isNotNegative(bound, depth - 1);
      };
      auto holdsWith = [&](const Size &bound) {
        return holds(rest + bound * coefficient);
      };
      if (op == 'm')
        return coefficient > 0 ? holdsWith(first) && holdsWith(second)
                               : holdsWith(first) || holdsWith(second);
      if (second.getFixed())
        return (coefficient > 0 && holds(rest)) ||
               holds(rest * second + second - 1 +
                     (coefficient > 0 ? first - second + 1 : first) *
                         coefficient);
    }
    return false;
  }

  std::optional<Size> symbol(std::string_view name) const {
    return replace(name);
  }

  static std::optional<Size> apply(char op, const Size &a, const Size &b) {
    const Size result = op == '+'   ? a + b
                        : op == '-' ? a - b
                        : op == '*' ? a * b
                        : op == '/' ? a / b
                        : op == 'm' ? minOf(a, b)
                                    : lost();
    return result.isLost ? std::nullopt : std::optional(result);
  }

  const std::function<Size(std::string_view)> &replace;
};

Size Size::symbol(std::string_view name) {
  return SizeAlgebra::makeAtom({std::string(name)});
}

std::optional<Size>
Size::parse(std::string_view formula,
            const std::function<Size(std::string_view)> &replace) {
  SizeAlgebra algebra{replace};
  return rt::FormulaReader<Size, SizeAlgebra>(formula, algebra).read();
}

std::pair<std::string, std::string> Size::getSides() const {
  auto [positive, negative] = SizeAlgebra::splitBySign(*this);
  return {positive.getFormula(), negative.getFormula()};
}

std::string Size::getFormula() const {
  if (!terms)
    return std::to_string(constant);
  std::string text;
  for (bool isPositive : {true, false})
    for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(*this)) {
      if ((coefficient > 0) != isPositive)
        continue;
      std::string term = std::abs(coefficient) == 1 && !monomial.empty()
                             ? ""
                             : concat(std::abs(coefficient));
      const bool standsAlone =
          term.empty() && monomial.size() == 1 && (isPositive || !text.empty());
      for (const auto &atom : monomial)
        term += concat(term.empty() ? "" : " * ",
                       atom->op == '/' && !standsAlone ? "(" + atom->text + ")"
                                                       : atom->text);
      text += concat(text.empty() ? (isPositive ? "" : "-")
                     : isPositive ? " + "
                                  : " - ",
                     term);
    }
  return text;
}

std::set<std::string> Size::getSymbols() const {
  std::set<std::string> symbols;
  for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(*this))
    for (const auto &atom : monomial) {
      if (atom->op == 0)
        symbols.insert(atom->text);
      symbols.merge(atom->first.getSymbols());
      symbols.merge(atom->second.getSymbols());
    }
  return symbols;
}

int64_t Size::getContent() const {
  int64_t common = 0;
  for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(*this))
    common = std::gcd(common, coefficient);
  return common;
}

double Size::estimate() const {
  constexpr double large = 1e4;
  double sum = 0;
  for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(*this)) {
    auto term = static_cast<double>(coefficient);
    for (const auto &atom : monomial) {
      const double first = atom->first.estimate(),
                   second = atom->second.estimate();
      term *= atom->op == 0     ? large
              : atom->op == 'm' ? std::min(first, second)
                                : first / std::max(second, 1.0);
    }
    sum += term;
  }
  return sum;
}

bool Size::isAtLeast(const Size &other) const {
  return SizeAlgebra::isNotNegative(*this - other, /*depth=*/4);
}

std::optional<Size> Size::boundForZero() const {
  for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(*this)) {
    if (monomial.size() != 1 || monomial.front()->op != 'm')
      continue;
    const Size &a = monomial.front()->first, &b = monomial.front()->second;
    const Size other = SizeAlgebra::make({{monomial, 1}}) - *this * coefficient;
    if (std::abs(coefficient) == 1 && (other == a || other == b))
      return a + b - other * 2;
  }
  return std::nullopt;
}

std::pair<Size, Size> Size::divideBy(const Size &divisor) const {
  const Terms::Map divisors = SizeAlgebra::termsOf(divisor);
  if (isLost || divisors.empty() || divisors.begin()->second < 0)
    return {0, *this};
  const auto &[lead, factor] = *divisors.begin();
  Size quotient, rest = *this;
  for (bool isReduced = true; isReduced && rest.isValid();) {
    isReduced = false;
    for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(rest)) {
      const int64_t times = coefficient / factor - (coefficient % factor < 0);
      Terms::Monomial left;
      std::ranges::set_difference(monomial, lead, std::back_inserter(left), {},
                                  Terms::textOf, Terms::textOf);
      if (times == 0 || left.size() + lead.size() != monomial.size())
        continue;
      const Size part = SizeAlgebra::make({{left, times}});
      quotient += part;
      rest = rest - part * divisor;
      isReduced = true;
      break;
    }
  }
  return {rest.isValid() ? quotient : rest, rest};
}

bool operator==(const Size &lhs, const Size &rhs) {
  return lhs.constant == rhs.constant && (lhs - rhs).getFixed() == 0;
}

Size operator+(const Size &lhs, const Size &rhs) {
  if (lhs.isLost || rhs.isLost)
    return SizeAlgebra::lost();
  SizeAlgebra::Map sum = SizeAlgebra::termsOf(lhs);
  for (const auto &[monomial, coefficient] : SizeAlgebra::termsOf(rhs))
    if (int64_t &total = sum[monomial];
        __builtin_add_overflow(total, coefficient, &total) ||
        total == INT64_MIN)
      return SizeAlgebra::lost();
  return SizeAlgebra::make(std::move(sum));
}

Size operator*(const Size &lhs, const Size &rhs) {
  if (lhs.isLost || rhs.isLost)
    return SizeAlgebra::lost();
  SizeAlgebra::Map product;
  for (const auto &[first, a] : SizeAlgebra::termsOf(lhs))
    for (const auto &[second, b] : SizeAlgebra::termsOf(rhs)) {
      SizeAlgebra::Monomial both;
      std::ranges::merge(first, second, std::back_inserter(both), {},
                         SizeAlgebra::textOf, SizeAlgebra::textOf);
      int64_t term = 0, &total = product[both];
      if (__builtin_mul_overflow(a, b, &term) ||
          __builtin_add_overflow(total, term, &total) || total == INT64_MIN)
        return SizeAlgebra::lost();
    }
  return SizeAlgebra::make(std::move(product));
}

Size operator/(const Size &lhs, const Size &rhs) {
  if (lhs.isLost || rhs.isLost || rhs.getFixed().value_or(1) < 1)
    return SizeAlgebra::lost();
  auto [quotient, rest] = lhs.divideBy(rhs);
  if (rhs.getFixed())
    return quotient + SizeAlgebra::divideRest(rest, *rhs.getFixed());
  return rest == 0 ? quotient : SizeAlgebra::makeQuotient(lhs, rhs);
}

Size minOf(const Size &lhs, const Size &rhs) {
  if (!(lhs - rhs).isValid())
    return SizeAlgebra::lost();
  if (rhs.isAtLeast(lhs))
    return lhs;
  if (lhs.isAtLeast(rhs))
    return rhs;
  // min(c + a, c + b) is c + min(a, b).
  auto [first, second] = SizeAlgebra::splitBySign(lhs - rhs);
  const Size common = lhs - first;
  if (first.getFormula() < second.getFormula())
    std::swap(first, second);
  return common + SizeAlgebra::makeAtom({concat("min(", first.getFormula(),
                                                ", ", second.getFormula(), ")"),
                                         'm', first, second});
}

SizeList::SizeList(std::span<const int64_t> values,
                   const rt::Formulas &formulas) {
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string_view formula = rt::formulaAt(formulas, i);
    push_back(formula.empty()
                  ? values[i]
                  : Size::parse(formula).value_or(SizeAlgebra::lost()));
  }
}

SizeList::operator rt::Sizes() const {
  rt::Sizes sizes;
  for (const Size &each : *this) {
    if (!each.getFixed()) {
      sizes.formulas.resize(size());
      sizes.formulas[sizes.size()] = each.getFormula();
    }
    sizes.push_back(each.getFixed().value_or(0));
  }
  return sizes;
}

Size SizeList::product(size_t first, size_t omitted) const {
  return std::accumulate(begin() + first, end() - omitted, Size(1),
                         std::multiplies());
}

} // namespace tune
