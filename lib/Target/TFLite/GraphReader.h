//===- GraphReader.h - The operators of one graph as layers -----*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_GRAPHREADER_H
#define TUNE_LIB_TARGET_TFLITE_GRAPHREADER_H

#include "ModelReader.h"
#include "OpTable.h"
#include "Survey.h"
#include "Variables.h"

namespace tune::tflite {

inline Error within(const std::string &place, const Error &error) {
  return makeError(place, ": ", error.message);
}

/// What the readers of all graphs share.
struct ImportState {
  const GraphPlans &plans;
  importer::GraphBuilder builder;
  /// Of the first graph's tensors, and of those that calls have made.
  std::set<std::string> names;
  /// The value that each has at the operator being read.
  std::map<std::string, Value> variables;
};

/// The values of the first graph, or of one call of a subgraph.
class GraphReader {
public:
  /// In a subgraph, all names start with `prefix`.
  GraphReader(ImportState &state, const ModelFile &file, int32_t graph = 0,
              std::string prefix = "")
      : state(state), builder(state.builder), file(file.withGraph(graph)),
        plan(state.plans.at(graph)), prefix(std::move(prefix)) {}

  Status define(int32_t index, Term value);
  /// Once the inputs are defined.
  Status readOperators();
  /// Constants are read at their first use, so an unused one does no harm.
  Result<const Value *> find(int32_t index);

  std::vector<Activation> activations;

private:
  const std::string &nameOf(int32_t index);
  /// Calls repeat the work on a tensor, which the file holds once.
  Status spendOnUse(int32_t index);
  std::string describe(const schema::Operator &op) const;
  Result<ValueList> readCall(const ValueList &arguments);
  Result<const Value *> findHybridWeights(int32_t index, Hybrid hybrid);
  /// A constant; with `parameters`, its bytes as their type and dequantized.
  Term readReals(int32_t index,
                 const std::optional<importer::SourceParameters> &parameters);
  Result<std::vector<const Value *>> findInputs(const schema::Operator &op,
                                                const OpHandler &handler);
  Status readOperator(const schema::Operator &source);
  Status readVariableOp(const schema::Operator &op, const Handles &handles);
  /// `value` as the tensor that an op writes it to.
  Term store(int32_t index, const Value &value);

  ImportState &state;
  importer::GraphBuilder &builder;
  const ModelFile file;
  const GraphPlan &plan;
  const std::string prefix;
  std::map<int32_t, std::string> prefixedNames;
  std::map<int32_t, Value> values, signedWeights;
};

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_GRAPHREADER_H
