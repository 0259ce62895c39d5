//===- Ops.cpp - TOSA ops as layers ---------------------------------------===//

#include "Ops.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Products.h"
#include "tune/Target/Import/Reductions.h"
#include "tune/Target/Import/Window.h"

#include "tune/Runtime/ShortFloat.h"

#include <algorithm>
#include <functional>

namespace tune::tosa_import {
namespace {

using namespace importer;
using enum rt::ElementType;

struct Op : Composer {
  Op(GraphBuilder &builder, const Node &node)
      : Composer(builder), builder(builder), node(node) {}

  const Value &operator[](size_t index) const { return node.operands[index]; }
  rt::Shape shape() const { return node.result.shape; }
  const Ints &ints(const char *name) const {
    return std::get<Ints>(node.attributes.at(name));
  }
  int64_t axis() const { return ints("axis")[0]; }
  bool has(const char *name, const char *word) const {
    auto found = node.attributes.find(name);
    return found != node.attributes.end() &&
           found->second == rt::Attribute(word);
  }

  /// Operands from `first` on, such as zero points, serve integer models alone.
  Status expectZerosFrom(size_t first, std::string_view what) const {
    for (const Value &value : std::span(node.operands).subspan(first)) {
      bool isZero = !value.isComputed() &&
                    (value.type == F32 ? value.values<float>()[0] == 0
                                       : toInts(value)[0] == 0);
      if (!isZero)
        return makeError(what, " is not a constant 0");
    }
    return {};
  }

  /// For the ops that sum: their zero points start at operand `first`.
  Status expectFloats(size_t first) const {
    for (const Value &value : node.operands)
      if (value.type != F32)
        return makeError("an operand has type ", rt::toString(value.type),
                         ", expected f32");
    return expectZerosFrom(first, "a zero point");
  }

