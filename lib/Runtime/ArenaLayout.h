//===- ArenaLayout.h - Placing buffers by lifetime --------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ARENALAYOUT_H
#define TUNE_LIB_RUNTIME_ARENALAYOUT_H

#include <cstddef>
#include <span>
#include <vector>

namespace tune::rt {

struct Lifetime {
  size_t bytes;
  /// The first and last step that use the buffer.
  size_t first, last;
};

struct ArenaLayout {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Gives buffers that are in use at the same step separate cache lines.
ArenaLayout layOutArena(std::span<const Lifetime> buffers);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ARENALAYOUT_H
