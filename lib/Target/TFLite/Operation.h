//===- Operation.h - What an op handler sees of an operator -----*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_OPERATION_H
#define TUNE_LIB_TARGET_TFLITE_OPERATION_H

#include "TensorReader.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/ControlFlow.h"

#include <functional>

namespace tune::tflite {

using importer::Dim;
using importer::Ints;
using importer::Shape;
using importer::Term;
using importer::Value;
using importer::ValueList;

/// Imports a subgraph on these arguments. `role` tells it from the operator's
/// other calls, in names and errors.
using Caller = std::function<Result<ValueList>(
    int32_t subgraph, std::string_view role, const ValueList &arguments)>;

/// An operator with its inputs, and the means to add helper layers for it.
/// Quantized inputs arrive as real values, and outputs leave as such.
class Operation : public importer::Composer {
public:
  Operation(const ModelFile &file, const schema::Operator &source,
            importer::GraphBuilder &builder, std::vector<const Value *> inputs,
            std::vector<std::string> outputNames, Caller call)
      : Composer(builder), builder(builder), call(std::move(call)), file(file),
        source(source), inputs(std::move(inputs)),
        outputNames(std::move(outputNames)) {}

  importer::GraphBuilder &builder;
  const Caller call;
  const ModelFile &file;
  const schema::Operator &source;
  /// For a handler to set: what its state inputs hold after the op.
  std::map<size_t, Value> nextStates;

  size_t inputCount() const { return inputs.size(); }
  /// One of the inputs that the op table marks as required.
  const Value &input(size_t index) const { return *inputs[index]; }
  /// Null if it is left out.
  const Value *optionalInput(size_t index) const {
    return index < inputs.size() ? inputs[index] : nullptr;
  }
  /// Whether only a run can tell some elements of a required input.
  bool isData(size_t index) const;
  /// These fail unless a required input is a constant of that kind.
  Term constantInput(size_t index) const;
  Result<Ints> intsInput(size_t index) const;
  /// The same for integers that may be open sizes.
  Result<Shape> sizesInput(size_t index) const;
  /// Those that are data are read by the run, and traced at `guess`.
  Result<Shape> readSizesInput(size_t index, int64_t guess) const;
  Result<Dim> readSizeInput(size_t index, int64_t guess) const;
  Result<int64_t> intInput(size_t index) const;
  /// An axis of a tensor of rank `rank`, counted from the front.
  Result<int64_t> axisInput(size_t index, size_t rank) const;
  /// An optional bias, in real values. LiteRT takes an integer one to be in
  /// units of input scale times weight scale, whatever its own scale is.
  Result<std::optional<Value>> biasInput(size_t index, size_t inputIndex,
                                         size_t weightsIndex);

  std::optional<importer::SourceParameters> inputParameters(size_t index) const;
  std::optional<importer::SourceParameters> outputParameters() const;

  size_t outputCount() const { return outputNames.size(); }
  /// As stored, so not f32 for a quantized output.
  rt::ElementType outputType(size_t index = 0) const;
  /// The type in the file, if that is a 16-bit float.
  std::optional<rt::ElementType> shortOutputType() const;

  /// The op's options; if it has none, their defaults.
  template <typename T>
  const T &options() {
    if (const T *table = source.builtin_options_as<T>())
      return *table;
    hasWrongOptions |=
        source.builtin_options_type() != schema::BuiltinOptions::NONE &&
        source.builtin_options();
    return *static_cast<const T *>(emptyTable());
  }

  /// For the handler of an op with several outputs to return.
  Term forEachOutput(const std::function<Term(size_t)> &build);

  /// The same if they are at hand.
  Term setOutputs(const std::vector<Term> &values);

  /// All outputs, given what the handler returned.
  Result<std::vector<Value>> finish(const Term &outcome);

private:
  static const void *emptyTable();

  std::vector<const Value *> inputs;
  std::vector<std::string> outputNames;
  std::vector<Value> outputs;
  bool hasWrongOptions = false;
};

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_OPERATION_H
