//===- RawInputs.cpp - Inputs for samples that have no shape --------------===//

#include "RawInputs.h"

#include "SampleLayout.h"

#include <algorithm>

namespace tune::data {

Result<std::vector<InputSpec>> requireFixed(const std::string &path,
                                            std::span<const InputSpec> inputs) {
  if (inputs.empty())
    return makeError("'", path, "': the model has no input to take samples");
  for (const InputSpec &input : inputs)
    if (!rt::isValidShape(input.shape))
      return makeError("'", path, "': gives no shapes, but input '", input.name,
                       "' is ", formatSymbolic(input.shape), "; compile for ",
                       "one size with --input-shape, or use NumPy files");
  return std::vector(inputs.begin(), inputs.end());
}

std::vector<rt::Shape> shapesOf(std::span<const InputSpec> inputs) {
  std::vector<rt::Shape> shapes;
  for (const InputSpec &input : inputs)
    shapes.push_back(input.shape);
  return shapes;
}

size_t byteSize(const InputSpec &input) {
  return rt::elementCount(input.shape) * rt::elementSize(input.type);
}

/// What the file may hold, if its size shows a common mistake.
static std::string suggestCause(uint64_t bytes, uint64_t expected,
                                rt::ElementType type) {
  using enum rt::ElementType;
  if (type == F32 && bytes == 2 * expected)
    return "; it may hold float64, or two records";
  if (type == I32 && bytes == 2 * expected)
    return "; it may hold int64, or two records";
  if (type == I64 && 2 * bytes == expected)
    return "; it may hold int32";
  if (type == F32 && 2 * bytes == expected)
    return "; it may hold float16";
  if (type == F32 && 4 * bytes == expected)
    return "; it may hold uint8";
  if (bytes > expected && bytes % expected == 0)
    return concat("; it may hold ", bytes / expected, " records");
  return "";
}

Status checkRawSize(uint64_t bytes, std::span<const InputSpec> inputs) {
  uint64_t expected = 0;
  std::string content;
  for (const InputSpec &input : inputs) {
    expected += byteSize(input);
    content += concat(content.empty() ? "" : ", then ", "'", input.name, "' (",
                      rt::formatShape(input.shape), " ",
                      rt::toString(input.type), ")");
  }
  if (bytes == expected)
    return {};
  return makeError("has ", bytes, " bytes, expected ", expected, " for input ",
                   content, suggestCause(bytes, expected, inputs[0].type));
}

Status checkRawValues(const InputSpec &input, const void *bytes) {
  if (input.type != rt::ElementType::Bool)
    return {};
  uint8_t largest = std::ranges::max(
      std::span(static_cast<const uint8_t *>(bytes), byteSize(input)));
  if (largest > 1)
    return makeError("has the value ", largest, " for input '", input.name,
                     "', expected 0 or 1");
  return {};
}

Status checkSampleNumber(const std::string &path, int64_t sample,
                         int64_t count) {
  if (sample < 0 || sample >= count)
    return makeError("'", path, "': has no sample ", sample, ", only ", count,
                     " samples");
  return {};
}

} // namespace tune::data
