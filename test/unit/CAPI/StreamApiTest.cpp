//===- StreamApiTest.cpp - State and sampling, from C ---------------------===//

#include "../Support/TestSupport.h"
#include "tune-c/Runtime.h"
#include "tune/Runtime/ModelFile.h"

#include <array>
#include <cmath>

namespace tune::rt::test {
namespace {

/// Adds its input to its state, and gives the sum as both outputs.
Graph makeAccumulator() {
  Graph graph = {.name = "main", .states = {{"sum", "next", {10, 20}}}};
  for (const char *name : {"x", "sum", "next"})
    graph.addTensor({name, ElementType::F32, {2}});
  graph.layers = {
      {"next", op::Binary{BinaryKind::Add}, Precision::F32, {0, 1}, {2}}};
  graph.inputs = {{"x", 0}, {"sum", 1}};
  graph.outputs = {{"next", 2}, {"y", 2}};
  return graph;
}

/// Frees the error.
std::string messageOfError(tune_error *error) {
  const std::string message = tune_error_get_message(error);
  tune_error_free(error);
  return message;
}

TEST(StreamApi, HoldsState) {
  const std::string bytes =
      tune::test::valueOf(serializeModel({{makeAccumulator()}}));
  tune_program *program = nullptr;
  tune_stream *stream = nullptr;
  ASSERT_EQ(messageOfError(tune_program_load_memory(bytes.data(), bytes.size(),
                                                    nullptr, &program)),
            "");
  EXPECT_EQ(tune_program_get_state_count(program), 1);
  EXPECT_STREQ(tune_program_get_state_input(program, 0), "sum");
  EXPECT_STREQ(tune_program_get_state_output(program, 0), "next");
  EXPECT_EQ(tune_program_get_state_input(program, 1), nullptr);
  ASSERT_EQ(messageOfError(tune_stream_create(program, &stream)), "");
  tune_program_free(program);

  const std::array<float, 2> x = {1, 2};
  auto set = [&](const char *name, int64_t size, size_t count) {
    return messageOfError(
        tune_stream_set_input(stream, name, {&size, 1}, {x.data(), count}));
  };
  const tune_port *port = nullptr;
  const void *data = nullptr;
  auto step = [&] {
    EXPECT_EQ(messageOfError(tune_stream_run(stream)), "");
    EXPECT_EQ(messageOfError(tune_stream_get_output(stream, "y", &port, &data)),
              "");
    return static_cast<const float *>(data)[1];
  };
  EXPECT_EQ(messageOfError(tune_stream_run(stream)), "input 'x' is not set");
  EXPECT_EQ(set("z", 2, 8), "the model has no input 'z'");
  EXPECT_EQ(set("x", 1, 4), "input 'x' has shape 1, expected 2");
  EXPECT_EQ(set("x", 2, 4), "input 'x' has 4 bytes, expected those of 2 f32");
  EXPECT_EQ(set("x", 2, 8), "");
  EXPECT_EQ(step(), 22);
  EXPECT_EQ(step(), 24);
  EXPECT_EQ(tune_port_get_bytes(port), 8);
  EXPECT_THAT(
      messageOfError(tune_stream_get_output(stream, "next", nullptr, &data)),
      testing::HasSubstr("is state"));
  EXPECT_EQ(set("sum", 2, 8), "");
  EXPECT_EQ(step(), 4);

  tune_stream_reset(stream);
  EXPECT_EQ(
      messageOfError(tune_stream_get_input(stream, "sum", nullptr, &data)),
      "input 'sum' has no value yet");
  EXPECT_EQ(set("x", 2, 8), "");
  EXPECT_EQ(step(), 22);

  const int64_t token = 0;
  const float *logits = nullptr;
  size_t count = 0;
  EXPECT_THAT(
      messageOfError(tune_stream_feed(stream, &token, 1, &logits, &count)),
      testing::HasSubstr("no decoder"));
  EXPECT_EQ(messageOfError(tune_stream_run(nullptr)), "'stream' is null");
  tune_stream_free(stream);
}

TEST(StreamApi, AFileHasOnlyStatesThatFit) {
  for (const auto &[state, message] :
       {std::pair<State, std::string>{{"z", "y"}, "the input 'z'"},
        {{"x", "z"}, "the output 'z'"},
        {{"x", "next"}, "two states have the port 'next'"},
        {{"x", "y", {1}}, "1 initial values"}}) {
    Graph graph = makeAccumulator();
    graph.states.push_back(state);
    const Status status = verify(Model{{graph}});
    ASSERT_FALSE(status);
    EXPECT_THAT(status.error().message, testing::HasSubstr(message));
  }
}

/// How often each of four tokens is drawn, whose probabilities are 0.2, 0.4,
/// 0.1 and 0.3.
std::array<double, 4> measureShares(double temperature, int64_t topK,
                                    double topP) {
  const std::array logits = {std::log(2.F), std::log(4.F), 0.F, std::log(3.F),
                             -INFINITY};
  tune_sampler *sampler = nullptr;
  EXPECT_EQ(
      messageOfError(tune_sampler_create(temperature, topK, topP, 1, &sampler)),
      "");
  constexpr int draws = 20'000;
  std::array<double, 4> shares = {};
  for (int i = 0; i < draws; ++i) {
    int64_t token = 0;
    EXPECT_EQ(tune_sampler_pick(sampler, logits.data(), logits.size(), &token),
              nullptr);
    shares.at(token) += 1.0 / draws;
  }
  tune_sampler_free(sampler);
  return shares;
}

TEST(SamplerApi, DrawsByTheProbabilitiesThatAreKept) {
  auto near = [](std::array<double, 4> weights) {
    const double sum = weights[0] + weights[1] + weights[2] + weights[3];
    for (double &weight : weights)
      weight /= sum;
    return testing::Pointwise(testing::DoubleNear(0.012), weights);
  };
  EXPECT_THAT(measureShares(0, 0, 1), near({0, 1, 0, 0}));
  EXPECT_THAT(measureShares(1, 0, 1), near({2, 4, 1, 3}));
  EXPECT_THAT(measureShares(0.5, 0, 1), near({4, 16, 1, 9}));
  EXPECT_THAT(measureShares(1, 3, 1), near({2, 4, 0, 3}));
  EXPECT_THAT(measureShares(1, 9, 1), near({2, 4, 1, 3}));
  EXPECT_THAT(measureShares(1, 0, 0.75), near({2, 4, 0, 3}));
  EXPECT_THAT(measureShares(1, 3, 0.75), near({0, 4, 0, 3}));
  EXPECT_THAT(measureShares(1, 0, 1e-9), near({0, 1, 0, 0}));
}

TEST(SamplerApi, RefusesWhatHasNoDistribution) {
  tune_sampler *sampler = nullptr;
  EXPECT_NE(messageOfError(tune_sampler_create(-1, 0, 1, 0, &sampler)), "");
  EXPECT_NE(messageOfError(tune_sampler_create(1, -1, 1, 0, &sampler)), "");
  EXPECT_NE(messageOfError(tune_sampler_create(1, 0, NAN, 0, &sampler)), "");
  ASSERT_EQ(messageOfError(tune_sampler_create(1, 0, 1, 0, &sampler)), "");
  for (const float logit : {NAN, INFINITY, -INFINITY}) {
    int64_t token = 0;
    EXPECT_THAT(messageOfError(tune_sampler_pick(sampler, &logit, 1, &token)),
                testing::HasSubstr("logit"));
  }
  tune_sampler_free(sampler);
}

} // namespace
} // namespace tune::rt::test
