//===- Clipping.cpp - Where to cut a histogram for 8 bits -----------------===//

#include "Clipping.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tune::solver {
namespace {

using Bar = Histogram::Bar;

/// Between the 256 levels of a u8.
constexpr int steps = 255;

float toFloat(double value) {
  return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
}

/// std::nearbyint is a call on the baseline x86-64, and this loop is hot.
double roundToEven(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

/// The summed squared distance of the values from multiples of `step`. Most
/// values of a heavy-tailed tensor are below one step, where the usual
/// step^2 / 12 is far too much.
double sumRoundingErrors(Bars bars, double step) {
  auto integral = [](double at) {
    double level = roundToEven(at), rest = at - level;
    return level / 12 + rest * rest * rest / 3;
  };
  double sum = 0;
  for (const Bar &bar : bars) {
    double low = bar.low / step, high = bar.high / step;
    double rest = low - roundToEven(low);
    sum += bar.count * (high - low < 1e-3
                            ? rest * rest
                            : (integral(high) - integral(low)) / (high - low));
  }
  return sum * step * step;
}

/// What a bar's squared error grows by when it is clipped, given how far its
/// ends are past the last level. Values within half a step round to that level.
double findClippingError(double near, double far, double count, double step) {
  double start = std::max(near, step / 2);
  double share = far == near ? 1 : (far - start) / (far - near);
  return count * share *
         ((start * start + start * far + far * far) / 3 - step * step / 12);
}

double sumClippingErrors(Bars bars, double step, int zeroPoint) {
  double low = -zeroPoint * step, high = (steps - zeroPoint) * step;
  double sum = 0;
  for (size_t i = 0; i < bars.size() && low - bars[i].low > step / 2; ++i)
    sum += findClippingError(low - bars[i].high, low - bars[i].low,
                             bars[i].count, step);
  for (auto bar = bars.rbegin();
       bar != bars.rend() && bar->high - high > step / 2; ++bar)
    sum +=
        findClippingError(bar->low - high, bar->high - high, bar->count, step);
  return sum;
}

/// The error of clipping is convex in the zero point, and that of rounding does
/// not depend on it.
int findZeroPoint(Bars bars, Range extremes, double step) {
  int first = extremes.max > 0 ? 0 : steps;
  int last = extremes.min < 0 ? steps : 0;
  while (first < last) {
    int middle = (first + last) / 2;
    if (sumClippingErrors(bars, step, middle) <=
        sumClippingErrors(bars, step, middle + 1))
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

/// The magnitudes in cells of equal width, as running sums.
class Cells {
public:
  static constexpr int count = 2048;

  Cells(Bars bars, double peak) {
    std::vector<double> masses(count);
    for (const Bar &bar : bars) {
      // Zeros are exact at any scale, and their spike would decide everything.
      if (bar.low == 0 && bar.high == 0)
        continue;
      double low = std::min(std::abs(bar.low), std::abs(bar.high));
      double width = (bar.high - bar.low) / peak * count;
      double start = low / peak * count, end = start + width;
      int first = std::min(static_cast<int>(start), count - 1);
      int last = std::min(static_cast<int>(end), count - 1);
      for (int i = first; i <= last; ++i)
        masses[i] += first == last ? bar.count
                                   : bar.count / width *
                                         (std::min<double>(end, i + 1) -
                                          std::max<double>(start, i));
    }
    sums.emplace_back();
    for (double mass : masses)
      sums.push_back({sums.back().mass + mass,
                      sums.back().information + weighLog(mass, mass),
                      sums.back().used + (mass > 0)});
  }

  /// The divergence, times the total mass, of the first `kept` cells, the last
  /// of which takes in the rest, from those cells averaged over `levels` runs.
  /// The latter lack the clipped mass, so that a cut through all values does
  /// not look like a perfect match.
  double divergence(int kept, int levels) const {
    double clipped = sums.back().mass - sums[kept].mass;
    double last = sums[kept].mass - sums[kept - 1].mass;
    double result =
        sums[kept - 1].information + weighLog(last + clipped, last + clipped);
    for (int level = 0; level < levels; ++level) {
      const Sums &from = sums[level * kept / levels];
      const Sums &to = sums[(level + 1) * kept / levels];
      double mass = to.mass - from.mass;
      double mean = mass > 0 ? mass / (to.used - from.used) : emptyMass;
      result -= weighLog(mass + (level + 1 == levels ? clipped : 0), mean);
    }
    return result;
  }

private:
  /// Stands in for the mass of a level that only clipped values reach.
  static constexpr double emptyMass = 1e-4;

  struct Sums {
    double mass = 0;
    double information = 0;
    int used = 0;
  };

  static double weighLog(double weight, double value) {
    return weight > 0 ? weight * std::log(value) : 0;
  }

  std::vector<Sums> sums;
};

} // namespace

float findPercentile(Bars bars, double percent) {
  double total = 0;
  for (const Bar &bar : bars)
    total += bar.count;
  double rank = total * (percent / 100);
  for (const Bar &bar : bars) {
    if (rank <= bar.count)
      return static_cast<float>(bar.low +
                                (bar.high - bar.low) * (rank / bar.count));
    rank -= bar.count;
  }
  return static_cast<float>(bars.back().high);
}

Range minimizeSquaredError(Bars bars, Range extremes, double clipWeight) {
  constexpr int triesPerOctave = 16;
  constexpr int octaves = 16;
  double widest =
      (std::max<double>(extremes.max, 0) - std::min<double>(extremes.min, 0)) /
      steps;
  Range best = extremes;
  double least = sumRoundingErrors(bars, widest);
  for (int i = 1; i <= octaves * triesPerOctave; ++i) {
    double step = widest * std::exp2(-static_cast<double>(i) / triesPerOctave);
    int zeroPoint = findZeroPoint(bars, extremes, step);
    double clipping = clipWeight * sumClippingErrors(bars, step, zeroPoint);
    // Clipping only grows from here.
    if (clipping >= least)
      break;
    if (double error = clipping + sumRoundingErrors(bars, step);
        error < least) {
      least = error;
      best = {toFloat(-zeroPoint * step), toFloat((steps - zeroPoint) * step)};
    }
  }
  return best;
}

Range minimizeDivergence(Bars bars, Range extremes) {
  double peak = std::max(-extremes.min, extremes.max);
  Cells cells(bars, peak);
  Range best = extremes;
  double least = INFINITY;
  for (int kept = Cells::count; kept > 0; kept -= 8) {
    double cut = peak * kept / Cells::count;
    double low = std::clamp<double>(extremes.min, -cut, cut);
    double high = std::clamp<double>(extremes.max, -cut, cut);
    int levels = static_cast<int>(
        (steps + 1) * (cut / (std::max(high, 0.0) - std::min(low, 0.0))));
    if (kept < levels)
      break;
    if (double divergence = cells.divergence(kept, levels);
        divergence < least) {
      least = divergence;
      best = {static_cast<float>(low), static_cast<float>(high)};
    }
  }
  return best;
}

} // namespace tune::solver
