//===- Report.h - What the report shows -------------------------*- C++ -*-===//

#ifndef TUNE_LIB_REPORT_REPORT_H
#define TUNE_LIB_REPORT_REPORT_H

#include "Markup.h"
#include "tune/Runtime/Graph.h"
#include "tune/Solver/Figures.h"

namespace tune::html {

struct Layer {
  std::string name;
  std::string op;
  rt::Precision precision = rt::Precision::F32;
  bool isConversion = false;
  /// Whether its routine also runs the layers after it.
  bool leadsGroup = false;
  /// Empty if the call of the layer before it covers this one too.
  std::string routine;
  /// Of the whole call that starts here.
  std::optional<double> microseconds;
  std::optional<std::pair<float, float>> range;
  /// The SQNR of the outputs with this layer alone at each precision.
  std::map<std::string, double> sensitivity;
  std::string floatReason;
};

struct Entry {
  std::string name;
  std::vector<Layer> layers;
  std::optional<double> milliseconds;
  int64_t samples = 0;
  bool heldOut = false;
  std::vector<solver::Figures> outputs;
};

/// A plan that the search considered.
struct Point {
  double milliseconds = 0;
  /// The SQNR, or the KL divergence as -10 log10(nats).
  double decibels = 0;
  bool isMeasured = false;
  bool isChosen = false;
};

/// Times are the profile's, summed over the entry points.
struct Curve {
  std::vector<Point> points;
  std::optional<double> milliseconds;
  std::optional<double> floatMilliseconds;
  /// In the points' dB.
  std::optional<double> limit;
  bool showsKl = false;
};

struct Report {
  std::string title;
  /// Short phrases on the target, the calibration and the budget.
  std::vector<std::string> settings;
  Curve curve;
  /// At least one.
  std::vector<Entry> entries;
};

/// An SVG figure of a curve that has points.
Markup drawCurve(const Curve &curve);

/// A page that loads nothing else and has no script.
std::string renderPage(const Report &report);

} // namespace tune::html

#endif // TUNE_LIB_REPORT_REPORT_H
