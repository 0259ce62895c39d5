//===- VerifyTest.cpp - Graphs that must be refused -----------------------===//
//
// The dialect's tests cover each op's shape and attribute rules.
//
//===----------------------------------------------------------------------===//

#include "GraphMaker.h"

#include <cmath>
#include <gmock/gmock.h>

namespace tune::rt::test {
namespace {

class Verify : public testing::Test {
protected:
  void expectRefusal(const std::string &text) {
    Status status = verify(graph);
    ASSERT_FALSE(status) << text;
    EXPECT_THAT(status.error().message, testing::HasSubstr(text));
    graph = makeNetwork(Precision::QInt8, 0);
  }

  Layer &conv() { return graph.layers[1]; }
  Tensor &operand(size_t index) { return graph.tensors[conv().inputs[index]]; }
  Tensor &result() { return graph.tensors[conv().outputs[0]]; }

  Graph graph = makeNetwork(Precision::QInt8, 0);
};

TEST_F(Verify, Indices) {
  EXPECT_TRUE(verify(graph));
  conv().inputs[0] = 1000;
  expectRefusal("operand tensor 1000 does not exist");
  conv().outputs[0] = -1;
  expectRefusal("result tensor -1 does not exist");
  conv().inputs.pop_back();
  expectRefusal("found 3 operands, expected 4");
  graph.outputs[0].tensor = 1000;
  expectRefusal("has no tensor");
}

TEST_F(Verify, DataFlow) {
  std::swap(graph.layers[0], graph.layers[1]);
  expectRefusal("is read before it is written");
  graph.layers.push_back(graph.layers.back());
  expectRefusal("is written twice");
  graph.layers.pop_back();
  expectRefusal("is never written");
  operand(1).data = nullptr;
  expectRefusal("operand 'weights' is not a constant");
  graph.inputs.push_back({"again", graph.inputs[0].tensor});
  expectRefusal("is a constant or another input");
  graph.outputs.push_back(graph.outputs[0]);
  expectRefusal("two outputs are named");
}

TEST_F(Verify, ShapesAndAttributes) {
  result().shape[1] += 1;
  expectRefusal("the result has shape 1x21x18x32, expected 1x20x18x32");
  result().shape = {1 << 20, 1 << 20};
  expectRefusal("invalid shape");
  conv().op = op::Conv{.pads = {1 << 30, 1 << 30, 0, 0}};
  expectRefusal("is too large");
}

TEST(StoredOps, HoldOnlyKnownNamesAndTypes) {
  auto refusal = [](std::string_view name, const Attributes &attributes) {
    Result<Op> op = readOp(name, attributes);
    return op ? "" : op.error().message;
  };
  EXPECT_EQ(refusal("deconv", {}), "unknown op 'deconv'");
  EXPECT_EQ(refusal("conv", {{"auto_pad", "same"}}),
            "unknown attribute 'auto_pad'");
  EXPECT_EQ(refusal("conv", {{"groups", Integers{}}}),
            "'groups' must be one integer");
  EXPECT_EQ(refusal("concat", {}), "'axis' must be one integer");
  EXPECT_EQ(refusal("unary", {{"activation_args", Reals{1}}}),
            "'activation_args' has 1 values, expected 0");
  EXPECT_EQ(refusal("norm", {{"kind", "batch"}}),
            "'kind' is 'batch', expected one of layer, rms");
}

TEST(StoredOps, LeaveOutInitialValuesAndReadBack) {
  const Attributes stored = {{"activation", "leaky_relu"},
                             {"activation_args", Reals{0.5F}},
                             {"strides", Integers{2, 1}}};
  Attributes spelled = stored;
  spelled["groups"] = Integers{1};
  const Op op = *readOp("conv", spelled);
  EXPECT_EQ(op.as<op::Conv>().dilations, (Integers{1, 1}));
  EXPECT_EQ(storeAttributes(op), stored);
}

TEST_F(Verify, Quantization) {
  for (float scale : {0.0F, -1.0F, 1e-42F, INFINITY, NAN}) {
    result().quantization.scales = {scale};
    expectRefusal("not a normal, positive f32");
  }
  result().quantization.zeroPoint = 300;
  expectRefusal("zero point 300");
  operand(1).quantization.scales = {1, 1};
  expectRefusal("has 2 scales, expected 1 or 32");
  operand(1).quantization.scales = {1e30F};
  result().quantization.scales = {1e-30F};
  expectRefusal("too large for the result's");
  graph.tensors[graph.layers[2].outputs[0]].quantization.zeroPoint ^= 1;
  expectRefusal("must keep its input's type");
}

TEST_F(Verify, SumsThatCouldOverflow) {
  conv().inputs[2] =
      graph.addTensor({"bias",
                       ElementType::I32,
                       {32},
                       {},
                       ownData(std::vector(32, INT32_MAX - 255))});
  expectRefusal("the sum of channel 0 may overflow");
}

TEST_F(Verify, Calls) {
  auto count = static_cast<uint32_t>(graph.layers.size());
  graph.calls = {{{"cpu:qint8"}, count + 1}};
  expectRefusal("are left");
  graph.calls = {{{"cpu:qint8"}, count - 1}};
  expectRefusal("no call covers layer");
  graph.calls = {{{"cpu/direct"}, count}};
  expectRefusal("is cpu:qint8, but its routine is 'cpu/direct'");
}

} // namespace
} // namespace tune::rt::test
