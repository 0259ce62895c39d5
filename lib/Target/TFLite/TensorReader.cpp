//===- TensorReader.cpp - Types, parameters and constants -----------------===//

#include "TensorReader.h"

#include "tune/Runtime/ShortFloat.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tune::tflite {
namespace {

using importer::Value;
using rt::ElementType;
using schema::TensorType;

static_assert(std::endian::native == std::endian::little,
              "buffers are read as they are stored");

/// Copies, since a buffer need not be aligned.
template <typename T>
std::vector<T> copyAs(std::string_view bytes) {
  std::vector<T> elements((bytes.size() + sizeof(T) - 1) / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char *>(elements.data()));
  return elements;
}

std::shared_ptr<const void> widen(std::string_view bytes,
                                  float (*function)(uint16_t)) {
  std::vector<float> elements(bytes.size() / 2);
  std::ranges::transform(copyAs<uint16_t>(bytes), elements.begin(), function);
  return rt::ownData(std::move(elements));
}

std::shared_ptr<const void> decode(TensorType type, std::string_view bytes) {
  std::vector<int8_t> small;
  switch (type) {
  case TensorType::FLOAT16:
    return widen(bytes, rt::widenF16);
  case TensorType::BFLOAT16:
    return widen(bytes, rt::widenBF16);
  case TensorType::FLOAT32:
    return rt::ownData(copyAs<float>(bytes));
  case TensorType::FLOAT64:
    return rt::ownData(copyAs<double>(bytes));
  case TensorType::INT16:
    return rt::ownData(copyAs<int16_t>(bytes));
  case TensorType::INT32:
    return rt::ownData(copyAs<int32_t>(bytes));
  case TensorType::INT64:
    return rt::ownData(copyAs<int64_t>(bytes));
  case TensorType::INT4:
    for (unsigned char pair : bytes)
      for (int nibble : {pair & 15, pair >> 4})
        small.push_back(static_cast<int8_t>((nibble ^ 8) - 8));
    return rt::ownData(std::move(small));
  case TensorType::BOOL:
    for (char flag : bytes)
      small.push_back(flag != 0 ? 1 : 0);
    return rt::ownData(std::move(small));
  default:
    return rt::ownData(copyAs<int8_t>(bytes));
  }
}

size_t storedSize(TensorType type, const Value &value) {
  if (type == TensorType::INT4)
    return (value.size() + 1) / 2;
  if (type == TensorType::FLOAT16 || type == TensorType::BFLOAT16)
    return value.size() * 2;
  return value.toTensor().byteSize();
}

} // namespace

std::optional<ElementType> elementType(const ModelFile &file, int32_t index) {
  static const std::map<TensorType, ElementType> anywhere = {
      {TensorType::FLOAT32, ElementType::F32},
      {TensorType::FLOAT64, ElementType::F64},
      {TensorType::UINT8, ElementType::U8},
      {TensorType::INT8, ElementType::I8},
      {TensorType::INT16, ElementType::I16},
      {TensorType::INT32, ElementType::I32},
      {TensorType::INT64, ElementType::I64},
      {TensorType::BOOL, ElementType::Bool}};
  TensorType type = file.tensor(index).type();
  if (auto known = anywhere.find(type); known != anywhere.end())
    return known->second;
  if (shortFloatType(file, index))
    return ElementType::F32;
  if (type == TensorType::INT4 && isConstant(file, index))
    return ElementType::I8;
  return std::nullopt;
}

std::optional<ElementType> shortFloatType(const ModelFile &file,
                                          int32_t index) {
  switch (file.tensor(index).type()) {
  case TensorType::FLOAT16:
    return ElementType::F16;
  case TensorType::BFLOAT16:
    return ElementType::BF16;
  default:
    return std::nullopt;
  }
}

std::string typeName(const schema::Tensor &tensor) {
  return spell(tensor.type(), schema::EnumNameTensorType);
}

std::optional<std::string> unsupportedKind(const ModelFile &file,
                                           int32_t index) {
  const schema::Tensor &tensor = file.tensor(index);

  if (tensor.sparsity())
    return "sparse tensors";
  if (file.hasIndirectData(index))
    return file.isCircle() ? "compressed tensors" : "tensors in other files";
  if (!elementType(file, index))
    return concat(typeName(tensor),
                  isConstant(file, index) ? " constants" : " activations");
  if (tensor.quantization() && tensor.quantization()->details_type() != 0)
    return "blockwise or custom quantization";
  return std::nullopt;
}

std::optional<importer::SourceParameters> readParameters(const ModelFile &file,
                                                         int32_t index) {
  const auto *stored = file.tensor(index).quantization();
  std::optional<ElementType> type = elementType(file, index);
  if (!stored || sizeOf(stored->scale()) == 0 || !type ||
      *type == ElementType::Bool || rt::elementSize(*type) > 2)
    return std::nullopt;
  importer::SourceParameters parameters{
      *type, toVector(stored->scale()), {0}, stored->quantized_dimension()};
  // The verifier does not check that 8-byte elements are aligned.
  if (const auto *list = stored->zero_point(); sizeOf(list) != 0)
    parameters.zeroPoints =
        copyAs<int64_t>({reinterpret_cast<const char *>(list->Data()),
                         list->size() * sizeof(int64_t)});
  // This is how converters write that the integers are plain.
  if (parameters.scales == std::vector<float>{0} && !isConstant(file, index))
    return std::nullopt;
  return parameters;
}

bool isConstant(const ModelFile &file, int32_t index) {
  return !file.data(index).empty() ||
         std::ranges::count(toVector(file.tensor(index).shape()), 0) != 0;
}

Result<Value> readConstant(const ModelFile &file, int32_t index) {
  const schema::Tensor &tensor = file.tensor(index);
  std::vector<int32_t> sizes = toVector(tensor.shape());
  Value value{{.type = *elementType(file, index),
               .shape = {sizes.begin(), sizes.end()}}};
  TUNE_TRY(importer::checkHostShape(value.shape));
  std::string_view bytes = file.data(index);
  if (size_t size = storedSize(tensor.type(), value); bytes.size() != size)
    return makeError("its buffer has ", bytes.size(), " bytes, expected ", size,
                     " for ", typeName(tensor), " of shape ",
                     formatShape(value.shape));
  value.data = decode(tensor.type(), bytes);
  return value;
}

} // namespace tune::tflite
