//===- Process.h - A command that is talked to ------------------*- C++ -*-===//

#ifndef TUNE_LIB_DEVICE_PROCESS_H
#define TUNE_LIB_DEVICE_PROCESS_H

#include "tune/Support/Descriptor.h"
#include "tune/Support/Result.h"

#include <sys/types.h>

#include <chrono>

namespace tune::tuning {

/// A shell command with all three of its streams connected to this process.
/// Errors say what it did, as in "ended with status 1".
class Process {
public:
  using Clock = std::chrono::steady_clock;

  /// It has stalled once no byte has moved for `patience`.
  explicit Process(std::chrono::seconds patience) : patience(patience) {}
  Process(const Process &) = delete;
  Process &operator=(const Process &) = delete;
  ~Process();

  Status start(const std::string &command);
  /// These move all of the bytes, or fail.
  Status write(std::string_view bytes);
  Status read(std::span<char> bytes);
  /// Ends the command and what it has started.
  void terminate();

  /// The end of its standard error so far.
  const std::string &errorOutput() const { return errorTail; }

private:
  Status await(const Descriptor &stream, short event);
  void drainErrors();
  bool waitForExit();
  Error describeExit();

  std::chrono::seconds patience;
  /// 0 once it has been waited for.
  pid_t id = 0;
  std::optional<int> exitStatus;
  Descriptor input, output, errors;
  std::string errorTail;
};

} // namespace tune::tuning

#endif // TUNE_LIB_DEVICE_PROCESS_H
