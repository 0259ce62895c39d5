//===- RuntimeApiTest.cpp - The runtime, subgraphs and the shim from C ----===//

#include "../Runtime/GraphMaker.h"
#include "../Support/TestSupport.h"
#include "tune-c/Runtime.h"
#include "tune-c/Subgraph.h"
#include "tune-c/Tidl.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Support/File.h"

#include <array>
#include <cmath>
#include <csignal>
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>

namespace tune::rt::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsNan;
using tune::test::valueOf;
using Vector = std::array<float, 4>;

/// Frees the error. Empty for none.
std::string messageOf(tune_error *error) {
  std::string message = tune_error_get_message(error);
  tune_error_free(error);
  return message;
}

/// Gives the sum, the difference and the product of its two inputs.
Graph makeArithmetic(int64_t size = 4, Precision precision = Precision::F32) {
  GraphMaker maker(precision, 0);
  TensorId a = maker.input({1, size}), b = maker.input({1, size});
  std::vector<TensorId> results;
  for (const char *kind : {"add", "sub", "mul"})
    results.push_back(maker.layer("binary", {a, b}, {{"kind", kind}}));
  Graph graph = maker.finish(results);
  graph.name = concat("size", size);
  return graph;
}

/// Tensors for makeArithmetic(), in the order that subgraphs take.
struct Samples {
  Samples(int batch, float start) : given(2 * batch), made(3 * batch) {
    for (Vector &vector : given) {
      for (float &value : vector)
        value = start++;
      inputs.push_back(vector.data());
    }
    for (Vector &vector : made)
      outputs.push_back(vector.data());
  }

  std::vector<Vector> expected() const {
    std::vector<Vector> results(made.size());
    for (size_t sample = 0; sample < made.size() / 3; ++sample) {
      for (size_t i = 0; i < 4; ++i) {
        float a = given[2 * sample][i], b = given[2 * sample + 1][i];
        results[3 * sample][i] = a + b;
        results[3 * sample + 1][i] = a - b;
        results[3 * sample + 2][i] = a * b;
      }
    }
    return results;
  }

  std::string run(int id = 0, int inputCount = 2, int outputCount = 3) {
    return messageOf(tune_subgraph_run(2, id, given.size() / 2, inputCount,
                                       outputCount, inputs.data(),
                                       outputs.data()));
  }

  std::vector<Vector> given, made;
  std::vector<float *> inputs, outputs;
};

class RuntimeApi : public tune::test::FolderTest {
protected:
  void TearDown() override {
    tune_program_free(program);
    for (int id : {0, 1})
      tune_subgraph_free(2, id);
    for (const char *name :
         {"TUNE_SUBGRAPH_DIR", "TIDL_SUBGRAPH_DIR", "TUNE_RECORD_DIR"})
      ::unsetenv(name);
    EXPECT_EQ(messageOf(tune_subgraph_set_default_directory(nullptr)), "");
    FolderTest::TearDown();
  }

  void load(const Model &model, const tune_load_options *options = nullptr) {
    // One byte in, the file is aligned for nothing.
    const std::string bytes = " " + valueOf(serializeModel(model));
    ASSERT_EQ(messageOf(tune_program_load_memory(&bytes[1], bytes.size() - 1,
                                                 options, &program)),
              "");
  }

  void saveSubgraph(const Model &model = {{makeArithmetic()}},
                    const char *variable = "TUNE_SUBGRAPH_DIR") {
    ASSERT_TRUE(
        writeFile(path("subgraph0.tuned"), valueOf(serializeModel(model))));
    ::setenv(variable, folder.c_str(), 1);
  }

  tune_program *program = nullptr;
};

std::string run(tune_session *session, Samples &samples) {
  std::vector<tune_input> inputs;
  std::vector<tune_output> outputs;
  inputs.reserve(2);
  outputs.reserve(3);
  for (float *input : samples.inputs)
    inputs.push_back({input, sizeof(Vector)});
  for (float *output : samples.outputs)
    outputs.push_back({output, sizeof(Vector)});
  return messageOf(tune_session_run(session, inputs.data(), inputs.size(),
                                    outputs.data(), outputs.size()));
}

