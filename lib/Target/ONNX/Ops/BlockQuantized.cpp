//===- BlockQuantized.cpp - ONNX Runtime's weights in blocks --------------===//
//
// They are imported as their real values. The layer notes which of our block
// formats holds them, and the quantizer finds their integers again.
//
//===----------------------------------------------------------------------===//

#include "OpTable.h"

#include "tune/Runtime/Blocks.h"
#include "tune/Target/Import/Indexing.h"

#include <cmath>

namespace tune::importer {
namespace {

struct Blocking {
  rt::Shape shape;
  size_t axis;
  int64_t blockSize;

  /// That of the scales and zero points.
  rt::Shape getBlockShape() const {
    rt::Shape blocks = shape;
    blocks[axis] = (shape[axis] + blockSize - 1) / blockSize;
    return blocks;
  }
};

struct BlockFormat {
  int64_t bits, blockSize;
};

Result<BlockFormat> readBlockFormat(Node &node, int64_t blockSize) {
  const BlockFormat format = {node.integer("bits", 4),
                              node.integer("block_size", blockSize)};
  if (format.bits != 2 && format.bits != 4 && format.bits != 8)
    return makeError("'bits' is ", format.bits, ", expected 2, 4 or 8");
  if (format.blockSize < 1 || format.blockSize > rt::maxElements)
    return makeError("'block_size' is ", format.blockSize,
                     ", expected a positive size");
  return format;
}

Status expectElements(const Value &value, int64_t count) {
  if (value.size() != count)
    return makeError("'", value.name, "' has shape ", formatShape(value.shape),
                     ", expected ", count, " elements");
  return {};
}

/// The elements of `stored`, which stands for a tensor of `shape`. Bytes hold
/// fields of `bits`, the first lowest, in rows that are padded to whole bytes
/// and to a multiple of `padding` fields.
Result<std::vector<float>> unpackFields(const Value &stored,
                                        const rt::Shape &shape, int64_t bits,
                                        int64_t padding = 1) {
  const int64_t count = countElements(shape), columns = shape.back();
  if (stored.type != rt::ElementType::U8) {
    TUNE_TRY(expectElements(stored, count));
    if (stored.type == rt::ElementType::F32)
      return std::vector<float>(stored.values<float>().begin(),
                                stored.values<float>().end());
    if (stored.type != rt::ElementType::I16)
      return makeError("'", stored.name, "' has type ",
                       rt::toString(stored.type), ", which is not supported");
    return std::vector<float>(stored.values<int16_t>().begin(),
                              stored.values<int16_t>().end());
  }
  const int64_t rowBytes =
      ((columns + padding - 1) / padding * padding * bits + 7) / 8;
  TUNE_TRY(expectElements(stored, count / columns * rowBytes));
  std::vector<float> fields(count);
  const uint8_t *row = stored.values<uint8_t>().data();
  for (int64_t at = 0; at < count; at += columns, row += rowBytes)
    for (int64_t i = 0; i < columns; ++i)
      fields[at + i] = static_cast<float>(row[i * bits / 8] >> (i * bits % 8) &
                                          ((1 << bits) - 1));
  return fields;
}

struct RealWeights {
  Value values;
  /// Of the narrowest of our blocks that hold them, or 0.
  int64_t blockBits = 0;
};

/// The inputs from `first` on are the scales and, optionally, the zero points.
Result<RealWeights> widenFields(Node &node, size_t first,
                                std::vector<float> fields,
                                const Blocking &layout, int64_t bits,
                                float usualZero) {
  const rt::Shape &shape = layout.shape, blocks = layout.getBlockShape();
  TUNE_ASSIGN(given, node.floatsInput(first));
  TUNE_ASSIGN(scales, unpackFields(given, blocks, bits));
  std::vector<float> zeros(scales.size(), usualZero);
  if (node.optionalInput(first + 1)) {
    TUNE_ASSIGN(stored, node.constantInput(first + 1));
    TUNE_ASSIGN(read, unpackFields(stored, blocks, bits));
    zeros = std::move(read);
  }

  const int64_t depth = shape[layout.axis],
                inner =
                    countElements(shape, static_cast<int64_t>(layout.axis) + 1,
                                  std::ssize(shape));
  float lowest = 0, highest = 0, *field = fields.data();
  for (size_t row = 0; row < scales.size(); row += blocks[layout.axis] * inner)
    for (int64_t along = 0; along < depth; ++along) {
      const size_t start = row + along / layout.blockSize * inner;
      for (size_t block = start; block < start + inner; ++block, ++field) {
        const float steps = *field - zeros[block];
        lowest = std::min(lowest, steps);
        highest = std::max(highest, steps);
        *field = steps * scales[block];
      }
    }

  RealWeights weights{makeFloats(shape, std::move(fields))};
  if (shape.size() != 2 || layout.axis != 1 || depth % rt::blockLength != 0 ||
      layout.blockSize % rt::blockLength != 0 ||
      !std::ranges::all_of(zeros, [](float x) { return x == std::trunc(x); }) ||
      !std::ranges::all_of(scales, [](float x) { return std::isfinite(x); }))
    return weights;
  for (int width : {8, 6, 5, 4})
    if (const auto half = static_cast<float>(1 << (width - 1));
        lowest >= -half && highest < half)
      weights.blockBits = width;
  return weights;
}

Result<Value> importMatMulNBits(Node &node, GraphBuilder &builder) {
  enum : uint8_t { Input, Fields, Scales, GroupIndices = 4, Bias };
  // It lets a runtime round the input. A layer's precision decides that here.
  node.ignore("accuracy_level");
  if (node.optionalInput(GroupIndices) || node.flag("weight_prepacked"))
    return makeError("'g_idx' and 'weight_prepacked' are not supported");
  TUNE_ASSIGN(format, readBlockFormat(node, 0));
  const rt::Shape shape = {node.integer("N", 0), node.integer("K", 0)};
  if (!rt::isValidShape(shape))
    return makeError("'N' and 'K' are ", formatInts(shape),
                     ", expected the sizes of a matrix");
  TUNE_ASSIGN(stored, node.constantInput(Fields));
  if (stored.type != rt::ElementType::U8)
    return makeError("'", stored.name, "' has type ", rt::toString(stored.type),
                     ", expected u8");
  TUNE_ASSIGN(fields,
              unpackFields(stored, shape, format.bits, format.blockSize));
  TUNE_ASSIGN(weights, widenFields(node, Scales, std::move(fields),
                                   {shape, 1, format.blockSize}, format.bits,
                                   static_cast<float>(1 << (format.bits - 1))));
  TUNE_ASSIGN(result,
              builder.layer(op::MatMul(), {&node.input(Input), &weights.values,
                                           node.optionalInput(Bias)}));
  builder.noteBlocks(weights.blockBits);
  return result;
}

Result<Value> importGatherBlockQuantized(Node &node, GraphBuilder &builder) {
  enum : uint8_t { Fields, Indices, Scales };
  TUNE_ASSIGN(format, readBlockFormat(node, 128));
  TUNE_ASSIGN(stored, node.constantInput(Fields));
  const bool isPacked = stored.type == rt::ElementType::U8;
  if (stored.shape.empty() || stored.isEmpty() ||
      (!isPacked && stored.type != rt::ElementType::I16))
    return makeError("'", stored.name, "' is no table of u8 or 4-bit integers");
  rt::Shape shape = stored.shape;
  shape.back() *= isPacked ? 8 / format.bits : 1;
  TUNE_TRY(checkHostShape(shape));
  TUNE_ASSIGN(axis,
              normalizeAxis(node.integer("gather_axis", 0), shape.size()));
  TUNE_ASSIGN(blockAxis,
              normalizeAxis(node.integer("quantize_axis", 1), shape.size()));
  TUNE_ASSIGN(fields, unpackFields(stored, shape, format.bits));
  TUNE_ASSIGN(
      table,
      widenFields(node, Scales, std::move(fields),
                  {shape, static_cast<size_t>(blockAxis), format.blockSize},
                  format.bits,
                  isPacked ? static_cast<float>(1 << (format.bits - 1)) : 0));
  TUNE_ASSIGN(result,
              buildGather(builder, table.values, node.input(Indices), axis));
  builder.noteBlocks(axis == 0 ? table.blockBits : 0);
  return result;
}

} // namespace

void addBlockQuantizedOps(OpTable &table) {
  table["com.microsoft.MatMulNBits"] = {3, importMatMulNBits, oldestOpset,
                                        "No `g_idx` or prepacked weights"};
  OpHandler &gather = table["com.microsoft.GatherBlockQuantized"];
  gather = {3, importGatherBlockQuantized, oldestOpset,
            "Integers only; an index out of range is an error"};
  gather.takesNibbles = true;
}

} // namespace tune::importer
