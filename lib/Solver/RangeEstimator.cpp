//===- RangeEstimator.cpp - A tensor's range from statistics --------------===//

#include "tune/Solver/RangeEstimator.h"

#include "Clipping.h"
#include "tune/Solver/Extremes.h"
#include "tune/Support/Suggest.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tune::solver {
namespace {

/// One for each option of a method.
using Values = std::vector<double>;
using Extremes = std::span<const Range>;

Range estimateMinMax(Extremes extremes, const Values &) {
  return enclose(extremes);
}

Range estimatePercentile(Extremes extremes, const Values &percents) {
  auto find = [&](float Range::*end, double percent) {
    std::vector<double> sorted;
    for (const Range &range : extremes)
      sorted.push_back(range.*end);
    std::ranges::sort(sorted);
    double rank = static_cast<double>(sorted.size() - 1) * percent / 100;
    auto below = static_cast<size_t>(rank);
    return static_cast<float>(
        std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                  rank - static_cast<double>(below)));
  };
  return {find(&Range::min, percents[0]), find(&Range::max, percents[1])};
}

Range estimateMovingAverage(Extremes extremes, const Values &values) {
  auto batch = static_cast<size_t>(values[0]);
  double low = 0, high = 0;
  for (size_t i = 0; i < extremes.size(); i += batch) {
    Range next =
        enclose(extremes.subspan(i, std::min(batch, extremes.size() - i)));
    double weight = i == 0 ? 1 : values[1];
    low = (1 - weight) * low + weight * next.min;
    high = (1 - weight) * high + weight * next.max;
  }
  return {static_cast<float>(low), static_cast<float>(high)};
}

Range clipByError(Bars bars, Range extremes, const Values &values) {
  return minimizeSquaredError(bars, extremes, values[0]);
}

Range clipByEntropy(Bars bars, Range extremes, const Values &) {
  return minimizeDivergence(bars, extremes);
}

Range clipByPercentile(Bars bars, Range, const Values &percents) {
  return {findPercentile(bars, percents[0]), findPercentile(bars, percents[1])};
}

struct Option {
  std::string name;
  double byDefault;
  double min;
  double max;
  bool isInteger = false;
};

struct Method {
  std::string name;
  std::vector<Option> options;
  /// All but `auto` have one of these.
  Range (*fromExtremes)(Extremes, const Values &) = nullptr;
  Range (*fromHistogram)(Bars, Range, const Values &) = nullptr;
};

const std::vector<Method> &methods() {
  static const std::vector<Method> all = {
      {std::string(autoMethod)},
      {"minmax", {}, estimateMinMax},
      {"percentile",
       {{"min-percentile", 1, 0, 100}, {"max-percentile", 99, 0, 100}},
       estimatePercentile},
      {"moving_average",
       {{"moving-avg-batch", 16, 1, 1e9, true},
        {"moving-avg-const", 0.1, 0, 1}},
       estimateMovingAverage},
      {"mse", {{"clip-weight", 1, 0.001, 1e6}}, nullptr, clipByError},
      {"entropy", {}, nullptr, clipByEntropy},
      {"histogram_percentile",
       {{"min-percentile", 0.001, 0, 100}, {"max-percentile", 99.999, 0, 100}},
       nullptr,
       clipByPercentile}};
  return all;
}

class Estimator final : public RangeEstimator {
public:
  Estimator(const Method &method, Values values)
      : method(method), values(std::move(values)) {}

  bool readsHistogram() const override { return method.fromHistogram; }

  Range estimate(Extremes extremes, const Histogram &histogram) const override {
    Range range = enclose(extremes);
    if (method.fromExtremes)
      range = method.fromExtremes(extremes, values);
    else if (std::vector<Histogram::Bar> bars = histogram.bars(range);
             !bars.empty() && range != Range())
      range = method.fromHistogram(bars, range, values);
    // Adding 0 turns -0 into 0.
    return {std::min(range.min, range.max) + 0.0f,
            std::max(range.min, range.max) + 0.0f};
  }

