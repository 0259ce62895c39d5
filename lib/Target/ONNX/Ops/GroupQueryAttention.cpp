//===- GroupQueryAttention.cpp - ONNX Runtime's decoder attention ---------===//
//
// Each item of a batch has a length of its own, and its new positions follow
// the past ones that it has in use. Here they follow the whole past, so a mask
// hides the gap between them, and only the `present` outputs close it.
//
//===----------------------------------------------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <cmath>

namespace tune::importer {
namespace {

enum GroupQueryInput : uint8_t {
  GroupQuery,
  GroupKey,
  GroupValue,
  GroupPastKey,
  GroupPastValue,
  LastPositions,
  TotalLength,
  CosCache,
  SinCache,
  PositionIds,
  AttentionBias,
  HeadSink,
};

Status refuseExtensions(Node &node) {
  constexpr std::string_view inputs[] = {"head_sink",     "k_scale",
                                         "v_scale",       "q_norm_weight",
                                         "k_norm_weight", "query_seqlens"};
  for (size_t i = 0; i < std::size(inputs); ++i)
    if (node.optionalInput(HeadSink + i))
      return makeError("the input '", inputs[i], "' is not supported");
  for (const char *name : {"smooth_softmax", "qk_output", "kv_cache_bit_width",
                           "sliding_window_cache"})
    if (node.integer(name, 0) > 0)
      return makeError("'", name, "' is not supported");
  for (const char *name : {"k_quant_type", "v_quant_type"})
    if (node.attribute<std::string>(name).value_or("NONE") != "NONE")
      return makeError("'", name, "' is not supported");
  for (const char *name :
       {"qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"})
    node.ignore(name);
  return {};
}

class GroupQueryImporter {
public:
  GroupQueryImporter(Node &node, GraphBuilder &builder)
      : node(node), builder(builder), c(builder),
        heads(node.integer("num_heads", 0)),
        groups(node.integer("kv_num_heads", 0)) {}

  Term run() {
    TUNE_TRY(refuseExtensions(node));
    TUNE_TRY(readProjections());
    TUNE_TRY(readLengths());
    TUNE_TRY(rotate());
    TUNE_ASSIGN(mask, buildMask());
    std::map<std::string, NodeAttribute, std::less<>> attributes = {
        {"q_num_heads", heads},
        {"kv_num_heads", groups},
        {"softcap", node.real("softcap", 0)}};
    if (const float scale = node.real("scale", 0); scale != 0)
      attributes["scale"] = scale;
    Node standard(
        newestOpset,
        {parts.data(), &parts[1], &parts[2], &mask, pastKey, pastValue},
        std::move(attributes), {builder.currentTarget()});
    TUNE_ASSIGN(result,
                findHandler("", "Attention")->import(standard, builder));
    for (size_t index : {1, 2}) {
      if (!node.hasOutput(index))
        continue;
      builder.setTarget(node.outputName(index));
      TUNE_ASSIGN(present, c.named(closeGap(*standard.output(index))));
      node.setOutput(index, present);
    }
    return result;
  }

private:
  Status readProjections() {
    const Value &query = node.input(GroupQuery),
                *key = node.optionalInput(GroupKey),
                *value = node.optionalInput(GroupValue);
    if (groups < 1 || heads < groups || heads > rt::maxElements ||
        heads % groups != 0)
      return makeError("'num_heads' is ", heads, " and 'kv_num_heads' ", groups,
                       ", expected a positive multiple of it");
    if (!key != !value)
      return makeError("only one of key and value is given");
    const int64_t count = key ? heads : heads + 2 * groups;
    if (query.shape.size() != 3 || query.shape[2] % count != 0)
      return makeError("'", query.name, "' has shape ",
                       formatShape(query.shape),
                       ", expected 3 axes that divide into ", count, " heads");
    batch = query.shape[0];
    queries = query.shape[1];
    const int64_t size = query.shape[2] / count;
    if (key) {
      parts = {query, *key, *value};
      for (const Value *part : {key, value})
        if (const Shape shape = {batch, queries, groups * size};
            part->shape != shape)
          return makeError("'", part->name, "' has shape ",
                           formatShape(part->shape), ", expected ",
                           formatShape(shape));
      return {};
    }
    int64_t start = 0;
    for (size_t index = 0; index < parts.size(); ++index) {
      const int64_t width = (index == 0 ? heads : groups) * size;
      TUNE_ASSIGN(part, c.slice(query, 2, start, width));
      parts[index] = part;
      start += width;
    }
    return {};
  }

