//===- Protocol.h - What passes between tune and a device -------*- C++ -*-===//
//
// The device prints a line with its version. From then on both ends send
// frames, each a header with a checksum and then a body. The host makes one
// request at a time.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DEVICE_PROTOCOL_H
#define TUNE_LIB_DEVICE_PROTOCOL_H

#include "Messages_generated.h"
#include "tune/Runtime/Graph.h"

#include <functional>

namespace tune::tuning::wire {

/// Every release must begin its greeting with this, and follow it with its
/// version.
constexpr std::string_view greetingStart = "tune-run serves ";
constexpr std::string_view ownVersion = TUNE_VERSION " (protocol 1)";

enum class Kind : uint64_t {
  // Requests. Each has a Message, and gets an Answer or a Failure.
  Describe,
  ListRoutines,
  TimeRoutines,
  TimeYardstick,
  /// The device then forgets its constants.
  Load,
  Run,
  // These get no reply.
  Unload,
  /// The data of a tensor, which later graphs name by its hash.
  Constant,
  ForgetConstants,
  // From the device.
  Answer,
  /// The text of an error.
  Failure,
  /// Comes while it reads or works, so that neither is taken for a stall.
  Heartbeat,
};

struct Frame {
  Kind kind;
  std::string body;
};

/// These move all of the bytes, or fail.
using Reader = std::function<Status(std::span<char>)>;
using Writer = std::function<Status(std::string_view)>;

Status writeFrame(const Writer &write, Kind kind, std::string_view body);
/// Fails with `damaged` on bytes that are no frame.
Result<Frame> readFrame(const Reader &read, const Error &damaged);

std::string encode(const MessageT &message);
std::optional<MessageT> decode(const std::string &body);

void putRoutines(std::span<const rt::Routine> routines, MessageT &message);
std::vector<rt::Routine> getRoutines(const MessageT &message);

} // namespace tune::tuning::wire

#endif // TUNE_LIB_DEVICE_PROTOCOL_H
