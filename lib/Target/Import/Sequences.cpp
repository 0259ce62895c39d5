//===- Sequences.cpp - Lists of tensors -----------------------------------===//

#include "tune/Target/Import/Sequences.h"

#include "tune/Support/Limits.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {

using Run = Sequence::Run;

static Status checkWhole(const Sequence &sequence) {
  if (!sequence.continues.empty())
    return makeError("a loop may only append to a sequence that it carries");
  return {};
}

static Dim countItems(const Run &run) {
  return run.kind == Run::Single
             ? Dim(1)
             : (run.kind == Run::Stacked ? run.data : run.lengths).shape[0];
}

static Term pickFromRun(GraphBuilder &builder, const Run &run,
                        const Value &position) {
  if (run.kind != Run::Joined)
    return run.kind == Run::Single
               ? run.data
               : buildGather(builder, run.data, position, 0);
  TUNE_ASSIGN(starts, buildCumSum(builder, run.lengths, 0, /*exclusive=*/true,
                                  /*reverse=*/false));
  TUNE_ASSIGN(start, buildGather(builder, starts, position, 0));
  TUNE_ASSIGN(length, buildGather(builder, run.lengths, position, 0));
  return takeRange(builder, run.data, run.axis, start, length);
}

Value makeSequence(Sequence sequence) {
  Value value = makeEmpty(rt::ElementType::F32, {0});
  value.sequence = std::make_shared<Sequence>(std::move(sequence));
  return value;
}

Result<Dim> countItems(const Sequence &sequence) {
  TUNE_TRY(checkWhole(sequence));
  Dim count;
  for (const Run &run : sequence.runs)
    count += countItems(run);
  return count;
}

Result<Sequence> separateItems(GraphBuilder &builder,
                               const Sequence &sequence) {
  TUNE_ASSIGN(total, countItems(sequence));
  if (total.peek() > limits::maxSequenceItems)
    return makeError("the sequence has ", total, " items, expected at most ",
                     limits::maxSequenceItems);
  Sequence items;
  for (const Run &run : sequence.runs)
    for (int64_t i = 0, count = countItems(run); i < count; ++i) {
      TUNE_ASSIGN(item, pickFromRun(builder, run,
                                    makeInts(rt::ElementType::I64, {}, {i})));
      items.runs.push_back({item});
    }
  return items;
}

Result<Value> pickItem(GraphBuilder &builder, const Sequence &sequence,
                       const Value &position) {
  TUNE_TRY(checkWhole(sequence));
  TUNE_TRY(checkOneElement(position));
  if (rt::isReal(position.type))
    return makeError("the position is a float, expected an integer");
  TUNE_ASSIGN(index, builder.reshape(position, {}));
  const std::vector<Run> &runs = sequence.runs;
  if (runs.size() == 1 && runs[0].kind != Run::Single)
    return pickFromRun(builder, runs[0], index);
  const bool areSingle =
      std::ranges::count(runs, Run::Single, &Run::kind) == std::ssize(runs);
  if (!index.isComputed() && areSingle) {
    const Result<int64_t> place = normalizeAxis(toInts(index)[0], runs.size());
    if (!place)
      return makeError("position ", toInts(index)[0],
                       " is outside a sequence of ", runs.size());
    return runs[*place].data;
  }
  // Tensors of their own may differ along one axis.
  for (int64_t axis = 0;
       areSingle && !runs.empty() && axis < std::ssize(runs[0].data.shape);
       ++axis) {
    Shape lengths;
    for (const Run &run : runs)
      lengths.push_back(axis < std::ssize(run.data.shape) ? run.data.shape[axis]
                                                          : Dim());
    if (lengths.is(Shape(lengths.size(), lengths[0])))
      continue;
    TUNE_ASSIGN(joined,
                joinItems(builder, sequence, axis, /*isNewAxis=*/false));
    return pickFromRun(builder,
                       {joined, Run::Joined, axis,
                        builder.addSizes({std::ssize(lengths)}, lengths)},
                       index);
  }
  TUNE_ASSIGN(stacked, joinItems(builder, sequence, 0, /*isNewAxis=*/true));
  return buildGather(builder, stacked, index, 0);
}

Result<Value> joinItems(GraphBuilder &builder, const Sequence &sequence,
                        int64_t axis, bool isNewAxis) {
  TUNE_TRY(checkWhole(sequence));
  if (sequence.runs.empty())
    return makeError("the sequence is empty");
  Composer c(builder);
  std::vector<Value> parts;
  for (const Run &run : sequence.runs) {
    const size_t rank =
        run.data.shape.size() - (run.kind == Run::Stacked) + isNewAxis;
    if (!parts.empty() && rank != parts[0].shape.size())
      return makeError("the items differ in rank");
    TUNE_ASSIGN(normal, normalizeAxis(axis, rank));
    axis = normal;
    if (run.kind == Run::Joined && (isNewAxis || axis != run.axis))
      return makeError("the items may differ along axis ", run.axis,
                       ", so they can be joined only along that");
    TUNE_ASSIGN(moved, run.kind == Run::Stacked
                           ? moveAxis(builder, run.data, 0, axis)
                           : run.data);
    Shape shape = moved.shape;
    if (run.kind == Run::Single && isNewAxis)
      shape.insert(shape.begin() + axis, 1);
    if (run.kind == Run::Stacked && !isNewAxis) {
      shape[axis + 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    }
    TUNE_ASSIGN(part, c.reshape(moved, shape));
    parts.push_back(part);
  }
  return buildConcat(builder, parts, axis);
}

} // namespace tune::importer
