//===- ConvertPorts.cpp - Ports take their final types --------------------===//

#include "tune/Bridge/PortNotes.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Transforms/Passes.h"

namespace tune {

#define GEN_PASS_DEF_CONVERTPORTSPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct ConvertPortsPass
    : PassOn<impl::ConvertPortsPassBase<ConvertPortsPass>, EntryPoint &> {
  Status runOn(EntryPoint &entry) override { return convertPorts(entry); }
};

} // namespace
} // namespace tune