TEST_F(RuntimeApi, ASessionTakesAnySizeAlongAnOpenAxis) {
  Graph graph = makeArithmetic(8);
  graph.sizes = {{"n", 8}};
  for (Tensor &tensor : graph.tensors)
    tensor.formulas = {"", "n"};
  load({{graph}});
  const tune_port *port = tune_program_get_output(program, 0, 0);
  EXPECT_EQ(tune_port_get_symbol(port, 0), nullptr);
  EXPECT_STREQ(tune_port_get_symbol(port, 1), "n");

  tune_session *session = nullptr;
  ASSERT_EQ(messageOf(tune_session_create(program, 0, &session)), "");
  const int64_t four[] = {1, 4}, five[] = {1, 5};
  const tune_shape equal[] = {{four, 2}, {four, 2}},
                   unequal[] = {{four, 2}, {five, 2}};
  EXPECT_EQ(messageOf(tune_session_set_shapes(session, equal, 2)), "");
  EXPECT_THAT(messageOf(tune_session_set_shapes(session, unequal, 2)),
              HasSubstr("axis 1 of input"));
  EXPECT_NE(messageOf(tune_session_set_shapes(session, equal, 1)), "");
  EXPECT_EQ(tune_port_get_bytes(tune_session_get_output(session, 2)),
            sizeof(Vector));
  EXPECT_EQ(tune_session_get_input(session, 2), nullptr);
  Samples samples(1, 2);
  EXPECT_EQ(run(session, samples), "");
  EXPECT_EQ(samples.made, samples.expected());
  tune_session_free(session);
}

TEST_F(RuntimeApi, DescribesPortsAndFindsEntries) {
  Graph wide = makeArithmetic(8, Precision::QInt8);
  load({{makeArithmetic(4, Precision::QInt8), wide}, 2});
  EXPECT_EQ(tune_program_get_threads(program), 2);
  EXPECT_EQ(tune_program_get_entry_count(program), 2);
  EXPECT_STREQ(tune_program_get_entry_name(program, 1), "size8");
  EXPECT_EQ(tune_program_get_input_count(program, 1), 2);
  EXPECT_EQ(tune_program_get_output_count(program, 1), 3);

  const tune_port *port = tune_program_get_output(program, 1, 2);
  const Quantization &expected =
      wide.tensors[wide.outputs[2].tensor].quantization;
  EXPECT_EQ(tune_port_get_name(port), wide.outputs[2].name);
  EXPECT_EQ(tune_port_get_type(port), TUNE_TYPE_U8);
  EXPECT_STREQ(tune_element_type_get_name(TUNE_TYPE_U8), "u8");
  EXPECT_EQ(tune_port_get_bytes(port), 8);
  EXPECT_EQ(tune_port_get_scale(port), expected.scale());
  EXPECT_EQ(tune_port_get_zero_point(port), expected.zeroPoint);
  EXPECT_EQ(tune_program_get_input(program, 1, 2), nullptr);
  EXPECT_EQ(tune_program_get_input(program, 2, 0), nullptr);
  EXPECT_EQ(tune_port_get_type(nullptr), TUNE_TYPE_NONE);

  tune_shape shapes[] = {tune_port_get_shape(port), tune_port_get_shape(port)};
  size_t entry = 0;
  EXPECT_EQ(messageOf(tune_program_find_entry(program, shapes, 2, &entry)), "");
  EXPECT_EQ(entry, 1);
  shapes[0].rank = 1;
  EXPECT_EQ(messageOf(tune_program_find_entry(program, shapes, 2, &entry)),
            "the inputs have the shapes (1, 1x8), expected (1x4, 1x4) or "
            "(1x8, 1x8)");
}

TEST_F(RuntimeApi, RefusesBadFilesAndArguments) {
  tune_error *error = tune_program_load(path("no").c_str(), nullptr, &program);
  EXPECT_EQ(tune_error_get_kind(error), TUNE_ERROR_BAD_INPUT);
  EXPECT_THAT(messageOf(error), HasSubstr(path("no")));
  EXPECT_NE(messageOf(tune_program_load_memory("junk", 4, nullptr, &program)),
            "");
  error = tune_program_load(nullptr, nullptr, &program);
  EXPECT_EQ(tune_error_get_kind(error), TUNE_ERROR_WRONG_USAGE);
  EXPECT_EQ(messageOf(error), "'path' is null");
  EXPECT_EQ(program, nullptr);
}

