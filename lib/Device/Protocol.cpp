//===- Protocol.cpp - What passes between tune and a device ---------------===//

#include "Protocol.h"

#include "tune/Support/Hash.h"

#include <array>
#include <bit>

namespace tune::tuning::wire {
namespace {

/// Little-endian, as the runtime is.
struct Header {
  Kind kind;
  uint64_t bodyBytes;
  std::array<char, 16> checksum;

  static Header of(Kind kind, std::string_view body) {
    Header header{kind, body.size()};
    hashBytes(body).copy(header.checksum.data(), header.checksum.size());
    return header;
  }
};
using HeaderBytes = std::array<char, sizeof(Header)>;

} // namespace

Status writeFrame(const Writer &write, Kind kind, std::string_view body) {
  const auto header = std::bit_cast<HeaderBytes>(Header::of(kind, body));
  TUNE_TRY(write({header.data(), header.size()}));
  return write(body);
}

Result<Frame> readFrame(const Reader &read, const Error &damaged) {
  // Above any tensor's size. Text in place of a size is far above it.
  constexpr uint64_t maxBodyBytes = uint64_t{1} << 40;
  constexpr uint64_t chunkBytes = 1 << 16;
  HeaderBytes bytes;
  TUNE_TRY(read(bytes));
  const auto header = std::bit_cast<Header>(bytes);
  if (header.kind > Kind::Heartbeat || header.bodyBytes > maxBodyBytes)
    return damaged;
  // Memory is taken as the bytes come, since the size may be damaged too.
  std::string body;
  for (size_t done = 0; done < header.bodyBytes; done = body.size()) {
    body.resize(std::min(header.bodyBytes, done + chunkBytes));
    TUNE_TRY(read(std::span(body).subspan(done)));
  }
  if (Header::of(header.kind, body).checksum != header.checksum)
    return damaged;
  body.shrink_to_fit();
  return Frame{header.kind, std::move(body)};
}

std::string encode(const MessageT &message) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(Message::Pack(builder, &message));
  return {reinterpret_cast<const char *>(builder.GetBufferPointer()),
          builder.GetSize()};
}

std::optional<MessageT> decode(const std::string &body) {
  if (body.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    return std::nullopt;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t *>(body.data()),
                                 body.size());
  if (!VerifyMessageBuffer(verifier))
    return std::nullopt;
  MessageT message;
  GetMessage(body.data())->UnPackTo(&message);
  return message;
}

void putRoutines(std::span<const rt::Routine> routines, MessageT &message) {
  for (const rt::Routine &routine : routines) {
    auto &to = *message.routines.emplace_back(std::make_unique<RoutineT>());
    to.name = routine.name;
    for (const auto &[name, value] : routine.parameters) {
      auto &own = *to.parameters.emplace_back(std::make_unique<ParameterT>());
      own.name = name;
      own.value = value;
    }
  }
}

std::vector<rt::Routine> getRoutines(const MessageT &message) {
  std::vector<rt::Routine> routines;
  for (const auto &routine : message.routines) {
    routines.push_back({routine->name});
    for (const auto &parameter : routine->parameters)
      routines.back().parameters[parameter->name] = parameter->value;
  }
  return routines;
}

} // namespace tune::tuning::wire
