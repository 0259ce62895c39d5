//===- ModelReader.cpp - A TFLite or circle model as a graph --------------===//

#include "ModelReader.h"

#include "GraphReader.h"
#include "tune/Target/Import/OpenAxes.h"

#include <algorithm>

namespace tune::tflite {
namespace {

Operators findNeededByPorts(const ModelFile &file, const Names &names) {
  std::vector<int32_t> outputs(names.outputs.size());
  std::ranges::transform(names.outputs, outputs.begin(), &NamedPort::tensor);
  return findNeeded(file, outputs);
}

/// Gives `names` the ports of the cut, and returns the operators that those
/// need.
Result<Operators> applyCut(const ModelFile &file, const Cut &cut,
                           Names &names) {
  std::vector<std::string> inputs;
  inputs.reserve(names.inputs.size());
  for (const NamedPort &port : names.inputs)
    inputs.push_back(port.name);
  std::vector<NamedPort> all = names.outputs;
  std::vector<std::string> known;
  for (size_t index = 0; index < names.tensors.size(); ++index)
    all.push_back({names.tensors[index], static_cast<int32_t>(index)});
  std::ranges::transform(all, std::back_inserter(known), &NamedPort::name);
  TUNE_TRY(cut.check(inputs, known));
  if (cut.outputs.empty())
    return findNeededByPorts(file, names);
  names.outputs.clear();
  std::set<int32_t> read;
  for (const std::string &name : cut.outputs) {
    if (std::ranges::count(cut.outputs, name) > 1)
      return makeError("output '", name, "' is listed twice");
    read.insert(
        names.outputs
            .emplace_back(*std::ranges::find(all, name, &NamedPort::name))
            .tensor);
  }
  Operators needed = findNeededByPorts(file, names);
  for (const schema::Operator *op : needed)
    for (int32_t index : toVector(op->inputs()))
      read.insert(index);
  std::erase_if(names.inputs, [&](const NamedPort &port) {
    return !read.contains(port.tensor);
  });
  return needed;
}

/// The format has no names for open dimensions, so they go by their axis.
importer::DeclaredInput declare(const NamedPort &port,
                                const schema::Tensor &tensor) {
  std::vector<importer::Dimension> dimensions;
  bool hasSignature = sizeOf(tensor.shape_signature()) != 0;
  std::vector<int32_t> sizes =
      toVector(hasSignature ? tensor.shape_signature() : tensor.shape());
  dimensions.reserve(sizes.size());
  for (int32_t size : sizes)
    dimensions.push_back(
        size == -1 ? importer::Dimension{0, nameOfAxis(dimensions.size())}
                   : importer::Dimension{size});
  return {port.name, dimensions};
}

/// The ops of the first graph, and of those that it calls.
std::string describeStructure(const ModelFile &whole, const GraphPlans &plans) {
  std::string structure;
  for (const auto &[graph, plan] : plans) {
    const ModelFile file = whole.withGraph(graph);
    for (const schema::Operator *op : toVector(file.graph().operators())) {
      structure += concat("\n", static_cast<int>(file.opcode(*op)));
      for (int32_t index : toVector(op->outputs()))
        if (const auto *name = index < 0 ? nullptr : file.tensor(index).name())
          structure += concat(" ", name->string_view());
      for (int32_t index : toVector(op->inputs())) {
        structure += concat(" %", index);
        if (index >= 0 && isConstant(file, index))
          for (int32_t size : toVector(file.tensor(index).shape()))
            structure += concat(" ", size);
      }
    }
  }
  return structure;
}

/// The names that the ports of variables may not have. A handle, which often
/// has its variable's name, names no layer.
std::set<std::string> listTakenNames(const ModelFile &file,
                                     const Names &names) {
  std::set<std::string> taken;
  for (size_t index = 0; index < names.tensors.size(); ++index)
    if (file.tensor(index).type() != schema::TensorType::RESOURCE)
      taken.insert(names.tensors[index]);
  for (const NamedPort &port : names.outputs)
    taken.insert(port.name);
  return taken;
}

/// Reads the first graph between the model's ports.
class PortReader {
public:
  PortReader(const ModelFile &file, const Names &names, const GraphPlans &plans,
             importer::SizeTracer *tracer)
      : file(file), names(names),
        carried(findCarried(file, plans.at(0).operators, names.tensors,
                            listTakenNames(file, names))),
        state{plans, importer::GraphBuilder(listSourceNames(), tracer), {}, {}},
        builder(state.builder), graph(state, file) {
    if (plans.size() > 1)
      state.names.insert(names.tensors.begin(), names.tensors.end());
    // Tensors can share a buffer, so they do not count one by one.
    builder.budget.earn(std::ssize(file.bytes()));
  }

