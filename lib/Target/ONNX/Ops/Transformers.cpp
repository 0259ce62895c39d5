//===- Transformers.cpp - Rotary embedding, and ONNX Runtime's blocks -----===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Products.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {
namespace {

using rt::ElementType;

Status expectRank(const Value &value, size_t rank) {
  if (value.shape.size() != rank)
    return makeError("'", value.name, "' has shape ", formatShape(value.shape),
                     ", expected ", rank, " axes");
  return {};
}

Term lookUp(GraphBuilder &builder, const Value &table, const Term &indices) {
  TUNE_TRY(indices);
  TUNE_TRY(expectRank(table, 2));
  return buildGather(builder, table, *indices, 0);
}

Term normalize(Node &node, GraphBuilder &builder, NormKind kind,
               const Term &input, size_t scale) {
  TUNE_TRY(input);
  Operands operands = {&*input, &node.input(scale)};
  if (kind == NormKind::Layer)
    operands.push_back(node.optionalInput(scale + 1));
  return importAs(
      kind == NormKind::Layer ? "LayerNormalization" : "RMSNormalization",
      builder, operands, {{"epsilon", node.real("epsilon", 1e-12F)}});
}

template <NormKind Kind>
Term importSkipNorm(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  // In this order, the bias can join the matmul before it.
  const Value *bias = node.optionalInput(Kind == NormKind::Layer ? 4 : 3);
  TUNE_ASSIGN(sum, c.add(bias ? c.add(node.input(0), *bias) : node.input(0),
                         node.input(1)));
  node.setOutput(3, sum);
  return normalize(node, builder, Kind, sum, 2);
}

Term importEmbedLayerNorm(Node &node, GraphBuilder &builder) {
  enum : uint8_t {
    Ids,
    Segments,
    Words,
    Places,
    SegmentTable,
    Gamma,
    Beta,
    Mask,
    Positions
  };
  for (size_t index : {Words, Places, Gamma})
    if (!node.optionalInput(index))
      return makeError("input ", index, " is missing");
  node.ignore("mask_index_type");
  Composer c(builder);
  const Value &ids = node.input(Ids),
              *positions = node.optionalInput(Positions);
  TUNE_TRY(expectRank(ids, 2));
  Term sum = lookUp(builder, node.input(Words), ids);
  sum = c.add(
      sum, lookUp(builder, node.input(Places),
                  positions ? *positions : buildCount(builder, ids.shape[1])));
  if (node.optionalInput(Segments) && node.optionalInput(SegmentTable))
    sum = c.add(
        sum, lookUp(builder, node.input(SegmentTable), node.input(Segments)));
  TUNE_TRY(sum);
  node.setOutput(2, *sum);
  // The number of ones in each row of the mask.
  const Value *mask = node.optionalInput(Mask);
  if (node.hasOutput(1)) {
    TUNE_ASSIGN(counted,
                mask ? buildCompare(builder, CompareKind::Equal, *mask,
                                    makeScalar(mask->type, 1))
                     : buildExpand(builder, makeScalar(ElementType::Bool, 0),
                                   ids.shape));
    TUNE_TRY(expectRank(counted, 2));
    TUNE_ASSIGN(lengths,
                c.reshape(c.reduce(ReduceKind::Sum,
                                   c.cast(counted, ElementType::I32), {1}),
                          {counted.shape[0]}));
    node.setOutput(1, lengths);
  }
  return normalize(node, builder, NormKind::Layer, sum, Gamma);
}

/// What a mask of lengths, or of zeros and ones, adds to the scores.
Term scoreMask(Node &node, GraphBuilder &builder, const Value &mask,
               const Dim &batch, const Dim &keys) {
  Composer c(builder);
  const Shape &shape = mask.shape;
  if (shape.empty() || shape.size() > 3 || shape[0] != batch ||
      (shape.size() > 1 && shape.back() != keys))
    return makeError("the mask has shape ", formatShape(shape),
                     ", expected a length for each of ", batch,
                     " items, or a flag for each of their ", keys, " keys");
  const Term given = c.cast(mask, ElementType::I64);
  const Term isSeen =
      shape.size() == 1
          ? c.less(buildCount(builder, keys),
                   c.reshape(given, {batch, 1, 1, 1}))
          : c.less(c.size(0),
                   c.reshape(given,
                             {batch, 1, shape.size() == 3 ? shape[1] : Dim(1),
                              keys}));
  return c.select(isSeen, makeScalar(0),
                  makeScalar(node.real("mask_filter_value", -10000)));
}

struct AttentionOperands {
  /// Query, key and value, each as batch x positions x channels.
  std::array<Term, 3> parts;
  const Value *mask, *bias, *pastKey, *pastValue;
};

/// Gives the result, and the keys and values with those of the past.
Result<std::array<Value, 3>> attend(Node &node, GraphBuilder &builder,
                                    const AttentionOperands &given) {
  for (const Term &part : given.parts) {
    TUNE_TRY(part);
    TUNE_TRY(expectRank(*part, 3));
  }
  const auto &[query, key, value] = given.parts;
  if (given.pastKey)
    TUNE_TRY(expectRank(*given.pastKey, 4));
  const Dim keys =
      key->shape[1] + (given.pastKey ? given.pastKey->shape[2] : Dim(0));
  Term mask = given.mask
                  ? scoreMask(node, builder, *given.mask, query->shape[0], keys)
                  : Value();
  node.ignore("mask_filter_value");
  if (given.bias)
    mask = given.mask ? Composer(builder).add(mask, *given.bias) : *given.bias;
  TUNE_TRY(mask);
  const int64_t heads = node.integer("num_heads", 0);
  std::map<std::string, NodeAttribute, std::less<>> attributes = {
      {"q_num_heads", heads},
      {"kv_num_heads", heads},
      {"is_causal", node.integer("unidirectional", 0)}};
  if (const float scale = node.real("scale", 0); scale != 0)
    attributes["scale"] = scale;
  Node standard(newestOpset,
                {&*query, &*key, &*value,
                 given.mask || given.bias ? &*mask : nullptr, given.pastKey,
                 given.pastValue},
                std::move(attributes), {builder.currentTarget()});
  TUNE_ASSIGN(result, findHandler("", "Attention")->import(standard, builder));
  return std::array{result, *standard.output(1), *standard.output(2)};
}

Term importPackedAttention(Node &node, GraphBuilder &builder) {
  enum : uint8_t { Input, Weights, Bias, Mask, Past, ScoreBias };
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer"))
    return makeError(
        "'do_rotary' and 'past_present_share_buffer' are not supported");
  Composer c(builder);
  TUNE_TRY(expectRank(node.input(Input), 3));
  TUNE_TRY(expectRank(node.input(Weights), 2));
  const int64_t total = node.input(Weights).shape[1];
  const Ints widths =
      node.attribute<Ints>("qkv_hidden_sizes").value_or(Ints(3, total / 3));
  if (widths.size() != 3 || std::ranges::min(widths) < 1 ||
      std::ranges::max(widths) > total ||
      widths[0] + widths[1] + widths[2] != total)
    return makeError("the weights have ", total,
                     " columns, which do not divide into ", formatInts(widths));
  Term packed = buildMatMul(builder, node.input(Input), node.input(Weights));
  if (node.optionalInput(Bias))
    packed = c.add(packed, node.input(Bias));

  std::vector<Value> past;
  if (const Value *both = node.optionalInput(Past)) {
    TUNE_TRY(expectRank(*both, 5));
    if (both->shape[0] != 2)
      return makeError("the past has shape ", formatShape(both->shape),
                       ", expected 2 along its first axis");
    for (int64_t index : {0, 1}) {
      TUNE_ASSIGN(half,
                  c.reshape(c.slice(*both, 0, index, 1),
                            {both->shape.begin() + 1, both->shape.end()}));
      past.push_back(half);
    }
  }
  TUNE_ASSIGN(results,
              attend(node, builder,
                     {{c.slice(packed, 2, 0, widths[0]),
                       c.slice(packed, 2, widths[0], widths[1]),
                       c.slice(packed, 2, widths[0] + widths[1], widths[2])},
                      node.optionalInput(Mask),
                      node.optionalInput(ScoreBias),
                      past.empty() ? nullptr : &past.front(),
                      past.empty() ? nullptr : &past.back()}));
  if (node.hasOutput(1)) {
    builder.setTarget(node.outputName(1));
    auto stacked = [&](const Value &half) {
      return c.reshape(half, withRank(half.shape, 5));
    };
    TUNE_ASSIGN(present,
                c.named(c.join({stacked(results[1]), stacked(results[2])}, 0)));
    node.setOutput(1, present);
  }
  return results[0];
}

Term importMultiHeadAttention(Node &node, GraphBuilder &builder) {
  enum : uint8_t { Bias = 3, Mask, ScoreBias, PastKey, PastValue };
  Composer c(builder);
  AttentionOperands given = {{node.input(0), node.input(1), node.input(2)},
                             node.optionalInput(Mask),
                             node.optionalInput(ScoreBias),
                             node.optionalInput(PastKey),
                             node.optionalInput(PastValue)};
  const Value *bias = node.optionalInput(Bias);
  Dim start = 0;
  for (Term &part : given.parts) {
    TUNE_TRY(expectRank(*part, 3));
    const Dim width = part->shape[2];
    if (bias) {
      TUNE_TRY(expectRank(*bias, 1));
      part = c.add(part, c.slice(*bias, 0, start, width));
    }
    start += width;
  }
  TUNE_ASSIGN(results, attend(node, builder, given));
  node.setOutput(1, results[1]);
  node.setOutput(2, results[2]);
  return results[0];
}

/// `cosines` and `sines` are batch x positions x pairs, or broadcast to that.
Term rotate(Node &node, GraphBuilder &builder, const Term &cosines,
            const Term &sines, int64_t heads) {
  TUNE_TRY(cosines);
  TUNE_TRY(sines);
  TUNE_TRY(expectRank(*cosines, 3));
  Composer c(builder);
  const Value &input = node.input(0);
  Shape shape = input.shape;
  if (shape.size() == 3 && heads > 0 && shape[2] % heads == 0)
    shape = {shape[0], shape[1], heads, shape[2] / heads};
  if (shape.size() != 4)
    return makeError("'", input.name, "' has shape ", formatShape(input.shape),
                     ", expected 4 axes, or 3 that divide into the heads");
  const int64_t size = shape[3],
                given = node.integer("rotary_embedding_dim", 0),
                turned = given == 0 ? size : given, pairs = turned / 2;
  if (turned < 2 || turned > size || turned % 2 != 0 ||
      cosines->shape[2] < pairs || sines->shape != cosines->shape)
    return makeError("cannot turn ", turned, " of ", size,
                     " channels by angles of shape ",
                     formatShape(cosines->shape));
  Shape angles = cosines->shape;
  angles[2] = pairs;
  angles.insert(angles.begin() + (input.shape.size() == 3 ? 2 : 1), 1);
  const Term cosine = c.reshape(c.slice(cosines, 2, 0, pairs), angles),
             sine = c.reshape(c.slice(sines, 2, 0, pairs), angles);

  TUNE_ASSIGN(split, c.reshape(input, shape));
  const bool interleaves = node.flag("interleaved");
  const int64_t step = interleaves ? 2 : 1;
  const Term real = sliceAxis(builder, split, 3, 0, pairs, step),
             imaginary = sliceAxis(builder, split, 3, interleaves ? 1 : pairs,
                                   pairs, step);
  std::vector<Term> parts;
  if (interleaves) {
    parts = {c.sub(c.mul(real, cosine), c.mul(imaginary, sine)),
             c.add(c.mul(imaginary, cosine), c.mul(real, sine))};
    for (Term &part : parts)
      part = c.reshape(part, {shape[0], shape[1], shape[2], pairs, 1});
    parts = {
        c.reshape(c.join(parts, 4), {shape[0], shape[1], shape[2], turned})};
  } else {
    // In this form, `cached_attention` can take it in.
    const Term plain =
        c.mul(c.slice(split, 3, 0, turned), c.join({cosine, cosine}, 3));
    const Term crossed = c.join({c.math(MathKind::Neg, imaginary), real}, 3);
    parts = {c.add(plain, c.mul(crossed, c.join({sine, sine}, 3)))};
  }
  if (turned < size)
    parts.push_back(c.slice(split, 3, turned, size - turned));
  return c.reshape(c.join(parts, 3), input.shape);
}

Term importRotaryEmbedding(Node &node, GraphBuilder &builder) {
  const Value *positions = node.optionalInput(3);
  auto angles = [&](size_t index) {
    return positions ? lookUp(builder, node.input(index), *positions)
                     : node.input(index);
  };
  const Term cosines = angles(1);
  return rotate(node, builder, cosines, angles(2),
                node.integer("num_heads", 0));
}

Term importMicrosoftRotaryEmbedding(Node &node, GraphBuilder &builder) {
  if (node.real("scale", 1) != 1 || node.flag("is_packed_batching"))
    return makeError("'scale' and 'is_packed_batching' are not supported");
  Composer c(builder);
  const Shape &shape = node.input(0).shape;
  TUNE_TRY(expectRank(node.input(2), 2));
  if (shape.size() < 3)
    return expectRank(node.input(0), 3).error();
  Term positions = node.input(1);
  // One number is the first position.
  if (positions->size().is(1)) {
    const Dim length = shape[shape.size() - 2];
    positions =
        c.reshape(c.add(buildCount(builder, length), c.reshape(positions, {})),
                  {1, length});
  }
  int64_t heads = node.integer("num_heads", 0);
  if (const int64_t pairs = node.input(2).shape[1]; heads == 0 && pairs > 0)
    heads = shape.back() / (2 * pairs);
  const Term cosines = lookUp(builder, node.input(2), positions);
  return rotate(node, builder, cosines,
                lookUp(builder, node.input(3), positions), heads);
}

} // namespace

void addTransformerOps(OpTable &table) {
  table["RotaryEmbedding"] = {3, importRotaryEmbedding, 23};
  table["com.microsoft.RotaryEmbedding"] = {4, importMicrosoftRotaryEmbedding,
                                            oldestOpset,
                                            "No `scale` or packed batches"};
  (table["SimplifiedLayerNormalization"] = table.at("RMSNormalization"))
      .sinceOpset = oldestOpset;
  table["com.microsoft.SkipLayerNormalization"] = {
      3, importSkipNorm<NormKind::Layer>};
  table["com.microsoft.SkipSimplifiedLayerNormalization"] = {
      3, importSkipNorm<NormKind::Rms>};
  table["com.microsoft.EmbedLayerNormalization"] = {1, importEmbedLayerNorm};
  table["com.microsoft.Attention"] = {
      2, importPackedAttention, oldestOpset,
      "No rotary embedding, shared buffer or starts in the mask"};
  table["com.microsoft.MultiHeadAttention"] = {
      3, importMultiHeadAttention, oldestOpset,
      "Query, key and value apart, each with 3 axes; no starts in the mask"};
}

} // namespace tune::importer
