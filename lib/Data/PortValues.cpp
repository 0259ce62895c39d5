//===- PortValues.cpp - Real values at quantized and 16-bit ports ---------===//

#include "tune/Data/PortValues.h"

#include "Elements.h"
#include "tune/Runtime/ShortFloat.h"

#include <cmath>
#include <limits>
#include <sstream>

namespace tune::data {
namespace {

using rt::ElementType;

/// Calls `action` with a value of a quantized port's storage type.
template <typename Action>
auto withStorage(const rt::Tensor &port, Action action) {
  return port.type == ElementType::U8   ? action(uint8_t{})
         : port.type == ElementType::I8 ? action(int8_t{})
                                        : action(int16_t{});
}

std::string format(float value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

/// Reads each input in the type that the source has, and converts it.
class PortReader final : public SampleReader {
public:
  struct Input {
    rt::Tensor port;
    ElementType read;
    ElementType delivered;
    /// As f32, since no type here is wider.
    std::vector<float> buffer;
  };

  PortReader(std::unique_ptr<SampleReader> reader, std::vector<Input> inputs)
      : reader(std::move(reader)), inputs(std::move(inputs)) {}

  int64_t count() const override { return reader->count(); }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return reader->shapes(sample);
  }
  std::string origin(int64_t sample) const override {
    return reader->origin(sample);
  }
  bool hasLabels() const override { return reader->hasLabels(); }
  ClassNames classNames() const override { return reader->classNames(); }
  Result<std::vector<int64_t>> readLabels() override {
    return reader->readLabels();
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    if (sample < 0 || sample >= count())
      return reader->read(sample, buffers);
    std::vector<rt::Shape> sizes = shapes(sample);
    std::vector<void *> targets(buffers.begin(), buffers.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].read == inputs[i].delivered)
        continue;
      inputs[i].buffer.resize(rt::elementCount(sizes[i]));
      targets[i] = inputs[i].buffer.data();
    }
    TUNE_TRY(reader->read(sample, targets));
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto &[port, read, delivered, buffer] = inputs[i];
      if (read == delivered)
        continue;
      if (delivered == ElementType::F32)
        decodeValues(port, buffer.data(), std::ssize(buffer),
                     static_cast<float *>(buffers[i]));
      else if (Status status = encodeValues(port, buffer, buffers[i]); !status)
        return makeError(describe(sample), ", input '", port.name,
                         "': ", status.error().message);
    }
    return {};
  }

private:
  std::unique_ptr<SampleReader> reader;
  std::vector<Input> inputs;
};

/// Null if the source has no such array, or no types at all.
const StoredArray *findArray(std::span<const StoredArray> arrays,
                             const InputSpec &input, size_t inputCount) {
  std::vector<const StoredArray *> others;
  for (const StoredArray &array : arrays) {
    if (array.name == input.name)
      return &array;
    if (array.name != "labels")
      others.push_back(&array);
  }
  return inputCount == 1 && others.size() == 1 ? others.front() : nullptr;
}

Result<ElementType> chooseReadType(const StoredArray *array,
                                   const rt::Tensor &port) {
  if (!array || port.quantization.empty() ||
      array->type.find("int") == std::string::npos)
    return ElementType::F32;
  std::string own = parseStoredType(numpyTypeString(port.type)).name;
  if (array->type == own)
    return port.type;
  return makeError("the samples for input '", port.name, "' have type ",
                   array->type, ", expected floats for real values, or ", own,
                   " for the input's own integers");
}

} // namespace

bool isEncoded(const rt::Tensor &port) {
  return !port.quantization.empty() || rt::isShortFloat(port.type);
}

void decodeValues(const rt::Tensor &port, const void *stored, int64_t count,
                  float *reals) {
  if (rt::isShortFloat(port.type)) {
    rt::widenFloats(port.type,
                    std::span(static_cast<const uint16_t *>(stored), count),
                    reals);
    return;
  }
  float scale = port.quantization.scale();
  int32_t zeroPoint = port.quantization.zeroPoint;
  withStorage(port, [&]<typename T>(T) {
    for (int64_t i = 0; i < count; ++i)
      reals[i] = scale * static_cast<float>(static_cast<const T *>(stored)[i] -
                                            zeroPoint);
  });
}

Status encodeValues(const rt::Tensor &port, std::span<const float> reals,
                    void *stored) {
  if (rt::isShortFloat(port.type)) {
    auto *bits = static_cast<uint16_t *>(stored);
    rt::narrowFloats(port.type, reals, bits);
    auto widen = port.type == ElementType::F16 ? rt::widenF16 : rt::widenBF16;
    for (size_t i = 0; i < reals.size(); ++i)
      if (std::isinf(widen(bits[i])) && !std::isinf(reals[i]))
        return makeError("the value ", format(reals[i]), " does not fit in ",
                         toString(port.type));
    return {};
  }
  if (std::ranges::any_of(reals, [](float real) { return std::isnan(real); }))
    return makeError("a NaN cannot be quantized");
  float scale = port.quantization.scale();
  auto zeroPoint = static_cast<float>(port.quantization.zeroPoint);
  withStorage(port, [&]<typename T>(T) {
    using Limits = std::numeric_limits<T>;
    for (size_t i = 0; i < reals.size(); ++i)
      static_cast<T *>(stored)[i] = static_cast<T>(
          std::clamp<float>(std::nearbyint(reals[i] / scale) + zeroPoint,
                            Limits::min(), Limits::max()));
  });
  return {};
}

Result<std::unique_ptr<SampleReader>>
createPortReader(const SampleSource &source, std::span<const InputSpec> inputs,
                 std::span<const rt::Tensor> ports,
                 std::vector<std::string> *notes) {
  if (std::ranges::none_of(ports, isEncoded))
    return source.createReader(inputs);
  std::vector<StoredArray> arrays = source.arrays(inputs);
  std::vector<InputSpec> asked(inputs.begin(), inputs.end());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!isEncoded(ports[i]))
      continue;
    // Pixels are scaled to real values, whatever their files hold.
    Result<ElementType> type = chooseReadType(
        source.holdsImages() ? nullptr
                             : findArray(arrays, inputs[i], inputs.size()),
        ports[i]);
    TUNE_TRY(type);
    asked[i].type = *type;
  }
  auto reader = source.createReader(asked);
  if (!reader && arrays.empty()) {
    for (size_t i = 0; i < ports.size(); ++i)
      asked[i].type = ports[i].type;
    if (auto stored = source.createReader(asked))
      reader = std::move(stored);
  }
  TUNE_TRY(reader);

  std::vector<PortReader::Input> converted;
  for (size_t i = 0; i < ports.size(); ++i) {
    converted.push_back({ports[i], asked[i].type, inputs[i].type});
    const rt::Quantization &parameters = ports[i].quantization;
    if (notes && !parameters.empty() && asked[i].type != ElementType::F32)
      notes->push_back(concat("the samples for input '", inputs[i].name,
                              "' are taken as its own ",
                              toString(ports[i].type), " values, with scale ",
                              format(parameters.scale()), " and zero point ",
                              parameters.zeroPoint));
  }
  return {
      std::make_unique<PortReader>(std::move(*reader), std::move(converted))};
}

} // namespace tune::data
