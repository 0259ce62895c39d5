//===- Survey.cpp - The graphs and ops that a model needs -----------------===//

#include "Survey.h"

#include "OpTable.h"
#include "Variables.h"
#include "tune/Support/Limits.h"

#include <algorithm>

namespace tune::tflite {
namespace {

/// Each as often as the handler imports it.
std::vector<int32_t> listCallees(const ModelFile &file,
                                 const schema::Operator &op) {
  const Opcode code = file.opcode(op);
  if (const auto *branches = op.builtin_options_as_IfOptions();
      branches && code == Opcode::IF)
    return {branches->then_subgraph_index(), branches->else_subgraph_index()};
  if (const auto *loop = op.builtin_options_as_WhileOptions();
      loop && code == Opcode::WHILE)
    return {loop->cond_subgraph_index(), loop->body_subgraph_index(),
            loop->cond_subgraph_index()};
  return {};
}

/// Whether a branch or a loop of the first graph assigns a variable. Nothing
/// need read its results, so this looks at all operators.
bool assignsInCallees(const ModelFile &whole) {
  std::set<int32_t> met = {0};
  for (std::vector<int32_t> pending = {0}; !pending.empty();) {
    const int32_t graph = pending.back();
    pending.pop_back();
    const ModelFile file = whole.withGraph(graph);
    for (const schema::Operator *op : toVector(file.graph().operators())) {
      if (graph != 0 && file.opcode(*op) == Opcode::ASSIGN_VARIABLE)
        return true;
      for (int32_t callee : listCallees(file, *op))
        if (callee >= 0 && static_cast<size_t>(callee) < file.graphCount() &&
            met.insert(callee).second)
          pending.push_back(callee);
    }
  }
  return false;
}

/// The operands of the first graph that are the state of one op, and that no
/// other can see.
std::set<int32_t> findPrivateStates(const ModelFile &file) {
  std::set<int32_t> states;
  std::map<int32_t, int> uses;
  for (const schema::Operator *op : toVector(file.graph().operators())) {
    const OpHandler *handler = findHandler(file, *op);
    size_t place = 0;
    for (int32_t index : toVector(op->inputs())) {
      ++uses[index];
      if (handler && handler->states.contains(place++))
        states.insert(index);
    }
    for (int32_t index : toVector(op->outputs()))
      ++uses[index];
  }
  std::erase_if(states, [&](int32_t index) { return uses[index] > 1; });
  return states;
}

class Survey {
public:
  Result<GraphPlans> run(const ModelFile &file, const Names &names,
                         const Operators &operators) {
    plans[0] = {operators, names.tensors};
    for (const auto *ports : {&names.inputs, &names.outputs})
      for (const NamedPort &port : *ports)
        noteTensor(file, port.tensor);
    TUNE_TRY(visitOperators(file, 0, /*depth=*/0));
    if (std::ranges::any_of(operators,
                            [&](const schema::Operator *op) {
                              return file.opcode(*op) == Opcode::READ_VARIABLE;
                            }) &&
        assignsInCallees(file))
      kinds.insert("variables that are assigned within IF or WHILE");
    if (ops.empty() && kinds.empty())
      return std::move(plans);
    return Error{listRefusals() + suggestEnds(file)};
  }

private:
  /// Of a graph with all that it calls.
  struct Extent {
    int64_t ops = 0, calls = 0;
    int depth = 0;
    bool isRefused = false;
  };

  void noteTensor(const ModelFile &file, int32_t index,
                  bool mayBeVariable = false) {
    if (index == -1)
      return;
    if (file.tensor(index).is_variable() && !mayBeVariable)
      kinds.insert("variable tensors");
    else if (std::optional<std::string> kind = unsupportedKind(file, index))
      kinds.insert(*kind);
  }

  /// Whether the op is refused.
  bool noteOperator(const ModelFile &file, const schema::Operator &op,
                    const std::set<int32_t> &states) {
    for (const auto *operands : {op.inputs(), op.outputs()})
      for (int32_t index : toVector(operands))
        noteTensor(file, index, states.contains(index));
    const OpHandler *handler = findHandler(file, op);
    const std::string_view form =
        handler && handler->findRefusedForm ? handler->findRefusedForm(op) : "";
    if (handler && form.empty())
      return false;
    ++ops[concat(file.opName(op), form.empty() ? "" : " with ", form)];
    return true;
  }

  Status noteVariableOp(const ModelFile &file, const schema::Operator &op,
                        int32_t graph) {
    for (const auto *operands : {op.inputs(), op.outputs()})
      for (int32_t index : toVector(operands))
        if (index != -1 &&
            file.tensor(index).type() != schema::TensorType::RESOURCE)
          noteTensor(file, index);
    if (file.opcode(op) != Opcode::CALL_ONCE)
      return {};
    const auto *options = op.builtin_options_as_CallOnceOptions();
    if (!options || graph != 0 || initializer)
      return makeError("expected at most one CALL_ONCE, which is in the first "
                       "graph and names a subgraph");
    initializer = options->init_subgraph_index();
    TUNE_TRY(visitCallee(file, *initializer, /*depth=*/1));
    return {};
  }

