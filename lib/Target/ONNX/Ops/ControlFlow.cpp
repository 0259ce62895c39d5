//===- ControlFlow.cpp - If, Loop and Scan --------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"

namespace tune::importer {
namespace {

Value makeTrue() { return makeScalar(rt::ElementType::Bool, 1); }

Result<Branch> readSubgraph(Node &node, std::string_view name) {
  std::optional<Branch> subgraph = node.attribute<Branch>(name);
  if (!subgraph)
    return makeError("'", name, "' is missing");
  return *subgraph;
}

Result<Value> importIf(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(whenTrue, readSubgraph(node, "then_branch"));
  TUNE_ASSIGN(whenFalse, readSubgraph(node, "else_branch"));
  TUNE_ASSIGN(results, buildIf(builder, node.input(0), whenTrue, whenFalse));
  return node.setOutputs(results);
}

Result<Value> importLoop(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(body, readSubgraph(node, "body"));
  ValueList carried;
  for (size_t index = 2; index < node.inputCount(); ++index) {
    if (!node.optionalInput(index))
      return makeError("input ", index, " is missing");
    carried.push_back(node.input(index));
  }
  const Value *enters = node.optionalInput(1);
  // The body runs only while its condition holds.
  auto withCondition = [&](ValueList arguments) {
    arguments.insert(arguments.begin() + 1, makeTrue());
    return body(arguments);
  };
  TUNE_ASSIGN(results, buildCountedLoop(builder, node.optionalInput(0),
                                        enters ? *enters : makeTrue(), carried,
                                        withCondition));
  return node.setOutputs(results);
}

/// Zeros, if it is left out.
Result<Ints> readList(Node &node, std::string_view name, size_t count) {
  Ints list = node.attribute<Ints>(name).value_or(Ints(count));
  if (list.size() != count)
    return makeError("'", name, "' has ", list.size(), " values, expected ",
                     count);
  return list;
}

Result<Value> importScan(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(body, readSubgraph(node, "body"));
  TUNE_ASSIGN(inputs, node.allInputs());
  const int64_t count = node.integer("num_scan_inputs", 0),
                states = std::ssize(inputs) - count;
  if (count < 1 || states < 0 ||
      states > static_cast<int64_t>(node.outputPlaces()))
    return makeError("'num_scan_inputs' is ", count, ", which does not fit ",
                     inputs.size(), " inputs and ", node.outputPlaces(),
                     " outputs");
  TUNE_ASSIGN(axes, readList(node, "scan_input_axes", count));
  TUNE_ASSIGN(directions, readList(node, "scan_input_directions", count));
  TUNE_ASSIGN(resultAxes,
              readList(node, "scan_output_axes", node.outputPlaces() - states));
  TUNE_ASSIGN(resultDirections,
              readList(node, "scan_output_directions", resultAxes.size()));

  const ValueList scanned(inputs.begin() + states, inputs.end());
  for (int64_t i = 0; i < count; ++i) {
    TUNE_ASSIGN(axis, normalizeAxis(axes[i], scanned[i].shape.size()));
    axes[i] = axis;
    if (scanned[i].shape[axis] != scanned[0].shape[axes[0]])
      return makeError("the inputs that it scans differ in length");
  }
  const Dim length = scanned[0].shape[axes[0]];
  Composer c(builder);
  auto step = [&](ValueList arguments) -> Result<ValueList> {
    const Value index = arguments.front();
    arguments.erase(arguments.begin());
    for (int64_t i = 0; i < count; ++i) {
      TUNE_ASSIGN(position,
                  directions[i] ? c.sub(c.size(length - 1), index) : index);
      TUNE_ASSIGN(item, buildGather(builder, scanned[i], position, axes[i]));
      arguments.push_back(item);
    }
    TUNE_ASSIGN(results, body(arguments));
    results.insert(results.begin(), makeTrue());
    return results;
  };
  const Value limit = builder.addSizes({}, {length});
  TUNE_ASSIGN(results, buildCountedLoop(
                           builder, &limit, makeTrue(),
                           {inputs.begin(), inputs.begin() + states}, step));
  for (size_t i = 0; i < resultAxes.size() && states + i < results.size();
       ++i) {
    Value &result = results[states + i];
    TUNE_ASSIGN(axis, normalizeAxis(resultAxes[i], result.shape.size()));
    TUNE_ASSIGN(ordered,
                resultDirections[i] ? reverseAxis(builder, result, 0) : result);
    TUNE_ASSIGN(moved, moveAxis(builder, ordered, 0, axis));
    result = moved;
  }
  return node.setOutputs(results);
}

} // namespace

void addControlFlowOps(OpTable &table) {
  table["If"] = {
      1, importIf, oldestOpset,
      "On data, results that are tensors and of one rank in both branches"};
  table["Loop"] = {.requiredInputs = 0,
                   .import = importLoop,
                   .limits = "A sequence that it carries is only appended to",
                   .takesSequences = true};
  table["Scan"] = {1, importScan, 9};
}

} // namespace tune::importer
