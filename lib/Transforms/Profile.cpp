//===- Profile.cpp - tune-profile -----------------------------------------===//

#include "Sources.h"

#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Passes.h"

namespace tune {
#define GEN_PASS_DEF_PROFILEPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

class ProfilePass : public impl::ProfilePassBase<ProfilePass> {
public:
  using Base::Base;

  void runOnOperation() override {
    if (failed(forEachFloatEntryPoint(
            getOperation(), getArgument(),
            [&](EntryPoint &entry) { return profile(entry); })))
      signalPassFailure();
  }

private:
  Status profile(EntryPoint &entry) {
    if (threads < 1 || threads > rt::maxThreads)
      return makeError("threads is ", threads.getValue(), ", expected 1 to ",
                       rt::maxThreads);
    Result<rt::Isa> isa = rt::selectIsa();
    TUNE_TRY(isa);

    const rt::Graph &graph = entry.getGraph();
    tuning::Ranges ranges = entry.getRanges();
    tuning::Sources sources = readSources(entry);
    auto wanted = tuning::parseRoutines(*routines, ranges, sources);
    TUNE_TRY(wanted);
    Result<tuning::Candidates> candidates = tuning::listCandidates(
        graph, ranges, *wanted, entry.getPins(), sources);
    TUNE_TRY(candidates);
    Result<tuning::Profile> result = tuning::profileGraph(
        graph, ranges, *candidates, {*isa, threads}, sources);
    TUNE_TRY(result);
    entry.remove({annotation::call, annotation::verification});
    entry.setProfile(*result);
    entry.setTarget({std::string(toString(*isa)), threads});
    return {};
  }
};

} // namespace
} // namespace tune
