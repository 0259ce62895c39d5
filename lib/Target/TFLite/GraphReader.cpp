//===- GraphReader.cpp - The operators of one graph as layers -------------===//

#include "GraphReader.h"

#include <algorithm>

namespace tune::tflite {

const std::string &GraphReader::nameOf(int32_t index) {
  if (prefix.empty())
    return plan.tensorNames[index];
  std::string &name = prefixedNames[index];
  if (name.empty()) {
    // What follows a colon could be taken for the name of a helper layer.
    name = plan.tensorNames[index];
    std::ranges::replace(name, ':', '_');
    name.insert(0, prefix);
    if (state.names.contains(name))
      name += concat("_", index);
    while (!state.names.insert(name).second)
      name += '_';
  }
  return name;
}

Status GraphReader::spendOnUse(int32_t index) {
  return builder.budget.spend(
      prefix.empty()
          ? 0
          : static_cast<int64_t>(sizeof(Value) + 4 * nameOf(index).size()));
}

std::string GraphReader::describe(const schema::Operator &op) const {
  int32_t first = sizeOf(op.outputs()) == 0 ? -1 : op.outputs()->Get(0);
  return file.opName(op) +
         (first == -1 ? "" : concat(" '", plan.tensorNames[first], "'"));
}

Status GraphReader::define(int32_t index, Term value) {
  TUNE_TRY(value);
  TUNE_TRY(builder.budget.spendOn(*value));
  value->name = nameOf(index);
  TUNE_TRY(spendOnUse(index));
  if (!values.emplace(index, *value).second)
    return makeError("tensor '", value->name, "' is defined twice");
  activations.push_back({index, *value});

  // TFLite's converters leave ranges too, but they may be placeholders.
  const auto *recorded = file.tensor(index).quantization();
  if (!file.isCircle() || !recorded || readParameters(file, index) ||
      sizeOf(recorded->min()) != 1 || sizeOf(recorded->max()) != 1)
    return {};
  return builder.recordRange(*value, recorded->min()->Get(0),
                             recorded->max()->Get(0));
}

Result<const Value *> GraphReader::find(int32_t index) {
  if (auto known = values.find(index); known != values.end())
    return &known->second;
  const std::string &name = nameOf(index);
  if (!isConstant(file, index))
    return makeError("tensor '", name, "' is read before anything writes it");
  TUNE_ASSIGN(value, readReals(index, readParameters(file, index)));
  return &(values[index] = std::move(value));
}

Result<const Value *> GraphReader::findHybridWeights(int32_t index,
                                                     Hybrid hybrid) {
  auto parameters = readParameters(file, index);
  if (hybrid == Hybrid::None || !parameters ||
      rt::elementSize(parameters->type) != 1)
    return find(index);
  bool isSymmetric = std::ranges::all_of(
      parameters->zeroPoints, [](int64_t point) { return point == 0; });
  if (isSymmetric ? parameters->type == rt::ElementType::I8
                  : hybrid != Hybrid::IgnoresZeroPoints)
    return find(index);
  if (auto known = signedWeights.find(index); known != signedWeights.end())
    return &known->second;
  if (!isConstant(file, index))
    return makeError("the hybrid weights '", nameOf(index),
                     "' depend on the model's inputs, expected a constant");
  parameters->type = rt::ElementType::I8;
  parameters->zeroPoints = {0};
  TUNE_ASSIGN(value, readReals(index, parameters));
  return &(signedWeights[index] = std::move(value));
}

Term GraphReader::readReals(
    int32_t index,
    const std::optional<importer::SourceParameters> &parameters) {
  Term value = readConstant(file, index);
  if (!value)
    return within(concat("constant '", nameOf(index), "'"), value.error());
  value->name = nameOf(index);
  if (parameters) {
    value->type = parameters->type;
    value = dequantize(builder, *value, *parameters);
  }
  TUNE_TRY(value);
  TUNE_TRY(builder.budget.spendOn(*value));
  return value;
}

Result<std::vector<const Value *>>
GraphReader::findInputs(const schema::Operator &op, const OpHandler &handler) {
  std::vector<int32_t> indices = toVector(op.inputs());
  bool isVariadic = handler.optionalInputs == variadic;
  size_t least = handler.requiredInputs, count = indices.size();
  if (count < least || count - least > handler.optionalInputs)
    return makeError("it has ", count, " inputs, expected ",
                     count < least ? "at least " : "at most ",
                     count < least ? least : least + handler.optionalInputs);
  int32_t output = op.outputs()->Get(0);
  bool givesFloats =
      output != -1 && elementType(file, output) == rt::ElementType::F32;
  std::vector<const Value *> inputs(count);
  for (size_t i = 0; i < count; ++i) {
    if (indices[i] == -1 && (i < least || isVariadic))
      return makeError("input ", i, " is missing");
    if (indices[i] == -1)
      continue;
    if (file.tensor(indices[i]).is_variable()) {
      if (const auto held =
              state.variables.find(nameVariableTensor(indices[i]));
          held != state.variables.end())
        inputs[i] = &held->second;
      continue;
    }
    TUNE_TRY(spendOnUse(indices[i]));
    const bool mayBeHybrid =
        handler.hybrid == Hybrid::AllSymmetric ? i > 0 : i == 1;
    Result<const Value *> value =
        givesFloats && mayBeHybrid
            ? findHybridWeights(indices[i], handler.hybrid)
            : find(indices[i]);
    TUNE_TRY(value);
    inputs[i] = *value;
  }
  return inputs;
}

Status GraphReader::readOperator(const schema::Operator &source) {
  const OpHandler &handler = *findHandler(file, source);
  auto inputs = findInputs(source, handler);
  TUNE_TRY(inputs);
  std::vector<int32_t> written = toVector(source.outputs());
  std::vector<std::string> outputNames;
  for (int32_t index : written) {
    if (index == -1)
      return makeError("output ", outputNames.size(), " is missing");
    outputNames.push_back(nameOf(index));
  }

  auto call = [&](int32_t graph, std::string_view role,
                  const ValueList &arguments) -> Result<ValueList> {
    Result<ValueList> results =
        GraphReader(state, file, graph, concat(outputNames[0], "/", role, "/"))
            .readCall(arguments);
    builder.setTarget(outputNames[0]);
    return results ? results
                   : within(concat("subgraph ", graph, " (", role, ")"),
                            results.error());
  };
  builder.setTarget(outputNames[0]);
  Operation op(file, source, builder, *inputs, outputNames, call);
  return builder.importOp(describe(source), *inputs, [&]() -> Status {
    TUNE_ASSIGN(outputs, op.finish(handler.import(op)));
    for (size_t i = 0; i < written.size(); ++i)
      TUNE_TRY(define(written[i], store(written[i], outputs[i])));
    for (const auto &[place, next] : op.nextStates)
      if (const auto held = state.variables.find(
              nameVariableTensor(source.inputs()->Get(place)));
          held != state.variables.end())
        held->second = next;
    return {};
  });
}

Term GraphReader::store(int32_t index, const Value &value) {
  auto parameters = readParameters(file, index);
  if (value.type !=
      (parameters ? rt::ElementType::F32 : *elementType(file, index)))
    return makeError("it computes ", toString(value.type), ", but '",
                     nameOf(index), "' is ",
                     parameters ? "quantized to " : "unscaled ",
                     typeName(file.tensor(index)));
  builder.setTarget(nameOf(index));
  return parameters ? markQuantized(builder, value, *parameters) : value;
}

/// A handle is only a name, and CALL_ONCE has run before the ports were made.
Status GraphReader::readVariableOp(const schema::Operator &op,
                                   const Handles &handles) {
  const bool reads = file.opcode(op) == Opcode::READ_VARIABLE;
  if (!reads && file.opcode(op) != Opcode::ASSIGN_VARIABLE)
    return {};
  const std::string *variable = handles.find(op);
  if (!variable)
    return makeError("its first input is not from a VAR_HANDLE");
  const std::vector<int32_t> tensors =
      toVector(reads ? op.outputs() : op.inputs());
  if (tensors.size() != (reads ? 1 : 2) || tensors.back() == -1)
    return makeError(reads ? "expected 1 output" : "expected 2 inputs");
  const int32_t index = tensors.back();
  if (!reads) {
    TUNE_ASSIGN(value, find(index));
    state.variables[*variable] = *value;
    return {};
  }
  const auto held = state.variables.find(*variable);
  if (held == state.variables.end())
    return makeError("nothing assigns variable '", *variable, "'");
  builder.setTarget(nameOf(index));
  TUNE_ASSIGN(value, held->second.isComputed()
                         ? builder.rename(held->second, held->second.shape)
                         : Term(held->second));
  builder.claim(value);
  return define(index, store(index, value));
}

Status GraphReader::readOperators() {
  const Handles handles(file);
  for (const schema::Operator *op : plan.operators)
    if (Status status = isVariableOp(file.opcode(*op))
                            ? readVariableOp(*op, handles)
                            : readOperator(*op);
        !status)
      return within(describe(*op), status.error());
  return {};
}

Result<ValueList> GraphReader::readCall(const ValueList &arguments) {
  const std::vector<int32_t> inputs = toVector(file.graph().inputs());
  if (inputs.size() != arguments.size())
    return makeError("it has ", inputs.size(), " inputs, expected ",
                     arguments.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    TUNE_TRY(define(inputs[i], store(inputs[i], arguments[i])));
  TUNE_TRY(readOperators());
  ValueList results;
  for (int32_t index : toVector(file.graph().outputs())) {
    TUNE_ASSIGN(value, find(index));
    TUNE_TRY(spendOnUse(index));
    results.push_back(*value);
  }
  return results;
}

} // namespace tune::tflite
