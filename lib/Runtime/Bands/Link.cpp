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

/// Moves a row of each plane between a whole tensor and consecutive memory.
void moveRow(const Rows &rows, std::byte *whole, std::byte *joined,
             bool gathers) {
  const int64_t bytes = rows.bytes / rows.planes;
  for (int64_t plane = 0; plane < rows.planes;
       ++plane, whole += rows.count * bytes, joined += bytes)
    std::memcpy(gathers ? joined : whole, gathers ? whole : joined, bytes);
}

} // namespace

Link::Link(const Site &site, const Routine &routine, std::span<const Cut> cuts,
           std::span<const int64_t> sources)
    : images(cuts.back().images), threads(site.target.threads),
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
  }
  y.input = tensors[0].count;

  int64_t weightBytes = 0;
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
    weightBytes = image->packedBytes;
    step = std::move(image);
  } else if (!sources.empty()) {
    step = bindStep(site, routine);
    quantum = 1;
    mapRows(sources);
  } else {
    bindToRow(site, routine, cuts);
  }

  scratchBytes = tableOffset = roundUp(step->scratchBytes, cacheLine);
  if (quantum == 0)
    scratchBytes += roundUp(tensors.size() * sizeof(std::byte *), cacheLine);
  for (Rows &rows : tensors)
    if (rows.planes > 1) {
      rows.scratchOffset = scratchBytes;
      scratchBytes += roundUp(rows.bytes, cacheLine);
    }

  // Each piece reads the weights again, and the rows above it.
  const int64_t bandBytes = site.target.banding.bandBytes;
  const int64_t rowBytes =
      std::max(result().bytes, tensors[0].bytes * y.stride);
  const int64_t leastBytes =
      std::clamp(weightBytes / 2, bandBytes / 4, 8 * bandBytes);
  unit = std::max<int64_t>(quantum, 1) * threads;
  leastRows =
      threads * std::max<int64_t>(leastBytes / rowBytes, y.taps > 1 ? 4 : 1);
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

  const Shape &shape = graph.tensors.back().shape;
  const int64_t axis = cuts.back().axis;
  if (own.op.is(OpKind::Slice, OpKind::Pad) &&
      changesAxis(site.graph, site.layer(), axis)) {
    std::vector<int64_t> sources(result().count);
    for (int64_t row = 0; row < result().count; ++row)
      sources[row] = findSourceRow(own.op, axis, row, tensors[0].count);
    mapRows(sources);
  }
  if (own.op.is(OpKind::Reshape)) {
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

void Link::mapRows(std::span<const int64_t> sources) {
  const int64_t rows = result().count, taps = std::ssize(sources) / rows;
  map.resize(rows);
  int32_t first = tensors[0].count, end = 0;
  for (int64_t i = 0, last = rows * taps - 1; i <= last; ++i) {
    map[i / taps].row = sources[i];
    map[i / taps].end = end = std::max<int32_t>(end, sources[i] + 1);
    if (sources[last - i] >= 0)
      first = std::min<int32_t>(first, sources[last - i]);
    map[(last - i) / taps].first = first;
  }
}

Range Link::reach(size_t operand, Range rows) const {
  if (operand > 0)
    return rows;
  if (!map.empty())
    return {map[rows.begin].first, map[rows.end - 1].end};
  return {std::clamp<int64_t>(y.start(rows.begin), 0, y.input),
          std::clamp<int64_t>(y.start(rows.end - 1) + y.span(), 0, y.input)};
}

void Link::computeRow(const Workspace &workspace, int64_t image, int64_t row,
                      int thread) const {
  auto *scratch = reinterpret_cast<std::byte *>(workspace.scratch(thread));
  auto **table = reinterpret_cast<std::byte **>(scratch + tableOffset);
  const int64_t source = map.empty() ? row : map[row].row;
  std::byte *scattered = nullptr;
  for (size_t i = source < 0; i < tensors.size(); ++i) {
    const Rows &rows = tensors[i];
    const bool isApart = rows.planes > 1 && !rows.isBuffered;
    table[i] = workspace.tensor(rows.id) + image * rows.imageBytes +
               (i == 0 ? source : row) * rows.bytes / (isApart ? rows.planes : 1);
    if (!isApart)
      continue;
    std::byte *whole = std::exchange(table[i], scratch + rows.scratchOffset);
    if (&rows == &result())
      scattered = whole;
    else
      moveRow(rows, whole, table[i], /*gathers=*/true);
  }

  std::byte *to = table[tensors.size() - 1];
  const Workspace own = {table, workspace.scratchBase, workspace.scratchStride,
                         workspace.status, workspace.metNan};
  if (source < 0) {
    std::memcpy(to, &fillBits, elementBytes);
    for (int64_t done = elementBytes; done < result().bytes; done *= 2)
      std::memcpy(to + done, to, std::min(done, result().bytes - done));
  } else if (step->start(own)) {
    step->compute(own, {.rows = step->tiles.rows,
                        .columns = step->tiles.columns,
                        .thread = thread});
  }
  if (scattered)
    moveRow(result(), scattered, to, /*gathers=*/false);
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
    // Any thread may fail here, so each has a status of its own.
    Status status;
    const Workspace own = {workspace.tensors, workspace.scratchBase,
                           workspace.scratchStride, status, workspace.metNan};
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row)
      computeRow(own, image, row, tile.thread);
    if (!status && !hasFailed.exchange(true))
      workspace.status = std::move(status);
  });
}

} // namespace tune::rt