  GraphBuilder &builder;
  const Node &node;
};

using Handler = std::function<Term(Op &)>;

/// Pads come in pairs, for one axis after the other.
Window readWindow(const Op &op, std::span<const int64_t> taps,
                  const char *pads) {
  Window window;
  for (size_t i = 0; i < taps.size(); ++i)
    window.push_back({.taps = taps[i],
                      .stride = op.ints("stride")[i],
                      .dilation = op.node.attributes.contains("dilation")
                                      ? op.ints("dilation")[i]
                                      : 1,
                      .padBefore = op.ints(pads)[2 * i],
                      .padAfter = op.ints(pads)[2 * i + 1]});
  return window;
}

Status checkWindow(const Window &window, int64_t leastPad) {
  for (const WindowAxis &axis : window) {
    auto [least, most] =
        std::minmax({axis.taps.peek(), axis.stride, axis.dilation});
    auto [low, high] =
        std::minmax({axis.padBefore.peek(), axis.padAfter.peek()});
    if (least < 1 || low < leastPad || std::max(most, high) > rt::maxElements)
      return makeError("a size, stride, dilation or pad is out of range");
  }
  return {};
}

/// `weights` are O x (taps of each axis) x I/groups.
Term convolve(Op &op, const Term &weights, int64_t groups = 1) {
  TUNE_TRY(op.expectFloats(3));
  TUNE_TRY(weights);
  if (weights->isComputed())
    return makeError("the weights are not constant");
  const rt::Shape &shape = weights->shape;
  bool isTransposed = op.node.op == "transpose_conv2d";
  Window window = readWindow(op, std::span(shape).subspan(1, shape.size() - 2),
                             isTransposed ? "out_pad" : "pad");
  TUNE_TRY(checkWindow(window, isTransposed ? -rt::maxElements : 0));
  // These pads extend the result, and the builder's crop it.
  for (size_t i = 0; isTransposed && i < window.size(); ++i) {
    window[i].padBefore *= -1;
    window[i].padAfter *= -1;
  }
  auto *build = isTransposed ? buildTransposedConv : buildConv;
  if (op[2].isComputed())
    return op.add(build(op.builder, op[0], *weights, nullptr, window, groups),
                  op[2]);
  TUNE_ASSIGN(bias, buildExpand(op.builder, op[2], {shape[0]}));
  return build(op.builder, op[0], *weights, &bias, window, groups);
}

Term importConv(Op &op) { return convolve(op, op[1]); }

Term importDepthwiseConv(Op &op) {
  const rt::Shape &shape = op[1].shape;
  Term weights =
      op.reshape(op[1], {shape[0], shape[1], shape[2] * shape[3], 1});
  return convolve(op, op.transpose(weights, {2, 0, 1, 3}), shape[2]);
}

Handler pooling(PoolKind kind) {
  return [=](Op &op) -> Term {
    TUNE_TRY(op.expectFloats(1));
    Window window = readWindow(op, op.ints("kernel"), "pad");
    TUNE_TRY(checkWindow(window, 0));
    return buildPool(op.builder, op[0], kind, window);
  };
}

Term importMatMul(Op &op) {
  TUNE_TRY(op.expectFloats(2));
  return buildMatMul(op.builder, op[0], op[1]);
}

/// Output position p lies at (p * denominator + offset) / numerator.
Term resizeAlong(Op &op, const Value &input, int64_t axis) {
  Ints scale = toInts(op[1]);
  int64_t numerator = scale[2 * axis - 2], denominator = scale[2 * axis - 1];
  int64_t offset = toInts(op[2])[axis - 1], size = op.shape()[axis];
  if (std::min({numerator, denominator, offset + rt::maxElements}) < 1 ||
      std::max({numerator, denominator, offset}) > rt::maxElements)
    return makeError("the scale ", numerator, "/", denominator,
                     " or the offset ", offset, " is out of range");
  if (numerator == denominator && offset == 0 && size == input.shape[axis])
    return input;
  TUNE_TRY(checkFoldedShape({size, 2}));
  bool isNearest = op.has("mode", "NEAREST_NEIGHBOR");
  Ints indices;
  std::vector<float> coefficients;
  for (int64_t position = 0; position < size; ++position) {
    int64_t scaled = position * denominator + offset;
    int64_t rest = (scaled % numerator + numerator) % numerator;
    auto addTap = [&](int64_t step) {
      indices.push_back(std::clamp<int64_t>((scaled - rest) / numerator + step,
                                            0, input.shape[axis] - 1));
    };
    addTap(isNearest && 2 * rest >= numerator);
    if (isNearest)
      continue;
    addTap(1);
    float fraction = static_cast<float>(rest) / static_cast<float>(numerator);
    coefficients.insert(coefficients.end(), {1 - fraction, fraction});
  }
  return isNearest ? op.gather(input, axis, {size}, indices)
                   : op.interpolate(input, axis, size, indices, coefficients);
}

Term importResize(Op &op) {
  TUNE_ASSIGN(wide, resizeAlong(op, op[0], 2));
  return resizeAlong(op, wide, 1);
}

Term importClamp(Op &op) {
  auto limit = [&](const char *name) {
    return std::get<std::vector<float>>(op.node.attributes.at(name))[0];
  };
  if (op[0].type == F32)
    return op.unary(ActivationKind::Clamp, op[0],
                    {limit("min_val"), limit("max_val")});
  Term low = makeInts(op[0].type, {}, op.ints("min_val"));
  Term high = makeInts(op[0].type, {}, op.ints("max_val"));
  return op.binary(BinaryKind::Min, op.binary(BinaryKind::Max, op[0], low),
                   high);
}

Term importMul(Op &op) {
  TUNE_TRY(op.expectZerosFrom(2, "the shift"));
  // Products of bytes or shorts are i32.
  Term lhs = buildCast(op.builder, op[0], op.node.result.type);
  return op.mul(lhs, buildCast(op.builder, op[1], op.node.result.type));
}

Term importNegate(Op &op) {
  TUNE_TRY(op.expectZerosFrom(1, "a zero point"));
  if (op[0].type != F32 && rt::elementSize(op[0].type) < 4)
    return makeError("the input has type ", rt::toString(op[0].type),
                     ", expected f32, i32 or i64");
  return op.math(MathKind::Neg, op[0]);
}

/// TOSA rounds where a cast layer truncates.
Term importCast(Op &op) {
  rt::ElementType to = op.node.result.type;
  bool rounds =
      op[0].type == F32 && to != F32 && to != Bool && !rt::isShortFloat(to);
  TUNE_ASSIGN(input, rounds ? op.math(MathKind::Round, op[0]) : op[0]);
  return buildCast(op.builder, input, to);
}

Term importArgMax(Op &op) {
  TUNE_ASSIGN(best, buildTopIndices(op.builder, op[0], op.axis(), 1, true));
  TUNE_ASSIGN(dropped, dropAxes(op.builder, best, {op.axis()}));
  return buildCast(op.builder, dropped, op.node.result.type);
}

Term importPad(Op &op) {
  Ints pads = toInts(op[1]), before, after;
  for (size_t i = 0; i < pads.size(); ++i)
    (i % 2 ? after : before).push_back(pads[i]);
  return buildPad(op.builder, op[0], before, after, PadKind::Constant, &op[2]);
}

Term importGather(Op &op) {
  const rt::Shape &shape = op[1].shape;
  if (shape[0] == 1) {
    TUNE_ASSIGN(indices, op.reshape(op[1], {shape[1]}));
    return buildGather(op.builder, op[0], indices, 1);
  }
  TUNE_ASSIGN(indices, op.reshape(op[1], {shape[0], shape[1], 1}));
  return buildGatherNd(op.builder, op[0], indices, 1);
}

Handler binary(BinaryKind kind) {
  return [=](Op &op) { return op.binary(kind, op[0], op[1]); };
}
Handler comparison(Comparison kind) {
  return [=](Op &op) { return buildCompare(op.builder, kind, op[0], op[1]); };
}
Handler math(MathKind kind) {
  return [=](Op &op) { return op.math(kind, op[0]); };
}
Handler activation(ActivationKind kind) {
  return [=](Op &op) { return op.unary(kind, op[0]); };
}
Handler reduction(ReduceKind kind) {
  return [=](Op &op) { return op.reduce(kind, op[0], {op.axis()}); };
}

const std::map<std::string_view, Handler> &handlers() {
  static const std::map<std::string_view, Handler> table = {
      {"abs", math(MathKind::Abs)},
      {"add", binary(BinaryKind::Add)},
      {"argmax", importArgMax},
      {"avg_pool2d", pooling(PoolKind::Average)},
      {"cast", importCast},
      {"ceil", math(MathKind::Ceil)},
      {"clamp", importClamp},
      {"concat",
       [](Op &op) {
         return buildConcat(op.builder, op.node.operands, op.axis());
       }},
      {"conv2d", importConv},
      {"conv3d", importConv},
      {"cos", math(MathKind::Cos)},
      {"depthwise_conv2d", importDepthwiseConv},
      {"equal", comparison(CompareKind::Equal)},
      {"erf", math(MathKind::Erf)},
      {"exp", math(MathKind::Exp)},
      {"floor", math(MathKind::Floor)},
      {"gather", importGather},
      {"greater", comparison(greater)},
      {"greater_equal", comparison(greaterEqual)},
      {"identity", [](Op &op) { return op[0]; }},
      {"intdiv", binary(BinaryKind::Div)},
      {"log", math(MathKind::Log)},
      {"logical_and", binary(BinaryKind::Min)},
      {"logical_not",
       [](Op &op) {
         return buildCompare(op.builder, CompareKind::Equal, op[0],
                             makeScalar(Bool, 0));
       }},
      {"logical_or", binary(BinaryKind::Max)},
      {"logical_xor", comparison(CompareKind::NotEqual)},
      {"matmul", importMatMul},
      {"max_pool2d", pooling(PoolKind::Max)},
      {"maximum", binary(BinaryKind::Max)},
      {"minimum", binary(BinaryKind::Min)},
      {"mul", importMul},
      {"negate", importNegate},
      {"pad", importPad},
      {"pow", binary(BinaryKind::Pow)},
      {"reciprocal", [](Op &op) { return op.div(makeScalar(1), op[0]); }},
      {"reduce_all", reduction(ReduceKind::Min)},
      {"reduce_any", reduction(ReduceKind::Max)},
      {"reduce_max", reduction(ReduceKind::Max)},
      {"reduce_min", reduction(ReduceKind::Min)},
      {"reduce_product", reduction(ReduceKind::Product)},
      {"reduce_sum", reduction(ReduceKind::Sum)},
      {"reshape", [](Op &op) { return op.reshape(op[0], op.shape()); }},
      {"resize", importResize},
      {"reverse",
       [](Op &op) { return reverseAxis(op.builder, op[0], op.axis()); }},
      {"rsqrt",
       [](Op &op) {
         return op.div(makeScalar(1), op.math(MathKind::Sqrt, op[0]));
       }},
      {"select", [](Op &op) { return op.select(op[0], op[1], op[2]); }},
      {"sigmoid", activation(ActivationKind::Sigmoid)},
      {"sin", math(MathKind::Sin)},
      {"slice",
       [](Op &op) {
         return buildSlice(op.builder, op[0], toInts(op[1]), op.shape(),
                           Ints(op.shape().size(), 1));
       }},
      {"sub", binary(BinaryKind::Sub)},
      {"tanh", activation(ActivationKind::Tanh)},
      {"tile",
       [](Op &op) { return buildTile(op.builder, op[0], toInts(op[1])); }},
      {"transpose",
       [](Op &op) { return op.transpose(op[0], op.ints("perms")); }},
      {"transpose_conv2d", importConv}};
  return table;
}

} // namespace

bool isSupported(std::string_view op) { return handlers().contains(op); }

Result<Value> importNode(GraphBuilder &builder, const Node &node) {
  Op op(builder, node);
  for (const Value &operand : node.operands)
    if (node.op != "cast" && rt::isShortFloat(operand.type))
      return makeError("an operand has type ", rt::toString(operand.type),
                       ", which only a cast may have");
  if (op.has("nan_mode", "IGNORE") && op[0].type == F32)
    return makeError("'nan_mode' is IGNORE, expected PROPAGATE");
  if (node.attributes.contains("axis") &&
      (op.axis() < 0 || op.axis() >= std::ssize(op[0].shape)))
    return makeError("'axis' is ", op.axis(), ", but the input has ",
                     op[0].shape.size(), " axes");
  TUNE_ASSIGN(result, op.named(handlers().at(node.op)(op)));
  if (result.shape.peek() != op.shape() || result.type != node.result.type)
    return makeError("the result is ", rt::formatShape(op.shape()), " of ",
                     rt::toString(node.result.type), ", expected ",
                     formatShape(result.shape), " of ",
                     rt::toString(result.type));
  return result;
}

} // namespace tune::tosa_import
