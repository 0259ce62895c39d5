//===- Reports.cpp - Results as text and as JSON --------------------------===//

#include "Reports.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace tune::run {
namespace {

using Json = nlohmann::ordered_json;

/// Names come from the source model and need not be valid UTF-8.
std::string dump(const Json &json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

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

double share(const Accuracy &accuracy) {
  return static_cast<double>(accuracy.correct) / accuracy.labels;
}

std::string tabulate(const std::vector<CallReport> &calls) {
  double total = 0;
  std::string heading = "routine";
  for (const CallReport &call : calls) {
    total += call.medianMs;
    heading = padded(heading, call.routine.size());
  }
  std::string text = concat("       ms      %      MMAC  GMAC/s  % of peak  ",
                            heading, "  layers\n");
  for (const CallReport &call : calls) {
    text += concat(fixed(call.medianMs, 3, 9),
                   fixed(total > 0 ? 100 * call.medianMs / total : 0, 1, 7),
                   fixed(call.macs / 1e6, 2, 10),
                   fixed(gmacsPerSecond(call.macs, call.medianMs), 1, 8),
                   fixed(100 * call.shareOfPeak, 0, 11), "  ",
                   padded(call.routine, heading.size()));
    for (size_t i = 0; i < call.layers.size(); ++i)
      text += concat(i ? ", " : "  ", call.layers[i], " (", call.ops[i], ")");
    text += "\n";
  }
  return text + "\n";
}

} // namespace

std::string toText(const SamplesReport &report) {
  std::string text = concat("ran ", counted(report.samples, "sample"), "\n");
  if (const auto &accuracy = report.accuracy)
    text += concat("top-1 accuracy of '", accuracy->output,
                   "': ", fixed(100 * share(*accuracy), 2), "% (",
                   accuracy->correct, " of ", accuracy->labels, ")\n");
  return text;
}

std::string toText(const BenchmarkReport &report) {
  std::string text = report.calls ? tabulate(*report.calls) : "";
  auto addLine = [&](const char *label, const auto &...parts) {
    text += concat(padded(label, 8), parts..., "\n");
  };
  addLine("time", fixed(report.medianMs, 3), " ms median, ",
          fixed(report.minMs, 3), " ms least, of ",
          counted(report.runs, "run"));
  addLine("entry", report.entry);
  addLine("target", report.isa, ", ", counted(report.threads, "thread"));
  addLine("work", fixed(report.macs / 1e6, 2), " MMAC at ",
          fixed(gmacsPerSecond(report.macs, report.medianMs), 1), " GMAC/s");
  addLine("memory", megabytes(report.weightBytes), " weights, ",
          megabytes(report.arenaBytes), " arena, ", megabytes(report.rssBytes),
          " resident, ", megabytes(report.peakRssBytes), " at most");
  addLine("load", fixed(report.loadMs, 1), " ms");
  return text;
}

std::string toText(const PeakReport &report) {
  std::string text = concat("peak of one core with ", report.isa, "\n");
  for (const auto &[precision, gmacs] : report.gmacs)
    text += concat(padded(precision, 14), fixed(gmacs, 1, 8), " GMAC/s\n");
  return text;
}

std::string toJson(const SamplesReport &report) {
  Json json = {{"samples", report.samples}};
  if (const auto &accuracy = report.accuracy) {
    json["output"] = accuracy->output;
    json["labels"] = accuracy->labels;
    json["correct"] = accuracy->correct;
    json["accuracy"] = share(*accuracy);
  }
  return dump(json);
}

std::string toJson(const BenchmarkReport &report) {
  Json json = {{"median_ms", report.medianMs},
               {"min_ms", report.minMs},
               {"runs", report.runs},
               {"load_ms", report.loadMs},
               {"entry", report.entry},
               {"isa", report.isa},
               {"threads", report.threads},
               {"macs", report.macs},
               {"packed_weight_bytes", report.weightBytes},
               {"arena_bytes", report.arenaBytes},
               {"rss_bytes", report.rssBytes},
               {"peak_rss_bytes", report.peakRssBytes}};
  if (report.calls) {
    Json &calls = json["calls"] = Json::array();
    for (const CallReport &call : *report.calls)
      calls.push_back({{"layers", call.layers},
                       {"ops", call.ops},
                       {"routine", call.routine},
                       {"median_ms", call.medianMs},
                       {"macs", call.macs},
                       {"share_of_peak", call.shareOfPeak}});
  }
  return dump(json);
}

std::string toJson(const PeakReport &report) {
  Json json = {{"isa", report.isa}};
  for (const auto &[precision, gmacs] : report.gmacs)
    json["peak_gmacs"][precision] = gmacs;
  return dump(json);
}

} // namespace tune::run
