//===- ModelReader.cpp - An ONNX file as a graph of layers ----------------===//

#include "ModelReader.h"

#include "Census.h"
#include "NodeOrder.h"
#include "OpSurvey.h"
#include "OpTable.h"
#include "QuantizerPatterns.h"
#include "Scopes.h"
#include "ShortFloats.h"
#include "TensorReader.h"
#include "tune/Target/Import/Elementwise.h"

#include "onnx/onnx_pb.h"
#include "tune/Support/Limits.h"
#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace tune::importer {
namespace {

using onnx::AttributeProto;

Error within(const std::string &place, const Error &error) {
  return makeError(place, ": ", error.message);
}

Result<int64_t> findOpset(const onnx::ModelProto &model) {
  // A model that only calls its functions may leave the opset to them.
  auto opsets = model.opset_import();
  for (const auto &function : model.functions())
    opsets.MergeFrom(function.opset_import());
  for (const auto &opset : opsets) {
    if (!isDefaultDomain(opset.domain()))
      continue;
    if (opset.version() < oldestOpset || opset.version() > newestOpset)
      return makeError("found opset ", opset.version(), ", expected ",
                       oldestOpset, " to ", newestOpset);
    return opset.version();
  }
  return makeError("the model names no ONNX opset; the file may be cut short");
}

void collectNames(const onnx::GraphProto &graph, std::set<std::string> &names) {
  names.merge(definedNames(graph));
  for (const auto &node : graph.node())
    for (const auto &attribute : node.attribute())
      collectNames(attribute.g(), names);
}

std::set<std::string> tensorNames(const onnx::GraphProto &graph) {
  std::set<std::string> names;
  collectNames(graph, names);
  return names;
}

Result<rt::ElementType> portType(const onnx::ValueInfoProto &port) {
  return toElementType(port.type().tensor_type().elem_type());
}

std::optional<rt::ElementType> shortPortType(const onnx::ValueInfoProto &port) {
  return shortFloatType(port.type().tensor_type().elem_type());
}

Result<DeclaredInput> declareInput(const onnx::ValueInfoProto &input) {
  if (input.name().empty() || !input.type().has_tensor_type())
    return makeError("expected a tensor with a name");
  const auto &tensor = input.type().tensor_type();
  TUNE_TRY(portType(input));
  DeclaredInput declared{input.name()};
  if (tensor.has_shape()) {
    declared.dimensions.emplace();
    // Some exporters write an open dimension as -1 or 0.
    for (const auto &dimension : tensor.shape().dim())
      declared.dimensions->push_back(
          {std::max<int64_t>(dimension.dim_value(), 0), dimension.dim_param()});
  }
  return declared;
}

class GraphReader {
public:
  GraphReader(onnx::GraphProto &graph, int64_t opset, const std::string &path,
              Error unsupported, SizeTracer *tracer)
      : graph(graph), opset(opset), files{path},
        unsupported(std::move(unsupported)),
        builder(tensorNames(graph), tracer) {}

  Result<ImportedGraph> read(const std::vector<int> &order,
                             const ShapeRequest &request, const Cut &cut) {
    TUNE_TRY(addInitializers(graph));
    roundingCasts = findRoundingCasts(graph, order);
    std::string structure;
    for (const onnx::NodeProto &node : graph.node()) {
      structure += concat("\n", node.op_type());
      for (const auto *names : {&node.input(), &node.output()})
        for (const std::string &name : *names)
          structure += concat(" ", name);
      for (const std::string &name : node.input())
        if (auto constant = initializers.find(name);
            constant != initializers.end())
          for (int64_t size : constant->second->dims())
            structure += concat(" ", size);
      for (const AttributeProto &attribute : node.attribute())
        for (int64_t value : attribute.ints())
          structure += concat(" ", value);
    }

    // Each constant is let go after its last reader, so that weights are not
    // all held in two layouts at once.
    std::map<std::string, int> readers;
    for (int index : order)
      for (const std::string &name : readNames(graph.node(index)))
        ++readers[name];
    for (const auto &output : graph.output())
      ++readers[output.name()];
    if (!cut.outputs.empty())
      llvm::erase_if(*graph.mutable_input(), [&](const auto &input) {
        return !readers.contains(input.name());
      });
    TUNE_TRY(readInputs(request, cut));
    for (int index : order) {
      TUNE_TRY(readNode(*graph.mutable_node(index)));
      for (const std::string &name : readNames(graph.node(index)))
        if (--readers[name] == 0)
          values.erase(name);
    }

    TUNE_TRY(readOutputs());
    ImportedGraph imported = builder.finish();
    if (std::ranges::any_of(graph.node(), scalesAtRunTime))
      for (auto &[id, source] : imported.sources)
        source.constants.isDynamic = true;
    imported.inputAxes = inputAxes;
    imported.fixedInputs = fixedInputs;
    imported.source = {hashBytes(structure),
                       hashBytes(std::accumulate(contents.begin(),
                                                 contents.end(), structure))};
    return imported;
  }

private:
  Status addInitializers(onnx::GraphProto &owner) {
    if (owner.sparse_initializer_size() > 0)
      return makeError("sparse initializers are not supported");
    for (onnx::TensorProto &initializer : *owner.mutable_initializer())
      if (!initializers.emplace(initializer.name(), &initializer).second)
        return makeError("tensor '", initializer.name(), "' is defined twice");
    return {};
  }

