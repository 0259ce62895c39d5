//===- Images.cpp - Resizing images, and moving their blocks --------------===//

#include "OpTable.h"

#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Resize.h"
#include "tune/Target/Import/SizeValues.h"

#include "tune/Dialect/Tune/Layout.h"

#include <algorithm>
#include <cmath>

namespace tune::tflite {
namespace {

using namespace importer;

Result<Shape> readNewSize(const Operation &op) {
  TUNE_TRY(expectRank(op.input(0), 4));
  TUNE_ASSIGN(size,
              op.readSizesInput(
                  1, std::max<int64_t>(op.input(0).shape[1].peek(), 2) + 1));
  if (size.size() != 2 || std::ranges::min(size.peek()) < 1)
    return makeError("the new size is ", formatInts(size),
                     ", expected a positive height and width");
  TUNE_TRY(checkFoldedShape(size));
  return size;
}

Term importBilinear(Operation &op) {
  const auto &options = op.options<schema::ResizeBilinearOptions>();
  if (options.align_corners() && options.half_pixel_centers())
    return makeError("both 'align_corners' and 'half_pixel_centers' are set, "
                     "expected at most one");
  TUNE_ASSIGN(size, readNewSize(op));
  using enum ResizeOptions::Coordinates;
  return buildResize(op.builder, op.input(0), {{1, size[0]}, {2, size[1]}},
                     {.filter = ResizeOptions::Filter::Linear,
                      .coordinates = options.align_corners() ? AlignCorners
                                     : options.half_pixel_centers()
                                         ? HalfPixel
                                         : Asymmetric});
}

/// LiteRT multiplies by an f32 step where buildResize divides by a scale, and
/// the two pick different pixels at some borders between them.
Term importNearest(Operation &op) {
  const auto &options = op.options<schema::ResizeNearestNeighborOptions>();
  TUNE_ASSIGN(size, readNewSize(op));
  float offset = options.half_pixel_centers() ? 0.5F : 0;
  Term image = op.input(0);
  for (int64_t axis : {2, 1}) {
    using enum rt::ElementType;
    const Dim from = op.input(0).shape[axis];
    const Dim &to = size[axis - 1];
    const Dim ends = options.align_corners() ? minOf(to - 1, 1) : Dim(0);
    Term sources = op.mul(
        op.add(op.cast(buildCount(op.builder, to), F32), makeScalar(offset)),
        op.div(op.size(from - ends, F32), op.size(to - ends, F32)));
    if (options.align_corners())
      sources = op.add(op.cast(sources, F64), makeScalar(0.5F));
    TUNE_ASSIGN(indices, op.binary(BinaryKind::Min, op.cast(sources, I32),
                                   op.size(from - 1, I32)));
    if (indices.isComputed() || !from.is(to) || toInts(indices) != countUp(to))
      image = op.apply(op::Gather{axis}, {image, indices});
  }
  return image;
}

Term importDepthToSpace(Operation &op) {
  int64_t size = op.options<schema::DepthToSpaceOptions>().block_size();
  return buildDepthToSpace(op.builder, op.input(0),
                           {.size = size, .channelsLast = true});
}

Term importSpaceToDepth(Operation &op) {
  int64_t size = op.options<schema::SpaceToDepthOptions>().block_size();
  return buildSpaceToDepth(op.builder, op.input(0),
                           {.size = size, .channelsLast = true});
}

/// The operands of the ops that move blocks between space and batch.
struct Blocks {
  Ints sizes;
  /// Pads or crops, for all axes.
  Shape before = {0}, after = {0};
  /// From [batch, (blocks, block size) for each axis, channels] to
  /// [block sizes, batch, blocks, channels].
  Ints toBatch;
};

Result<Blocks> readBlocks(const Operation &op) {
  TUNE_ASSIGN(sizes, op.intsInput(1));
  TUNE_ASSIGN(margins, op.sizesInput(2));
  int64_t count = std::ssize(sizes);
  if (count < 1 || count > 2 || !rt::isValidShape(sizes) ||
      std::ssize(margins) != 2 * count || std::ranges::min(margins.peek()) < 0)
    return makeError("the block is ", formatInts(sizes), " with margins ",
                     formatInts(margins),
                     ", expected 1 or 2 sizes with two margins each");
  TUNE_TRY(expectRank(op.input(0), count + 2));
  Blocks blocks{sizes};
  for (int64_t i = 0; i < count; ++i) {
    blocks.before.push_back(margins[2 * i]);
    blocks.after.push_back(margins[2 * i + 1]);
  }
  blocks.before.push_back(0);
  blocks.after.push_back(0);
  blocks.toBatch = count == 1 ? Ints{2, 0, 1, 3} : Ints{2, 4, 0, 1, 3, 5};
  return blocks;
}

Term importSpaceToBatch(Operation &op) {
  TUNE_ASSIGN(blocks, readBlocks(op));
  TUNE_ASSIGN(padded,
              buildPad(op.builder, op.input(0), blocks.before, blocks.after));
  Shape split = {padded.shape[0]}, shape = padded.shape;
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    if (shape[i + 1] % blocks.sizes[i] != 0)
      return makeError("the padded shape ", formatShape(padded.shape),
                       " is no multiple of the block ",
                       formatInts(blocks.sizes));
    shape[0] *= blocks.sizes[i];
    shape[i + 1] /= blocks.sizes[i];
    split.insert(split.end(), {shape[i + 1], blocks.sizes[i]});
  }
  split.push_back(shape.back());
  return op.reshape(op.transpose(op.reshape(padded, split), blocks.toBatch),
                    shape);
}

Term importBatchToSpace(Operation &op) {
  TUNE_ASSIGN(blocks, readBlocks(op));
  Shape split = blocks.sizes, shape = op.input(0).shape;
  if (shape[0] % countElements(blocks.sizes) != 0)
    return makeError("the batch of ", shape[0], " is no multiple of the block ",
                     formatInts(blocks.sizes));
  shape[0] /= countElements(blocks.sizes);
  split.insert(split.end(), shape.begin(), shape.end());
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    shape[i + 1] *= blocks.sizes[i];
    blocks.before[i + 1] *= -1;
    blocks.after[i + 1] *= -1;
  }
  TUNE_ASSIGN(whole, op.reshape(op.transpose(op.reshape(op.input(0), split),
                                             invert(blocks.toBatch)),
                                shape));
  return buildPad(op.builder, whole, blocks.before, blocks.after);
}

} // namespace

void addImageOps(OpTable &table) {
  constexpr std::string_view blocks = "Constant blocks along 1 or 2 axes";
  table[Opcode::BATCH_TO_SPACE_ND] = {3, importBatchToSpace, blocks};
  table[Opcode::DEPTH_TO_SPACE] = {1, importDepthToSpace};
  table[Opcode::RESIZE_BILINEAR] = {2, importBilinear};
  table[Opcode::RESIZE_NEAREST_NEIGHBOR] = {2, importNearest};
  table[Opcode::SPACE_TO_BATCH_ND] = {3, importSpaceToBatch, blocks};
  table[Opcode::SPACE_TO_DEPTH] = {1, importSpaceToDepth};
}

} // namespace tune::tflite
