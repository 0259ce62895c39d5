//===- Operation.cpp - What an op handler sees of an operator -------------===//

#include "Operation.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>

namespace tune::tflite {

using importer::SourceParameters;

bool Operation::isData(size_t index) const {
  return isReadFromData(input(index), builder.getTracer());
}

Term Operation::constantInput(size_t index) const {
  if (input(index).isComputed())
    return makeError("input ", index, ", '", input(index).name,
                     "', depends on the model's inputs, expected a constant");
  return input(index);
}

Result<Ints> Operation::intsInput(size_t index) const {
  Term value = constantInput(index);
  TUNE_TRY(value);
  if (rt::isReal(value->type))
    return makeError("'", value->name, "' has type ", toString(value->type),
                     ", expected integers");
  // Handlers can then add and multiply them without overflow.
  Ints values = toInts(*value);
  for (int64_t &element : values)
    element = std::clamp<int64_t>(element, INT32_MIN, INT32_MAX);
  return values;
}

Result<Shape> Operation::sizesInput(size_t index) const {
  if (input(index).isComputed() && !rt::isReal(input(index).type))
    if (std::optional<Shape> sizes = toSizes(input(index)))
      return *sizes;
  TUNE_ASSIGN(values, intsInput(index));
  return Shape(values);
}

Result<Shape> Operation::readSizesInput(size_t index, int64_t guess) const {
  return isData(index) ? readSizes(builder, input(index), guess)
                       : sizesInput(index);
}

Result<Dim> Operation::readSizeInput(size_t index, int64_t guess) const {
  TUNE_TRY(checkOneElement(input(index)));
  TUNE_ASSIGN(sizes, readSizesInput(index, guess));
  return sizes.front();
}

Result<int64_t> Operation::intInput(size_t index) const {
  Result<Ints> values = intsInput(index);
  TUNE_TRY(values);
  if (values->size() != 1)
    return makeError("'", input(index).name, "' has ", values->size(),
                     " elements, expected 1");
  return values->front();
}

Result<int64_t> Operation::axisInput(size_t index, size_t rank) const {
  Result<int64_t> axis = intInput(index);
  return axis ? importer::normalizeAxis(*axis, rank) : axis;
}

Result<std::optional<Value>>
Operation::biasInput(size_t index, size_t inputIndex, size_t weightsIndex) {
  const Value *bias = optionalInput(index);
  if (!bias || bias->isEmpty())
    return std::optional<Value>();
  Term real = reshape(*bias, {bias->size()});
  TUNE_TRY(real);
  if (bias->type == rt::ElementType::F32)
    return std::optional(*real);

  std::optional<SourceParameters> ofInput = inputParameters(inputIndex),
                                  ofWeights = inputParameters(weightsIndex);
  if (!ofInput || !ofWeights)
    return makeError("the bias has type ", toString(bias->type),
                     ", expected f32 unless input and weights are quantized");
  SourceParameters parameters{bias->type, ofWeights->scales};
  for (float &scale : parameters.scales)
    scale *= ofInput->scales.front();
  real = dequantize(builder, *real, parameters);
  TUNE_TRY(real);
  return std::optional(*real);
}

std::optional<SourceParameters> Operation::inputParameters(size_t index) const {
  const int32_t tensor = source.inputs()->Get(index);
  return tensor == -1 ? std::nullopt : readParameters(file, tensor);
}

std::optional<SourceParameters> Operation::outputParameters() const {
  return readParameters(file, source.outputs()->Get(0));
}

std::optional<rt::ElementType> Operation::shortOutputType() const {
  schema::TensorType type = file.tensor(source.outputs()->Get(0)).type();
  if (type == schema::TensorType::FLOAT16)
    return rt::ElementType::F16;
  return type == schema::TensorType::BFLOAT16
             ? std::optional(rt::ElementType::BF16)
             : std::nullopt;
}

rt::ElementType Operation::outputType(size_t index) const {
  return *elementType(file, source.outputs()->Get(index));
}

const void *Operation::emptyTable() {
  // A vtable with no fields, and then a table that refers back to it.
  static constexpr struct {
    uint16_t vtableSize = 4, tableSize = 4;
    int32_t table = 4;
  } empty;
  return &empty.table;
}

Term Operation::forEachOutput(const std::function<Term(size_t)> &build) {
  for (size_t index = 0; index < outputCount(); ++index) {
    if (index != 0)
      builder.setTarget(outputNames[index]);
    Term value = build(index);
    TUNE_TRY(value);
    // Even an op that changes nothing has a name that users' files may give.
    if (std::ranges::any_of(inputs, [&](const Value *operand) {
          return operand && operand->isComputed() && operand->id == value->id;
        }))
      value = builder.rename(*value, value->shape);
    TUNE_TRY(value);
    builder.claim(*value);
    outputs.push_back(*value);
  }
  return outputs.front();
}

Term Operation::setOutputs(const std::vector<Term> &values) {
  if (values.size() != outputCount())
    return makeError("it has ", outputCount(), " outputs, expected ",
                     values.size());
  return forEachOutput([&](size_t index) { return values[index]; });
}

Result<std::vector<Value>> Operation::finish(const Term &outcome) {
  // This comes first because the handler went on with defaults.
  if (hasWrongOptions)
    return makeError("its options are those of another op");
  TUNE_TRY(outcome);
  if (!outputs.empty())
    return outputs;
  if (outputCount() != 1)
    return makeError("it has ", outputCount(), " outputs, expected 1");
  TUNE_TRY(forEachOutput([&](size_t) { return outcome; }));
  return outputs;
}

} // namespace tune::tflite