  Status readLengths() {
    pastKey = node.optionalInput(GroupPastKey);
    pastValue = node.optionalInput(GroupPastValue);
    if (!pastKey != !pastValue ||
        (pastKey &&
         (pastKey->shape.size() != 4 || pastKey->shape != pastValue->shape)))
      return makeError(
          "the past keys and values must have one shape, with 4 axes");
    if (pastKey && pastKey->isEmpty())
      pastKey = pastValue = nullptr;
    past = pastKey ? pastKey->shape[2] : Dim(0);
    keys = past + queries;

    const Value *last = node.optionalInput(LastPositions),
                *total = node.optionalInput(TotalLength);
    if (!last || !total || rt::isReal(last->type) || last->size() != batch)
      return makeError("expected 'total_sequence_length', and an integer in "
                       "'seqlens_k' for each of ",
                       batch, " items");
    TUNE_TRY(checkOneElement(*total));
    if (const std::optional<Shape> known = toSizes(*total);
        known && known->front() != keys)
      return makeError("'total_sequence_length' is ", known->front().peek(),
                       ", expected the ", keys.peek(),
                       " past and new positions: a buffer that past and "
                       "present share is not supported");
    lengths =
        c.add(c.reshape(c.cast(*last, rt::ElementType::I64), {batch, 1, 1, 1}),
              c.size(1));
    // A prompt that is padded has fewer positions than there are queries.
    starts =
        c.binary(BinaryKind::Max, c.sub(lengths, c.size(queries)), c.size(0));
    positions =
        c.add(c.reshape(buildCount(builder, queries), {queries, 1}), starts);
    slots = buildCount(builder, keys);
    TUNE_TRY(positions);
    TUNE_TRY(slots);
    return {};
  }

  /// Batch x queries, or one row for all.
  Term findRotaryPositions() {
    const Value *given = node.optionalInput(PositionIds);
    if (!given)
      return c.reshape(positions, {batch, queries});
    if (given->shape.size() != 2 || given->type != rt::ElementType::I64 ||
        (!given->size().is(1) && given->shape != Shape{batch, queries}))
      return makeError("'", given->name, "' has shape ",
                       formatShape(given->shape), ", expected ",
                       formatShape(Shape{batch, queries}), " values of i64");
    // A first prompt counts on from the first id. A comparison with the past's
    // length would become a condition.
    Term counted = c.add(buildCount(builder, queries),
                         c.slice(c.slice(*given, 0, 0, 1), 1, 0, 1));
    if (given->size().is(1) || !pastKey)
      return counted;
    return c.add(counted,
                 c.mul(c.sub(*given, counted), c.size(minOf(past, 1))));
  }

  Status rotate() {
    const bool interleaves = node.flag("rotary_interleaved");
    const std::array tables = {node.optionalInput(CosCache),
                               node.optionalInput(SinCache)};
    if (!node.flag("do_rotary")) {
      node.optionalInput(PositionIds);
      return {};
    }
    TUNE_ASSIGN(ids, findRotaryPositions());
    std::vector<Value> angles;
    for (const Value *table : tables) {
      if (!table || table->shape.size() != 2 || table->isEmpty())
        return makeError(
            "'do_rotary' needs 'cos_cache' and 'sin_cache', with 2 axes");
      TUNE_ASSIGN(rows, buildGather(builder, *table, ids, 0));
      angles.push_back(rows);
    }
    for (size_t index : {0, 1}) {
      TUNE_ASSIGN(turned,
                  importAs("RotaryEmbedding", builder,
                           {&parts[index], &angles.front(), &angles.back()},
                           {{"num_heads", index == 0 ? heads : groups},
                            {"interleaved", int64_t{interleaves}},
                            {"rotary_embedding_dim",
                             2 * static_cast<int64_t>(tables[0]->shape[1])}}));
      parts[index] = turned;
    }
    return {};
  }

