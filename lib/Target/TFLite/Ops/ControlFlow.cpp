//===- ControlFlow.cpp - IF and WHILE -------------------------------------===//

#include "OpTable.h"

namespace tune::tflite {
namespace {

using namespace importer;

ValueList listInputs(const Operation &op, size_t first) {
  ValueList values;
  for (size_t i = first; i < op.inputCount(); ++i)
    values.push_back(op.input(i));
  return values;
}

Term importIf(Operation &op) {
  const auto *options = op.source.builtin_options_as_IfOptions();
  if (!options)
    return makeError("its options do not name its subgraphs");
  auto branch = [&](int32_t graph, std::string_view role) -> Subgraph {
    return [=, &op](const ValueList &arguments) {
      return op.call(graph, role, arguments);
    };
  };
  TUNE_ASSIGN(results, buildIf(op.builder, op.input(0),
                               branch(options->then_subgraph_index(), "then"),
                               branch(options->else_subgraph_index(), "else"),
                               listInputs(op, 1)));
  return op.setOutputs({results.begin(), results.end()});
}

/// The places of the values that a loop's body does not just hand on. Weights
/// are among the others, and so stay constants.
Result<std::vector<size_t>> findChanging(const schema::SubGraph &body,
                                         size_t count) {
  if (sizeOf(body.inputs()) != count || sizeOf(body.outputs()) != count)
    return makeError("its body has ", sizeOf(body.inputs()), " inputs and ",
                     sizeOf(body.outputs()), " outputs, expected ", count,
                     " of each");
  std::vector<size_t> places;
  for (size_t i = 0; i < count; ++i)
    if (body.inputs()->Get(i) != body.outputs()->Get(i))
      places.push_back(i);
  return places;
}

Term importWhile(Operation &op) {
  const auto *options = op.source.builtin_options_as_WhileOptions();
  if (!options)
    return makeError("its options do not name its subgraphs");
  const ValueList initial = listInputs(op, 0);
  const ModelFile bodyFile = op.file.withGraph(options->body_subgraph_index());
  TUNE_ASSIGN(changing, findChanging(bodyFile.graph(), initial.size()));
  auto pickCarried = [&](const ValueList &all, ValueList carried = {}) {
    for (size_t place : changing)
      carried.push_back(all[place]);
    return carried;
  };
  auto complete = [&](const ValueList &carried) {
    ValueList all = initial;
    for (size_t i = 0; i < changing.size(); ++i)
      all[changing[i]] = carried[i];
    return all;
  };
  auto test = [&](std::string_view role, const ValueList &all) -> Term {
    TUNE_ASSIGN(results, op.call(options->cond_subgraph_index(), role, all));
    if (results.size() != 1)
      return makeError("its condition has ", results.size(),
                       " outputs, expected 1");
    return results.front();
  };
  auto body = [&](const ValueList &carried) -> Result<ValueList> {
    TUNE_ASSIGN(next, op.call(options->body_subgraph_index(), "body",
                              complete(carried)));
    TUNE_ASSIGN(again, test("again", next));

    return pickCarried(next, {again});
  };
  TUNE_ASSIGN(enters, test("cond", initial));
  TUNE_ASSIGN(last, buildWhile(op.builder, enters, pickCarried(initial), body));
  const ValueList results = complete(last);
  return op.setOutputs({results.begin(), results.end()});
}

} // namespace

void addControlFlowOps(OpTable &table) {
  table[Opcode::IF] = {
      1, importIf, "On data, results of one rank in both branches", variadic};
  table[Opcode::WHILE] = {1, importWhile, "What it carries keeps its rank",
                          variadic};
}

} // namespace tune::tflite
