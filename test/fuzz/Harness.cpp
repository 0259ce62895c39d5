//===- Harness.cpp - What the fuzzers share -------------------------------===//

#include "Harness.h"

#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Session.h"

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sys/time.h>

namespace tune::fuzz {
namespace {

double estimateWork(const rt::Graph &graph) {
  // A vector kernel does about that many products in the time of an element.
  constexpr double productsPerElement = 8;
  double work = 0;
  for (const rt::Tensor &tensor : graph.tensors)
    work += static_cast<double>(tensor.size());
  for (const rt::Layer &layer : graph.layers) {
    auto products = static_cast<double>(rt::countMacs(graph, layer));
    auto results = static_cast<double>(graph.tensors[layer.outputs[0]].size());
    if (layer.op.is(OpKind::Interpolate))
      products = results * graph.tensors[layer.inputs[1]].shape[1];
    if (layer.op.is(OpKind::Pool)) {
      // Taps in the padding must cost nothing.
      const auto &window = layer.op.as<op::Pool>().window;
      const rt::Shape &image = graph.tensors[layer.inputs[0]].shape;
      products = results * std::min(window[0], image[1]) *
                 std::min(window[1], image[2]);
    }
    work += products / productsPerElement;
  }
  return work;
}

bool run(const std::shared_ptr<const rt::Program> &program) {
  constexpr size_t maxArenaBytes = size_t{64} << 20;
  if (program->arenaBytes() > maxArenaBytes)
    return false;
  Result<rt::Session> session = rt::Session::create(program);
  if (!session)
    fail(session.error().message);
  // A loop may never end, or double what it carries each time.
  session->loopLimits.maxIterations = 8;

  // Each has its exact size, so that the sanitizer sees a step past its end.
  const rt::Graph &graph = program->graph();
  std::vector<std::vector<uint8_t>> buffers;
  auto allocate = [&](const rt::Port &port) {
    const rt::Tensor &tensor = graph.tensors[port.tensor];
    std::vector<uint8_t> &bytes = buffers.emplace_back(tensor.byteSize());
    // Indices stay 0, or most runs would end at the first gather.
    if (tensor.type == rt::ElementType::F32 || !tensor.quantization.empty())
      for (size_t i = 0; i < bytes.size(); ++i)
        bytes[i] = i * 37 + i / 4;
    // A mask selects something, and a condition holds.
    if (tensor.type == rt::ElementType::Bool)
      for (size_t i = 0; i < bytes.size(); ++i)
        bytes[i] = i % 3 != 1;
    return bytes.data();
  };
  std::vector<const void *> inputs;
  std::vector<void *> outputs;
  inputs.reserve(graph.inputs.size());
  outputs.reserve(graph.outputs.size());
  for (const rt::Port &port : graph.inputs)
    inputs.push_back(allocate(port));
  for (const rt::Port &port : graph.outputs)
    outputs.push_back(allocate(port));
  return static_cast<bool>(session->run(inputs, outputs));
}

/// The sanitizer cannot see a step from one tensor into the next in an arena,
/// so this makes each an output. Returns whether any was not.
bool exposeResults(rt::Graph &graph) {
  std::vector<bool> isOutput(graph.tensors.size());
  for (const rt::Port &port : graph.outputs)
    isOutput[port.tensor] = true;
  size_t before = graph.outputs.size();
  for (const rt::Layer &layer : graph.layers)
    for (rt::TensorId id : layer.outputs)
      if (!isOutput[id])
        graph.outputs.push_back({concat("exposed ", id), id});
  return graph.outputs.size() > before;
}

} // namespace

void restartWatchdog() {
  std::signal(SIGPROF, [](int) { std::abort(); });
  itimerval timer = {.it_value = {.tv_sec = 10}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void fail(const std::string &message) {
  std::fprintf(stderr, "error: %s\n", message.c_str());
  std::abort();
}

int64_t mutateNumber(int64_t value, Random &random) {
  static constexpr std::array<int64_t, 8> extremes = {
      INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, -1, 0, 1, 46340};
  auto wrapping = static_cast<uint64_t>(value);
  switch (random() % 6) {
  case 0:
    return pick(extremes, random);
  case 1:
    return (int64_t{1} << random() % 34) - random() % 2;
  case 2:
    return wrapping + random() % 5 - 2;
  case 3:
    return wrapping * (2 + random() % 7);
  default:
    return static_cast<int64_t>(random() % 14) - 4;
  }
}

bool runIfSmall(rt::Model model, double maxWork) {
  static const std::vector<rt::Isa> isas = rt::availableIsas();
  static const rt::Isa best = *rt::selectIsa();
  bool ran = false;
  for (rt::Graph &graph : model.entries) {
    // What an importer or the loader accepts must be sound.
    if (Status status = rt::verify(graph); !status)
      fail(status.error().message);
    // Planning takes far less time than running, and has sizes to overflow.
    double work = estimateWork(graph);
    if (work > 30 * maxWork)
      continue;
    rt::Target target = {best, std::min(model.threads, 3)};
    for (rt::Isa isa : isas)
      if (toString(isa) == graph.tunedFor)
        target.isa = isa;
    auto program = rt::Program::prepare(graph, target);
    if (!program)
      fail(program.error().message);
    if (work > maxWork || !run(*program))
      continue;
    ran = true;
    if (work < maxWork / 8 && exposeResults(graph))
      if (auto exposed = rt::Program::prepare(std::move(graph), target))
        run(*exposed);
  }
  return ran;
}

} // namespace tune::fuzz
