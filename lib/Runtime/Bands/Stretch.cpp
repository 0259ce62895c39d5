//===- Stretch.cpp - Layers that run together, band by band ---------------===//

#include "Bands/Stretch.h"

#include "Memory.h"
#include "tune/Runtime/Session.h"

#include <cstring>

namespace tune::rt {

/// The schedule of one image, which depends on the sizes alone.
class Stretch::Pass {
public:
  struct Progress {
    int64_t rows = 0;
    /// The byte of the image that the line buffer starts with.
    int64_t first = 0;
    /// The most bytes that it had to hold.
    int64_t mostBytes = 0;
  };

  /// Without a request, it computes nothing.
  Pass(const Stretch &stretch, Progress *progress, const Request *request,
       int64_t image)
      : stretch(stretch), links(stretch.links), progress(progress),
        request(request), image(image) {}

  /// Gives the link that failed, or null.
  const Link *run() {
    std::fill_n(progress, links.size(), Progress());
    // A band that lies in the padding comes before any row of its operand.
    for (size_t i = 0; i < links.size(); ++i)
      if (links[i].result().isBuffered)
        makeRoom(i, {}, 0);
    for (int64_t band = 1; band <= stretch.bands; ++band)
      for (size_t i = 0; i < links.size(); ++i)
        if (const Rows &result = links[i].result();
            !result.isBuffered && image < links[i].images)
          advance(i, result.count * band / stretch.bands);
    return failed;
  }

private:
  /// Computes the rows before `end`, and perhaps a few more.
  void advance(size_t index, int64_t end) {
    const Link &link = links[index];
    for (int64_t &done = progress[index].rows; done < end && !failed;) {
      const int64_t pieces =
          std::max<int64_t>((end - done) / link.usualRows, 1);
      const int64_t count =
          roundUp(std::max((end - done) / pieces, link.leastRows), link.unit);
      const Range rows = {done, std::min(done + count, link.result().count)};
      for (size_t i = 0; i + 1 < link.tensors.size(); ++i)
        if (const Rows &operand = link.tensors[i]; operand.writer >= 0)
          advance(operand.writer,
                  divideUp(link.reach(i, rows).end * operand.bytes,
                           links[operand.writer].result().bytes));
      if (link.result().isBuffered)
        makeRoom(index, rows,
                 std::min(roundUp(end, link.unit), link.result().count));
      if (request && !failed)
        compute(link, rows);
      done = rows.end;
    }
  }

  /// Drops the rows that every reader is done with, unless `rows` fit, and
  /// those up to `wanted` too. The sooner that is, the fewer are moved.
  void makeRoom(size_t index, Range rows, int64_t wanted) {
    const Rows &result = links[index].result();
    const LineBuffer &buffer = stretch.buffers[index];
    Progress &own = progress[index];
    const int64_t begin = rows.begin * result.bytes,
                  end = rows.end * result.bytes;
    int64_t needed = begin;
    for (auto [link, operand] : buffer.readers)
      if (const int64_t next = progress[link].rows;
          next < links[link].result().count)
        needed = std::min(needed,
                          links[link].reach(operand, {next, next + 1}).begin *
                              links[link].tensors[operand].bytes);
    // Whole rows are kept, at the alignment that they would have in the image.
    needed -= needed % result.bytes;
    needed -= needed % cacheLine;
    own.mostBytes = std::max(own.mostBytes, end - needed);
    if (!request)
      return;
    std::byte *data = request->arena + stretch.arenaOffset + buffer.offset;
    if (needed > own.first &&
        std::max(end, wanted * result.bytes) - own.first > buffer.bytes) {
      std::memmove(data, data + (needed - own.first), begin - needed);
      own.first = needed;
    }
    request->tensors[result.id] = data - own.first - image * result.imageBytes;
  }

  void compute(const Link &link, Range rows) {
    link.compute(request->workspace, request->pool, image, rows);
    if (!request->workspace.status)
      failed = &link;
    else if (request->observer)
      request->observer->afterCall(link.call, link.result().id, nullptr);
  }

  const Stretch &stretch;
  std::span<const Link> links;
  Progress *progress;
  const Request *request;
  int64_t image;
  const Link *failed = nullptr;
};

Stretch::Stretch(std::vector<Link> all)
    : links(std::move(all)), buffers(links.size()) {
  for (size_t index = 0; index < links.size(); ++index) {
    const Link &link = links[index];
    for (size_t i = 0; i < link.tensors.size(); ++i)
      if (const int32_t writer = link.tensors[i].writer; writer >= 0)
        buffers[writer].readers.push_back({index, i});
    images = std::max(images, link.images);
    bands = std::max(bands, divideUp(link.result().count, link.usualRows));
    scratchBytes = std::max(scratchBytes, link.scratchBytes);
  }
  std::vector<Pass::Progress> progress(links.size());
  Pass(*this, progress.data(), nullptr, 0).run();
  // A run's progress comes first.
  bytes = roundUp(links.size() * sizeof(Pass::Progress), cacheLine);
  for (size_t i = 0; i < links.size(); ++i) {
    const Rows &result = links[i].result();
    buffers[i].offset = bytes;
    buffers[i].bytes =
        std::min(progress[i].mostBytes, result.count * result.bytes);
    bytes += roundUp(buffers[i].bytes, cacheLine);
  }
}

Status Stretch::run(const Request &request) const {
  auto *progress =
      reinterpret_cast<Pass::Progress *>(request.arena + arenaOffset);
  for (int64_t image = 0; image < images; ++image)
    if (const Link *failed = Pass(*this, progress, &request, image).run())
      return makeError("layer '", request.graph.layers[failed->layer].name,
                       "': ", request.workspace.status.error().message);
  return {};
}

} // namespace tune::rt
