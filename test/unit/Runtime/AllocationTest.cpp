//===- AllocationTest.cpp - Inference allocates nothing -------------------===//
//
// A program of its own, since it replaces operator new.
//
//===----------------------------------------------------------------------===//

#include "GraphMaker.h"
#include "Harness.h"
#include "tune/Runtime/Sampler.h"
#include "tune/Runtime/Stream.h"

#include <atomic>
#include <cmath>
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

TEST(Allocation, NoneInAStreamAfterItsSecondRun) {
  Graph graph = {.name = "main", .states = {{"sum", "next", {10, 20}}}};
  for (const char *name : {"x", "sum", "next"})
    graph.addTensor({name, ElementType::F32, {2}});
  graph.layers = {
      {"next", op::Binary{BinaryKind::Add}, Precision::F32, {0, 1}, {2}}};
  graph.inputs = {{"x", 0}, {"sum", 1}};
  graph.outputs = {{"next", 2}};
  Result<Stream> stream =
      Stream::create({*Program::prepare(graph, {*selectIsa(), 1})});
  const Shape shape = {2};
  const std::array<float, 2> x = {1, 2};
  int64_t start = 0;
  for (int step = 0; step < 5; ++step) {
    if (step == 2)
      start = allocations;
    ASSERT_TRUE(stream->setInput(0, shape, std::as_bytes(std::span(x))));
    ASSERT_TRUE(stream->run());
  }
  EXPECT_EQ(allocations, start);
  EXPECT_EQ(stream->input(1)->values<float>()[1], 30);
}

TEST(Allocation, NoneInASamplerAfterItsFirstPick) {
  Result<Sampler> sampler = Sampler::create({1, 50, 0.9});
  std::vector<float> logits(100, -INFINITY);
  logits[3] = 0;
  EXPECT_EQ(*sampler->pick(logits), 3);
  std::ranges::fill(logits, 0);
  const int64_t start = allocations;
  EXPECT_LT(*sampler->pick(logits), 45);
  EXPECT_EQ(allocations, start);
}

} // namespace
} // namespace tune::rt::test
