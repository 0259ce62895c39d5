//===- AllocationTest.cpp - Inference allocates nothing -------------------===//
//
// A program of its own, since it replaces operator new.
//
//===----------------------------------------------------------------------===//

#include "GraphMaker.h"
#include "Harness.h"

#include <atomic>
#include <cstdlib>
#include <gtest/gtest.h>

static std::atomic<int64_t> allocations;

void *operator new(size_t bytes, const std::nothrow_t &) noexcept {
  ++allocations;
  return std::malloc(bytes ? bytes : 1);
}
void *operator new(size_t bytes) { return operator new(bytes, std::nothrow); }
[[gnu::noinline]] void operator delete(void *memory) noexcept {
  std::free(memory);
}
void operator delete(void *memory, size_t) noexcept { operator delete(memory); }

namespace tune::rt::test {
namespace {

int64_t allocationsOfARun(const Graph &graph, const Target &target) {
  int64_t start = allocations;
  auto session = Session::create(*Program::prepare(graph, target));
  EXPECT_GT(allocations, start) << "allocations are not counted";
  Values buffers;
  auto bufferFor = [&](const Port &port) {
    return buffers.emplace_back(graph.tensors[port.tensor].size()).data();
  };
  std::vector<const void *> inputs;
  std::vector<void *> outputs = {bufferFor(graph.outputs[0])};
  std::transform(graph.inputs.begin(), graph.inputs.end(),
                 std::back_inserter(inputs), bufferFor);
  start = allocations;
  EXPECT_TRUE(session->run(inputs, outputs));
  return allocations - start;
}

TEST(Allocation, NoneFromTheFirstRunOn) {
  for (Precision precision : staticPrecisions) {
    Graph graph = makeNetwork(precision, 0);
    Graph reference = withReferenceRoutines(graph), banded = reference;
    banded.calls[1] = {{concat(toString(precision), "/banded")}, 2};
    banded.calls.erase(banded.calls.begin() + 2);
    for (const Graph &each : {graph, reference, banded})
      for (int threads : {1, 2})
        EXPECT_EQ(allocationsOfARun(each, {*selectIsa(), threads}), 0);
  }
}

} // namespace
} // namespace tune::rt::test
