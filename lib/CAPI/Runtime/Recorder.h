//===- Recorder.h - Keeping samples for calibration -------------*- C++ -*-===//

#ifndef TUNE_LIB_CAPI_RUNTIME_RECORDER_H
#define TUNE_LIB_CAPI_RUNTIME_RECORDER_H

#include "tune-c/Runtime.h"
#include "tune/Support/Result.h"

#include <atomic>
#include <span>

namespace tune::capi {

/// Adds raw records, 0.bin, 1.bin and so on, to a folder. It passes over the
/// numbers that are taken, so that several runs and processes add up.
class Recorder {
public:
  /// Creates the folder if it is missing.
  Status open(const std::string &path);
  bool isOpen() const { return !folder.empty(); }

  /// Any thread may call it.
  Status add(std::span<const tune_input> inputs);

private:
  std::string folder;
  std::atomic<int64_t> next = 0;
};

} // namespace tune::capi

#endif // TUNE_LIB_CAPI_RUNTIME_RECORDER_H