TEST_F(RuntimeApi, ChecksBuffersBeforeItWrites) {
  load({{makeArithmetic()}});
  tune_session *session = nullptr;
  EXPECT_EQ(messageOf(tune_session_create(program, 1, &session)),
            "entry is 1, expected 0 to 0");
  ASSERT_EQ(messageOf(tune_session_create(program, 0, &session)), "");
  Samples samples(1, 1);
  float *const last = samples.outputs[2];
  auto runInto = [&](void *output) {
    samples.outputs[2] = static_cast<float *>(output);
    return run(session, samples);
  };
  EXPECT_THAT(runInto(nullptr), HasSubstr("is null"));
  EXPECT_THAT(runInto(reinterpret_cast<char *>(last) + 1),
              HasSubstr("is not aligned to 4 bytes"));
  EXPECT_THAT(runInto(last - 1), HasSubstr("overlaps output"));
  EXPECT_THAT(runInto(samples.inputs[1]), HasSubstr("overlaps input"));
  const tune_input shortInputs[] = {{last, 12}, {last, 16}};
  const tune_output output = {last, 16};
  EXPECT_THAT(messageOf(tune_session_run(session, shortInputs, 2, &output, 1)),
              HasSubstr("has 12 bytes, expected 16 for 1x4 f32"));
  samples.outputs.pop_back();
  EXPECT_EQ(run(session, samples), "the number of outputs is 2, expected 3");
  EXPECT_THAT(samples.made, Each(Each(0)));
  tune_session_free(session);
}

TEST_F(RuntimeApi, SessionsShareAProgramAndOutliveIt) {
  tune_load_options *options = nullptr;
  ASSERT_EQ(messageOf(tune_load_options_create(&options)), "");
  EXPECT_NE(messageOf(tune_load_options_set_threads(options, -1)), "");
  EXPECT_EQ(messageOf(tune_load_options_set_threads(options, 2)), "");
  load({{makeArithmetic()}}, options);
  tune_load_options_free(options);
  EXPECT_EQ(tune_program_get_threads(program), 2);

  std::vector<std::jthread> threads;
  for (float start : {1, 100, 200}) {
    tune_session *session = nullptr;
    ASSERT_EQ(messageOf(tune_session_create(program, 0, &session)), "");
    threads.emplace_back([=] {
      for (int round = 0; round < 20; ++round) {
        Samples samples(1, start + round);
        EXPECT_EQ(run(session, samples), "");
        EXPECT_EQ(samples.made, samples.expected());
      }
      tune_session_free(session);
    });
  }
  tune_program_free(std::exchange(program, nullptr));
}

TEST_F(RuntimeApi, SubgraphsLoadLazilyAndAgainAfterFree) {
  EXPECT_THAT(Samples(1, 0).run(), HasSubstr("'subgraph0.tuned'"));
  saveSubgraph();
  // The variable outranks it.
  EXPECT_EQ(messageOf(tune_subgraph_set_default_directory("elsewhere")), "");
  for (int batch : {0, 1, tune_subgraph_get_preferred_batch_size(), 7}) {
    Samples samples(batch, 1);
    EXPECT_EQ(samples.run(), "");
    EXPECT_EQ(samples.made, samples.expected());
  }
  saveSubgraph({{makeArithmetic(4, Precision::QInt8)}});
  EXPECT_EQ(messageOf(tune_subgraph_init(2, 0)), "");
  tune_subgraph_free(2, 0);
  EXPECT_THAT(messageOf(tune_subgraph_init(2, 0)),
              HasSubstr("is u8, expected f32"));
  saveSubgraph({{makeArithmetic(4), makeArithmetic(8)}});
  EXPECT_THAT(messageOf(tune_subgraph_init(2, 0)),
              HasSubstr("has 2 entry points, expected 1"));
}

