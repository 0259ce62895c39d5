//===- LoopApiTest.cpp - Loops and outputs that a run sizes, from C -------===//

#include "../Support/TestSupport.h"
#include "tune-c/Runtime.h"
#include "tune/Runtime/ModelFile.h"

#include <array>

namespace tune::rt::test {
namespace {

using testing::ElementsAre;

/// Counts up to its input. It gives the numbers from 1 to that, and the last
/// value of its counter.
Graph makeCounter() {
  using enum ElementType;
  Graph graph = {.name = "main", .sizes = {{"found", 2}}};
  auto layer = [&](const Op &op, std::vector<TensorId> inputs, ElementType type,
                   const Sizes &shape = {}) {
    const std::string name = concat("t", graph.tensors.size());
    const TensorId id =
        graph.addTensor({name, type, shape, {}, nullptr, shape.formulas});
    graph.layers.push_back({name, op, Precision::F32, std::move(inputs), {id}});
    return id;
  };
  auto constant = [&](int64_t value, const Shape &shape = {}) {
    return graph.addTensor(
        {"constant", I64, shape, {}, ownData(std::vector{value})});
  };
  const TensorId limit = graph.addTensor({"limit", I64}), zero = constant(0);
  const Op less = op::Compare{CompareKind::Less};
  const TensorId begin = layer(op::Begin{BlockKind::While},
                               {layer(less, {zero, limit}, Bool)}, Bool);
  const TensorId carry = layer(op::Carry(), {zero}, I64);
  const TensorId next =
      layer(op::Binary{BinaryKind::Add}, {carry, constant(1)}, I64);
  layer(op::End(), {begin, layer(less, {next, limit}, Bool), carry, next},
        Bool);
  const TensorId last = layer(op::Merge(), {begin, next, zero}, I64);

  const Sizes found({2}, {"found"});
  layer(op::ReadSize{found}, {last}, I64);
  const TensorId ones =
      layer(op::Slice{{0}, found, {0}}, {constant(1, {1})}, I64, found);
  graph.inputs = {{"limit", limit}};
  graph.outputs = {{"numbers", layer(op::CumSum{0}, {ones}, I64, found)},
                   {"last", last}};
  return graph;
}

class LoopApi : public testing::Test {
protected:
  void SetUp() override {
    const std::string bytes =
        tune::test::valueOf(serializeModel({{makeCounter()}}));
    ASSERT_EQ(kindOf(tune_program_load_memory(bytes.data(), bytes.size(),
                                              nullptr, &program)),
              TUNE_OK)
        << message;
    ASSERT_EQ(kindOf(tune_session_create(program, 0, &session)), TUNE_OK);
  }

  void TearDown() override {
    tune_session_free(session);
    tune_program_free(program);
  }

  /// Frees the error, and keeps its message.
  tune_error_kind kindOf(tune_error *error) {
    const tune_error_kind kind = tune_error_get_kind(error);
    message = tune_error_get_message(error);
    tune_error_free(error);
    return kind;
  }

  tune_error_kind countTo(int64_t limit, std::span<int64_t> buffer = {}) {
    const tune_input input = {&limit, sizeof limit};
    const tune_output outputs[] = {{buffer.data(), buffer.size_bytes()},
                                   {&last, sizeof last}};
    return kindOf(tune_session_run(session, &input, 1, outputs, 2));
  }

  const tune_port *port() const { return tune_session_get_output(session, 0); }

  std::vector<int64_t> numbers() const {
    const auto *data =
        static_cast<const int64_t *>(tune_session_get_output_data(session, 0));
    return {data, data + tune_port_get_shape(port()).sizes[0]};
  }

  void expectUnsized() const {
    EXPECT_EQ(tune_port_get_shape(port()).sizes[0], -1);
    EXPECT_EQ(tune_port_get_bytes(port()), 0U);
    EXPECT_EQ(tune_session_get_output_data(session, 0), nullptr);
  }

