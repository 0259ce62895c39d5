//===- Fused.cpp - ONNX Runtime's fused products and activations ----------===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Products.h"

namespace tune::importer {
namespace {

/// The standard op that the attribute `activation` names, with its arguments.
Term activate(Node &node, GraphBuilder &builder, const Term &input,
              const std::vector<float> &arguments) {
  TUNE_TRY(input);
  const std::string op = node.attribute<std::string>("activation").value_or("");
  const std::map<std::string, size_t> counts = {
      {"Relu", 0},      {"Tanh", 0}, {"Sigmoid", 0},    {"HardSwish", 0},
      {"LeakyRelu", 1}, {"Clip", 2}, {"HardSigmoid", 2}};
  if (op.empty())
    return input;
  if (!counts.contains(op) || arguments.size() < counts.at(op))
    return makeError("'activation' is '", op, "' with ", arguments.size(),
                     " arguments, which is not supported");
  if (op == "Clip") {
    const Value low = makeScalar(arguments[0]), high = makeScalar(arguments[1]);
    return importAs(op, builder, {&*input, &low, &high});
  }
  std::map<std::string, NodeAttribute, std::less<>> attributes;
  for (size_t i = 0; i < counts.at(op); ++i)
    attributes[i == 0 ? "alpha" : "beta"] = arguments[i];
  return importAs(op, builder, {&*input}, std::move(attributes));
}

Term importFusedConv(Node &node, GraphBuilder &builder) {
  const Value *residual = node.optionalInput(3);
  node.replaceInputs({&node.input(0), &node.input(1), node.optionalInput(2)});
  const Term sums = findHandler("", "Conv")->import(node, builder);
  return activate(node, builder,
                  residual ? Composer(builder).add(sums, *residual) : sums,
                  node.attribute<std::vector<float>>("activation_params")
                      .value_or(std::vector<float>()));
}

Term importFusedGemm(Node &node, GraphBuilder &builder) {
  std::vector<float> arguments;
  for (const char *name : {"activation_alpha", "activation_beta"})
    if (std::optional<float> argument = node.attribute<float>(name))
      arguments.push_back(*argument);
  return activate(node, builder, findHandler("", "Gemm")->import(node, builder),
                  arguments);
}

Term importFusedMatMul(Node &node, GraphBuilder &builder) {
  if (node.flag("transBatchA") || node.flag("transBatchB"))
    return makeError("a batch is transposed, which is not supported");
  TUNE_ASSIGN(lhs, node.flag("transA") ? swapLastAxes(builder, node.input(0))
                                       : node.input(0));
  TUNE_ASSIGN(rhs, node.flag("transB") ? swapLastAxes(builder, node.input(1))
                                       : node.input(1));
  const Term product = buildMatMul(builder, lhs, rhs);
  const float alpha = node.real("alpha", 1);
  return alpha == 1 ? product
                    : Composer(builder).mul(product, makeScalar(alpha));
}

/// Of input 0, plus input 1 if there is one.
template <ActivationKind Kind>
Term importBiasGelu(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  const Value *bias = node.optionalInput(1);
  return c.unary(Kind, bias ? c.add(node.input(0), *bias) : node.input(0));
}

Term importQuickGelu(Node &node, GraphBuilder &builder) {
  return importAs("Swish", builder, {&node.input(0)},
                  {{"alpha", node.real("alpha", 1.702F)}});
}

} // namespace

void addFusedOps(OpTable &table) {
  table["com.microsoft.FusedConv"] = {2, importFusedConv, oldestOpset,
                                      "As Conv"};
  table["com.microsoft.FusedGemm"] = {2, importFusedGemm};
  table["com.microsoft.FusedMatMul"] = {2, importFusedMatMul, oldestOpset,
                                        "No `transBatchA` or `transBatchB`"};
  table["com.microsoft.Gelu"] = {1, importBiasGelu<ActivationKind::Gelu>};
  table["com.microsoft.BiasGelu"] = {2, importBiasGelu<ActivationKind::Gelu>};
  table["com.microsoft.FastGelu"] = {1,
                                     importBiasGelu<ActivationKind::GeluTanh>};
  table["com.microsoft.QuickGelu"] = {1, importQuickGelu};
}

} // namespace tune::importer