  Result<Extent> visitOperators(const ModelFile &file, int32_t graph,
                                int depth) {
    // In a subgraph, a state would last from one call to the next.
    const std::set<int32_t> states =
        graph == 0 ? findPrivateStates(file) : std::set<int32_t>();
    Extent extent;
    for (const schema::Operator *op : plans[graph].operators) {
      if (isVariableOp(file.opcode(*op)) &&
          (graph == 0 || graph == initializer)) {
        TUNE_TRY(noteVariableOp(file, *op, graph));
        continue;
      }
      bool isRefused = noteOperator(file, *op, states);
      ++extent.ops;
      for (int32_t callee : listCallees(file, *op)) {
        TUNE_ASSIGN(inner, visitCallee(file, callee, depth + 1));
        extent.ops += inner.ops;
        extent.calls += inner.calls + 1;
        extent.depth = std::max(extent.depth, inner.depth + 1);
        isRefused |= inner.isRefused;
      }
      if (extent.calls > limits::maxDynamicOps)
        return makeError("the model calls subgraphs from more than ",
                         limits::maxDynamicOps,
                         " places, counted along each path");
      if (extent.ops > limits::maxOps)
        return makeError(
            "with each subgraph counted at each call, the model has more than ",
            limits::maxOps, " ops");
      if (isRefused && !extent.isRefused && graph == 0)
        firstRefused = op;
      extent.isRefused |= isRefused;
    }
    return extent;
  }

  Result<Extent> visitCallee(const ModelFile &caller, int32_t graph,
                             int depth) {
    if (graph < 0 || static_cast<size_t>(graph) >= caller.graphCount())
      return makeError("an op calls subgraph ", graph, ", but the file has ",
                       caller.graphCount());
    const auto known = extents.find(graph);
    const bool isKnown = known != extents.end();
    if (!isKnown && plans.contains(graph))
      return makeError("subgraph ", graph, " calls itself");
    if (depth + (isKnown ? known->second.depth : 0) > limits::maxSubgraphDepth)
      return makeError("subgraphs are nested more than ",
                       limits::maxSubgraphDepth, " deep");
    if (isKnown)
      return known->second;

    const ModelFile file = caller.withGraph(graph);
    const schema::SubGraph &source = file.graph();
    plans[graph] = {
        findNeeded(file, toVector(source.outputs()), graph == initializer),
        nameSubgraphTensors(file)};
    for (const auto *ports : {source.inputs(), source.outputs()})
      for (int32_t index : toVector(ports))
        noteTensor(file, index);
    TUNE_ASSIGN(extent, visitOperators(file, graph, depth));
    return extents[graph] = extent;
  }

  std::string listRefusals() const {
    std::string text;
    for (const auto &[name, count] : ops)
      text += concat(text.empty() ? "unsupported ops: " : ", ", name, " (",
                     count, count == 1 ? " node)" : " nodes)");
    for (const std::string &kind : kinds)
      text += concat(kind != *kinds.begin() ? ", "
                     : text.empty()         ? "unsupported: "
                                            : "; also unsupported: ",
                     kind);
    return text;
  }

  /// The tensors to end the model at, if only its last operator is refused.
  std::string suggestEnds(const ModelFile &file) const {
    const auto &[operators, names] = plans.at(0);
    std::string text;
    if (operators.size() > 1 && firstRefused == operators.back())
      for (int32_t index : toVector(firstRefused->inputs()))
        if (index != -1 && !isConstant(file, index) &&
            !file.tensor(index).is_variable())
          text +=
              concat(text.empty() ? "; to end the model before it, give" : "",
                     " --output-tensor ", names[index]);
    return text;
  }

  GraphPlans plans;
  /// A graph with a plan but no extent is being visited.
  std::map<int32_t, Extent> extents;
  /// What is refused.
  std::map<std::string, int> ops;
  std::set<std::string> kinds;
  const schema::Operator *firstRefused = nullptr;
  /// The graph that CALL_ONCE runs.
  std::optional<int32_t> initializer;
};

} // namespace

Operators findNeeded(const ModelFile &file, std::vector<int32_t> outputs,
                     bool needsAssignments) {
  std::vector<int32_t> pending = std::move(outputs);
  std::set<const schema::Operator *> needed;
  auto need = [&](const schema::Operator *op) {
    if (needed.insert(op).second)
      for (int32_t index : toVector(op->inputs()))
        pending.push_back(index);
  };
  auto needAll = [&](auto &operators, const auto &key) {
    for (auto [first, last] = operators.equal_range(key); first != last;
         first = operators.erase(first))
      need(first->second);
  };

  const Handles handles(file);
  std::multimap<int32_t, const schema::Operator *> writers;
  std::multimap<std::string, const schema::Operator *> assigners;
  Operators all = toVector(file.graph().operators()), initializers;
  for (const schema::Operator *op : all) {
    for (int32_t index : toVector(op->outputs()))
      if (index != -1)
        writers.emplace(index, op);
    if (file.opcode(*op) == Opcode::CALL_ONCE)
      initializers.push_back(op);
    else if (file.opcode(*op) == Opcode::ASSIGN_VARIABLE && needsAssignments)
      need(op);
    else if (file.opcode(*op) == Opcode::ASSIGN_VARIABLE && handles.find(*op))
      assigners.emplace(*handles.find(*op), op);
  }

  while (!pending.empty()) {
    const int32_t index = pending.back();
    pending.pop_back();
    if (const auto writer = writers.find(index);
        writer != writers.end() &&
        file.opcode(*writer->second) == Opcode::READ_VARIABLE &&
        handles.find(*writer->second)) {
      needAll(assigners, *handles.find(*writer->second));
      needed.insert(initializers.begin(), initializers.end());
      initializers.clear();
    }
    needAll(writers, index);
  }
  std::erase_if(all, [&](const auto *op) { return !needed.contains(op); });
  return all;
}

Result<GraphPlans> surveyGraphs(const ModelFile &file, const Names &names,
                                const Operators &operators) {
  return Survey().run(file, names, operators);
}

} // namespace tune::tflite
