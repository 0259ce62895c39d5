//===- Harness.h - Running graphs between guard pages -----------*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_RUNTIME_HARNESS_H
#define TUNE_TEST_UNIT_RUNTIME_HARNESS_H

#include "tune/Runtime/Routines.h"
#include "tune/Runtime/Session.h"

#include <functional>

namespace tune::rt::test {

/// The elements of each port. Floats hold bytes exactly.
using Values = std::vector<std::vector<float>>;

Values randomInputs(const Graph &graph, unsigned seed);

/// Every port ends at a page that may not be touched.
Values run(const Graph &graph, const Values &inputs, const Target &target);

Values run(std::shared_ptr<const Program> program, const Values &inputs);

/// `graph` with one call of `routine` for all of its layers.
Graph withRoutine(Graph graph, const Routine &routine);
Graph withReferenceRoutines(Graph graph);

/// Integer layers must agree exactly, and float ones closely.
void expectSame(const Graph &graph, const Values &actual,
                const Values &expected);

/// Says, each time that it is called, whether to make the next run.
using RunFilter = std::function<bool()>;
/// Lets every run through or, to spare an emulator, a random one in
/// $TUNE_TEST_ONE_IN.
RunFilter sampleOfRuns(unsigned seed);

/// Compares every listed routine, and `others`, with the reference routines, on
/// each instruction set and on one and three threads. `variant` must be among
/// them.
void checkRoutines(const Graph &graph, const Values &inputs,
                   std::string_view variant,
                   const std::vector<Routine> &others = {},
                   const RunFilter &filter = {});

} // namespace tune::rt::test

#endif // TUNE_TEST_UNIT_RUNTIME_HARNESS_H
