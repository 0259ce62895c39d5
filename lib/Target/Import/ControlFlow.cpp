//===- ControlFlow.cpp - Branches and loops that depend on data -----------===//

#include "tune/Target/Import/ControlFlow.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Sequences.h"
#include "tune/Target/Import/SizeValues.h"

#include "llvm/ADT/STLExtras.h"

namespace tune::importer {
namespace {

using enum rt::ElementType;

Term toCondition(GraphBuilder &builder, const Value &value) {
  if (value.type != Bool || value.sequence)
    return makeError("the condition has type ", rt::toString(value.type),
                     ", expected bool");
  TUNE_TRY(checkOneElement(value));
  return builder.reshape(value, {});
}

/// The layers from a begin to its end.
class Block {
public:
  /// Its conditions hold where `guard` is not 0, unless that is empty.
  Block(GraphBuilder &builder, const std::string &guard)
      : builder(builder), tracer(builder.getTracer()),
        target(builder.currentTarget()), memo(builder.memo),
        firstRead(tracer.countReads()), place(builder.countLayers()),
        outerGuard(tracer.exchangeGuard("")) {
    tracer.exchangeGuard(concat(
        outerGuard, outerGuard.empty() || guard.empty() ? "" : " * ", guard));
  }

  Status begin(BlockKind kind, const Value &condition) {
    TUNE_ASSIGN(result, builder.helper(op::Begin{kind}, {&condition}));
    token = result;
    return {};
  }

  Result<ValueList> run(const Subgraph &subgraph, const ValueList &arguments) {
    Result<ValueList> results = subgraph(arguments);
    builder.setTarget(target);
    return results;
  }

  /// What `build` adds comes before the block.
  Term hoist(const std::function<Term()> &build) {
    const size_t first = builder.countLayers();
    Term value = build();
    builder.hoistLayers(first, place);
    place += builder.countLayers() - first;
    return value;
  }

  Status end(ValueList operands = {}) {
    operands.insert(operands.begin(), token);
    TUNE_TRY(builder.helper(op::End(), operandsOf(operands)));
    builder.memo = std::move(memo);
    tracer.exchangeGuard(outerGuard);
    return {};
  }

  bool isReadInside(const Dim &size) const {
    return tracer.isRead(size.getFormula(), firstRead);
  }

  Dim makeSymbol(int64_t guess) {
    return tracer.read(target, "found", std::max<int64_t>(guess, 2));
  }

  /// After the end. `shape` has the sizes that are known, if any.
  Term merge(const Value &taken, const Value &otherwise, Shape shape = {}) {
    if (taken.type != otherwise.type ||
        taken.shape.size() != otherwise.shape.size())
      return makeError(
          "a result is ", formatShape(taken.shape), " ",
          rt::toString(taken.type), " or ", formatShape(otherwise.shape), " ",
          rt::toString(otherwise.type), ", expected one rank and type");
    for (size_t axis = shape.size(); axis < taken.shape.size(); ++axis) {
      const Dim &a = taken.shape[axis], &b = otherwise.shape[axis];
      shape.push_back(a.is(b) && !isReadInside(a)
                          ? a
                          : makeSymbol(std::max(a.peek(), b.peek())));
    }
    return builder.helper(op::Merge{shape}, {&token, &taken, &otherwise});
  }

  GraphBuilder &builder;
  SizeTracer &tracer;
  const std::string target;
  Value token;

private:
  GraphBuilder::Memo memo;
  size_t firstRead, place;
  std::string outerGuard;
};

std::string nameBranch(const std::string &target, bool isThen) {
  return concat("the ", isThen ? "first" : "second", " branch for '", target,
                "'");
}

/// If the branch fails of itself, the next attempt leaves it out.
Result<ValueList> runBranch(Block &block, bool isThen, const Value &condition,
                            const Subgraph &branch,
                            const ValueList &arguments) {
  TUNE_TRY(block.begin(isThen ? BlockKind::If : BlockKind::Else, condition));
  Result<ValueList> results = block.run(branch, arguments);
  if (!results && !block.tracer.isStale())
    block.tracer.learn(nameBranch(block.target, isThen),
                       results.error().message);
  TUNE_TRY(results);
  for (Value &result : *results) {
    TUNE_ASSIGN(tensor, block.builder.materialize(result));
    result = tensor;
  }
  TUNE_TRY(block.end());
  return results;
}

class LoopBuilder {
public:
  explicit LoopBuilder(GraphBuilder &builder)
      : builder(builder), c(builder), block(builder, "") {}

