//===- PlaceBuffers.cpp - tune-place-buffers ------------------------------===//

#include "tune/Dialect/Kernel/Passes.h"
#include "tune/Runtime/Placement.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_PLACEBUFFERSPASS
#include "tune/Dialect/Kernel/Passes.h.inc"

namespace {

struct PlaceBuffersPass : impl::PlaceBuffersPassBase<PlaceBuffersPass> {
  void runOnOperation() override {
    kernel::EntryOp entry = getOperation();
    DenseMap<Value, rt::TensorId> ids;
    rt::Graph graph = entry.toRuntimeGraph(ids);
    Result<rt::Isa> isa = rt::selectIsa();
    Result<rt::Placement> placement =
        isa ? rt::planPlacement(graph,
                                {*isa, static_cast<int>(entry.getThreads())})
            : isa.error();
    if (!placement) {
      emitError(entry.getLoc(), placement.error().message);
      return signalPassFailure();
    }
    if (!graph.tunedFor.empty() && graph.tunedFor != toString(*isa))
      emitWarning(
          entry.getLoc(),
          concat("tuned for ", graph.tunedFor,
                 ", so these are the places for the default routines of ",
                 toString(*isa)));

    Builder builder(entry);
    entry.setArenaBytes(placement->tensorBytes);
    for (kernel::BufferOp buffer : entry.getOps<kernel::BufferOp>()) {
      buffer.removePlaceAttr();
      if (!ids.contains(buffer))
        continue;
      const rt::Home &home = placement->homes[ids[buffer]];
      if (home.arenaOffset)
        buffer.setPlaceAttr(
            builder.getAttr<kernel::PlaceAttr>(nullptr, *home.arenaOffset, 0));
      else if (home.owner != ids[buffer])
        buffer.setPlaceAttr(builder.getAttr<kernel::PlaceAttr>(
            builder.getStringAttr(graph.tensors[home.owner].name), home.offset,
            home.pixelStride));
    }
  }
};

} // namespace
} // namespace tune
