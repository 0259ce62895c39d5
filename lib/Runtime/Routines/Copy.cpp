//===- Copy.cpp - Slice, transpose, pad and concat as strided copies ------===//

#include "OpAttributes.h"
#include "Routines/Kernels.h"
#include "Routines/Requantize.h"
#include "Routines/Split.h"

#include <bit>
#include <cstring>

namespace tune::rt {
namespace {

std::vector<int64_t> stridesOf(const Shape &shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// A box of elements, and where it lies in an operand and in the result.
struct Box {
  struct Axis {
    int64_t size, fromStride, toStride;
  };

  /// Axes that follow on in both tensors become one.
  Box(TensorId source, const Shape &sizes,
      const std::vector<int64_t> &fromStrides,
      const std::vector<int64_t> &toStrides)
      : source(source) {
    for (size_t i = sizes.size(); i-- > 0;) {
      if (sizes[i] == 1)
        continue;
      if (!axes.empty() &&
          fromStrides[i] == axes.back().size * axes.back().fromStride &&
          toStrides[i] == axes.back().size * axes.back().toStride)
        axes.back().size *= sizes[i];
      else
        axes.push_back({sizes[i], fromStrides[i], toStrides[i]});
    }
    axes.resize(std::max<size_t>(axes.size(), 1), {1, 1, 1});
  }

  TensorId source;
  int64_t fromOffset = 0, toOffset = 0;
  /// Innermost first.
  std::vector<Axis> axes;
  /// For an input of a concat whose scale or type is not the result's.
  std::optional<ElementwiseArgs> rescaling;
};

template <typename T>
void copyLine(const char *from, char *to, Box::Axis axis) {
  if (axis.fromStride == 1 && axis.toStride == 1) {
    std::memcpy(to, from, axis.size * sizeof(T));
    return;
  }
  for (int64_t i = 0; i < axis.size; ++i)
    reinterpret_cast<T *>(to)[i * axis.toStride] =
        reinterpret_cast<const T *>(from)[i * axis.fromStride];
}

class CopyStep final : public Step {
public:
  CopyStep(const Site &site, const Parameters &parameters)
      : output(site.layer().outputs[0]), count(site.result().size()),
        fromBytes(elementSize(site.operand(0).type)),
        toBytes(elementSize(site.result().type)),
        threads(threadsFor(site, parameters)),
        line(toBytes == 1   ? copyLine<uint8_t>
             : toBytes == 2 ? copyLine<uint16_t>
             : toBytes == 4 ? copyLine<uint32_t>
                            : copyLine<uint64_t>),
        elementwise(kernelsFor(site.target.isa).elementwise) {
    if (site.layer().op == "concat")
      planConcat(site);
    else if (site.layer().op == "pad")
      planPad(site);
    else
      planReordering(site);
  }

  void run(const Workspace &workspace) const override {
    char *to = workspace.tensor<char>(output);
    if (filler)
      line(reinterpret_cast<const char *>(&*filler), to, {count, 0, 1});
    workspace.pool.run(threads, [&](int part) {
      for (const Box &box : boxes) {
        Box::Axis outer = box.axes.back();
        Share share(outer.size, part, threads);
        int64_t from = box.fromOffset + share.begin * outer.fromStride;
        int64_t at = box.toOffset + share.begin * outer.toStride;
        outer.size = share.size();
        if (outer.size > 0)
          copy(box, box.axes.size() - 1, outer,
               workspace.tensor<char>(box.source) + from * fromBytes,
               to + at * toBytes);
      }
    });
  }

private:
  void planReordering(const Site &site) {
    const Shape &shape = site.result().shape;
    const std::vector<int64_t> source = stridesOf(site.operand(0).shape);
    std::vector<int64_t> strides = source;
    int64_t offset = 0;
    if (site.layer().op == "slice") {
      Slice slice = *readSlice(site.operand(0).shape, site.layer().attributes);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        offset += slice.starts[axis] * source[axis];
        strides[axis] *= slice.steps[axis];
      }
    } else {
      auto permutation = *readIntegers(site.layer().attributes, "permutation");
      for (size_t axis = 0; axis < shape.size(); ++axis)
        strides[axis] = source[permutation[axis]];
    }
    boxes.emplace_back(site.layer().inputs[0], shape, strides, stridesOf(shape))
        .fromOffset = offset;
  }

  void planPad(const Site &site) {
    const Shape &shape = site.operand(0).shape;
    Pad pad = *readPad(shape.size(), site.layer().attributes);
    std::vector<int64_t> strides = stridesOf(site.result().shape);
    Box &box = boxes.emplace_back(site.layer().inputs[0], shape,
                                  stridesOf(shape), strides);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      box.toOffset += pad.before[axis] * strides[axis];
    filler = std::bit_cast<Element>(storedBits(pad.value, site.result()));
  }

  void planConcat(const Site &site) {
    const Tensor &result = site.result();
    int64_t axis = *readAxis(site.layer().attributes, result.shape), offset = 0;
    std::vector<int64_t> strides = stridesOf(result.shape);
    for (TensorId id : site.layer().inputs) {
      const Tensor &input = site.graph.tensors[id];
      Box &box =
          boxes.emplace_back(id, input.shape, stridesOf(input.shape), strides);
      box.toOffset = offset;
      offset += input.shape[axis] * strides[axis];
      if (input.quantization != result.quantization)
        box.rescaling = {
            .kind = ElementwiseArgs::Scale,
            .reads = elementOf(input),
            .a = {.rowStride = 1,
                  .zeroPoint = input.quantization.zeroPoint,
                  .multiplier = multiplierFor(stepOf(input), result)},
            .stage = outputStageOf(site)};
    }
  }

  /// `axis` stands in for the box's own at `level`.
  void copy(const Box &box, size_t level, Box::Axis axis, const char *from,
            char *to) const {
    if (level > 0) {
      for (int64_t i = 0; i < axis.size; ++i)
        copy(box, level - 1, box.axes[level - 1],
             from + i * axis.fromStride * fromBytes,
             to + i * axis.toStride * toBytes);
    } else if (box.rescaling) {
      // A concat reads its inputs in order, but may write one element to a row.
      ElementwiseArgs args = *box.rescaling;
      args.rows = axis.toStride == 1 ? 1 : axis.size;
      args.columns = axis.size / args.rows;
      args.a.data = from;
      args.output = to;
      args.outputStride = axis.toStride;
      elementwise(args);
    } else {
      line(from, to, axis);
    }
  }

  /// One element of any type.
  struct alignas(int64_t) Element {
    char bytes[sizeof(int64_t)];
  };

  TensorId output;
  int64_t count, fromBytes, toBytes;
  int threads;
  void (*line)(const char *, char *, Box::Axis);
  void (*elementwise)(const ElementwiseArgs &);
  std::vector<Box> boxes;
  /// What a pad first fills the result with.
  std::optional<Element> filler;
};

bool applies(const Site &site) {
  const Layer &layer = site.layer();
  if (layer.op == "pad")
    return layer.attributes.at("kind") == Attribute("constant");
  return layer.op == "slice" || layer.op == "transpose" || layer.op == "concat";
}

} // namespace

const Variant copyVariant = {.name = "strided",
                             .applies = applies,
                             .create = createAs<CopyStep>,
                             .candidates = splitsAlone};

} // namespace tune::rt