  Result<ValueList> build(const Value &enters, const ValueList &initial,
                          const Subgraph &body,
                          const std::optional<Dim> &count) {
    TUNE_TRY(block.begin(BlockKind::While, enters));
    ValueList arguments;
    for (auto [index, value] : llvm::enumerate(initial)) {
      TUNE_ASSIGN(argument, value.sequence
                                ? makeSequence({.continues = nameAxis(index)})
                                : carry(index, value));
      arguments.push_back(argument);
    }
    TUNE_ASSIGN(results, block.run(body, arguments));
    if (results.size() <= initial.size())
      return makeError("the body has ", results.size(),
                       " results, expected more than ", initial.size());
    TUNE_ASSIGN(again, toCondition(builder, results[0]));
    pairs.insert(pairs.begin(), again);

    // Each gives a result, once the loop has ended.
    std::vector<std::function<Term()>> finishers;
    size_t tensors = 0;
    for (size_t i = 0; i + 1 < results.size(); ++i) {
      const Value &next = results[i + 1];
      if (next.sequence
              ? i >= initial.size() || next.sequence->continues != nameAxis(i)
              : i < initial.size() && initial[i].sequence)
        return makeError(
            "a loop may only append to a sequence that it carries");
      TUNE_ASSIGN(finisher, i >= initial.size() ? stack({next}, count)
                            : next.sequence     ? extend(*initial[i].sequence,
                                                         *next.sequence, count)
                                                : advance(i, tensors++, next));
      finishers.push_back(finisher);
    }
    if (block.tracer.isStale())
      return makeError("what it carries changes its shape");
    TUNE_TRY(block.end(pairs));
    for (auto [slot, exit] : llvm::enumerate(exits)) {
      TUNE_ASSIGN(merged,
                  block.merge(pairs[2 + 2 * slot], exit.value, exit.shape));
      exit.value = merged;
    }
    ValueList values;
    for (const auto &finish : finishers) {
      TUNE_ASSIGN(value, finish());
      values.push_back(value);
    }
    return values;
  }

private:
  using Finisher = Result<std::function<Term()>>;

  std::string nameAxis(size_t carried, size_t axis = 0) const {
    return concat(axis, " ", carried, " ", block.target);
  }

  /// An axis keeps its size, unless an attempt has shown that it does not.
  Term carry(size_t index, const Value &initial) {
    Shape shape = initial.shape;
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size.peek() == 0 || block.tracer.recall(nameAxis(index, axis)))
        size = block.makeSymbol(size.peek() + 2);
    TUNE_ASSIGN(start,
                block.hoist([&] { return builder.materialize(initial); }));
    TUNE_ASSIGN(value, builder.helper(op::Carry{shape}, {&start}));
    exits.push_back({start});
    pairs.insert(pairs.end(), 2, value);
    return value;
  }

  Finisher advance(size_t index, size_t slot, const Value &given) {
    const Value carried = pairs[1 + 2 * slot];
    const bool isOneValue = given.size().is(1) && carried.size().is(1);
    TUNE_ASSIGN(next, isOneValue ? builder.reshape(given, carried.shape)
                                 : builder.materialize(given));
    if (next.type != carried.type || next.shape.size() != carried.shape.size())
      return makeError("a value that it carries changes its rank or type");
    for (auto [axis, size] : llvm::enumerate(carried.shape))
      if (!size.is(next.shape[axis]) && !block.isReadInside(size))
        block.tracer.learn(nameAxis(index, axis));
    pairs[2 + 2 * slot] = next;
    return readExit(slot);
  }