  Term buildMask() {
    const bool isCausal = node.flag("causal", true);
    const int64_t window = node.integer("local_window_size", -1);
    if (window < -1 || (window >= 0 && !isCausal))
      return makeError("'local_window_size' is ", window, ", expected -1",
                       isCausal ? " or more" : " unless it is causal");
    TUNE_TRY(checkFoldedShape({queries, keys}));
    auto both = [&](const Term &lhs, const Term &rhs) {
      return c.binary(BinaryKind::Min, lhs, rhs);
    };
    // The position in its item's sequence that each key has.
    const Term isPast = c.less(slots, c.size(past));
    const Term places =
        c.select(isPast, slots, c.add(c.sub(slots, c.size(past)), starts));
    Term isSeen = c.less(places, c.select(isPast, starts, lengths));
    if (isCausal)
      isSeen = both(isSeen, c.less(places, c.add(positions, c.size(1))));
    if (window >= 0)
      isSeen = both(
          isSeen,
          c.less(positions,
                 c.add(places, c.size(std::min(window, rt::maxElements)))));

    const Value *bias = node.optionalInput(AttentionBias);
    if (!bias)
      return c.select(isSeen, makeScalar(0), makeScalar(-INFINITY));
    if (bias->shape.size() != 4 || bias->shape[3] != keys)
      return makeError("'", bias->name, "' has shape ",
                       formatShape(bias->shape), ", expected 4 axes and ",
                       keys.peek(), " keys");
    const Shape shape = {batch, bias->shape[1], bias->shape[2], keys};
    TUNE_TRY(places);
    TUNE_ASSIGN(indices, buildExpand(builder, *places, shape));
    TUNE_ASSIGN(whole, buildExpand(builder, *bias, shape));
    return c.select(isSeen, buildGatherElements(builder, whole, indices, 3),
                    makeScalar(-INFINITY));
  }

  /// Moves each item's new keys or values up to its past ones. What lies behind
  /// them has no meaning.
  Term closeGap(const Value &joined) {
    if (!pastKey)
      return joined;
    const Term moved =
        c.binary(BinaryKind::Min, c.add(c.sub(slots, starts), c.size(past)),
                 c.size(keys - 1));
    const Term sources = c.select(c.less(slots, starts), slots, moved);
    const Term firsts =
        c.reshape(c.mul(buildCount(builder, batch * groups), c.size(keys)),
                  {batch, groups, 1});
    TUNE_ASSIGN(indices, c.add(c.reshape(sources, {batch, 1, keys}), firsts));
    TUNE_ASSIGN(rows,
                c.reshape(joined, {batch * groups * keys, joined.shape[3]}));
    return buildGather(builder, rows, indices, 0);
  }

  Node &node;
  GraphBuilder &builder;
  Composer c;
  int64_t heads, groups;
  Dim batch, queries, past, keys;
  /// Query, key and value, each as batch x positions x channels.
  std::array<Value, 3> parts;
  const Value *pastKey = nullptr, *pastValue = nullptr;
  /// With the scores' four axes: each item's positions after this step and
  /// before it, and those of its queries.
  Term lengths = Value(), starts = Value(), positions = Value();
  /// The numbers of the keys, past and new.
  Term slots = Value();
};

} // namespace

void addGroupQueryAttentionOp(OpTable &table) {
  table["com.microsoft.GroupQueryAttention"] = {
      1,
      [](Node &node, GraphBuilder &builder) {
        return GroupQueryImporter(node, builder).run();
      },
      oldestOpset,
      "No `softcap`, smooth softmax, sinks, norms, `query_seqlens` or output "
      "of scores; no quantized, windowed or shared cache"};
}

} // namespace tune::importer
