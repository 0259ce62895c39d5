//===- Movement.cpp - Ops that move data, in plain loops ------------------===//

#include "Routines/Indices.h"
#include "Routines/Reference/Reference.h"

#include <algorithm>

#include "tune/Runtime/Blocks.h"

namespace tune::rt::reference {
namespace {

/// Each element comes from the input's position `source(space, its own)`.
template <typename Source>
Procedure moveFrom(const Site &site, Source source) {
  return forEachElement(site, [=, input = Reader(site, 0),
                               shape = site.result().shape](
                                  const Workspace &space, int64_t index) {
    return input.address(
        space, indexOf(source(space, positionOf(index, shape)), input.shape));
  });
}

Procedure make(const Site &site, const op::Reshape &) {
  return forEachElement(
      site, [input = Reader(site, 0)](const Workspace &space, int64_t index) {
        return input.address(space, index);
      });
}

Procedure make(const Site &site, const op::Transpose &op) {
  auto permutation = op.permutation;
  return moveFrom(site, [=](const Workspace &, const Position &to) {
    Position from = {};
    for (size_t axis = 0; axis < permutation.size(); ++axis)
      from[permutation[axis]] = to[axis];
    return from;
  });
}

Procedure make(const Site &site, const op::Slice &slice) {
  return moveFrom(site, [=](const Workspace &, Position position) {
    for (size_t axis = 0; axis < slice.sizes.size(); ++axis)
      position[axis] = slice.starts[axis] + position[axis] * slice.steps[axis];
    return position;
  });
}

/// The position that stands in for `at`, which may lie outside 0 to `size`.
int64_t foldInto(PadKind kind, int64_t at, int64_t size) {
  if (kind == PadKind::Edge || size == 1)
    return std::clamp<int64_t>(at, 0, size - 1);
  int64_t period = kind == PadKind::Wrap ? size : 2 * size - 2;
  at = (at % period + period) % period;
  return at < size ? at : period - at;
}

Procedure make(const Site &site, const op::Pad &pad) {
  Reader input(site, 0);
  int64_t filler = storedBits(pad.value, site.result());
  Shape shape = site.result().shape;
  return forEachElement(
      site, [=](const Workspace &space, int64_t index) -> const void * {
        Position position = positionOf(index, shape);
        for (size_t axis = 0; axis < shape.size(); ++axis) {
          int64_t at = position[axis] - pad.before[axis],
                  size = input.shape[axis];
          if (pad.kind == PadKind::Constant && (at < 0 || at >= size))
            return &filler;
          position[axis] = foldInto(pad.kind, at, size);
        }
        return input.address(space, indexOf(position, input.shape));
      });
}

Procedure make(const Site &site, const op::Concat &) {
  Writer write(site);
  int64_t axis = *site.layer().op.axis();
  std::vector<std::pair<Reader, float>> inputs;
  inputs.reserve(site.layer().inputs.size());
  for (size_t i = 0; i < site.layer().inputs.size(); ++i)
    inputs.emplace_back(Reader(site, i), multiplierOf(site, i));
  return {[=, copies = site.isFloat()](const Workspace &space) {
    int64_t offset = 0;
    for (const auto &[input, multiplier] : inputs) {
      for (int64_t i = 0, count = elementCount(input.shape); i < count; ++i) {
        Position position = positionOf(i, input.shape);
        position[axis] += offset;
        int64_t index = indexOf(position, write.shape);
        if (copies)
          write.copy(space, index, input.address(space, i));
        else
          write(space, index, static_cast<float>(input(space, i)) * multiplier);
      }
      offset += input.shape[axis];
    }
  }};
}

Procedure make(const Site &site,
               const OneOf<op::Gather, op::GatherElements> auto &) {
  Shape from = site.operand(0).shape, indexShape = site.operand(1).shape;
  int64_t axis = *site.layer().op.axis();
  Indices indices(site, from[axis]);
  bool byElement = site.layer().op.is(OpKind::GatherElements);
  Procedure move =
      moveFrom(site, [=](const Workspace &space, const Position &to) {
        Position source = to, place = to;
        if (!byElement) {
          std::copy_n(to.begin() + axis, indexShape.size(), place.begin());
          std::copy_n(to.begin() + axis + indexShape.size(),
                      from.size() - axis - 1, source.begin() + axis + 1);
        }
        source[axis] = indices.at(space, indexOf(place, indexShape));
        return source;
      });
  if (const int64_t bits = site.layer().op.weightBits())
    move = forEachElement(
        site, [=, table = Reader(site, 0), width = countWeights(from[1], bits)](
                  const Workspace &space, int64_t index) {
          const WeightBlock block = WeightBlock::read(
              space.tensor<uint8_t>(table.id) +
                  indices.at(space, index / width) * from[1] +
                  index % width / blockLength * WeightBlock::bytes(bits),
              bits);
          return static_cast<float>(block.steps[index % blockLength]) *
                 widenBF16(block.scale);
        });
  else if (site.precision().scalesRows())
    move = forEachElement(site, [=, table = Reader(site, 0),
                                 &scales =
                                     site.tables->at(site.layer().inputs[0])](
                                    const Workspace &space, int64_t index) {
      int64_t row = indices.at(space, index / from[1]);
      return static_cast<float>(table(space, row * from[1] + index % from[1])) *
             scales.scale(row);
    });
  return {[=](const Workspace &space) {
    if (indices.check(space))
      move.run(space);
  }};
}

} // namespace

Procedure makeMovement(const Site &site) {
  return site.layer().op.visitIn<OpFamily::Movement, Procedure>(
      [&](const auto &op) { return make(site, op); });
}

} // namespace tune::rt::reference
