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

TEST(Allocation, NoneInBands) {
  GraphMaker maker(Precision::QInt8, 0);
  TensorId x = maker.layer("transpose", {maker.input({1, 16, 2000, 9})},
                           {{"permutation", Integers{0, 2, 3, 1}}});
  for (int i = 0; i < 2; ++i)
    x = maker.weighted("conv", x, {16, 3, 3, 16}, {}, false);
  const Graph graph = maker.finish();
  for (int threads : {1, 2}) {
    const Target target = {*selectIsa(), threads, {1, 1, 64}};
    EXPECT_LT((*Program::prepare(graph, target))->arenaBytes(),
              graph.tensors[x].byteSize());
    EXPECT_EQ(allocationsOfARun(graph, target), 0);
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

/// Attention with no mask, between a table and its output matrix.
Graph makeDecoder() {
  Graph graph = {.name = "main", .sizes = {{"new", 1}, {"past", 2}}};
  auto add = [&](const char *name, Shape shape, Formulas formulas,
                 ElementType type = ElementType::F32) {
    return graph.addTensor({.name = name,
                            .type = type,
                            .shape = std::move(shape),
                            .formulas = std::move(formulas)});
  };
  auto layer = [&](const char *name, Op op, std::vector<TensorId> inputs,
                   Shape shape, Formulas formulas) {
    const TensorId id = add(name, std::move(shape), std::move(formulas));
    graph.layers.push_back(
        {name, std::move(op), Precision::F32, std::move(inputs), {id}});
    return id;
  };
  const Formulas rows = {"", "new", ""};
  const TensorId tokens =
                     add("input_ids", {1, 1}, {"", "new"}, ElementType::I64),
                 table =
                     graph.addTensor({"table",
                                      ElementType::F32,
                                      {2, 2},
                                      {},
                                      ownData(std::vector<float>{1, 0, 0, 1})}),
                 x = layer("x", op::Gather{0}, {table, tokens}, {1, 1, 2},
                           rows),
                 head = layer("head",
                              op::Reshape{{{1, 1, 1, 2}, {"", "", "new", ""}}},
                              {x}, {1, 1, 1, 2}, {"", "", "new", ""});
  graph.inputs = {{"input_ids", tokens}};
  for (auto [past, present] :
       {std::pair{"keys", "more keys"}, {"values", "more values"}}) {
    graph.inputs.push_back(
        {past, add(past, {1, 1, 2, 2}, {"", "", "past", ""})});
    graph.outputs.push_back(
        {present,
         layer(present, op::Concat{2}, {graph.inputs.back().tensor, head},
               {1, 1, 3, 2}, {"", "", "new + past", ""})});
    graph.states.push_back({past, present});
  }
  const TensorId mean = layer("mean", op::CachedAttention{1, 0},
                              {x, x, x, noTensor, graph.inputs[1].tensor,
                               graph.inputs[2].tensor, noTensor, noTensor},
                              {1, 1, 2}, rows);
  graph.outputs.push_back(
      {"logits", layer("logits", op::MatMul(),
                       {mean, table, noTensor, noTensor}, {1, 1, 2}, rows)});
  return graph;
}

TEST(Allocation, InADecoderOnlyForItsGrowthAndThePositionsAhead) {
  auto program = Program::prepare(makeDecoder(), {*selectIsa(), 1});
  ASSERT_TRUE(program) << program.error().message;
  Result<Stream> stream = Stream::create({*program});
  int allocating = 0;
  for (int64_t count = 1; count <= 600; ++count) {
    const int64_t start = allocations, token = count % 3 == 0;
    const auto logits = stream->feed({&token, 1});
    allocating += allocations != start;
    // With a scale of 0, they are the tokens' shares.
    const int64_t ones = count / 3;
    ASSERT_NEAR((*logits)[1], static_cast<double>(ones) / count, 1e-5);
  }
  EXPECT_LE(allocating, 600 / 128 + 4);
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