  Status fixInput(const onnx::ValueInfoProto &input, std::string_view text) {
    TUNE_ASSIGN(declared, declareInput(input));
    TUNE_ASSIGN(value, makeInputValue(declared, *portType(input), text));
    value.name = input.name();
    note(value.name, value);
    values[input.name()] = std::move(value);
    fixedInputs.push_back(input.name());
    return {};
  }

  Status readInputs(const ShapeRequest &request, const Cut &cut) {
    std::vector<DeclaredInput> inputs;
    std::vector<rt::ElementType> types;
    std::vector<std::optional<rt::ElementType>> shortTypes;
    // An initializer is an input's default value, for when nothing gives it.
    ShapeMap arrays = request.samples ? request.samples({}) : ShapeMap();
    for (const auto &input : graph.input()) {
      if (auto text = cut.values.find(input.name()); text != cut.values.end()) {
        if (Status status = fixInput(input, text->second); !status)
          return within(concat("input '", input.name(), "'"), status.error());
        continue;
      }
      if (request.given.contains(input.name()) ||
          request.tuned.contains(input.name()) || arrays.contains(input.name()))
        initializers.erase(input.name());
      if (initializers.contains(input.name())) {
        fixedInputs.push_back(input.name());
        continue;
      }
      Result<DeclaredInput> declared = declareInput(input);
      if (!declared)
        return within(concat("input '", input.name(), "'"), declared.error());
      inputs.push_back(*declared);
      types.push_back(*portType(input));
      shortTypes.push_back(shortPortType(input));
    }
    for (const auto &input : graph.input())
      if (cut.values.contains(input.name()))
        shareSizes(*declareInput(input), values.at(input.name()), inputs);
    auto shapes = resolveInputShapes(inputs, request);
    TUNE_TRY(shapes);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!values
               .emplace(
                   inputs[i].name,
                   builder.addInput(inputs[i].name, (*shapes)[i], types[i]))
               .second)
        return makeError("input '", inputs[i].name, "' is listed twice");
      inputAxes.push_back(nameAxes(inputs[i]));
      if (shortTypes[i])
        builder.noteShortInput(*shortTypes[i]);
    }
    return {};
  }

  Status readOutputs() {
    if (graph.output_size() == 0)
      return makeError("the model has no outputs");
    std::set<std::string> seen;
    for (const auto &output : graph.output()) {
      if (output.name().empty())
        return makeError("an output has no name");
      std::string place = concat("output '", output.name(), "'");
      if (!seen.insert(output.name()).second)
        return makeError(place, " is listed twice");
      // An output need not declare its type.
      if (auto type = portType(output);
          !type && output.type().tensor_type().elem_type() != 0)
        return within(place, type.error());
      Result<const Value *> value = find(output.name());
      if (!value)
        return within(place, value.error());
      builder.setTarget(output.name());
      if (Status status = builder.addOutput(output.name(), **value); !status)
        return within(place, status.error());
      if (std::optional<rt::ElementType> type = shortPortType(output))
        builder.noteShortOutput(*type);
    }
    return {};
  }

  /// For a constant that the file stores.
  void note(const std::string &name, const Value &value) {
    builder.budget.earn(value.size());
    contents.insert(name +
                    hashBytes({static_cast<const char *>(value.data.get()),
                               value.toTensor().byteSize()}));
  }

  /// Initializers are read at their first use, so an unused one does no harm.
  Result<const Value *> find(const std::string &name) {
    if (auto known = values.find(name); known != values.end())
      return &known->second;
    if (auto refused = unavailable.find(name); refused != unavailable.end())
      return refused->second;
    auto initializer = initializers.find(name);
    if (initializer == initializers.end())
      return makeError("nothing defines tensor '", name, "'");
    Result<Value> value = takeTensor(*initializer->second, files);
    if (!value)
      return within(concat("initializer '", name, "'"), value.error());
    note(name, *value);
    value->name = name;
    return &(values[name] = std::move(*value));
  }

  /// Like find(), but also reads 4-bit integers, which other ops must not see.
  Result<const Value *> findNibbles(const std::string &name) {
    auto initializer = initializers.find(name);
    if (values.contains(name) || initializer == initializers.end() ||
        !holdsNibbles(*initializer->second))
      return find(name);
    if (!nibbles.contains(name)) {
      Result<Value> value = takeNibbles(*initializer->second, files);
      if (!value)
        return within(concat("initializer '", name, "'"), value.error());
      note(name, *value);
      value->name = name;
      nibbles[name] = std::move(*value);
    }
    return &nibbles[name];
  }

  Result<std::vector<Value>> readBranch(onnx::GraphProto &branch,
                                        const ValueList &arguments) {
    if (branch.input_size() != std::ssize(arguments))
      return makeError("a subgraph has ", branch.input_size(),
                       " inputs, expected ", arguments.size());
    for (auto [input, argument] : llvm::zip(branch.input(), arguments))
      (values[input.name()] = argument).name = input.name();
    TUNE_TRY(addInitializers(branch));
    TUNE_ASSIGN(order, orderNodes(branch));
    roundingCasts.merge(findRoundingCasts(branch, order));
    for (int index : order)
      TUNE_TRY(readNode(*branch.mutable_node(index)));
    std::vector<Value> results;
    for (const auto &output : branch.output()) {
      TUNE_ASSIGN(value, find(output.name()));
      results.push_back(*value);
    }
    return results;
  }

  Result<NodeAttribute> readAttribute(AttributeProto &attribute,
                                      const std::string &place) {
    if (!attribute.has_t() && !attribute.has_g())
      contents.insert(hashBytes(place + attribute.SerializeAsString()));
    switch (attribute.type()) {
    case AttributeProto::INT:
      return NodeAttribute(attribute.i());
    case AttributeProto::FLOAT:
      return NodeAttribute(attribute.f());
    case AttributeProto::STRING:
      return NodeAttribute(attribute.s());
    case AttributeProto::INTS:
      return NodeAttribute(
          Ints(attribute.ints().begin(), attribute.ints().end()));
    case AttributeProto::FLOATS:
      return NodeAttribute(std::vector<float>(attribute.floats().begin(),
                                              attribute.floats().end()));
    case AttributeProto::STRINGS:
      return NodeAttribute(std::vector<std::string>(attribute.strings().begin(),
                                                    attribute.strings().end()));
    case AttributeProto::TENSOR: {
      Result<Value> tensor = takeTensor(*attribute.mutable_t(), files);
      TUNE_TRY(tensor);
      note(place, *tensor);
      return NodeAttribute(std::move(*tensor));
    }
    case AttributeProto::GRAPH:
      return NodeAttribute(
          Branch([this, &attribute](const ValueList &arguments) {
            return readBranch(*attribute.mutable_g(), arguments);
          }));
    default:
      return NodeAttribute();
    }
  }

  Result<Node> viewNode(onnx::NodeProto &proto, const OpHandler &handler) {
    const size_t requiredInputs = handler.requiredInputs;
    std::vector<const Value *> inputs(
        std::max<size_t>(proto.input_size(), requiredInputs));
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (i < proto.input_size() && !proto.input(i).empty()) {
        Result<const Value *> value = handler.takesNibbles
                                          ? findNibbles(proto.input(i))
                                          : find(proto.input(i));
        TUNE_TRY(value);
        if ((*value)->sequence && !handler.takesSequences)
          return makeError("input ", i, " is a sequence, expected a tensor");
        inputs[i] = *value;
      } else if (i < requiredInputs) {
        return makeError("input ", i, " is missing");
      }
    }
    std::map<std::string, NodeAttribute, std::less<>> attributes;
    for (AttributeProto &attribute : *proto.mutable_attribute()) {
      std::string place = concat("attribute '", attribute.name(), "'");
      Result<NodeAttribute> value = readAttribute(attribute, proto.output(0));
      if (!value)
        return within(place, value.error());
      if (!attributes.emplace(attribute.name(), std::move(*value)).second)
        return makeError(place, " is given twice");
    }
    return Node(opset, std::move(inputs), std::move(attributes),
                {proto.output().begin(), proto.output().end()});
  }

  Status readNode(onnx::NodeProto &proto) {
    const OpHandler *handler = findHandler(proto.domain(), proto.op_type());
    if (!handler)
      return unsupported;
    Operands known;
    for (const std::string &name : proto.input())
      if (auto value = values.find(name); value != values.end())
        known.push_back(&value->second);
    if (Status status =
            builder.importOp(describe(proto), known,
                             [&] { return runHandler(*handler, proto); });
        !status)
      return within(describe(proto), status.error());
    return {};
  }

  Status runHandler(const OpHandler &handler, onnx::NodeProto &proto) {
    if (opset < handler.sinceOpset)
      return makeError("the op needs opset ", handler.sinceOpset,
                       ", but the model has ", opset);
    Result<Node> node = viewNode(proto, handler);
    TUNE_TRY(node);

    // Only nodes that an output depends on are read, so there is a name.
    builder.setTarget(*std::ranges::find_if_not(
        proto.output(), [](const std::string &name) { return name.empty(); }));
    Result<Value> first = handler.import(*node, builder);
    if (auto cast = roundingCasts.find(builder.currentTarget());
        first && first->type == rt::ElementType::F32 &&
        cast != roundingCasts.end())
      first = buildShortRounding(builder, *first, cast->second);
    TUNE_TRY(node->finish(first));
    if (node->hasOutput(0) && builder.currentTarget() == node->outputName(0))
      builder.claim(*first);
    node->setOutput(0, std::move(*first));
    for (int i = 0; i < proto.output_size(); ++i) {
      const std::string &name = proto.output(i);
      if (name.empty())
        continue;
      if (const Value *value = node->output(i)) {
        TUNE_TRY(builder.budget.spendOn(*value));
        (values[name] = *value).name = name;
      } else {
        unavailable[name] =
            makeError("'", name, "' is output ", i, " of ", proto.op_type(),
                      ", which is not supported");
      }
    }
    return {};
  }

  onnx::GraphProto &graph;
  int64_t opset;
  ExternalFiles files;
  /// For when a branch with an unsupported op turns out to be taken.
  Error unsupported;
  GraphBuilder builder;
  std::vector<std::vector<std::string>> inputAxes;
  std::vector<std::string> fixedInputs;
  std::map<std::string, onnx::TensorProto *> initializers;
  std::map<std::string, Value> values, nibbles;
  std::map<std::string, rt::ElementType> roundingCasts;
  /// Hashes of the constants and attributes that were read, however they were
  /// stored.
  std::set<std::string> contents;
  /// Further outputs of nodes, which are an error only if something reads them.
  std::map<std::string, Error> unavailable;
};