  Result<ImportedModel> read(const importer::ShapeRequest &request,
                             const Cut &cut) {
    std::vector<importer::DeclaredInput> declared;
    std::vector<NamedPort> ports;
    std::vector<std::string> fixedInputs;
    std::string fixedValues;
    for (const NamedPort &port : names.inputs) {
      const auto text = cut.values.find(port.name);
      if (text == cut.values.end()) {
        declared.push_back(
            declare(ports.emplace_back(port), file.tensor(port.tensor)));
        continue;
      }
      if (Status status = fixInput(port, text->second); !status)
        return within(concat("input '", port.name, "'"), status.error());
      fixedInputs.push_back(port.name);
      fixedValues += concat(port.name, "=", text->second, " ");
    }
    auto shapes = resolveInputShapes(declared, request);
    TUNE_TRY(shapes);
    for (size_t i = 0; i < declared.size(); ++i)
      if (Status status = readInput(ports[i], (*shapes)[i]); !status)
        return within(concat("input '", declared[i].name, "'"), status.error());
    TUNE_TRY(initializeVariables());
    std::vector<rt::State> states;
    for (const Carried &each : carried)
      if (Status status = addVariable(each, states.emplace_back()); !status)
        return within(concat("variable '", each.variable, "'"), status.error());
    TUNE_TRY(graph.readOperators());
    for (const NamedPort &port : names.outputs)
      if (Status status = readOutput(port); !status)
        return within(concat("output '", port.name, "'"), status.error());
    for (const Carried &each : carried) {
      builder.setTarget(each.output);
      TUNE_TRY(
          builder.addOutput(each.output, state.variables.at(each.variable)));
    }

    ImportedModel model{builder.finish(), std::move(graph.activations),
                        state.plans.size() > 1};
    model.graph.graph.states = std::move(states);
    for (std::string &warning : model.graph.warnings)
      warning = concat(file.path(), ": ", warning);
    for (const importer::DeclaredInput &input : declared)
      model.graph.inputAxes.push_back(nameAxes(input));
    model.graph.source = {hashBytes(describeStructure(file, state.plans)),
                          hashBytes(file.bytes())};
    if (!fixedInputs.empty())
      model.graph.source.weights =
          hashBytes(model.graph.source.weights + fixedValues);
    model.graph.fixedInputs = std::move(fixedInputs);
    return model;
  }

private:
  std::set<std::string> listSourceNames() const {
    std::set<std::string> all(names.tensors.begin(), names.tensors.end());
    for (const Carried &each : carried)
      all.insert({each.input, each.output});
    return all;
  }

  /// Its subgraph has no inputs, so it folds to constants.
  Status initializeVariables() {
    for (const schema::Operator *op : state.plans.at(0).operators)
      if (file.opcode(*op) == Opcode::CALL_ONCE)
        if (Status status = GraphReader(state, file,
                                        op->builtin_options_as_CallOnceOptions()
                                            ->init_subgraph_index(),
                                        "once/")
                                .readOperators();
            !status)
          return within("CALL_ONCE", status.error());
    for (const auto &[variable, value] : state.variables)
      if (value.isComputed())
        return makeError("CALL_ONCE computes variable '", variable,
                         "' at run time, expected a constant");
    return {};
  }

