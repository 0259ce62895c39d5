//===- Attention.cpp - The Attention op -----------------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <cmath>

namespace tune::importer {
namespace {

enum AttentionInput : uint8_t {
  Query,
  Key,
  Values,
  Mask,
  PastKey,
  PastValues,
  KeyLengths
};

/// Gives batch x heads x positions x size.
Term splitHeads(Node &node, Composer &c, AttentionInput index) {
  const Value &input = node.input(index);
  const Shape &shape = input.shape;
  if ((shape.size() != 3 && shape.size() != 4) || input.isEmpty())
    return makeError("'", input.name, "' has shape ", formatShape(shape),
                     ", expected 3 or 4 axes, none empty");
  const char *name = index == Query ? "q_num_heads" : "kv_num_heads";
  int64_t heads = node.integer(name, shape.size() == 4 ? shape[1] : Dim(0));
  if (shape.size() == 4 ? heads != shape[1]
                        : heads < 1 || shape[2] % heads != 0)
    return makeError("'", name, "' is ", heads, ", but '", input.name,
                     "' has shape ", formatShape(shape));
  if (shape.size() == 4)
    return input;
  return c.transpose(
      c.reshape(input, {shape[0], shape[1], heads, shape[2] / heads}),
      {0, 2, 1, 3});
}

/// Undoes splitHeads, with each head repeated so that there are `heads`.
Term mergeHeads(GraphBuilder &builder, const Value &input, int64_t heads) {
  Composer c(builder);
  const Shape &shape = input.shape;
  if (heads % shape[1] != 0)
    return makeError(heads, " query heads do not divide into ", shape[1],
                     " groups");
  Term merged = c.transpose(input, {0, 2, 1, 3});
  if (heads != shape[1]) {
    // Unlike a gather, this is a view that fusion sees through.
    TUNE_ASSIGN(single,
                c.reshape(merged, {shape[0], shape[2], shape[1], 1, shape[3]}));
    merged = buildExpand(builder, single, {heads / shape[1], shape[3]});
  }
  return c.reshape(merged, {shape[0], shape[2], heads * shape[3]});
}

/// Keys or values, after those of the past. They are an output too.
Term readPresent(Node &node, GraphBuilder &builder, AttentionInput index,
                 AttentionInput past) {
  Composer c(builder);
  TUNE_ASSIGN(present, splitHeads(node, c, index));
  if (const Value *earlier = node.optionalInput(past)) {
    if (earlier->shape.size() != 4)
      return makeError("'", earlier->name, "' has rank ", earlier->shape.size(),
                       ", expected 4");
    TUNE_ASSIGN(joined, buildConcat(builder, {*earlier, present}, 2));
    present = joined;
  }
  node.setOutput(index, present);
  return present;
}

/// What causality, windows and lengths add to the scores: 0 or minus infinity.
/// Nothing if they hide no key.
Result<std::optional<Value>> positionMask(Node &node, GraphBuilder &builder,
                                          const Dim &batch, const Dim &queries,
                                          const Dim &keys,
                                          const Dim &pastKeys) {
  int64_t left = node.opset >= 25 ? node.integer("left_window_size", -1) : -1;
  int64_t right = node.opset >= 25 ? node.integer("right_window_size", -1) : -1;
  if (left < -1 || right < -1)
    return makeError("a window's size is ", std::min(left, right),
                     ", expected at least -1");
  if (node.flag("is_causal"))
    right = 0;
  Composer c(builder);
  const Term key = buildCount(builder, keys);
  Term first = c.size(pastKeys),
       isSeen = makeInts(rt::ElementType::Bool, {1, 1, 1, 1}, {1});
  if (node.opset >= 24 && node.optionalInput(KeyLengths)) {
    TUNE_ASSIGN(given, node.intsInput(KeyLengths));
    if (pastKeys != 0 || std::ssize(given) != batch ||
        std::ranges::min(given) < 0 || std::ranges::max(given) > keys)
      return makeError("the keys have lengths ", formatInts(given),
                       ", expected ", batch, " from 0 to ", keys,
                       " and no past");
    const Value lengths =
        makeInts(rt::ElementType::I64, {batch, 1, 1, 1}, given);
    first = c.sub(lengths, c.size(queries));
    isSeen = c.less(key, lengths);
  } else if (left < 0 && right < 0) {
    return std::optional<Value>();
  }

  TUNE_TRY(checkFoldedShape({queries, keys}));
  const Term query =
      c.add(c.reshape(buildCount(builder, queries), {queries, 1}), first);
  auto reach = [&](int64_t size) {
    return c.size(std::min(size, rt::maxElements) + 1);
  };
  if (left >= 0)
    isSeen = c.binary(BinaryKind::Min, isSeen,
                      c.less(query, c.add(key, reach(left))));
  if (right >= 0)
    isSeen = c.binary(BinaryKind::Min, isSeen,
                      c.less(key, c.add(query, reach(right))));
  TUNE_ASSIGN(mask, c.select(isSeen, makeScalar(0), makeScalar(-INFINITY)));
  return std::optional(mask);
}

/// The node's own mask, as f32 with four axes. Keys that it lacks are hidden.
Term givenMask(GraphBuilder &builder, const Value &mask, const Dim &keys) {
  Composer c(builder);
  Value hidden = makeScalar(-INFINITY);
  if (mask.shape.empty() || mask.shape.size() > 4 || mask.shape.back() > keys)
    return makeError("the mask has shape ", formatShape(mask.shape),
                     ", expected 1 to 4 axes and at most ", keys, " keys");
  Term scores = c.reshape(mask, withRank(mask.shape, 4));
  if (mask.type == rt::ElementType::Bool)
    scores = c.select(scores, makeScalar(0), hidden);
  TUNE_TRY(scores);
  return buildPad(builder, *scores, Ints(4, 0),
                  {0, 0, 0, keys - mask.shape.back()}, PadKind::Constant,
                  &hidden);
}

Result<Value> importAttention(Node &node, GraphBuilder &builder) {
  // The first shapes an output that is refused; softmax is always in f32.
  node.ignore("qk_matmul_output_mode");
  node.ignore("softmax_precision");
  if (float cap = node.real("softcap", 0); cap != 0)
    return makeError("'softcap' is ", cap, ", expected 0");
  Composer c(builder);
  TUNE_ASSIGN(query, splitHeads(node, c, Query));
  TUNE_ASSIGN(key, readPresent(node, builder, Key, PastKey));
  TUNE_ASSIGN(values, readPresent(node, builder, Values, PastValues));
  const int64_t heads = query.shape[1];
  const Dim batch = query.shape[0], queries = query.shape[2],
            keys = key.shape[2];

  const Value *past = node.optionalInput(PastKey);
  TUNE_ASSIGN(mask, positionMask(node, builder, batch, queries, keys,
                                 past ? past->shape[2] : Dim(0)));
  if (const Value *given = node.optionalInput(Mask)) {
    Term scores = givenMask(builder, *given, keys);
    TUNE_ASSIGN(sum, mask ? c.add(scores, *mask) : scores);
    mask = sum;
  }

  float scale =
      node.real("scale", 1 / std::sqrt(static_cast<float>(query.shape[3])));

  std::vector<Term> operands = {mergeHeads(builder, query, heads),
                                mergeHeads(builder, key, heads),
                                mergeHeads(builder, values, heads)};
  if (mask)
    operands.emplace_back(*mask);
  Term result = c.apply(op::Attention{heads, scale}, operands);
  if (node.input(Query).shape.size() == 4)
    result =
        c.transpose(c.reshape(result, {batch, queries, heads, values.shape[3]}),
                    {0, 2, 1, 3});
  return c.named(result);
}

} // namespace

void addAttentionOps(OpTable &table) {
  table["Attention"] = {3,
                        importAttention,
                        23,
                        "No `softcap`, no output of scores, and a constant "
                        "`nonpad_kv_seqlen`",
                        {{KeyLengths, "lengths"}}};
}

} // namespace tune::importer
