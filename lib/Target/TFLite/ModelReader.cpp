//===- ModelReader.cpp - A TFLite or circle model as a graph --------------===//

#include "ModelReader.h"

#include "Names.h"
#include "OpTable.h"

#include <algorithm>

namespace tune::tflite {
namespace {

using Operators = std::vector<const schema::Operator *>;

Error within(const std::string &place, const Error &error) {
  return makeError(place, ": ", error.message);
}

/// The operators that some output needs, in the file's order.
Operators findNeeded(const schema::SubGraph &graph, const Names &names) {
  std::vector<int32_t> pending;
  for (const NamedPort &port : names.outputs)
    pending.push_back(port.tensor);
  std::multimap<int32_t, const schema::Operator *> writers;
  Operators all = toVector(graph.operators());
  for (const schema::Operator *op : all)
    for (int32_t index : toVector(op->outputs()))
      if (index != -1)
        writers.emplace(index, op);
  std::set<const schema::Operator *> needed;
  while (!pending.empty()) {
    auto [first, last] = writers.equal_range(pending.back());
    pending.pop_back();
    for (; first != last; first = writers.erase(first))
      if (needed.insert(first->second).second)
        for (int32_t index : toVector(first->second->inputs()))
          pending.push_back(index);
  }
  std::erase_if(all, [&](const auto *op) { return !needed.contains(op); });
  return all;
}

/// Gives `names` the ports of the cut, and returns the operators that those
/// need.
Result<Operators> applyCut(const ModelFile &file, const Cut &cut,
                           Names &names) {
  std::vector<std::string> inputs;
  for (const NamedPort &port : names.inputs)
    inputs.push_back(port.name);
  std::vector<NamedPort> all = names.outputs;
  std::vector<std::string> known;
  for (size_t index = 0; index < names.tensors.size(); ++index)
    all.push_back({names.tensors[index], static_cast<int32_t>(index)});
  std::ranges::transform(all, std::back_inserter(known), &NamedPort::name);
  TUNE_TRY(cut.check(inputs, known));
  if (cut.outputs.empty())
    return findNeeded(file.graph(), names);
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
  Operators needed = findNeeded(file.graph(), names);
  for (const schema::Operator *op : needed)
    for (int32_t index : toVector(op->inputs()))
      read.insert(index);
  std::erase_if(names.inputs, [&](const NamedPort &port) {
    return !read.contains(port.tensor);
  });
  return needed;
}

/// The tensors to end the model at, if only its last operator is refused.
std::string suggestEnds(const ModelFile &file, const Operators &operators,
                        const Names &names) {
  std::string text;
  const auto isRefused = [&](const schema::Operator *op) {
    return !opTable().contains(file.opcode(*op));
  };
  if (operators.size() > 1 &&
      std::ranges::find_if(operators, isRefused) + 1 == operators.end())
    for (int32_t index : toVector(operators.back()->inputs()))
      if (index != -1 && !isConstant(file, index))
        text += concat(text.empty() ? "; to end the model before it, give" : "",
                       " --output-tensor ", names.tensors[index]);
  return text;
}

/// Names all that is out of scope at once.
Status checkSupport(const ModelFile &file, const Operators &operators,
                    const Names &names) {
  std::map<std::string, int> ops;
  std::set<int32_t> used;
  auto use = [&](const flatbuffers::Vector<int32_t> *list) {
    std::vector<int32_t> indices = toVector(list);
    used.insert(indices.begin(), indices.end());
  };
  for (const auto *ports : {&names.inputs, &names.outputs})
    for (const NamedPort &port : *ports)
      used.insert(port.tensor);
  for (const schema::Operator *op : operators) {
    if (!opTable().contains(file.opcode(*op)))
      ++ops[file.opName(*op)];
    use(op->inputs());
    use(op->outputs());
  }
  used.erase(-1);
  std::set<std::string> kinds;
  for (int32_t index : used)
    if (std::optional<std::string> kind = unsupportedKind(file, index))
      kinds.insert(*kind);

  std::string text;
  for (const auto &[name, count] : ops)
    text += concat(text.empty() ? "unsupported ops: " : ", ", name, " (", count,
                   count == 1 ? " node)" : " nodes)");
  for (const std::string &kind : kinds)
    text += concat(kind != *kinds.begin() ? ", "
                   : text.empty()         ? "unsupported: "
                                          : "; also unsupported: ",
                   kind);
  return text.empty() ? Status()
                      : Error{text + suggestEnds(file, operators, names)};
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

class GraphReader {
public:
  GraphReader(const ModelFile &file, const Names &names,
              importer::SizeTracer *tracer)
      : file(file), names(names),
        builder({names.tensors.begin(), names.tensors.end()}, tracer) {
    // Tensors can share a buffer, so they do not count one by one.
    builder.budget.earn(std::ssize(file.bytes()));
  }

  Result<ImportedModel> read(const Operators &operators,
                             const importer::ShapeRequest &request,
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
    for (const schema::Operator *op : operators)
      if (Status status = readOperator(*op); !status)
        return within(describe(*op), status.error());
    for (const NamedPort &port : names.outputs)
      if (Status status = readOutput(port); !status)
        return within(concat("output '", port.name, "'"), status.error());
    ImportedModel model{builder.finish(), std::move(activations)};
    for (const importer::DeclaredInput &input : declared)
      model.graph.inputAxes.push_back(nameAxes(input));
    std::string structure;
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
    model.graph.source = {hashBytes(structure), hashBytes(file.bytes())};
    if (!fixedInputs.empty())
      model.graph.source.weights =
          hashBytes(model.graph.source.weights + fixedValues);
    model.graph.fixedInputs = std::move(fixedInputs);
    return model;
  }

private:
  std::string describe(const schema::Operator &op) const {
    int32_t first = op.outputs()->Get(0);
    return file.opName(op) +
           (first == -1 ? "" : concat(" '", names.tensors[first], "'"));
  }

  Status fixInput(const NamedPort &port, std::string_view text) {
    TUNE_ASSIGN(stored, makeInputValue(declare(port, file.tensor(port.tensor)),
                                       *elementType(file, port.tensor), text));
    auto parameters = readParameters(file, port.tensor);
    return define(port.tensor, parameters
                                   ? dequantize(builder, stored, *parameters)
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
    return define(port.tensor, parameters
                                   ? dequantize(builder, stored, *parameters)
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
    Result<const Value *> real = find(port.tensor);
    TUNE_TRY(real);
    builder.setTarget(names.tensors[port.tensor]);
    auto parameters = readParameters(file, port.tensor);
    Term stored = parameters ? quantize(builder, **real, *parameters) : **real;
    TUNE_TRY(stored);
    return builder.addOutput(port.name, *stored);
  }

  Status define(int32_t index, Term value) {
    TUNE_TRY(value);
    TUNE_TRY(builder.budget.spendOn(*value));
    value->name = names.tensors[index];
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

  /// Constants are read at their first use, so an unused one does no harm.
  Result<const Value *> find(int32_t index) {
    if (auto known = values.find(index); known != values.end())
      return &known->second;
    const std::string &name = names.tensors[index];
    if (!isConstant(file, index))
      return makeError("tensor '", name, "' is read before anything writes it");
    TUNE_ASSIGN(value, readReals(index, readParameters(file, index)));
    return &(values[index] = std::move(value));
  }

  Result<const Value *> findHybridWeights(int32_t index, Hybrid hybrid) {
    auto parameters = readParameters(file, index);
    if (hybrid == Hybrid::None || !parameters ||
        rt::elementSize(parameters->type) != 1)
      return find(index);
    bool isSymmetric = std::ranges::all_of(
        parameters->zeroPoints, [](int64_t point) { return point == 0; });
    if (isSymmetric ? parameters->type == rt::ElementType::I8
                    : hybrid == Hybrid::Symmetric)
      return find(index);
    if (auto known = signedWeights.find(index); known != signedWeights.end())
      return &known->second;
    if (!isConstant(file, index))
      return makeError("the hybrid weights '", names.tensors[index],
                       "' depend on the model's inputs, expected a constant");
    parameters->type = rt::ElementType::I8;
    parameters->zeroPoints = {0};
    TUNE_ASSIGN(value, readReals(index, parameters));
    return &(signedWeights[index] = std::move(value));
  }

  /// A constant; with `parameters`, its bytes as their type and dequantized.
  Term readReals(int32_t index,
                 const std::optional<importer::SourceParameters> &parameters) {
    Term value = readConstant(file, index);
    if (!value)
      return within(concat("constant '", names.tensors[index], "'"),
                    value.error());
    value->name = names.tensors[index];
    if (parameters) {
      value->type = parameters->type;
      value = dequantize(builder, *value, *parameters);
    }
    TUNE_TRY(value);
    TUNE_TRY(builder.budget.spendOn(*value));
    return value;
  }

  Result<std::vector<const Value *>> findInputs(const schema::Operator &op,
                                                const OpHandler &handler) {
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
      Result<const Value *> value =
          givesFloats && i == 1 ? findHybridWeights(indices[i], handler.hybrid)
                                : find(indices[i]);
      TUNE_TRY(value);
      inputs[i] = *value;
    }
    return inputs;
  }

  Status readOperator(const schema::Operator &source) {
    const OpHandler &handler = opTable().at(file.opcode(source));
    auto inputs = findInputs(source, handler);
    TUNE_TRY(inputs);
    std::vector<int32_t> written = toVector(source.outputs());
    std::vector<std::string> outputNames;
    for (int32_t index : written) {
      if (index == -1)
        return makeError("output ", outputNames.size(), " is missing");
      outputNames.push_back(names.tensors[index]);
    }

    builder.setTarget(outputNames[0]);
    Operation op(file, source, builder, *inputs, outputNames);
    return builder.importOp(describe(source), *inputs, [&]() -> Status {
      TUNE_ASSIGN(outputs, op.finish(handler.import(op)));
      for (size_t i = 0; i < written.size(); ++i)
        TUNE_TRY(define(written[i], store(written[i], outputs[i])));
      return {};
    });
  }

  /// `value` as the tensor that an op writes it to.
  Term store(int32_t index, const Value &value) {
    auto parameters = readParameters(file, index);
    if (value.type !=
        (parameters ? rt::ElementType::F32 : *elementType(file, index)))
      return makeError("it computes ", toString(value.type), ", but '",
                       names.tensors[index], "' is ",
                       parameters ? "quantized to " : "unscaled ",
                       typeName(file.tensor(index)));
    builder.setTarget(names.tensors[index]);
    return parameters ? markQuantized(builder, value, *parameters) : value;
  }

  const ModelFile &file;
  const Names &names;
  importer::GraphBuilder builder;
  std::map<int32_t, Value> values, storedInputs, signedWeights;
  std::vector<Activation> activations;
};

} // namespace

Result<ImportedModel> readModel(const ModelFile &file,
                                const importer::ShapeRequest &request,
                                const Cut &cut) try {
  auto read = [&]() -> Result<ImportedModel> {
    TUNE_ASSIGN(names, chooseNames(file));
    TUNE_ASSIGN(operators, applyCut(file, cut, names));
    TUNE_TRY(checkSupport(file, operators, names));
    return GraphReader(file, names, request.tracer)
        .read(operators, request, cut);
  };
  Result<ImportedModel> model = read();
  if (!model)
    return within(file.path(), model.error());
  return model;
} catch (const std::bad_alloc &) {
  return makeError(file.path(), ": out of memory");
}

} // namespace tune::tflite
