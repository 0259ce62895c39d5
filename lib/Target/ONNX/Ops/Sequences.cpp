//===- Sequences.cpp - Making, changing and joining sequences -------------===//

#include "OpTable.h"

#include "tune/Support/Limits.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Sequences.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {
namespace {

using Run = Sequence::Run;
using SequenceImport = Result<Value> (*)(Node &, GraphBuilder &, Sequence);

/// For an op whose first input is a sequence.
OpHandler sequenceOp(size_t requiredInputs, SequenceImport import,
                     std::string_view limits = {}) {
  auto checked = [=](Node &node, GraphBuilder &builder) -> Result<Value> {
    for (size_t index = 0; index < std::min<size_t>(node.inputCount(), 3);
         ++index)
      if (const Value *input = node.optionalInput(index);
          input && (index == 0) != (input->sequence != nullptr))
        return makeError("input ", index,
                         index == 0 ? " is a tensor, expected a sequence"
                                    : " is a sequence, expected a tensor");
    if (std::ssize(node.input(0).sequence->runs) > limits::maxSequenceItems)
      return makeError("the sequence has more than ", limits::maxSequenceItems,
                       " items");
    return import(node, builder, *node.input(0).sequence);
  };
  return {.requiredInputs = requiredInputs,
          .import = checked,
          .sinceOpset = 11,
          .limits = limits,
          .takesSequences = true};
}

Result<Value> importEmptySequence(Node &node, GraphBuilder &) {
  node.ignore("dtype");
  return makeSequence({});
}

Result<Value> importConstruct(Node &node, GraphBuilder &) {
  TUNE_ASSIGN(items, node.allInputs());
  Sequence sequence;
  for (const Value &item : items)
    sequence.runs.push_back({item});
  return makeSequence(sequence);
}

/// From the front, and at most `last`.
Result<int64_t> readPosition(Node &node, size_t input, const Sequence &sequence,
                             int64_t last) {
  TUNE_ASSIGN(given, node.optionalInput(input) ? node.intInput(input) : last);
  const int64_t position =
      given < 0 ? given + std::ssize(sequence.runs) : given;
  if (position < 0 || position > last)
    return makeError("position ", given, " is outside a sequence of ",
                     sequence.runs.size());
  return position;
}

Result<Value> importInsert(Node &node, GraphBuilder &builder,
                           Sequence sequence) {
  TUNE_ASSIGN(items, node.optionalInput(2) ? separateItems(builder, sequence)
                                           : std::move(sequence));
  TUNE_ASSIGN(position, readPosition(node, 2, items, std::ssize(items.runs)));
  items.runs.insert(items.runs.begin() + position, {node.input(1)});
  return makeSequence(items);
}

Result<Value> importErase(Node &node, GraphBuilder &builder,
                          Sequence sequence) {
  TUNE_ASSIGN(items, separateItems(builder, sequence));
  TUNE_ASSIGN(position,
              readPosition(node, 1, items, std::ssize(items.runs) - 1));
  items.runs.erase(items.runs.begin() + position);
  return makeSequence(items);
}

Result<Value> importAt(Node &node, GraphBuilder &builder, Sequence sequence) {
  return pickItem(builder, sequence, node.input(1));
}

Result<Value> importLength(Node &, GraphBuilder &builder, Sequence sequence) {
  TUNE_ASSIGN(count, countItems(sequence));
  return builder.addSizes({}, {count});
}

Result<Value> importJoin(Node &node, GraphBuilder &builder, Sequence sequence) {
  const std::optional<int64_t> axis = node.attribute<int64_t>("axis");
  if (!axis)
    return makeError("'axis' is missing");
  return joinItems(builder, sequence, *axis, node.flag("new_axis"));
}

Result<Value> importSplitToSequence(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  const Value &input = node.input(0), *split = node.optionalInput(1);
  TUNE_ASSIGN(axis, node.axis(0, input.shape.size()));
  const Dim size = input.shape[axis];
  const bool keepsAxis = node.flag("keepdims", true);
  if (!split) {
    TUNE_ASSIGN(moved, moveAxis(builder, input, axis, 0));
    Shape shape = moved.shape;
    if (keepsAxis)
      shape.insert(shape.begin() + 1 + axis, 1);
    TUNE_ASSIGN(stacked, c.reshape(moved, shape));
    return makeSequence({{{stacked, Run::Stacked}}});
  }
  if (const std::optional<Value> fill = builder.findFill(*split);
      fill && split->shape.size() == 1 && !rt::isReal(fill->type)) {
    const int64_t each = toInts(*fill)[0];
    if (each < 1 || each > rt::maxElements || split->shape[0] * each != size)
      return makeError("cannot split ", size, " elements into ",
                       split->shape[0], " parts of ", each);
    Shape shape = input.shape;
    shape[axis] = each;
    shape.insert(shape.begin() + axis, split->shape[0]);
    TUNE_ASSIGN(parts, c.reshape(input, shape));
    TUNE_ASSIGN(stacked, moveAxis(builder, parts, axis, 0));
    return makeSequence({{{stacked, Run::Stacked}}});
  }
  Term lengths = c.cast(*split, rt::ElementType::I64);
  if (split->shape.empty()) {
    TUNE_ASSIGN(each, node.intInput(1));
    if (each < 1 || each > rt::maxElements)
      return makeError("cannot split into parts of ", each);
    const Term starts = c.mul(
        buildCount(builder, divideDown(size + (each - 1), each)), lengths);
    lengths = c.binary(BinaryKind::Min, c.sub(c.size(size), starts), lengths);
  }
  TUNE_TRY(lengths);
  if (lengths->shape.size() != 1)
    return makeError("'split' has rank ", lengths->shape.size(),
                     ", expected 0 or 1");
  const std::optional<Shape> known = toSizes(*lengths);
  if (!known || std::ssize(*known) > limits::maxSequenceItems)
    return makeSequence({{{input, Run::Joined, axis, *lengths}}});
  Sequence sequence;
  Dim start;
  for (const Dim &length : *known) {
    TUNE_ASSIGN(item, c.slice(input, axis, start, length));
    sequence.runs.push_back({item});
    start += length;
  }
  if (start != size)
    return makeError("cannot split ", size, " elements into parts of ",
                     formatInts(*known));
  return makeSequence(sequence);
}

} // namespace

void addSequenceOps(OpTable &table) {
  table["ConcatFromSequence"] = sequenceOp(1, importJoin);
  table["SequenceAt"] = sequenceOp(
      2, importAt,
      "At a computed position, items of one shape or parts of a split");
  table["SequenceConstruct"] = {1, importConstruct, 11};
  table["SequenceEmpty"] = {0, importEmptySequence, 11};
  table["SequenceErase"] = sequenceOp(1, importErase, "Constant position");
  table["SequenceInsert"] = sequenceOp(2, importInsert, "Constant position");
  table["SequenceLength"] = sequenceOp(1, importLength);
  table["SplitToSequence"] = {1, importSplitToSequence, 11};
}

} // namespace tune::importer
