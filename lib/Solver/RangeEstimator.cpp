//===- RangeEstimator.cpp - A tensor's range from samples -----------------===//

#include "tune/Solver/RangeEstimator.h"

#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tune::solver {
namespace {

/// The extremes of at least one value. Compilers do not vectorise a plain loop
/// over floats that may be NaN, so the vectors are spelled out.
Result<Range> findExtremes(std::span<const float> values) {
  using Vector = float __attribute__((vector_size(16)));
  constexpr size_t lanes = sizeof(Vector) / sizeof(float);
  struct Accumulator {
    Vector low, high;
    /// A sum of value * 0, which only a NaN or infinity turns into NaN.
    Vector poison;
  };
  Vector first = Vector{} + values[0];
  Accumulator accumulators[4];
  std::ranges::fill(accumulators, Accumulator{first, first, Vector{}});

  size_t i = 0;
  while (i + lanes * std::size(accumulators) <= values.size()) {
    for (auto &[low, high, poison] : accumulators) {
      Vector next;
      std::memcpy(&next, &values[i], sizeof(next));
      low = low < next ? low : next;
      high = high > next ? high : next;
      poison += next * 0.0f;
      i += lanes;
    }
  }

  Range range{values[0], values[0]};
  float poison = 0;
  for (const Accumulator &accumulator : accumulators) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      range.min = std::min(range.min, float{accumulator.low[lane]});
      range.max = std::max(range.max, float{accumulator.high[lane]});
      poison += accumulator.poison[lane];
    }
  }
  for (float value : values.subspan(i)) {
    range = {std::min(range.min, value), std::max(range.max, value)};
    poison += value * 0.0f;
  }

  if (std::isnan(poison)) {
    auto bad = std::ranges::find_if(
        values, [](float value) { return !std::isfinite(value); });
    return makeError("element ", bad - values.begin(), " is ",
                     std::isnan(*bad) ? "NaN" : "infinite");
  }
  // Adding 0 turns -0 into 0, so the order of samples cannot show in the sign.
  return Range{range.min + 0.0f, range.max + 0.0f};
}

class MinMaxEstimator final : public RangeEstimator {
public:
  Status observe(std::span<const float> values) override {
    if (values.empty())
      return {};
    Result<Range> extremes = findExtremes(values);
    TUNE_TRY(extremes);
    widen(*extremes);
    return {};
  }

  void merge(const RangeEstimator &later) override {
    if (std::optional<Range> other = later.range())
      widen(*other);
  }

  std::optional<Range> range() const override { return seen; }

private:
  void widen(Range other) {
    Range own = seen.value_or(other);
    seen = Range{std::min(own.min, other.min), std::max(own.max, other.max)};
  }

  std::optional<Range> seen;
};

template <typename Estimator>
std::unique_ptr<RangeEstimator> create() {
  return std::make_unique<Estimator>();
}

struct Method {
  std::string_view name;
  std::unique_ptr<RangeEstimator> (*create)();
};

constexpr Method methods[] = {{"minmax", create<MinMaxEstimator>}};

} // namespace

std::vector<std::string> rangeEstimatorNames() {
  std::vector<std::string> names;
  for (const Method &method : methods)
    names.emplace_back(method.name);
  return names;
}

Result<std::unique_ptr<RangeEstimator>>
createRangeEstimator(std::string_view method) {
  for (const Method &known : methods)
    if (known.name == method)
      return known.create();
  return makeError("unknown calibration method '", method, "'",
                   didYouMean(method, rangeEstimatorNames()));
}

} // namespace tune::solver