  tune_program *program = nullptr;
  tune_session *session = nullptr;
  int64_t last = -1;
  std::string message;
};

TEST_F(LoopApi, ARunSizesAnOutput) {
  EXPECT_TRUE(
      tune_port_is_sized_by_run(tune_program_get_output(program, 0, 0)));
  EXPECT_FALSE(
      tune_port_is_sized_by_run(tune_program_get_output(program, 0, 1)));
  EXPECT_FALSE(
      tune_port_is_sized_by_run(tune_program_get_input(program, 0, 0)));
  EXPECT_FALSE(tune_port_is_sized_by_run(nullptr));
  expectUnsized();

  ASSERT_EQ(countTo(3), TUNE_OK) << message;
  EXPECT_THAT(numbers(), ElementsAre(1, 2, 3));
  EXPECT_EQ(last, 3);
  EXPECT_EQ(tune_port_get_bytes(port()), 3 * sizeof(int64_t));
  EXPECT_EQ(tune_session_get_output_data(session, 1), nullptr);
  EXPECT_EQ(tune_session_get_output_data(session, 2), nullptr);
  EXPECT_EQ(tune_session_get_output_data(nullptr, 0), nullptr);

  ASSERT_EQ(countTo(0), TUNE_OK) << message;
  EXPECT_THAT(numbers(), ElementsAre());
  const tune_shape scalar = {nullptr, 0};
  ASSERT_EQ(kindOf(tune_session_set_shapes(session, &scalar, 1)), TUNE_OK)
      << message;
  expectUnsized();
}

TEST_F(LoopApi, ABufferForItMustBeLargeEnough) {
  std::array<int64_t, 3> buffer = {-1, -1, -1};
  ASSERT_EQ(countTo(2, buffer), TUNE_OK) << message;
  EXPECT_THAT(buffer, ElementsAre(1, 2, -1));
  EXPECT_EQ(countTo(4, buffer), TUNE_ERROR_WRONG_USAGE);
  EXPECT_EQ(message, "output 'numbers' has 24 bytes, expected at least 32");
  EXPECT_THAT(buffer, ElementsAre(1, 2, -1));
  EXPECT_EQ(countTo(1, {&last, 1}), TUNE_ERROR_WRONG_USAGE);
  EXPECT_THAT(message, testing::HasSubstr("overlap"));
}

TEST_F(LoopApi, IterationsAreBoundedForEachRun) {
  EXPECT_EQ(kindOf(tune_session_set_max_iterations(nullptr, 3)),
            TUNE_ERROR_WRONG_USAGE);
  ASSERT_EQ(kindOf(tune_session_set_max_iterations(session, 3)), TUNE_OK);
  EXPECT_EQ(countTo(3), TUNE_OK);
  EXPECT_EQ(countTo(3), TUNE_OK);
  EXPECT_EQ(countTo(4), TUNE_ERROR_BAD_INPUT);
  EXPECT_THAT(message, testing::HasSubstr("not ended after 3 iterations"));
  expectUnsized();
  ASSERT_EQ(kindOf(tune_session_set_max_iterations(session, -1)), TUNE_OK);
  ASSERT_EQ(countTo(4), TUNE_OK);
  EXPECT_THAT(numbers(), ElementsAre(1, 2, 3, 4));
}

TEST_F(LoopApi, ACallbackCancelsARun) {
  int left = 5;
  auto cancels = [](void *user) -> int32_t {
    return --*static_cast<int *>(user) == 0;
  };
  EXPECT_EQ(kindOf(tune_session_set_cancel_callback(nullptr, cancels, &left)),
            TUNE_ERROR_WRONG_USAGE);
  ASSERT_EQ(kindOf(tune_session_set_cancel_callback(session, cancels, &left)),
            TUNE_OK);
  EXPECT_EQ(countTo(2), TUNE_OK);
  EXPECT_EQ(left, 3);
  EXPECT_EQ(countTo(INT64_MAX), TUNE_ERROR_CANCELLED);
  expectUnsized();

  // The next failure is no cancellation.
  ASSERT_EQ(kindOf(tune_session_set_max_iterations(session, 0)), TUNE_OK);
  EXPECT_EQ(countTo(1), TUNE_ERROR_BAD_INPUT);
  ASSERT_EQ(kindOf(tune_session_set_max_iterations(session, 9)), TUNE_OK);
  ASSERT_EQ(kindOf(tune_session_set_cancel_callback(session, nullptr, nullptr)),
            TUNE_OK);
  ASSERT_EQ(countTo(2), TUNE_OK);
  EXPECT_THAT(numbers(), ElementsAre(1, 2));
  EXPECT_EQ(left, 0);
}

} // namespace
} // namespace tune::rt::test
