//===- Scopes.cpp - One namespace for a whole model -----------------------===//

#include "Scopes.h"

#include "Census.h"
#include "NodeOrder.h"

#include "onnx/onnx_pb.h"
#include "tune/Support/Limits.h"

#include <map>
#include <set>

namespace tune::importer {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Fields that may be newer than the ONNX library that we build with.
constexpr int nodeOverloadField = 8;
constexpr int functionDefaultsField = 11;
constexpr int functionOverloadField = 13;

/// The bytes of a string, or of each message in a list, whether or not the
/// library knows the field.
std::vector<std::string> newerField(const google::protobuf::Message &message,
                                    int number) {
  std::vector<std::string> values;
  const auto &reflection = *message.GetReflection();
  if (const auto *known = message.GetDescriptor()->FindFieldByNumber(number)) {
    if (!known->is_repeated())
      return {reflection.GetString(message, known)};
    for (int i = 0; i < reflection.FieldSize(message, known); ++i)
      values.push_back(
          reflection.GetRepeatedMessage(message, known, i).SerializeAsString());
    return values;
  }
  const auto &fields = reflection.GetUnknownFields(message);
  for (int i = 0; i < fields.field_count(); ++i)
    if (const auto &field = fields.field(i);
        field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  return values;
}

/// Domain, name and overload.
using FunctionKey =
    std::tuple<std::string, std::string, std::vector<std::string>>;

FunctionKey makeKey(const std::string &domain, const std::string &name,
                    std::vector<std::string> overload) {
  std::erase(overload, "");
  return {domain, name, std::move(overload)};
}

struct Scope {
  /// Of a subgraph: what it lies in.
  const Scope *outer = nullptr;
  /// A name that is listed neither here nor further out stays.
  std::map<std::string, std::string> names;
  /// Within a function: the attributes of its call, and its defaults.
  std::map<std::string, onnx::AttributeProto> attributes;
  /// Goes before new names.
  std::string prefix;
  int depth = 0;

  const Scope &outermost() const { return outer ? outer->outermost() : *this; }
};

class Flattener {
public:
  explicit Flattener(const onnx::ModelProto &model)
      : taken(definedNames(model.graph())),
        maxBytes(model.ByteSizeLong() + limits::maxInlinedBytes) {
    for (const auto &function : model.functions())
      functions[makeKey(function.domain(), function.name(),
                        newerField(function, functionOverloadField))] =
          &function;
  }

  Status rewriteNodes(Nodes &nodes, const Scope &scope) {
    Nodes rewritten;
    for (onnx::NodeProto &node : nodes) {
      for (auto *names : {node.mutable_input(), node.mutable_output()})
        for (std::string &name : *names)
          TUNE_TRY(rename(name, scope));
      TUNE_TRY(rewriteAttributes(node, scope));
      auto function = functions.find(makeKey(
          node.domain(), node.op_type(), newerField(node, nodeOverloadField)));
      if (function == functions.end())
        rewritten.Add(std::move(node));
      else
        TUNE_TRY(
            inlineCall(node, *function->second, scope.depth + 1, rewritten));
    }
    nodes.Swap(&rewritten);
    return {};
  }

private:
  Status countBytes(size_t bytes) {
    copiedBytes += bytes;
    if (copiedBytes > maxBytes)
      return makeError("calls of functions copy more than ", maxBytes,
                       " bytes");
    return {};
  }

  /// Functions that call each other twice double the model at each level.
  Status countCopy(const google::protobuf::Message &message) {
    TUNE_TRY(countBytes(message.ByteSizeLong()));
    return copies.add(message.SerializeAsString(), *message.GetDescriptor());
  }

  Status rename(std::string &name, const Scope &scope) {
    auto entry = scope.names.find(name);
    if (entry == scope.names.end())
      return scope.outer ? rename(name, *scope.outer) : Status();
    size_t before = name.size();
    name = entry->second;
    return countBytes(name.size() - std::min(before, name.size()));
  }

  Status declare(const std::string &name, Scope &scope) {
    if (name.empty())
      return {};
    const std::string &prefix = scope.outermost().prefix;
    TUNE_TRY(countBytes(prefix.size()));
    std::string fresh = prefix + name;
    while (!taken.insert(fresh).second)
      fresh = concat(prefix, name, "_", ++lastNumber);
    scope.names[name] = fresh;
    return {};
  }

  Status rewriteAttributes(onnx::NodeProto &node, const Scope &scope) {
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> bound;
    const auto &known = scope.outermost().attributes;
    for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g())
          TUNE_TRY(rewriteSubgraph(*attribute.mutable_g(), scope));
        bound.Add(std::move(attribute));
      } else if (auto given = known.find(attribute.ref_attr_name());
                 given != known.end()) {
        TUNE_TRY(countCopy(given->second));
        onnx::AttributeProto &copy = *bound.Add() = given->second;
        copy.set_name(attribute.name());
      }
    }
    node.mutable_attribute()->Swap(&bound);
    return {};
  }

  Status rewriteSubgraph(onnx::GraphProto &graph, const Scope &outer) {
    Scope scope{.outer = &outer, .depth = outer.depth + 1};
    for (const std::string &name : definedNames(graph))
      TUNE_TRY(declare(name, scope));
    for (auto *ports : {graph.mutable_input(), graph.mutable_output()})
      for (auto &port : *ports)
        TUNE_TRY(rename(*port.mutable_name(), scope));
    for (auto &initializer : *graph.mutable_initializer())
      TUNE_TRY(rename(*initializer.mutable_name(), scope));
    return rewriteNodes(*graph.mutable_node(), scope);
  }

  Status inlineCall(const onnx::NodeProto &call,
                    const onnx::FunctionProto &function, int depth,
                    Nodes &into) {
    if (depth > limits::maxScopeDepth)
      return makeError(describe(call), ": functions nest more than ",
                       limits::maxScopeDepth, " deep");
    TUNE_TRY(countCopy(function));
    if (call.input_size() > function.input_size() ||
        call.output_size() > function.output_size())
      return makeError(describe(call),
                       ": it has more inputs or outputs than its function");

    Scope scope{.prefix = concat(
                    call.name().empty() ? call.op_type() : call.name(), "/"),
                .depth = depth};
    for (int i = 0; i < function.input_size(); ++i)
      scope.names[function.input(i)] =
          i < call.input_size() ? call.input(i) : "";
    for (int i = 0; i < call.output_size(); ++i)
      if (!call.output(i).empty())
        scope.names.emplace(function.output(i), call.output(i));
    for (const auto &node : function.node())
      for (const std::string &name : node.output())
        if (!scope.names.contains(name))
          TUNE_TRY(declare(name, scope));

    for (const std::string &bytes :
         newerField(function, functionDefaultsField)) {
      onnx::AttributeProto attribute;
      TUNE_TRY(copies.add(bytes, *onnx::AttributeProto::descriptor()));
      if (!attribute.ParseFromString(bytes))
        return makeError(describe(call),
                         ": its function has a damaged attribute");
      scope.attributes[attribute.name()] = attribute;
    }
    for (const auto &attribute : call.attribute())
      scope.attributes[attribute.name()] = attribute;

    Nodes body = function.node();
    TUNE_TRY(rewriteNodes(body, scope));
    for (onnx::NodeProto &node : body)
      into.Add(std::move(node));
    return {};
  }

  std::map<FunctionKey, const onnx::FunctionProto *> functions;
  std::set<std::string> taken;
  int64_t lastNumber = 1;
  Census copies;
  size_t copiedBytes = 0, maxBytes;
};

} // namespace

Status flattenScopes(onnx::ModelProto &model) {
  return Flattener(model).rewriteNodes(*model.mutable_graph()->mutable_node(),
                                       {});
}

} // namespace tune::importer