  /// Its ports hold real values, also if the source quantizes it.
  Status addVariable(const Carried &variable, rt::State &made) {
    made = {variable.input, variable.output};
    const std::vector<int32_t> sizes =
        toVector(file.tensor(variable.tensor).shape());
    rt::Shape shape(sizes.begin(), sizes.end());
    const rt::ElementType type = readParameters(file, variable.tensor)
                                     ? rt::ElementType::F32
                                     : *elementType(file, variable.tensor);
    if (const auto first = state.variables.find(variable.variable);
        first != state.variables.end()) {
      const Value &initial = first->second;
      if (initial.type != type)
        return makeError("it starts as ", toString(initial.type),
                         ", but is read as ", toString(type));
      shape = initial.shape.peek();
      std::vector<double> exact;
      if (rt::isReal(type))
        exact = toReals(initial);
      else
        std::ranges::copy(toInts(initial), std::back_inserter(exact));
      if (std::ranges::any_of(exact, [](double value) { return value != 0; }))
        made.initial.assign(exact.begin(), exact.end());
      if (type != rt::ElementType::F32 && !made.initial.empty() &&
          !std::ranges::equal(made.initial, exact))
        return makeError("it starts with a value that f32 cannot hold");
    }
    if (!rt::isValidShape(shape))
      return makeError("it has the shape ", rt::formatShape(shape),
                       ", expected positive sizes and at most ",
                       rt::maxElements, " elements");
    state.variables[variable.variable] =
        builder.addInput(variable.input, importer::Shape(shape), type);
    return {};
  }

  Status fixInput(const NamedPort &port, std::string_view text) {
    TUNE_ASSIGN(stored, makeInputValue(declare(port, file.tensor(port.tensor)),
                                       *elementType(file, port.tensor), text));
    auto parameters = readParameters(file, port.tensor);
    return graph.define(port.tensor,
                        parameters ? dequantize(builder, stored, *parameters)
                                   : stored);
  }

  Status readInput(const NamedPort &port, const importer::Shape &shape) {
    if (isConstant(file, port.tensor) && file.data(port.tensor).empty())
      return makeError("it has no elements");
    Value stored =
        builder.addInput(port.name, shape, *elementType(file, port.tensor));
    storedInputs[port.tensor] = stored;
    if (auto type = shortFloatType(file, port.tensor))
      builder.noteShortInput(*type);
    builder.setTarget(port.name);
    auto parameters = readParameters(file, port.tensor);
    return graph.define(port.tensor,
                        parameters ? dequantize(builder, stored, *parameters)
                                   : stored);
  }

  Status readOutput(const NamedPort &port) {
    TUNE_TRY(addOutput(port));
    if (auto type = shortFloatType(file, port.tensor))
      builder.noteShortOutput(*type);
    return {};
  }

  Status addOutput(const NamedPort &port) {
    if (auto input = storedInputs.find(port.tensor);
        input != storedInputs.end())
      return builder.addOutput(port.name, input->second);
    Result<const Value *> real = graph.find(port.tensor);
    TUNE_TRY(real);
    builder.setTarget(names.tensors[port.tensor]);
    auto parameters = readParameters(file, port.tensor);
    Term stored = parameters ? quantize(builder, **real, *parameters) : **real;
    TUNE_TRY(stored);
    return builder.addOutput(port.name, *stored);
  }

  const ModelFile &file;
  const Names &names;
  const std::vector<Carried> carried;
  ImportState state;
  importer::GraphBuilder &builder;
  GraphReader graph;
  std::map<int32_t, Value> storedInputs;
};

} // namespace

Result<ImportedModel> readModel(const ModelFile &file,
                                const importer::ShapeRequest &request,
                                const Cut &cut) try {
  if (!request.tracer) {
    // Sizes that are read from data take one, and perhaps several attempts.
    ImportedModel model;
    importer::ShapeRequest traced = request;
    TUNE_ASSIGN(graph,
                readWithOpenAxes(file.path(), traced, /*keepsOpen=*/false,
                                 [&](const importer::ShapeRequest &attempt)
                                     -> Result<importer::ImportedGraph> {
                                   TUNE_ASSIGN(imported,
                                               readModel(file, attempt, cut));
                                   if (attempt.given == request.given)
                                     model = imported;
                                   return std::move(imported.graph);
                                 }));
    model.graph = std::move(graph);
    return model;
  }
  auto read = [&]() -> Result<ImportedModel> {
    TUNE_ASSIGN(names, chooseNames(file));
    TUNE_ASSIGN(operators, applyCut(file, cut, names));
    TUNE_ASSIGN(plans, surveyGraphs(file, names, operators));
    return PortReader(file, names, plans, request.tracer).read(request, cut);
  };
  Result<ImportedModel> model = read();
  if (!model)
    return within(file.path(), model.error());
  return model;
} catch (const std::bad_alloc &) {
  return makeError(file.path(), ": out of memory");
}

} // namespace tune::tflite