TEST_F(RuntimeApi, ASubgraphRefusesNanForAnIntegerLayer) {
  Graph graph = makeArithmetic();
  TensorId rounded =
      graph.addTensor({"rounded", ElementType::U8, {1, 4}, {{1}}});
  graph.layers.push_back({"quantize",
                          op::Quantize(),
                          Precision::QInt8,
                          {graph.outputs[0].tensor},
                          {rounded}});
  saveSubgraph({{graph}});
  Samples samples(2, 1);
  samples.given[3][2] = NAN;
  EXPECT_THAT(samples.run(),
              HasSubstr(concat("sample 1: input '", graph.inputs[1].name,
                               "': element 2 is NaN")));
}

#if defined(__SANITIZE_THREAD__)
#define TUNE_NO_THREADS_AFTER_FORK
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TUNE_NO_THREADS_AFTER_FORK
#endif
#endif

/// Whether `work` gives true in a child process, and soon.
bool holdsAfterFork(const std::function<bool()> &work) {
  pid_t child = ::fork();
  if (child == 0) {
    ::alarm(120);
    ::_exit(work() ? 0 : 1);
  }
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

TEST_F(RuntimeApi, SessionsAndSubgraphsRunAfterFork) {
#ifdef TUNE_NO_THREADS_AFTER_FORK
  GTEST_SKIP() << "ThreadSanitizer and QEMU let no child start threads";
#endif
  Model model = {{makeArithmetic()}, 2};
  model.entries[0].calls.assign(3, {{"cpu/vector", {{"split", 1}}}});
  load(model);
  saveSubgraph(model);
  tune_session *session = nullptr, *unused = nullptr;
  ASSERT_EQ(messageOf(tune_session_create(program, 0, &session)), "");
  ASSERT_EQ(messageOf(tune_session_create(program, 0, &unused)), "");
  auto bothRun = [&] {
    Samples one(1, 1), batch(3, 5);
    return run(session, one).empty() && one.made == one.expected() &&
           batch.run().empty() && batch.made == batch.expected();
  };
  ASSERT_TRUE(bothRun());
  EXPECT_TRUE(holdsAfterFork([&] {
    bool worked = bothRun() && holdsAfterFork(bothRun);
    tune_session_free(session);
    tune_session_free(unused);
    tune_subgraph_free(2, 0);
    return worked;
  }));
  EXPECT_TRUE(bothRun());
  tune_session_free(session);
  tune_session_free(unused);
}

TEST_F(RuntimeApi, AForkLeavesNoSubgraphLocked) {
  std::jthread loader([](std::stop_token token) {
    while (!token.stop_requested()) {
      tune_error_free(tune_subgraph_init(2, 1));
      std::this_thread::yield();
    }
  });
  // The child allocates nothing, since a sanitizer's own locks may be held.
  tune_subgraph_free(2, 1);
  for (int round = 0; round < 10; ++round)
    ASSERT_TRUE(holdsAfterFork([] {
      tune_subgraph_free(2, 1);
      return true;
    }));
}

TEST_F(RuntimeApi, AFailedBatchFillsOnlyOutputsOfKnownSize) {
  saveSubgraph();
  Samples samples(2, 1);
  EXPECT_THAT(samples.run(1), HasSubstr("subgraph1.tuned"));
  EXPECT_EQ(samples.run(2), "there is no subgraph 2 in a total of 2");
  EXPECT_THAT(samples.run(0, 2, 2), HasSubstr("are 2 and 2, but"));
  EXPECT_THAT(samples.made, Each(Each(0)));
  samples.inputs[3] = nullptr;
  EXPECT_EQ(samples.run(), "input 1 of sample 1 is null");
  EXPECT_THAT(samples.made, Each(Each(IsNan())));
}

TEST_F(RuntimeApi, ACallWithSizesRefusesAStaleFile) {
  Samples samples(1, 1);
  const int64_t sizes[] = {4, 4, 4};
  auto call = [&] {
    return tune_subgraph_call(2, 0, 2, 3, samples.inputs.data(),
                              samples.outputs.data(), sizes, sizes);
  };
  saveSubgraph({{makeArithmetic(8)}});
  testing::internal::CaptureStderr();
  EXPECT_EQ(call(), TUNE_ERROR_BAD_INPUT);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("subgraph 0: input 0 has 4 elements, but in"));
  EXPECT_THAT(samples.made, Each(Each(IsNan())));
  saveSubgraph();
  tune_subgraph_free(2, 0);
  EXPECT_EQ(call(), TUNE_OK);
  EXPECT_EQ(samples.made, samples.expected());
}

