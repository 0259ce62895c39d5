//===- Movement.cpp - Ops that move data ----------------------------------===//

#include "Exporter.h"

#include <algorithm>

namespace tune::exporter {
namespace {

int64_t axisIn(const Exporter &e, const Permutation &layout) {
  return invert(layout)[*e.layer().op.axis()];
}

Placed translate(Exporter &e, const op::Reshape &) {
  Permutation layout = e.layoutOf(0);
  ValueId input = movesOnlyUnitAxes(e.operand(0).shape, layout)
                      ? e.read(0, layout)
                      : e.read(0);
  return {e.out.reshape(input, e.result().shape),
          plainLayout(e.result().shape.size())};
}

Placed translate(Exporter &e, const op::Transpose &op) {
  Permutation layout = e.layoutOf(0);
  return {e.read(0, layout), permute(invert(op.permutation), layout)};
}

Placed translate(Exporter &e, const op::Slice &op) {
  Permutation layout = e.layoutOf(0);
  Ints starts, ends, axes, steps;
  bool repeats = false;
  for (int64_t place = 0; place < std::ssize(layout); ++place) {
    int64_t axis = layout[place];
    int64_t start = op.starts[axis];
    int64_t size = op.sizes[axis];
    int64_t step = op.steps[axis];
    if (step == 0 || size == 1) {
      repeats = repeats || size > 1;
      size = step = 1;
    }
    if (step == 1 && size == e.operand(0).shape[axis])
      continue;
    int64_t end = start + size * step;
    starts.push_back(start);
    // A negative end would count from the back.
    ends.push_back(end < 0 ? INT64_MIN : end);
    axes.push_back(place);
    steps.push_back(step);
  }
  ValueId value = e.read(0, layout);
  if (!axes.empty())
    value = e.out.add("Slice", {value, e.out.list(starts), e.out.list(ends),
                                e.out.list(axes), e.out.list(steps)});
  if (repeats)
    value = e.out.add("Expand",
                      {value, e.out.list(permute(e.result().shape, layout))});
  return {value, layout};
}

Placed translate(Exporter &e, const op::Pad &op) {
  Permutation layout = e.layoutOf(0);
  rt::Shape shape = permute(e.operand(0).shape, layout);
  Ints before = permute(Ints(op.before), layout);
  Ints after = permute(Ints(op.after), layout);
  const PadKind kind = op.kind;
  ValueId value = e.readWide(0, layout);
  // In this opset, Pad cannot wrap, nor reflect more than once.
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    int64_t widest = std::max(before[axis], after[axis]);
    if (!(kind == PadKind::Wrap && widest > 0) &&
        !(kind == PadKind::Reflect && widest >= shape[axis]))
      continue;
    Ints positions =
        listPaddedPositions(kind, shape[axis], before[axis], after[axis]);
    value =
        e.out.add("Gather", {value, e.out.list(positions)}, {{"axis", axis}});
    before[axis] = after[axis] = 0;
  }

  Ints pads = before;
  pads.insert(pads.end(), after.begin(), after.end());
  if (pads == Ints(pads.size()))
    return {e.narrow(value), layout};
  std::vector<ValueId> operands = {value, e.out.list(pads)};
  if (float fill = op.value; fill != 0 && kind == PadKind::Constant) {
    rt::ElementType type = e.result().type;
    operands.push_back(e.out.scalar(fill));
    if (!rt::isReal(type))
      operands.back() = e.out.cast(operands.back(), type == rt::ElementType::I64
                                                        ? type
                                                        : rt::ElementType::I32);
  }
  return {e.narrow(e.out.add("Pad", operands,
                             {{"mode", std::string(toString(kind))}})),
          layout};
}

Placed translate(Exporter &e, const op::Concat &) {
  Permutation layout = e.commonLayout();
  std::vector<ValueId> parts(e.layer().inputs.size());
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = e.read(i, layout);
  return {e.out.add("Concat", parts, {{"axis", axisIn(e, layout)}}), layout};
}

/// Looks up before it dequantizes, or each run would dequantize the whole
/// table.
ValueId lookUpRows(Exporter &e) {
  const rt::Tensor &table = e.operand(0);
  std::vector<float> scales = table.quantization.scales;
  scales.resize(table.shape[0], scales[0]);
  ValueId rows =
      e.out.cast(e.out.add("Gather", {e.out.constant(table), e.read(1)}),
                 rt::ElementType::F32);
  if (int32_t zeroPoint = table.quantization.zeroPoint)
    rows = e.out.add("Sub", {rows, e.out.scalar(zeroPoint)});
  return e.out.add(
      "Mul",
      {rows, e.out.add("Gather", {e.out.floats({table.shape[0], 1}, scales),
                                  e.read(1)})});
}

Placed translate(Exporter &e, const op::Gather &) {
  if (infoOf(e.layer().precision).scalesRows())
    return {lookUpRows(e), plainLayout(e.result().shape.size())};
  bool keepsRank = e.operand(1).shape.size() == 1;
  Permutation layout =
      keepsRank ? e.layoutOf(0) : plainLayout(e.operand(0).shape.size());
  return {e.out.add("Gather", {e.read(0, layout), e.read(1)},
                    {{"axis", axisIn(e, layout)}}),
          keepsRank ? layout : plainLayout(e.result().shape.size())};
}

Placed translate(Exporter &e, const op::GatherElements &) {
  Permutation layout = e.layoutOf(0);
  return {e.out.add("GatherElements", {e.read(0, layout), e.read(1, layout)},
                    {{"axis", axisIn(e, layout)}}),
          layout};
}

} // namespace

Placed translateMovement(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Movement, Placed>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::exporter
