//===- Axes.cpp - Ops that combine values along axes ----------------------===//

#include "Exporter.h"

#include "tune/Tuning/Plan/ExportTarget.h"

#include <algorithm>

namespace tune::exporter {
namespace {

Placed translate(Exporter &e, const op::Pool &op) {
  Ints window = op.window;
  Ints strides = op.strides;
  // Runtimes refuse a pad as wide as the window, even if no window reaches it.
  Ints pads = tuning::findReachedPads(e.operand(0).shape, e.result().shape,
                                      window, strides, op.pads);
  Ints counted = op.countedPads;
  for (size_t side = 0; side < pads.size(); ++side)
    counted[side] = std::min(counted[side], pads[side]);

  ValueId input = e.read(0, toChannelsFirst);
  NodeAttributes attributes = {{"kernel_shape", window}, {"strides", strides}};
  bool isMax = op.kind == PoolKind::Max;
  if (!isMax && counted == pads) {
    attributes["count_include_pad"] = int64_t{1};
  } else if (!isMax && counted != Ints(4)) {
    input =
        e.out.add("Pad", {input, e.out.list({0, 0, counted[0], counted[1], 0, 0,
                                             counted[2], counted[3]})});
    for (size_t side = 0; side < pads.size(); ++side)
      pads[side] -= counted[side];
  }
  attributes["pads"] = pads;
  return {e.out.add(isMax ? "MaxPool" : "AveragePool", {input}, attributes),
          toChannelsFirst};
}

Placed translate(Exporter &e, const op::Reduce &op) {

  Permutation layout = e.layoutOf(0);
  Ints axes = permute(invert(layout), op.axes);
  std::ranges::sort(axes);
  ValueId value = e.readWide(0, layout);
  if (op.kind == ReduceKind::Mean && layout.size() == 4 && axes == Ints{2, 3})
    value = e.out.add("GlobalAveragePool", {value});
  else
    value = e.out.reduce(op.kind == ReduceKind::Product
                             ? "ReduceProd"
                             : "Reduce" + capitalize(toString(op.kind)),
                         value, axes);
  return {e.narrow(value), layout};
}

Placed translate(Exporter &e, const op::CumSum &op) {
  Permutation layout = e.layoutOf(0);
  int64_t axis = invert(layout)[op.axis];
  ValueId sums =
      e.out.add("CumSum", {e.readWide(0, layout),
                           e.out.integers(rt::ElementType::I64, {}, {axis})});
  return {e.narrow(sums), layout};
}

Placed translate(Exporter &e, const op::Scatter &op) {
  const Permutation layout = plainLayout(e.result().shape.size());
  const ValueId indices =
      e.out.add("Expand", {e.read(1), e.out.list(e.operand(2).shape)});
  const std::string reduction(
      op.kind == ScatterKind::Replace ? "none" : toString(op.kind));
  return {e.narrow(
              e.out.add("ScatterElements",
                        {e.readWide(0, layout), indices, e.readWide(2, layout)},
                        {{"axis", op.axis}, {"reduction", reduction}})),
          layout};
}

Placed translate(Exporter &e, const op::Softmax &) {
  Permutation layout = e.layoutOf(0);
  return {e.out.add("Softmax", {e.read(0, layout)},
                    {{"axis", invert(layout).back()}}),
          layout};
}

Placed translate(Exporter &e, const op::Norm &op) {
  const rt::Shape &shape = e.result().shape;
  float epsilon = op.epsilon;
  ValueId value = e.read(0);
  if (op.kind == NormKind::Layer) {
    std::vector<ValueId> operands = {
        value, e.has(1) ? e.read(1)
                        : e.out.floats({shape.back()},
                                       std::vector<float>(shape.back(), 1))};
    if (e.has(2))
      operands.push_back(e.read(2));
    return {e.out.add("LayerNormalization", operands, {{"epsilon", epsilon}}),
            plainLayout(shape.size())};
  }
  ValueId squares = e.out.add("Pow", {value, e.out.scalar(2)});
  ValueId mean = e.out.reduce("ReduceMean", squares, {-1});
  ValueId root =
      e.out.add("Sqrt", {e.out.add("Add", {mean, e.out.scalar(epsilon)})});
  value = e.out.add("Div", {value, root});
  if (e.has(1))
    value = e.out.add("Mul", {value, e.read(1)});
  if (e.has(2))
    value = e.out.add("Add", {value, e.read(2)});
  return {value, plainLayout(shape.size())};
}

Placed translate(Exporter &e, const op::TopK &op) {
  Permutation layout = e.layoutOf(0);
  const int64_t axis = invert(layout).back();
  ValueId indices =
      e.out.add("TopK", {e.readWide(0, layout), e.out.list(op.k)},
                {{"axis", axis}, {"largest", op.largest}}, /*outputCount=*/2);
  if (e.layer().outputs.size() > 1)
    e.setFurther(1, {e.out.add("GatherElements", {e.read(0, layout), indices},
                               {{"axis", axis}}),
                     layout});
  return {indices, layout};
}

Placed translate(Exporter &e, const op::Interpolate &op) {
  Permutation layout = e.layoutOf(0);
  int64_t axis = invert(layout)[op.axis];
  ValueId taps =
      e.out.add("Gather", {e.read(0, layout), e.read(1)}, {{"axis", axis}});
  rt::Shape spread = e.operand(2).shape;
  spread.resize(layout.size() - axis + 1, 1);
  ValueId terms = e.out.add("Mul", {taps, e.out.reshape(e.read(2), spread)});
  return {e.out.add("ReduceSum", {terms, e.out.list({axis + 1})},
                    {{"keepdims", int64_t{0}}}),
          layout};
}

} // namespace

Placed translateAxes(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Axes, Placed>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::exporter