Result<onnx::ModelProto> parseModel(const std::string &path,
                                    std::optional<std::string_view> bytes) {
  Result<std::string> read =
      bytes ? std::string() : limits::readFileUpTo(path, limits::maxOnnxBytes);
  TUNE_TRY(read);
  bytes = bytes.value_or(*read);
  if (bytes->empty())
    return makeError(path, ": the file is empty, expected an ONNX model");
  if (Status status = Census().add(*bytes, *onnx::ModelProto::descriptor());
      !status)
    return within(path, status.error());

  onnx::ModelProto model;
  if (bytes->size() > limits::maxOnnxBytes ||
      !model.ParseFromArray(bytes->data(), static_cast<int>(bytes->size())) ||
      !model.has_graph())
    return makeError(path, ": the file is not an ONNX model, or is cut short");
  return model;
}

Status replaceOutputs(onnx::GraphProto &graph, const Cut &cut) {
  std::vector<std::string> inputs;
  for (const auto &input : graph.input())
    inputs.push_back(input.name());
  const std::set<std::string> tensors = definedNames(graph);
  TUNE_TRY(cut.check(inputs, {tensors.begin(), tensors.end()}));
  if (cut.outputs.empty())
    return {};
  const auto declared = std::exchange(*graph.mutable_output(), {});
  for (const std::string &name : cut.outputs) {
    const auto own =
        std::ranges::find(declared, name, &onnx::ValueInfoProto::name);
    (*graph.add_output() =
         own == declared.end() ? onnx::ValueInfoProto() : *own)
        .set_name(name);
  }
  return {};
}