  /// Joins `rows` of all iterations along their first axis.
  Finisher collect(const Value &rows, const std::optional<Dim> &count) {
    Shape shape = rows.shape;
    if (std::any_of(shape.begin() + 1, shape.end(),
                    [&](const Dim &size) { return block.isReadInside(size); }))
      return makeError(
          "it collects values whose shape may change between iterations");
    shape[0] = 0;
    TUNE_ASSIGN(start, block.hoist([&] {
      return builder.materialize(makeEmpty(rows.type, shape));
    }));
    shape[0] = block.makeSymbol(2);
    TUNE_ASSIGN(carried, builder.helper(op::Carry{shape}, {&start}));
    TUNE_ASSIGN(next, c.join({carried, rows}, 0));
    pairs.insert(pairs.end(), {carried, next});
    const bool isCounted =
        count && count->peek() > 0 && !block.isReadInside(rows.shape[0]);
    exits.push_back(
        {start,
         {isCounted ? *count * rows.shape[0] : block.makeSymbol(usualGuess)}});
    return readExit(exits.size() - 1);
  }

  Finisher readExit(size_t slot) {
    return std::function([=, this]() -> Term { return exits[slot].value; });
  }

  Finisher stack(const ValueList &items, const std::optional<Dim> &count) {
    Sequence sequence;
    for (const Value &item : items)
      sequence.runs.push_back({item});
    TUNE_ASSIGN(rows, joinItems(builder, sequence, 0, /*isNewAxis=*/true));
    return collect(rows, count);
  }

  Finisher extend(Sequence all, const Sequence &added,
                  const std::optional<Dim> &count) {
    TUNE_ASSIGN(separate, separateItems(builder, {added.runs}));
    if (separate.runs.empty())
      return std::function([=]() -> Term { return makeSequence(all); });
    const Shape &shape = separate.runs[0].data.shape;
    const int64_t axis =
        std::ranges::find_if(
            shape, [&](const Dim &size) { return block.isReadInside(size); }) -
        shape.begin();
    const bool isRagged = axis < std::ssize(shape);
    TUNE_ASSIGN(joined,
                joinItems(builder, separate, isRagged ? axis : 0, !isRagged));
    TUNE_ASSIGN(rows, moveAxis(builder, joined, isRagged ? axis : 0, 0));
    TUNE_ASSIGN(finishRows, collect(rows, count));
    std::function<Term()> finishLengths = [] { return Value(); };
    if (isRagged) {
      Shape sizes;
      for (const Sequence::Run &run : separate.runs)
        sizes.push_back(run.data.shape[axis]);
      TUNE_ASSIGN(finisher,
                  collect(builder.addSizes({std::ssize(sizes)}, sizes), count));
      finishLengths = finisher;
    }
    return std::function([=, this]() mutable -> Term {
      TUNE_ASSIGN(collected, finishRows());
      TUNE_ASSIGN(lengths, finishLengths());
      TUNE_ASSIGN(data, moveAxis(builder, collected, 0, isRagged ? axis : 0));
      all.runs.push_back(
          {data, isRagged ? Sequence::Run::Joined : Sequence::Run::Stacked,
           axis, lengths});
      return makeSequence(all);
    });
  }

  GraphBuilder &builder;
  Composer c;
  Block block;
  struct Exit {
    /// The first value, and after the loop the last.
    Value value;
    /// The sizes of the last that are known.
    Shape shape;
  };

  /// One for each carry.
  std::vector<Exit> exits;
  /// The operands of the end.
  ValueList pairs;
};

} // namespace

