//===- Chart.cpp - The curve of speed against error -----------------------===//

#include "Report.h"

#include <algorithm>
#include <cmath>

namespace tune::html {
namespace {

constexpr double width = 960, height = 300;
constexpr double left = 62, right = width - 24, bottom = height - 44;
/// Plans without error lie on a line of their own, above the finite scale.
constexpr double exactLine = 22, top = 52;

/// A linear scale between round numbers.
struct Axis {
  Axis(const std::vector<double> &values, double leastSpan, double from,
       double to)
      : from(from), to(to) {
    auto [least, most] = std::ranges::minmax(values);
    double span = std::max(most - least, leastSpan);
    double unit = std::pow(10, std::floor(std::log10(span / 6)));
    double ratio = span / 6 / unit;
    step = unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    low = step * std::floor(least / step);
    steps = std::clamp(std::ceil((most - low) / step), 1.0, 12.0);
  }

  double place(double value) const {
    return from +
           (to - from) * std::clamp((value - low) / step / steps, 0., 1.);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= static_cast<int>(steps); ++i)
      values.push_back(low + i * step);
    return values;
  }

  double from, to, low, step, steps;
};

Markup line(const char *style, double x1, double y1, double x2, double y2) {
  return element("line",
                 {{"class", style},
                  {"x1", fixed(x1, 1)},
                  {"y1", fixed(y1, 1)},
                  {"x2", fixed(x2, 1)},
                  {"y2", fixed(y2, 1)}},
                 "");
}

Markup label(const std::string &style, double x, double y, const Markup &text) {
  return element(
      "text", {{"class", style}, {"x", fixed(x, 1)}, {"y", fixed(y, 1)}}, text);
}

std::string formatNats(double decibels) {
  return rounded(std::pow(10, -decibels / 10));
}

std::vector<double> timesOf(const Curve &curve) {
  std::vector<double> times = {0, curve.floatMilliseconds.value_or(0)};
  for (const Point &point : curve.points)
    times.push_back(point.milliseconds);
  return times;
}

std::vector<double> sqnrsOf(const Curve &curve) {
  std::vector<double> sqnrs = {curve.limit.value_or(INFINITY)};
  for (const Point &point : curve.points)
    sqnrs.push_back(point.decibels);
  std::erase_if(sqnrs, [](double sqnr) { return !std::isfinite(sqnr); });
  return sqnrs.empty() ? std::vector<double>{0, 60} : sqnrs;
}

class Chart {
public:
  explicit Chart(const Curve &curve)
      : curve(curve), time(timesOf(curve), 1e-6, left, right),
        sqnr(sqnrsOf(curve), 6, bottom, top) {}

  Markup draw() const {
    Markup marks{drawAxes(), drawLimits(), drawFrontier()};
    for (const Point &point : curve.points)
      if (!point.isChosen)
        marks += drawPoint(point);
    for (const Point &point : curve.points)
      if (point.isChosen)
        marks += Markup{drawPoint(point), labelChosen(point)};
    return element(
        "svg",
        {{"viewBox", concat("0 0 ", fixed(width, 0), " ", fixed(height, 0))},
         {"role", "img"},
         {"aria-label", concat(curve.showsKl ? "KL divergence" : "SQNR",
                               " against time for each plan")}},
        marks);
  }

private:
  std::string describe(const Point &point) const {
    return concat(rounded(point.milliseconds), " ms, ",
                  point.decibels == INFINITY ? "exact"
                  : curve.showsKl ? formatNats(point.decibels) + " nats"
                                  : fixed(point.decibels, 1) + " dB");
  }

  double heightOf(double decibels) const {
    return decibels == INFINITY ? exactLine : sqnr.place(decibels);
  }

  Markup drawAxes() const {
    Markup marks{line("grid", left, exactLine, right, exactLine),
                 label("end", left - 8, exactLine + 4, "exact")};
    for (double tick : sqnr.ticks()) {
      double y = sqnr.place(tick);
      marks += Markup{
          line("grid", left, y, right, y),
          label("end", left - 8, y + 4,
                curve.showsKl ? formatNats(tick) : rounded(tick) + " dB")};
    }
    for (double tick : time.ticks()) {
      double x = time.place(tick);
      marks += Markup{line("grid", x, bottom, x, bottom + 5),
                      label("middle", x, bottom + 19, rounded(tick))};
    }
    return {marks, label("middle", (left + right) / 2, height - 5,
                         "predicted time, ms")};
  }

  Markup drawLimits() const {
    Markup marks;
    if (curve.limit) {
      double y = heightOf(*curve.limit);
      marks += Markup{line("budget", left, y, right, y),
                      label("budget", left + 6, y - 6, "budget")};
    }
    if (curve.floatMilliseconds) {
      double x = time.place(*curve.floatMilliseconds);
      marks += Markup{line("float", x, exactLine, x, bottom),
                      label("middle", x, exactLine - 11, "float")};
    }
    return marks;
  }

  /// Joins the plans that no faster one is as accurate as.
  Markup drawFrontier() const {
    std::vector<Point> points = curve.points;
    std::ranges::sort(points, {}, [](const Point &point) {
      return std::pair(point.milliseconds, -point.decibels);
    });
    std::string corners;
    double best = -INFINITY;
    for (const Point &point : points) {
      if (point.decibels <= best)
        continue;
      best = point.decibels;
      corners += concat(fixed(time.place(point.milliseconds), 1), ",",
                        fixed(heightOf(point.decibels), 1), " ");
    }
    return element("polyline", {{"class", "frontier"}, {"points", corners}},
                   "");
  }

  Markup drawPoint(const Point &point) const {
    return element("circle",
                   {{"class", point.isChosen     ? "chosen"
                              : point.isMeasured ? "measured"
                                                 : "estimated"},
                    {"cx", fixed(time.place(point.milliseconds), 1)},
                    {"cy", fixed(heightOf(point.decibels), 1)},
                    {"r", point.isChosen ? "7" : "3.5"}},
                   element("title", describe(point)));
  }

  /// Nothing lies above and to the left of the frontier.
  Markup labelChosen(const Point &point) const {
    double x = time.place(point.milliseconds), y = heightOf(point.decibels);
    bool hasRoom = x > left + 200;
    return label(hasRoom ? "chosen end" : "chosen", hasRoom ? x - 12 : x + 12,
                 y == exactLine ? y + 18 : y - 8, "chosen: " + describe(point));
  }

  const Curve &curve;
  Axis time;
  Axis sqnr;
};

} // namespace

Markup drawCurve(const Curve &curve) { return Chart(curve).draw(); }

} // namespace tune::html