Result<ImportedGraph> readGraph(onnx::ModelProto &model,
                                const std::string &path,
                                const ShapeRequest &request, const Cut &cut) {
  TUNE_TRY(flattenScopes(model));
  TUNE_TRY(replaceOutputs(*model.mutable_graph(), cut));
  rewriteQuantizerPatterns(*model.mutable_graph());
  Result<std::vector<int>> order = orderNodes(model.graph());
  TUNE_TRY(order);
  OpSurvey survey = surveyOps(model.graph(), *order, cut);
  if (survey.isCertain)
    return survey.refusal;
  Result<int64_t> opset = findOpset(model);
  TUNE_TRY(opset);
  return GraphReader(*model.mutable_graph(), *opset, path, survey.refusal,
                     request.tracer)
      .read(*order, request, cut);
}

} // namespace

Result<ImportedGraph> readModel(const std::string &path,
                                std::optional<std::string_view> bytes,
                                const ShapeRequest &request,
                                const Cut &cut) try {
  Result<onnx::ModelProto> model = parseModel(path, bytes);
  TUNE_TRY(model);
  Result<ImportedGraph> graph = readGraph(*model, path, request, cut);
  if (!graph)
    return within(path, graph.error());
  for (std::string &warning : graph->warnings)
    warning = concat(path, ": ", warning);

  return graph;
} catch (const std::bad_alloc &) {
  return makeError(path, ": out of memory");
}

} // namespace tune::importer
