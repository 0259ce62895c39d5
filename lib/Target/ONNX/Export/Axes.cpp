//===- Axes.cpp - Ops that combine values along axes ----------------------===//

#include "Exporter.h"

#include <algorithm>

namespace tune::exporter {
namespace {

Placed pool(Exporter &e) {
  Ints window = e.attribute<Ints>("window");
  Ints strides = e.attribute<Ints>("strides", {1, 1});
  Ints pads = e.attribute<Ints>("pads", {0, 0, 0, 0});
  Ints counted = e.attribute<Ints>("counted_pads", {0, 0, 0, 0});
  // Runtimes refuse a pad as wide as the window, even if no window reaches it.
  for (size_t axis : {0, 1}) {
    int64_t reached = (e.result().shape[axis + 1] - 1) * strides[axis] +
                      window[axis] - pads[axis] - e.operand(0).shape[axis + 1];
    pads[axis + 2] = std::clamp<int64_t>(reached, 0, pads[axis + 2]);
    counted[axis + 2] = std::min(counted[axis + 2], pads[axis + 2]);
  }

  ValueId input = e.read(0, toChannelsFirst);
  NodeAttributes attributes = {{"kernel_shape", window}, {"strides", strides}};
  bool isMax = e.kind() == "max";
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

Placed reduce(Exporter &e) {
  static const std::map<std::string, std::string> ops = {
      {"mean", "ReduceMean"},
      {"sum", "ReduceSum"},
      {"max", "ReduceMax"},
      {"min", "ReduceMin"},
      {"product", "ReduceProd"}};
  Permutation layout = e.layoutOf(0);
  Ints axes = permute(invert(layout), e.attribute<Ints>("axes"));
  std::ranges::sort(axes);
  ValueId value = e.readWide(0, layout);
  if (e.kind() == "mean" && layout.size() == 4 && axes == Ints{2, 3})
    value = e.out.add("GlobalAveragePool", {value});
  else
    value = e.out.reduce(ops.at(e.kind()), value, axes);
  return {e.narrow(value), layout};
}

Placed cumsum(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  int64_t axis = invert(layout)[e.attribute<Ints>("axis")[0]];
  ValueId sums =
      e.out.add("CumSum", {e.readWide(0, layout),
                           e.out.integers(rt::ElementType::I64, {}, {axis})});
  return {e.narrow(sums), layout};
}

Placed softmax(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  return {e.out.add("Softmax", {e.read(0, layout)},
                    {{"axis", invert(layout).back()}}),
          layout};
}

Placed norm(Exporter &e) {
  const rt::Shape &shape = e.result().shape;
  float epsilon = e.attribute<std::vector<float>>("epsilon")[0];
  ValueId value = e.read(0);
  if (e.kind() == "layer") {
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

Placed topK(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  return {e.out.add("TopK",
                    {e.readWide(0, layout), e.out.list(e.attribute<Ints>("k"))},
                    {{"axis", invert(layout).back()},
                     {"largest", e.attribute<Ints>("largest", {1})[0]}},
                    /*outputCount=*/2),
          layout};
}

Placed interpolate(Exporter &e) {
  Permutation layout = e.layoutOf(0);
  int64_t axis = invert(layout)[e.attribute<Ints>("axis")[0]];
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

void addAxisOps(Translators &translators) {
  translators.insert({{"pool", pool},
                      {"reduce", reduce},
                      {"cumsum", cumsum},
                      {"softmax", softmax},
                      {"norm", norm},
                      {"top_k", topK},
                      {"interpolate", interpolate}});
}

} // namespace tune::exporter
