//===- SummingStream.h - Reading a file with its checksum -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_FORMAT_SUMMINGSTREAM_H
#define TUNE_LIB_RUNTIME_FORMAT_SUMMINGSTREAM_H

#include "Format/Header.h"
#include "tune/Support/Result.h"

#include <functional>
#include <xxhash.h>

namespace tune::rt {

/// A file is read piece by piece, so that it is never in memory twice.
struct Source {
  uint64_t size;
  std::function<Status(uint64_t offset, size_t bytes, void *to)> read;
};

/// Reads a source once, from front to back. Each piece is added to the checksum
/// while it is in the cache.
class SummingStream {
public:
  explicit SummingStream(const Source &source);

  /// `offset` lies at or after the end of what was read before.
  Status read(uint64_t offset, size_t bytes, std::byte *to);
  Result<uint64_t> finish();

private:
  Status take(size_t bytes, std::byte *to);
  Status skipTo(uint64_t offset);

  XXH3_state_t state;
  const Source &source;
  uint64_t position = checksumStart;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_FORMAT_SUMMINGSTREAM_H
