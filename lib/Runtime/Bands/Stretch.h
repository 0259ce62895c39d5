//===- Stretch.h - Layers that run together, band by band -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_BANDS_STRETCH_H
#define TUNE_LIB_RUNTIME_BANDS_STRETCH_H

#include "Bands/Link.h"

namespace tune::rt {

class Observer;

/// Goes down each image once. A link computes the rows that its readers need
/// next, into a line buffer that keeps the rows that they have yet to read. So
/// no row is computed twice.
class Stretch {
public:
  /// Sizes the line buffers, by going through the schedule of one image.
  explicit Stretch(std::vector<Link> links);

  /// What an executor lends to it.
  struct Request {
    const Graph &graph;
    const Workspace &workspace;
    /// The workspace's, which move with the line buffers.
    std::span<std::byte *> tensors;
    std::byte *arena;
    ThreadPool &pool;
    /// Null, or one that reads no data.
    Observer *observer;
  };
  Status run(const Request &request) const;

  /// Each comes after those that it reads.
  std::vector<Link> links;
  /// The part of the arena that it needs while it runs.
  size_t bytes = 0, arenaOffset = 0;
  /// For each thread.
  size_t scratchBytes = 0;

private:
  class Pass;

  struct Reader {
    size_t link, operand;
  };
  struct LineBuffer {
    std::vector<Reader> readers;
    int64_t offset = 0, bytes = 0;
  };

  /// One for each link's result, which is empty if that is held whole.
  std::vector<LineBuffer> buffers;
  int64_t images = 1, bands = 1;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_BANDS_STRETCH_H
