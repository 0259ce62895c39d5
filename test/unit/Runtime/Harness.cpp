//===- Harness.cpp - Running graphs between guard pages -------------------===//

#include "Harness.h"
#include "Routines/Kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <gtest/gtest.h>
#include <random>
#include <sys/mman.h>
#include <unistd.h>

namespace tune::rt::test {
namespace {

/// Starts out filled with a pattern, so that what a kernel skips stands out.
class GuardedBuffer {
public:
  explicit GuardedBuffer(size_t bytes) {
    size_t page = sysconf(_SC_PAGESIZE);
    length = (bytes / page + 2) * page;
    mapping =
        static_cast<uint8_t *>(mmap(nullptr, length, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::memset(mapping, pattern, length - page);
    mprotect(mapping + length - page, page, PROT_NONE);
    data = mapping + length - page - bytes;
  }
  GuardedBuffer(const GuardedBuffer &) = delete;
  ~GuardedBuffer() {
    EXPECT_EQ(std::count(mapping, data, pattern), data - mapping)
        << "written before the start of a buffer";
    munmap(mapping, length);
  }

  /// Calls `body` with a pointer to the elements.
  template <typename Body>
  void as(ElementType type, const Body &body) {
    if (type == ElementType::F32)
      body(reinterpret_cast<float *>(data));
    else if (type == ElementType::I64)
      body(reinterpret_cast<int64_t *>(data));
    else if (type == ElementType::I32)
      body(reinterpret_cast<int32_t *>(data));
    else if (type == ElementType::I16)
      body(reinterpret_cast<int16_t *>(data));
    else if (type == ElementType::I8)
      body(reinterpret_cast<int8_t *>(data));
    else
      body(data);
  }

  uint8_t *data;

private:
  static constexpr uint8_t pattern = 0xF7;
  uint8_t *mapping;
  size_t length;
};

template <typename T>
T unwrap(Result<T> result) {
  if (!result)
    throw std::logic_error(result.error().message);
  return std::move(*result);
}

/// Leaves out a set whose kernels for `graph` are all those of its base.
std::vector<Isa> distinctIsas(const Graph &graph) {
  auto differs = [&](Isa isa, Isa base) {
    return kernelsFor(isa).elementwise != kernelsFor(base).elementwise ||
           std::ranges::any_of(graph.layers, [&](const Layer &layer) {
             return layer.op.is(OpFamily::Products) &&
                    dotKernelsFor(isa, layer.precision).gemm !=
                        dotKernelsFor(base, layer.precision).gemm;
           });
  };
  std::vector<Isa> isas;
  for (Isa isa : availableIsas())
    if (isas.empty() || differs(isa, isas.back()))
      isas.push_back(isa);
  return isas;
}

} // namespace

Values randomInputs(const Graph &graph, unsigned seed) {
  std::mt19937 random(seed);
  Values inputs;
  for (const Port &port : graph.inputs) {
    const Tensor &tensor = graph.tensors[port.tensor];
    for (float &value : inputs.emplace_back(tensor.size()))
      value = tensor.type == ElementType::F32 ? random() % 8000 / 1e3F - 4.0005F
              : tensor.type == ElementType::I16 ? random() % 65536 - 32768.0F
              : tensor.type == ElementType::I8  ? random() % 256 - 128.0F
                                                : random() % 256;
  }
  return inputs;
}

Values run(const Graph &graph, const Values &inputs, const Target &target) {
  return run(unwrap(Program::prepare(graph, target)), inputs);
}

Values run(std::shared_ptr<const Program> program, const Values &inputs) {
  const Graph &graph = program->graph();
  Session session = unwrap(Session::create(std::move(program)));
  std::deque<GuardedBuffer> buffers;
  std::vector<const void *> from;
  std::vector<void *> to;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Tensor &tensor = graph.tensors[graph.inputs[i].tensor];
    buffers.emplace_back(tensor.byteSize()).as(tensor.type, [&](auto *data) {
      std::copy(inputs[i].begin(), inputs[i].end(), data);
      from.push_back(data);
    });
  }
  to.reserve(graph.outputs.size());
  for (const Port &port : graph.outputs)
    to.push_back(
        buffers.emplace_back(graph.tensors[port.tensor].byteSize()).data);

  if (Status status = session.run(from, to); !status)
    throw std::runtime_error(status.error().message);
  Values outputs;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Tensor &tensor = graph.tensors[graph.outputs[i].tensor];
    buffers[from.size() + i].as(tensor.type, [&](auto *data) {
      outputs.emplace_back(data, data + tensor.size());
    });
  }
  return outputs;
}

Graph withRoutine(Graph graph, const Routine &routine) {
  graph.calls = {{routine, static_cast<uint32_t>(graph.layers.size())}};
  return graph;
}

Graph withReferenceRoutines(Graph graph) {
  graph.calls.clear();
  for (const Layer &layer : graph.layers)
    graph.calls.push_back({{concat(toString(layer.precision), "/reference")}});
  return graph;
}

void expectSame(const Graph &graph, const Values &actual,
                const Values &expected) {
  bool exact = graph.layers.back().precision != Precision::F32;
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t port = 0; port < actual.size(); ++port) {
    ASSERT_EQ(actual[port].size(), expected[port].size());
    for (size_t i = 0; i < actual[port].size(); ++i) {
      float found = actual[port][i], right = expected[port][i];
      if (found == right || (std::isnan(found) && std::isnan(right)))
        continue;
      ASSERT_NEAR(found, right, exact ? 0 : 1e-4 * (1 + std::abs(right)))
          << "output " << port << ", element " << i << " of "
          << formatShape(graph.tensors[graph.outputs[port].tensor].shape);
    }
  }
}

RunFilter sampleOfRuns(unsigned seed) {
  const char *text = std::getenv("TUNE_TEST_ONE_IN");
  if (!text)
    return {};
  return [random = std::mt19937(seed),
          oneIn = std::max(std::stoi(text), 1)]() mutable {
    return random() % oneIn == 0;
  };
}

void checkRoutines(const Graph &graph, const Values &inputs,
                   std::string_view variant, const std::vector<Routine> &others,
                   const RunFilter &filter) {
  Values expected = run(withReferenceRoutines(graph), inputs, {});
  for (Isa isa : distinctIsas(graph)) {
    for (int threads : {1, 3}) {
      Target target = {isa, threads};
      std::vector<Routine> routines =
          listRoutines(graph, 0, graph.layers.size(), target);
      routines.insert(routines.end(), others.begin(), others.end());
      bool sawVariant = false;
      for (const Routine &routine : routines) {
        SCOPED_TRACE(concat(toString(routine), " on ", toString(isa), " with ",
                            threads, " threads"));
        Graph chosen = withRoutine(graph, routine);
        ASSERT_EQ(resolveCalls(chosen, target).front().routine, routine);
        sawVariant |= routine.name.ends_with(concat("/", variant));
        if (filter && !filter())
          continue;
        ASSERT_NO_FATAL_FAILURE(
            expectSame(graph, run(chosen, inputs, target), expected));
      }
      EXPECT_TRUE(sawVariant) << variant << " is not listed";
    }
  }
}

} // namespace tune::rt::test
