//===- SummingStream.cpp - Reading a file with its checksum ---------------===//
//
// This is the one hot part of the reader, whose rest is compiled for size.
//
//===----------------------------------------------------------------------===//

#include "Format/SummingStream.h"

#include <algorithm>

namespace tune::rt {

SummingStream::SummingStream(const Source &source) : source(source) {
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
}

Status SummingStream::read(uint64_t offset, size_t bytes, std::byte *to) {
  constexpr size_t pieceBytes = size_t{128} << 10;
  TUNE_TRY(skipTo(offset));
  for (uint64_t end = offset + bytes; position < end;) {
    size_t count = std::min<uint64_t>(pieceBytes, end - position);
    TUNE_TRY(take(count, to + (position - offset)));
  }
  return {};
}

Result<uint64_t> SummingStream::finish() {
  TUNE_TRY(skipTo(source.size));
  return XXH3_64bits_digest(&state);
}

Status SummingStream::take(size_t bytes, std::byte *to) {
  TUNE_TRY(source.read(position, bytes, to));
  XXH3_64bits_update(&state, to, bytes);
  position += bytes;
  return {};
}

Status SummingStream::skipTo(uint64_t offset) {
  std::byte skipped[4096];
  while (position < offset)
    TUNE_TRY(
        take(std::min<uint64_t>(sizeof skipped, offset - position), skipped));
  return {};
}

} // namespace tune::rt
