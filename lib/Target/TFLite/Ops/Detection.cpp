//===- Detection.cpp - Non-maximum suppression, alone and in SSD ----------===//

#include "CustomOptions.h"
#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tune::tflite {
namespace {

using namespace importer;
using enum rt::ElementType;

Value whole(int64_t number) { return makeInts(I64, {}, {number}); }

/// Boxes by their numbers, where -1 stands for none.
class Picks {
public:
  Picks(Operation &op, const Term &numbers)
      : op(op), isFound(op.less(whole(-1), numbers)),
        indices(op.binary(BinaryKind::Max, numbers, whole(0))) {}

  /// The rows of `table` at those numbers; any row for none.
  Term lookUp(const Term &table) const {
    return op.apply(op::Gather{0}, {table, indices});
  }

  /// Zeros in the `rows` that stand for none.
  Term clear(const Term &rows) const {
    TUNE_TRY(rows);
    Shape column(rows->shape.size(), 1);
    column[0] = rows->shape[0];
    return op.select(op.reshape(isFound, column), rows, makeScalar(0));
  }

  Term count() const {
    return op.reduce(ReduceKind::Sum, op.cast(isFound, I32), {0});
  }

  Operation &op;
  const Term isFound, indices;
};

/// Grows an axis to `size`.
Term padTo(Operation &op, const Term &value, int64_t axis, const Dim &size) {
  TUNE_TRY(value);
  Shape before(value->shape.size(), 0), after = before;
  after[axis] = size - value->shape[axis];
  return buildPad(op.builder, *value, before, after);
}

Term findBest(Operation &op, const Term &scores, int64_t axis,
              const Dim &count) {
  TUNE_TRY(scores);
  return buildTopIndices(op.builder, *scores, axis, count, /*largest=*/true);
}

//===----------------------------------------------------------------------===//
// TFLite_Detection_PostProcess
//===----------------------------------------------------------------------===//

struct SsdOptions {
  int64_t detections = 0, classesPerBox = 0, boxesPerClass = 0, classes = 0;
  float leastScore = 0, overlap = 0;
  /// Of y, x, height and width.
  std::vector<float> scales;
  bool isRegular = false;
};

Result<SsdOptions> readSsdOptions(const Operation &op) {
  const auto *stored = op.source.custom_options();
  const std::string_view bytes = {
      stored ? reinterpret_cast<const char *>(stored->data()) : "",
      sizeOf(stored)};
  Status status;
  auto read = [&](std::string_view key, double least, double most,
                  std::optional<double> fallback = {}) {
    const Result<std::optional<double>> found = findCustomOption(bytes, key);
    const std::optional<double> value = found && *found ? *found : fallback;
    if (found && value && *value >= least && *value <= most)
      return *value;
    if (status)
      status = !found   ? found.error()
               : !value ? makeError("option '", key, "' is missing")
                        : makeError("option '", key, "' is ", *value,
                                    ", expected ", least, " to ", most);
    return least;
  };
  auto count = [&](std::string_view key, std::optional<double> fallback = {}) {
    return static_cast<int64_t>(read(key, 1, INT32_MAX, fallback));
  };
  auto real = [&](std::string_view key, float least, float most = FLT_MAX) {
    return static_cast<float>(read(key, least, most));
  };
  SsdOptions options = {
      .detections = count("max_detections"),
      .classesPerBox = count("max_classes_per_detection"),
      .boxesPerClass = count("detections_per_class", 100),
      .classes = count("num_classes"),
      .leastScore = static_cast<float>(std::clamp<double>(
          read("nms_score_threshold", -INFINITY, INFINITY), -FLT_MAX, FLT_MAX)),
      .overlap = real("nms_iou_threshold", 0, 1),
      .isRegular = read("use_regular_nms", -INFINITY, INFINITY, 0) != 0};
  for (std::string_view key : {"y_scale", "x_scale", "h_scale", "w_scale"})
    options.scales.push_back(real(key, FLT_MIN));
  TUNE_TRY(status);
  TUNE_TRY(checkFoldedShape({options.detections, options.classesPerBox, 4}));
  return options;
}

/// N x 4 corners, from offsets to anchors that are a centre and a size.
Term decodeBoxes(Operation &op, const SsdOptions &options,
                 const Value &anchors) {
  const Term offsets =
      op.div(op.reshape(op.slice(op.input(0), 2, 0, 4), anchors.shape),
             makeFloats({4}, options.scales));
  const Term sizes = op.slice(anchors, 1, 2, 2);
  const Term centres = op.add(op.mul(op.slice(offsets, 1, 0, 2), sizes),
                              op.slice(anchors, 1, 0, 2));
  const Term halves = op.mul(op.math(MathKind::Exp, op.slice(offsets, 1, 2, 2)),
                             op.mul(sizes, makeScalar(0.5F)));
  return op.join({op.sub(centres, halves), op.add(centres, halves)}, 1);
}

/// For scores of C x N, the boxes that each class keeps: C x at most `limit`.
Term suppressEach(Operation &op, const SsdOptions &options,
                  const Value &corners, const Term &scores, int64_t limit) {
  TUNE_TRY(scores);
  TUNE_ASSIGN(batch, op.reshape(scores, withRank(scores->shape, 3)));
  // Here a score that equals the threshold passes.
  TUNE_ASSIGN(kept,
              buildSuppression(
                  op.builder, op.reshape(corners, withRank(corners.shape, 3)),
                  batch, whole(limit), makeScalar(options.overlap),
                  makeScalar(std::nextafter(options.leastScore, -INFINITY))));
  return op.reshape(kept, {kept.shape[1], kept.shape[2]});
}

/// For each of D detections, its box's number, and K classes with their scores.
struct Detections {
  Term boxes, classes, scores;
};

/// Suppresses once, by each box's best score.
Result<Detections> detectFast(Operation &op, const SsdOptions &options,
                              const Value &corners, const Value &scores) {
  const Term best =
      op.reshape(op.reduce(ReduceKind::Max, scores, {1}), {1, scores.shape[0]});
  TUNE_ASSIGN(kept,
              suppressEach(op, options, corners, best, options.detections));
  const Term boxes = op.reshape(kept, {kept.size()});
  const Term rows = Picks(op, boxes).lookUp(scores);
  const Term classes =
      findBest(op, rows, 1, std::min(options.classesPerBox, options.classes));
  return Detections{boxes, classes,
                    op.apply(op::GatherElements{1}, {rows, classes})};
}

/// Suppresses within each class, and takes the best of all that remain.
Result<Detections> detectRegular(Operation &op, const SsdOptions &options,
                                 const Value &corners, const Value &scores) {
  const Term byClass = op.transpose(scores, {1, 0});
  TUNE_ASSIGN(
      kept, suppressEach(op, options, corners, byClass,
                         std::min(options.boxesPerClass, options.detections)));
  const Picks picks(op, kept);
  const Term ranks = op.reshape(
      op.select(picks.isFound,
                op.apply(op::GatherElements{1}, {byClass, picks.indices}),
                makeScalar(-INFINITY)),
      {kept.size()});
  const Dim count = minOf(kept.size(), options.detections);
  const Term best = findBest(op, ranks, 0, count);
  return Detections{
      op.apply(op::Gather{0}, {op.reshape(kept, {kept.size()}), best}),
      op.reshape(op.div(best, op.size(kept.shape[1])), {count, 1}),
      op.reshape(op.apply(op::Gather{0}, {ranks, best}), {count, 1})};
}

Term importSsd(Operation &op) {
  TUNE_ASSIGN(options, readSsdOptions(op));
  const Value &offsets = op.input(0), &all = op.input(1),
              &anchors = op.input(2);
  TUNE_TRY(expectRank(offsets, 3));
  TUNE_TRY(expectRank(all, 3));
  const Dim boxes = offsets.shape[1],
            background = all.shape[2] - options.classes;
  if (offsets.shape[0] != 1 || offsets.shape[2] < 4 || all.shape[0] != 1 ||
      all.shape[1] != boxes || background < 0 || background > 1 ||
      anchors.shape != Shape{boxes, 4})
    return makeError("boxes, scores and anchors have shapes ",
                     formatShape(offsets.shape), ", ", formatShape(all.shape),
                     " and ", formatShape(anchors.shape),
                     ", expected 1xNx4, 1xNx", options.classes,
                     " with perhaps a background class, and Nx4");
  TUNE_ASSIGN(corners, decodeBoxes(op, options, anchors));
  TUNE_ASSIGN(scores, op.reshape(op.slice(all, 2, background, options.classes),
                                 {boxes, options.classes}));
  TUNE_ASSIGN(found, (options.isRegular ? detectRegular : detectFast)(
                         op, options, corners, scores));
  TUNE_ASSIGN(classes, op.cast(found.classes, F32));

  // The fast mode gives each detection a place for each class that it may have.
  const Picks picks(op, found.boxes);
  const Dim count = classes.shape[0],
            places = options.isRegular ? 1 : options.classesPerBox,
            total = options.detections * options.classesPerBox;
  auto layOut = [&](const Term &rows, const Shape &item) {
    Shape shape = {1, count * places};
    shape.insert(shape.end(), item.begin(), item.end());
    return padTo(op, op.reshape(padTo(op, picks.clear(rows), 1, places), shape),
                 1, total);
  };
  TUNE_ASSIGN(picked, op.reshape(picks.lookUp(corners), {count, 1, 4}));
  return op.setOutputs(
      {layOut(buildExpand(op.builder, picked, {count, classes.shape[1], 4}),
              {4}),
       layOut(classes, {}), layOut(found.scores, {}),
       op.cast(picks.count(), F32)});
}

//===----------------------------------------------------------------------===//
// NON_MAX_SUPPRESSION_V4 and V5
//===----------------------------------------------------------------------===//

struct Suppression {
  /// N x 4 and N.
  Value corners, scores;
  Dim limit;
  /// Scalars. A box goes if it overlaps as much, or unless it scores more.
  Term overlap, leastScore;
};

/// At most `limit` numbers of boxes, with their scores.
struct Kept {
  Term boxes, scores;
};

Result<Kept> suppressHard(Operation &op, const Suppression &given) {
  const Dim boxes = given.scores.size();
  TUNE_ASSIGN(scores, op.reshape(given.scores, {1, 1, boxes}));
  TUNE_ASSIGN(limit, op.size(given.limit));
  // The product is the float below.
  TUNE_ASSIGN(kept,
              buildSuppression(
                  op.builder, op.reshape(given.corners, {1, boxes, 4}), scores,
                  limit, op.mul(given.overlap, makeScalar(1 - 0x1p-24F)),
                  given.leastScore));
  // Even boxes that lie apart reach an overlap of 0.
  const Term mayStay =
      op.binary(BinaryKind::Max, op.less(makeScalar(0), given.overlap),
                op.less(buildCount(op.builder, kept.size()), whole(1)));
  const Term numbers =
      op.select(mayStay, op.reshape(kept, {kept.size()}), whole(-1));
  return Kept{numbers, Picks(op, numbers).lookUp(given.scores)};
}

/// Soft-NMS, as a loop: each box that is kept lowers the scores of those that
/// it overlaps.
Result<Kept> suppressSoftly(Operation &op, const Suppression &given,
                            const Term &sigma) {
  using enum BinaryKind;
  const Value zero = makeScalar(0), always = makeScalar(Bool, 1);
  const Term first = op.slice(given.corners, 1, 0, 2),
             second = op.slice(given.corners, 1, 2, 2);
  const Term low = op.binary(Min, first, second),
             high = op.binary(Max, first, second);
  auto measure = [&](const Term &from, const Term &to) {
    return op.reshape(op.reduce(ReduceKind::Product,
                                op.binary(Max, op.sub(to, from), zero), {1}),
                      given.scores.shape);
  };
  const Term areas = measure(low, high),
             numbers = buildCount(op.builder, given.scores.size());
  const Term rate =
      op.select(op.less(zero, sigma), op.div(makeScalar(-0.5F), sigma), zero);

  auto keepBest = [&](const ValueList &arguments) -> Result<ValueList> {
    const Value &scores = arguments[1];
    const Term best = findBest(op, scores, 0, 1);
    auto ofBest = [&](const Term &table) {
      return op.apply(op::Gather{0}, {table, best});
    };
    const Term shared = measure(op.binary(Max, low, ofBest(low)),
                                op.binary(Min, high, ofBest(high)));
    const Term overlap = op.select(
        op.less(zero, shared),
        op.div(shared, op.sub(op.add(areas, ofBest(areas)), shared)), zero);
    const Term stays = op.binary(
        Min, op.less(overlap, given.overlap),
        op.apply(op::Compare{CompareKind::NotEqual}, {numbers, best}));
    const Term isLeft =
        op.binary(Min, stays, op.less(given.leastScore, scores));
    TUNE_ASSIGN(
        next, op.select(isLeft,
                        op.mul(scores,
                               op.math(MathKind::Exp,
                                       op.mul(rate, op.mul(overlap, overlap)))),
                        makeScalar(-INFINITY)));
    TUNE_ASSIGN(score, op.reshape(ofBest(scores), {}));
    TUNE_ASSIGN(number, op.select(op.less(given.leastScore, score),
                                  op.reshape(best, {}), whole(-1)));
    return ValueList{always, next, number, score};
  };
  TUNE_ASSIGN(count, op.size(minOf(given.limit, given.scores.size())));
  TUNE_ASSIGN(results, buildCountedLoop(op.builder, &count, always,
                                        {given.scores}, keepBest));
  return Kept{results[1], results[2]};
}

Term importSuppression(Operation &op) {
  const Value &corners = op.input(0), &scores = op.input(1);
  if (scores.shape.size() != 1 || scores.type != F32 ||
      corners.shape != Shape{scores.shape[0], 4})
    return makeError("boxes and scores have shapes ",
                     formatShape(corners.shape), " and ",
                     formatShape(scores.shape), ", expected Nx4 and N of f32");
  TUNE_ASSIGN(limit,
              op.readSizeInput(
                  2, std::clamp<int64_t>(scores.size().peek(), 1, usualGuess)));
  TUNE_TRY(checkFoldedShape({limit}));
  for (size_t index = 3; index < op.inputCount(); ++index) {
    TUNE_TRY(checkOneElement(op.input(index)));
    TUNE_TRY(checkSameType(scores, op.input(index)));
  }
  const Value *sigma = op.optionalInput(5);
  auto finish = [&](const Term &numbers, const Term &keptScores,
                    const Term &count) {
    return sigma ? op.setOutputs({numbers, keptScores, count})
                 : op.setOutputs({numbers, count});
  };
  if (hasNoElements({scores.size(), limit}))
    return finish(buildExpand(op.builder, makeScalar(I32, 0), {limit}),
                  buildExpand(op.builder, makeScalar(0), {limit}),
                  makeScalar(I32, 0));

  const Suppression given = {corners, scores, limit,
                             op.reshape(op.input(3), {}),
                             op.reshape(op.input(4), {})};
  const bool isSoft = sigma && (sigma->isComputed() || toReals(*sigma)[0] > 0);
  TUNE_ASSIGN(kept, isSoft ? suppressSoftly(op, given, op.reshape(*sigma, {}))
                           : suppressHard(op, given));
  const Picks picks(op, kept.boxes);
  return finish(padTo(op, op.cast(picks.indices, I32), 0, limit),
                padTo(op, picks.clear(kept.scores), 0, limit),
                op.reshape(picks.count(), {}));
}

} // namespace

void addDetectionOps(OpTable &table) {
  table[Opcode::NON_MAX_SUPPRESSION_V4] = {5, importSuppression};
  table[Opcode::NON_MAX_SUPPRESSION_V5] = {6, importSuppression};
  table["TFLite_Detection_PostProcess"] = {3, importSsd, "A batch of 1"};
}

} // namespace tune::tflite
