//===- Connection.h - The host's end of the protocol ------------*- C++ -*-===//

#ifndef TUNE_LIB_DEVICE_CONNECTION_H
#define TUNE_LIB_DEVICE_CONNECTION_H

#include "Process.h"
#include "Protocol.h"

#include <mutex>
#include <set>

namespace tune::tuning {

/// Once the device is lost, its command is ended and every call gives the same
/// error. Errors name the command. Any thread may call it.
class Connection {
public:
  /// Starts `command --serve`, and checks its greeting.
  static Result<std::shared_ptr<Connection>> open(const std::string &command);
  Connection(std::string command, std::chrono::seconds patience)
      : command(std::move(command)), process(patience) {}

  /// The request also gets `graph`, if there is one.
  Result<wire::MessageT> ask(wire::Kind kind, wire::MessageT request,
                             const rt::Graph *graph = nullptr);
  void unload(uint64_t plan);
  Status checkAlive();
  /// For an answer that does not fit its request.
  Error refuseAnswer();

private:
  Status greet();
  Status send(wire::Kind kind, std::string_view body);
  Status putGraph(rt::Graph graph, wire::MessageT &request);
  Result<wire::Frame> exchange(wire::Kind kind, wire::MessageT request,
                               const rt::Graph *graph);
  Error lose(const Error &reason);

  std::string command;
  Process process;
  std::mutex mutex;
  std::optional<Error> loss;
  /// What it printed in place of a greeting.
  std::string strayOutput;
  /// The hashes of the constants that the device holds, and their total size.
  std::set<std::string> held;
  size_t heldBytes = 0;
};

} // namespace tune::tuning

#endif // TUNE_LIB_DEVICE_CONNECTION_H
