//===- Reports.cpp - Results as text and as JSON --------------------------===//

#include "Commands.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace tune::run {
namespace {

std::string fixed(double value, int decimals, int width = 0) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << std::setw(width)
       << value;
  return text.str();
}

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size(), width), ' ');
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string megabytes(size_t bytes) { return fixed(bytes / 1e6, 2) + " MB"; }

double gmacsPerSecond(int64_t macs, double milliseconds) {
  return milliseconds > 0 ? macs / milliseconds / 1e6 : 0;
}

std::string tabulate(const Json &calls) {
  double total = 0;
  std::string heading = "routine";
  for (const Json &call : calls) {
    total += call["median_ms"].get<double>();
    heading = padded(heading, call["routine"].get<std::string>().size());
  }
  std::string text = concat("       ms      %      MMAC  GMAC/s  % of peak  ",
                            heading, "  layers\n");
  for (const Json &call : calls) {
    double time = call["median_ms"], share = call["share_of_peak"];
    int64_t macs = call["macs"];
    text += concat(
        fixed(time, 3, 9), fixed(total > 0 ? 100 * time / total : 0, 1, 7),
        fixed(macs / 1e6, 2, 10), fixed(gmacsPerSecond(macs, time), 1, 8),
        fixed(100 * share, 0, 11), "  ",
        padded(call["routine"], heading.size()));
    std::vector<std::string> layers = call["layers"], ops = call["ops"];
    for (size_t i = 0; i < layers.size(); ++i)
      text += concat(i ? ", " : "  ", layers[i], " (", ops[i], ")");
    text += "\n";
  }
  return text + "\n";
}

} // namespace

std::string describeSamples(const Json &report) {
  std::string text = concat("ran ", counted(report["samples"], "sample"), "\n");
  if (report.contains("accuracy"))
    text += concat("top-1 accuracy of '", report["output"].get<std::string>(),
                   "': ", fixed(100 * report["accuracy"].get<double>(), 2),
                   "% (", report["correct"].dump(), " of ",
                   report["labels"].dump(), ")\n");
  return text;
}

std::string describeBenchmark(const Json &report) {
  std::string text = tabulate(report["calls"]);
  auto addLine = [&](const char *label, const auto &...parts) {
    text += concat(padded(label, 8), parts..., "\n");
  };
  int64_t macs = report["macs"];
  addLine("time", fixed(report["median_ms"], 3), " ms median, ",
          fixed(report["min_ms"], 3), " ms least, of ",
          counted(report["runs"], "run"));
  addLine("entry", report["entry"].get<std::string>());
  addLine("target", report["isa"].get<std::string>(), ", ",
          counted(report["threads"], "thread"));
  addLine("work", fixed(macs / 1e6, 2), " MMAC at ",
          fixed(gmacsPerSecond(macs, report["median_ms"]), 1), " GMAC/s");
  addLine("memory", megabytes(report["packed_weight_bytes"]), " weights, ",
          megabytes(report["arena_bytes"]), " arena, ",
          megabytes(report["rss_bytes"]), " resident, ",
          megabytes(report["peak_rss_bytes"]), " at most");
  addLine("load", fixed(report["load_ms"], 1), " ms");
  return text;
}

std::string describePeak(const Json &report) {
  std::string text =
      concat("peak of one core with ", report["isa"].get<std::string>(), "\n");
  for (const auto &[precision, gmacs] : report["peak_gmacs"].items())
    text += concat(padded(precision, 14), fixed(gmacs, 1, 8), " GMAC/s\n");
  return text;
}

} // namespace tune::run