  const Method &method;
  Values values;
};

std::string formatNumber(double value) {
  char digits[400];
  return {digits, std::to_chars(digits, std::end(digits), value,
                                std::chars_format::fixed)
                      .ptr};
}

/// Users of ONE write underscores where we write hyphens, and the reverse.
template <typename Named>
Result<size_t> findNamed(const std::vector<Named> &known, std::string_view name,
                         std::string_view what) {
  auto unify = [](char letter) { return letter == '_' ? '-' : letter; };
  std::vector<std::string> names;
  for (const Named &named : known) {
    if (std::ranges::equal(named.name, name, {}, unify, unify))
      return names.size();
    names.push_back(named.name);
  }
  return makeError("unknown ", what, " '", name, "'", didYouMean(name, names));
}

Result<double> parseValue(const Option &option, std::string_view text) {
  double value = 0;
  const char *first = text.data(), *end = first + text.size();
  auto [rest, error] = std::from_chars(first, end, value);
  if (error == std::errc() && rest == end && value >= option.min &&
      value <= option.max && (!option.isInteger || value == std::floor(value)))
    return value + 0.0;
  return makeError(option.name, " is '", text, "', expected ",
                   option.isInteger ? "an integer" : "a number", " from ",
                   formatNumber(option.min), " to ", formatNumber(option.max));
}

Result<Estimator> parseMethod(std::string_view text) {
  size_t end = text.find(':');
  auto index = findNamed(methods(), text.substr(0, end), "calibration method");
  TUNE_TRY(index);
  const Method &method = methods()[*index];
  Values values;
  for (const Option &option : method.options)
    values.push_back(option.byDefault);

  std::vector<bool> given(values.size());
  while (end != std::string_view::npos) {
    text = text.substr(end + 1);
    end = text.find(',');
    std::string_view setting = text.substr(0, end);
    size_t equals = setting.find('=');
    if (equals == std::string_view::npos)
      return makeError("method '", method.name, "' has the setting '", setting,
                       "', expected OPTION=VALUE");
    auto option = findNamed(method.options, setting.substr(0, equals),
                            method.name + " option");
    TUNE_TRY(option);
    if (given[*option])
      return makeError(method.options[*option].name, " is given twice");
    given[*option] = true;
    auto value =
        parseValue(method.options[*option], setting.substr(equals + 1));
    TUNE_TRY(value);
    values[*option] = *value;
  }
  // ONE's percentiles are of two different lists, so any pair has a meaning.
  if (method.fromHistogram == clipByPercentile && values[0] >= values[1])
    return makeError("min-percentile is ", formatNumber(values[0]),
                     ", expected less than max-percentile, which is ",
                     formatNumber(values[1]));
  return Estimator(method, std::move(values));
}

} // namespace

Result<std::string> normalizeMethod(std::string_view method) {
  Result<Estimator> parsed = parseMethod(method);
  TUNE_TRY(parsed);
  std::string text = parsed->method.name;
  const char *separator = ":";
  for (size_t i = 0; i < parsed->values.size(); ++i)
    if (const Option &option = parsed->method.options[i];
        parsed->values[i] != option.byDefault)
      text += concat(std::exchange(separator, ","), option.name, "=",
                     formatNumber(parsed->values[i]));
  return text;
}

Result<std::unique_ptr<RangeEstimator>>
createRangeEstimator(std::string_view method) {
  Result<Estimator> parsed = parseMethod(method);
  TUNE_TRY(parsed);
  if (parsed->method.name == autoMethod)
    return makeError("the method is 'auto', expected one that it may choose");
  return std::unique_ptr<RangeEstimator>(
      std::make_unique<Estimator>(std::move(*parsed)));
}

std::vector<std::string> findMethodsWith(std::string_view option) {
  std::vector<std::string> names;
  for (const Method &method : methods())
    if (std::ranges::count(method.options, option, &Option::name) != 0)
      names.push_back(method.name);
  return names;
}

} // namespace tune::solver