Result<ValueList> buildIf(GraphBuilder &builder, const Value &condition,
                          const Subgraph &whenTrue, const Subgraph &whenFalse,
                          const ValueList &arguments) {
  SizeTracer &tracer = builder.getTracer();
  TUNE_ASSIGN(test, toCondition(builder, condition));
  if (!isReadFromData(test, tracer)) {
    if (test.isComputed())
      return makeError(
          "the condition depends on sizes in a way that has no formula");
    return (toInts(test)[0] ? whenTrue : whenFalse)(arguments);
  }
  for (bool isThen : {true, false}) {
    const std::string name = nameBranch(builder.currentTarget(), isThen);
    const std::string *failure = tracer.recall(name);
    if (!failure)
      continue;
    builder.warn(concat(
        name, " is left out, and a run that takes it fails: ", *failure));
    TUNE_ASSIGN(taken, builder.readSize(test, !isThen));
    tracer.addCondition(
        concat(taken.getFormula().getFormula(), " == ", !isThen ? 1 : 0),
        concat("the model, which lacks ", name, " at these shapes,"));
    return (isThen ? whenFalse : whenTrue)(arguments);
  }

  Value read;
  TUNE_ASSIGN(taken, builder.readSize(test, 1, &read));
  const std::string symbol = taken.getFormula().getFormula();
  Block first(builder, symbol);
  TUNE_ASSIGN(firstResults, runBranch(first, true, read, whenTrue, arguments));
  Block second(builder, concat("(1 - ", symbol, ")"));
  TUNE_ASSIGN(secondResults,
              runBranch(second, false, first.token, whenFalse, arguments));
  if (firstResults.size() != secondResults.size())
    return makeError("the branches have ", firstResults.size(), " and ",
                     secondResults.size(), " results");
  ValueList results;
  for (auto [a, b] : llvm::zip(firstResults, secondResults)) {
    TUNE_ASSIGN(merged, first.merge(a, b));
    results.push_back(merged);
  }
  return results;
}

Result<ValueList> buildWhile(GraphBuilder &builder, const Value &enters,
                             const ValueList &carried, const Subgraph &body,
                             const std::optional<Dim> &count) {
  TUNE_ASSIGN(test, toCondition(builder, enters));
  return LoopBuilder(builder).build(test, carried, body, count);
}

Result<ValueList> buildCountedLoop(GraphBuilder &builder, const Value *limit,
                                   const Value &enters, ValueList carried,
                                   const Subgraph &body) {
  Composer c(builder);
  auto isTrue = [](const Value &value) {
    return !value.isComputed() && toInts(value)[0] != 0;
  };
  if (limit)
    TUNE_TRY(checkOneElement(*limit));
  TUNE_ASSIGN(most, limit ? c.cast(c.reshape(*limit, {}), I64) : Value());
  // The open axis of a scan may be empty, so the comparison is left to the run.
  auto isBelow = [&](const Term &index, const Value &test) -> Term {
    if (!limit)
      return test;
    Value opaque = most;
    opaque.known.clear();
    return isTrue(test)
               ? c.less(index, opaque)
               : c.binary(BinaryKind::Min, c.less(index, opaque), test);
  };
  TUNE_ASSIGN(test, toCondition(builder, enters));
  TUNE_ASSIGN(starts, isBelow(makeScalar(I64, 0), test));
  carried.insert(carried.begin(), makeScalar(I64, 0));
  std::optional<Dim> count;
  auto countedBody = [&](const ValueList &arguments) -> Result<ValueList> {
    const std::string target = builder.currentTarget();
    TUNE_ASSIGN(results, body(arguments));
    builder.setTarget(target);
    if (results.empty())
      return makeError("the body has no results");
    TUNE_ASSIGN(own, toCondition(builder, results[0]));
    if (const auto sizes = limit ? toSizes(most) : std::nullopt;
        sizes && isTrue(test) && isTrue(own) &&
        sizes->front().peek() < rt::maxElements)
      count = maxOf(sizes->front(), 0);
    TUNE_ASSIGN(next, c.add(arguments[0], makeScalar(I64, 1)));
    TUNE_ASSIGN(again, isBelow(next, own));
    results[0] = again;
    results.insert(results.begin() + 1, next);
    return results;
  };
  TUNE_ASSIGN(results,
              buildWhile(builder, starts, carried, countedBody, count));
  results.erase(results.begin());
  return results;
}

} // namespace tune::importer
