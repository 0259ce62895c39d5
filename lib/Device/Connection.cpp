//===- Connection.cpp - The host's end of the protocol --------------------===//

#include "Connection.h"

#include "tune/Runtime/ModelFile.h"
#include "tune/Support/Hash.h"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace tune::tuning {
namespace {

Result<std::chrono::seconds> readPatience() {
  // The least is several heartbeats.
  constexpr int usual = 60, least = 2, most = 86'400;
  const char *given = std::getenv("TUNE_DEVICE_TIMEOUT");
  const std::string text = given ? given : "";
  int seconds = usual;
  const char *end = text.data() + text.size();
  if (!text.empty() && (std::from_chars(text.data(), end, seconds) !=
                            std::from_chars_result{end, std::errc()} ||
                        seconds < least || seconds > most))
    return makeError("TUNE_DEVICE_TIMEOUT is '", text, "', expected ", least,
                     " to ", most, " seconds");
  return std::chrono::seconds(seconds);
}

Error damagedAnswer() {
  return makeError("sent a damaged answer; nothing else may write to its "
                   "standard output");
}

/// The last few lines, indented and without control characters.
std::string quoteOutput(const std::string &text) {
  constexpr size_t mostLines = 5, mostColumns = 200;
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    std::erase_if(line, [](unsigned char letter) { return letter < ' '; });
    if (!line.empty())
      lines.push_back(line.substr(0, mostColumns));
  }
  std::string quoted;
  for (const std::string &line :
       std::span(lines).last(std::min(lines.size(), mostLines)))
    quoted += "\n  " + line;
  return quoted.empty() ? "" : ". It printed:" + quoted;
}

} // namespace

Result<std::shared_ptr<Connection>>
Connection::open(const std::string &command) {
  Result<std::chrono::seconds> patience = readPatience();
  TUNE_TRY(patience);
  // A newline would part the command from its argument.
  auto connection = std::make_shared<Connection>(
      command.substr(0, command.find_last_not_of(" \n") + 1), *patience);
  if (Status status = connection->greet(); !status)
    return connection->lose(status.error());
  return connection;
}

Status Connection::greet() {
  // A login may print before the command runs.
  constexpr size_t mostStrayBytes = 1 << 16;
  auto unanswered = [](const Error &reason) {
    return makeError(reason.message, " before it answered; expected it to ",
                     "start tune-run " TUNE_VERSION);
  };
  TUNE_TRY(process.start(command + " --serve"));
  for (size_t line = 0; strayOutput.size() < mostStrayBytes;) {
    char letter = 0;
    if (Status status = process.read({&letter, 1}); !status)
      return unanswered(status.error());
    strayOutput += letter;
    if (letter != '\n')
      continue;
    const size_t start = strayOutput.find(wire::greetingStart, line);
    line = strayOutput.size();
    if (start == std::string::npos)
      continue;
    std::string version = std::exchange(strayOutput, {})
                              .substr(start + wire::greetingStart.size());
    version.erase(version.find_first_of("\r\n"));
    if (version == wire::ownVersion)
      return {};
    return makeError("has tune-run ", version, ", expected ", wire::ownVersion,
                     "; install the same release on both machines");
  }
  return unanswered(makeError("printed ", mostStrayBytes, " other bytes"));
}

Error Connection::lose(const Error &reason) {
  if (!loss) {
    // First, or it would quote what the shell says of the signal.
    loss = makeError("device '", command, "' ", reason.message,
                     quoteOutput(strayOutput + "\n" + process.errorOutput()));
    process.terminate();
  }
  return *loss;
}

Status Connection::send(wire::Kind kind, std::string_view body) {
  return wire::writeFrame(std::bind_front(&Process::write, &process), kind,
                          body);
}

// A layer is in many pieces, each of which is listed and then timed. They come
// in the model's order, so a small store spares nearly all of that traffic.
Status Connection::putGraph(rt::Graph graph, wire::MessageT &request) {
  constexpr size_t leastSharedBytes = 256, mostHeldBytes = 64 << 20;
  std::map<std::string, std::string_view> needed;
  std::vector<std::shared_ptr<const void>> owners;
  size_t newBytes = 0;
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    rt::Tensor &tensor = graph.tensors[id];
    if (!tensor.isConstant() || tensor.byteSize() < leastSharedBytes)
      continue;
    const void *data = owners.emplace_back(std::move(tensor.data)).get();
    const std::string_view bytes(static_cast<const char *>(data),
                                 tensor.byteSize());
    auto constant = std::make_unique<wire::ConstantT>();
    constant->tensor = id;
    constant->hash = hashBytes(bytes);
    if (needed.emplace(constant->hash, bytes).second &&
        !held.contains(constant->hash))
      newBytes += bytes.size();
    request.constants.push_back(std::move(constant));
  }
  if (newBytes > 0 && heldBytes + newBytes > mostHeldBytes) {
    TUNE_TRY(send(wire::Kind::ForgetConstants, ""));
    held.clear();
    heldBytes = 0;
  }
  for (const auto &[hash, bytes] : needed) {
    if (!held.insert(hash).second)
      continue;
    heldBytes += bytes.size();
    TUNE_TRY(send(wire::Kind::Constant, bytes));
  }
  request.graph = rt::serializeUnverified({{std::move(graph)}});
  return {};
}

Result<wire::Frame> Connection::exchange(wire::Kind kind,
                                         wire::MessageT request,
                                         const rt::Graph *graph) {
  if (graph)
    TUNE_TRY(putGraph(*graph, request));
  TUNE_TRY(send(kind, wire::encode(request)));
  // As the device does.
  if (kind == wire::Kind::Load) {
    held.clear();
    heldBytes = 0;
  }
  for (;;) {
    Result<wire::Frame> frame = wire::readFrame(
        std::bind_front(&Process::read, &process), damagedAnswer());
    if (!frame || frame->kind != wire::Kind::Heartbeat)
      return frame;
  }
}

Result<wire::MessageT> Connection::ask(wire::Kind kind, wire::MessageT request,
                                       const rt::Graph *graph) {
  std::scoped_lock lock(mutex);
  if (loss)
    return *loss;
  Result<wire::Frame> reply = exchange(kind, std::move(request), graph);
  if (!reply)
    return lose(reply.error());
  if (reply->kind == wire::Kind::Failure)
    return lose(makeError("failed: ", reply->body));
  std::optional<wire::MessageT> answer = wire::decode(reply->body);
  if (reply->kind != wire::Kind::Answer || !answer)
    return lose(damagedAnswer());
  return std::move(*answer);
}

void Connection::unload(uint64_t plan) {
  std::scoped_lock lock(mutex);
  wire::MessageT request;
  request.plan = plan;
  if (Status status =
          loss ? Status() : send(wire::Kind::Unload, wire::encode(request));
      !status)
    lose(status.error());
}

Status Connection::checkAlive() {
  std::scoped_lock lock(mutex);
  return loss ? Status(*loss) : Status();
}

Error Connection::refuseAnswer() {
  std::scoped_lock lock(mutex);
  return lose(damagedAnswer());
}

} // namespace tune::tuning
