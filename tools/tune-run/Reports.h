//===- Reports.h - Results as text and as JSON ------------------*- C++ -*-===//

#ifndef TUNE_TOOLS_TUNE_RUN_REPORTS_H
#define TUNE_TOOLS_TUNE_RUN_REPORTS_H

#include "Commands.h"

namespace tune::run {

std::string toText(const SamplesReport &report);
std::string toText(const BenchmarkReport &report);
std::string toText(const PeakReport &report);

std::string toJson(const SamplesReport &report);
std::string toJson(const BenchmarkReport &report);
std::string toJson(const PeakReport &report);

} // namespace tune::run

#endif // TUNE_TOOLS_TUNE_RUN_REPORTS_H