TEST_F(RuntimeApi, RecordsOfSeveralRunsAddUp) {
  saveSubgraph();
  ::setenv("TUNE_RECORD_DIR", path("new/records").c_str(), 1);
  for (float start : {0, 16}) {
    EXPECT_EQ(Samples(2, start).run(), "");
    tune_subgraph_free(2, 0);
  }
  const Samples all(4, 0);
  for (int sample = 0; sample < 4; ++sample)
    EXPECT_EQ(valueOf(readFile(
                  path(concat("new/records/subgraph0/", sample, ".bin")))),
              std::string(reinterpret_cast<char *>(all.inputs[2 * sample]),
                          2 * sizeof(Vector)));
  ::setenv("TUNE_RECORD_DIR", path("subgraph0.tuned").c_str(), 1);
  EXPECT_THAT(Samples(1, 0).run(), HasSubstr("cannot record in"));
}

TEST_F(RuntimeApi, AKilledRecorderLeavesNoBrokenRecord) {
  saveSubgraph();
  ::setenv("TUNE_RECORD_DIR", path("records").c_str(), 1);
  auto recordUntilKilled = [] {
    const rlimit oneByte{1, 1}, noCore{0, 0};
    ::setrlimit(RLIMIT_CORE, &noCore);
    ::setrlimit(RLIMIT_FSIZE, &oneByte);
    std::signal(SIGXFSZ, SIG_DFL);
    Samples(1, 0).run();
  };
  EXPECT_EXIT(recordUntilKilled(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(Samples(1, 0).run(), "");
  std::vector<uintmax_t> sizes;
  for (const auto &file :
       std::filesystem::directory_iterator(path("records/subgraph0")))
    if (!file.path().filename().string().starts_with('.'))
      sizes.push_back(file.file_size());
  EXPECT_THAT(sizes, testing::ElementsAre(2 * sizeof(Vector)));
}

TEST_F(RuntimeApi, TheShimServesTwoThreadsWhileAThirdFrees) {
  saveSubgraph({{makeArithmetic()}}, "TIDL_SUBGRAPH_DIR");
  void *shim = ::dlopen(TUNE_SHIM, RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(shim, nullptr) << ::dlerror();
#define FIND(name) reinterpret_cast<decltype(&(name))>(::dlsym(shim, #name))
  auto *batchSize = FIND(TidlGetPreferredBatchSize);
  auto *initSubgraph = FIND(TidlInitSubgraph);
  auto *freeSubgraph = FIND(TidlFreeSubgraph);
  auto *runSubgraph = FIND(TidlRunSubgraph);
#undef FIND
  EXPECT_GE(batchSize(2), 1);

  auto call = [&](float start) {
    for (int round = 0; round < 30; ++round) {
      Samples samples(5, start + round);
      runSubgraph(2, 0, 5, 2, 3, samples.inputs.data(), samples.outputs.data());
      EXPECT_EQ(samples.made, samples.expected());
    }
  };
  {
    std::jthread first(call, 1), second(call, 100);
    for (int round = 0; round < 10; ++round) {
      initSubgraph(2, 0);
      std::this_thread::yield();
      freeSubgraph(2, 0);
    }
  }

  Samples samples(5, 1);
  testing::internal::CaptureStderr();
  runSubgraph(2, 0, 5, 1, 3, samples.inputs.data(), samples.outputs.data());
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("tune: error: subgraph 0: the numbers of inputs"));
  EXPECT_THAT(samples.made, Each(Each(IsNan())));
  EXPECT_EQ(::dlclose(shim), 0);
}

} // namespace
} // namespace tune::rt::test
