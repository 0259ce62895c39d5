//===- Link.cpp - A layer that computes any of its rows -------------------===//

#include "Bands/Link.h"

#include "Memory.h"
#include "Routines/Packing.h"
#include "ThreadPool.h"
#include "tune/Runtime/Rounding.h"
#include "tune/Runtime/Routines.h"

#include <cstring>

namespace tune::rt {
namespace {

/// The row that a slice or pad takes for one of its own, or -1 for a fill.
int64_t findSourceRow(const Op &op, int64_t axis, int64_t row, int64_t rows) {
  if (const auto *slice = op.getIf<op::Slice>())
    return slice->starts[axis] + row * slice->steps[axis];
  const auto &pad = op.as<op::Pad>();
  row -= pad.before[axis];
  if (pad.kind == PadKind::Constant)
    return row >= 0 && row < rows ? row : -1;
  if (pad.kind == PadKind::Edge || rows == 1)
    return std::clamp<int64_t>(row, 0, rows - 1);
  const int64_t period = pad.kind == PadKind::Wrap ? rows : 2 * (rows - 1);
  row = (row % period + period) % period;
  return row < rows ? row : period - row;
}

/// Whether a row's planes are not side by side.
bool liesApart(const Rows &rows) {
  return rows.planes > 1 && rows.runBytes * rows.planes != rows.bytes;
}

/// Copies between a row of an image and consecutive memory.
void moveRow(const Rows &rows, std::byte *image, int64_t row, std::byte *joined,
             bool gathers) {
  const int64_t width = rows.bytes / rows.planes, run = rows.runBytes;
  for (int64_t done = 0, bytes = 0; done < width; done += bytes) {
    const int64_t at = row * width + done;
    bytes = std::min(width - done, run - at % run);
    for (int64_t plane = 0; plane < rows.planes; ++plane) {
      std::byte *own =
                    image + (at / run * rows.planes + plane) * run + at % run,
                *other = joined + plane * width + done;
      std::memcpy(gathers ? other : own, gathers ? own : other, bytes);
    }
  }
}

} // namespace

Link::Link(const Site &site, const Routine &routine, std::span<const Cut> cuts,
           std::vector<int64_t> sources)
    : images(cuts.back().images), threads(site.target.threads),
      sources(std::move(sources)),
      elementBytes(elementSize(site.result().type)) {
  const Layer &own = site.layer();
  for (const Cut &cut : cuts) {
    const size_t i = tensors.size();
    Rows &rows = tensors.emplace_back();
    rows.id = i < own.inputs.size() ? own.inputs[i] : own.outputs[0];
    if (rows.id == noTensor)
      continue;
    const Tensor &tensor = site.graph.tensors[rows.id];
    const int64_t bytes = tensor.byteSize() / cut.images;
    rows.imageBytes = cut.images > 1 ? bytes : 0;
    if (cut.rows == 0)
      continue;
    rows.count = cut.rows;
    rows.planes = cut.countPlanes(tensor.shape);
    rows.bytes = bytes / cut.rows;
    rows.runBytes = bytes / rows.planes;
  }
  y.input = tensors[0].count;

  const int64_t bandBytes = site.target.banding.bandBytes;
  if (own.op.is(OpKind::Conv, OpKind::Pool)) {
    // A height that was tuned for another width, or another cache, would only
    // enlarge the scratch memory.
    Parameters parameters = routine.parameters;
    parameters.erase("rows");
    std::unique_ptr<ImageStep> image =
        site.packings[0] ? site.packings[0]->bind(site, parameters)
                         : bindPool(site);
    y = image->window.y;
    quantum = image->rowQuantum;
    // Each piece reads the rows above it again, and large weights from a far
    // cache. So it has as many new rows, and some hundreds of pixels.
    leastRows = std::max(leastRows, y.span() / y.stride - 1);
    if (image->packedBytes > bandBytes / 8)
      leastRows = std::max(leastRows, bandBytes / 512 / image->window.x.output);
    step = std::move(image);
  } else {
    bindToRow(site, routine, cuts);
  }

  scratchBytes = tableOffset = roundUp(step->scratchBytes, cacheLine);
  if (quantum == 0)
    scratchBytes += roundUp(tensors.size() * sizeof(std::byte *), cacheLine);
  for (Rows &rows : tensors)
    if (const int64_t count =
            &rows == tensors.data() && quantum == 0 ? y.taps : 1;
        rows.planes > 1 || count > 1) {
      rows.scratchOffset = scratchBytes;
      scratchBytes += roundUp(count * rows.bytes, cacheLine);
    }

  const int64_t rowBytes =
      std::max(result().bytes, tensors[0].bytes * y.stride);
  unit = std::max<int64_t>(quantum, 1) * threads;
  leastRows = threads * std::max(leastRows, bandBytes / 4 / rowBytes);
  usualRows =
      roundUp(std::max(leastRows, threads * (bandBytes / rowBytes)), unit);
}

void Link::bindToRow(const Site &site, const Routine &routine,
                     std::span<const Cut> cuts) {
  Graph graph;
  Layer &own = graph.layers.emplace_back(site.layer());
  for (size_t i = 0; i < tensors.size(); ++i) {
    Tensor &tensor = graph.tensors.emplace_back();
    if (tensors[i].id == noTensor)
      continue;
    (i < own.inputs.size() ? own.inputs[i] : own.outputs[0]) = i;
    tensor = site.graph.tensors[tensors[i].id];
    tensor.shape = cuts[i].shapeOfRow(tensor.shape);
    // A step may not take the first row of a constant for all of them.
    if (cuts[i].rows > 0 || cuts[i].images > 1)
      tensor.data = nullptr;
  }

  Shape &shape = graph.tensors.back().shape;
  const int64_t axis = cuts.back().axis;
  const bool looksUp = !sources.empty();
  if (own.op.is(OpKind::Slice, OpKind::Pad) &&
      changesAxis(site.graph, site.layer(), axis))
    for (int64_t row = 0; row < result().count; ++row)
      sources.push_back(findSourceRow(own.op, axis, row, y.input));
  if (!sources.empty())
    findReaches();
  if (looksUp && own.op.is(OpKind::Interpolate)) {
    shape = {1, elementCount(shape)};
    graph.tensors[0].shape = {y.taps, shape[1]};
    graph.tensors[1] = {.type = ElementType::I64, .shape = {1, y.taps}};
    graph.tensors[2] = {.shape = {1, y.taps}};
    tensors[2].bytes = y.taps * sizeof(float);
    while (std::ssize(taps) < y.taps)
      taps.push_back(std::ssize(taps));
    own.op = op::Interpolate{0};
  } else if (looksUp || own.op.is(OpKind::Reshape)) {
    own.inputs.resize(1);
    own.op = op::Reshape{shape};
  } else if (own.op.is(OpKind::Slice)) {
    op::Slice slice = own.op.as<op::Slice>();
    slice.sizes = shape;
    slice.starts[axis] = 0;
    slice.steps[axis] = 1;
    own.op = std::move(slice);
  } else if (own.op.is(OpKind::Pad)) {
    op::Pad pad = own.op.as<op::Pad>();
    pad.before[axis] = pad.after[axis] = 0;
    fillBits = storedBits(pad.value, site.result());
    own.op = std::move(pad);
  }

  const Site row = {graph, graph.layers, {site.target.isa}, site.packings};
  if (findVariant(routine.name) == &referenceVariant)
    graph.calls.push_back({routine});
  step = site.packings[0]
             ? site.packings[0]->bind(row, {})
             : bindStep(row, resolveCalls(graph, row.target)[0].routine);
  step->tiles = Tiles(step->work(), 1, Split::None);
}

void Link::findReaches() {
  reaches.resize(result().count);
  y.taps = sources.size() / reaches.size();
  Range all = {y.input, 0};
  for (int64_t i = 0, back = std::ssize(sources) - 1; back >= 0; ++i, --back) {
    reaches[i / y.taps].end = all.end = std::max(all.end, sources[i] + 1);
    if (sources[back] >= 0)
      all.begin = std::min(all.begin, sources[back]);
    reaches[back / y.taps].begin = all.begin;
  }
}

Range Link::reach(size_t operand, Range rows) const {
  if (operand > 0)
    return rows;
  if (!reaches.empty())
    return {reaches[rows.begin].begin, reaches[rows.end - 1].end};
  return {std::clamp<int64_t>(y.start(rows.begin), 0, y.input),
          std::clamp<int64_t>(y.start(rows.end - 1) + y.span(), 0, y.input)};
}

void Link::computeRow(const Workspace &workspace, int64_t image,
                      int64_t row) const {
  auto *scratch = reinterpret_cast<std::byte *>(workspace.scratchBase);
  auto **table = reinterpret_cast<std::byte **>(scratch + tableOffset);
  auto findImage = [&](const Rows &rows) {
    return workspace.tensor(rows.id) + image * rows.imageBytes;
  };
  const int64_t *first = sources.empty() ? &row : &sources[row * y.taps];
  for (size_t i = *first < 0; i < tensors.size(); ++i) {
    const Rows &rows = tensors[i];
    const std::span<const int64_t> read(i == 0 ? first : &row,
                                        i == 0 ? y.taps : 1);
    const bool isJoined = !liesApart(rows) && read.size() == 1;
    table[i] = isJoined ? findImage(rows) + read[0] * rows.bytes
                        : scratch + rows.scratchOffset;
    for (size_t at = 0; !isJoined && &rows != &result() && at < read.size();
         ++at)
      moveRow(rows, findImage(rows), read[at], table[i] + at * rows.bytes,
              /*gathers=*/true);
  }
  if (!taps.empty())
    table[1] =
        reinterpret_cast<std::byte *>(const_cast<int64_t *>(taps.data()));

  std::byte *to = table[tensors.size() - 1];
  const Workspace own = {table, workspace.scratchBase, 0, workspace.status,
                         workspace.metNan};
  if (*first < 0) {
    std::memcpy(to, &fillBits, elementBytes);
    for (int64_t done = elementBytes; done < result().bytes; done *= 2)
      std::memcpy(to + done, to, std::min(done, result().bytes - done));
  } else if (step->start(own)) {
    step->compute(own, {step->tiles.rows, step->tiles.columns});
  }
  if (liesApart(result()))
    moveRow(result(), findImage(result()), row, to, /*gathers=*/false);
}

void Link::compute(const Workspace &workspace, ThreadPool &pool, int64_t image,
                   Range rows) const {
  Work work = {rows.size()};
  if (quantum > 0) {
    work = step->work();
    const int64_t first = image * work.rows / images;
    rows = {first + rows.begin / quantum, first + divideUp(rows.end, quantum)};
    work.rowBytes = work.rowBytes / work.rows * rows.size();
    work.rows = rows.size();
  }
  Tiles tiles(work, threads, Split::Rows);
  tiles.rows = rows;
  std::atomic<bool> hasFailed = false;
  pool.run(tiles, [&](const Tile &tile) {
    if (quantum > 0)
      return step->compute(workspace, tile);
    // Each thread runs the step as if it were the caller's, and alone.
    Status status;
    const Workspace own = {workspace.tensors, workspace.scratch(tile.thread), 0,
                           status, workspace.metNan};
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row)
      computeRow(own, image, row);
    if (!status && !hasFailed.exchange(true))
      workspace.status = std::move(status);
  });
}

} // namespace tune::rt
