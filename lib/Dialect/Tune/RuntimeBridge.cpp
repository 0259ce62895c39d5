//===- RuntimeBridge.cpp - IR as runtime data, and back -------------------===//

#include "tune/Dialect/Tune/RuntimeBridge.h"

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Runtime/OpenSizes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <cstring>

using namespace mlir;
using namespace tune;

/// Constants up to this size stay readable in printed IR.
static constexpr int64_t maxInlineElements = 64;

static std::string print(Type type) { return llvm::formatv("{0}", type); }

static std::optional<rt::ElementType> toIntegerType(unsigned width,
                                                    bool isSigned) {
  if (!isSigned)
    return width == 8 ? std::optional(rt::ElementType::U8) : std::nullopt;
  for (rt::ElementType type : {rt::ElementType::I8, rt::ElementType::I16,
                               rt::ElementType::I32, rt::ElementType::I64})
    if (rt::elementSize(type) * 8 == width)
      return type;
  return std::nullopt;
}

static std::optional<rt::ElementType> toElementType(Type type) {
  if (type.isF32())
    return rt::ElementType::F32;
  if (type.isF64())
    return rt::ElementType::F64;
  if (type.isF16())
    return rt::ElementType::F16;
  if (type.isBF16())
    return rt::ElementType::BF16;
  if (type.isSignlessInteger(1))
    return rt::ElementType::Bool;
  if (auto integer = dyn_cast<IntegerType>(type))
    return toIntegerType(integer.getWidth(), !integer.isUnsigned());
  if (isa<quant::UniformQuantizedType, quant::UniformQuantizedPerAxisType>(
          type)) {
    auto quantized = cast<quant::QuantizedType>(type);
    if (quantized.getExpressedType().isF32() &&
        isa<IntegerType>(quantized.getStorageType()))
      return toIntegerType(quantized.getStorageTypeIntegralWidth(),
                           quantized.isSigned());
  }
  return std::nullopt;
}

static Result<rt::Quantization> toQuantization(quant::QuantizedType type,
                                               ArrayRef<int64_t> shape) {
  if (type.hasStorageTypeBounds())
    return makeError(print(type),
                     " narrows its storage type, expected its whole range");
  SmallVector<double> scales;
  SmallVector<int64_t> zeroPoints;
  if (auto whole = dyn_cast<quant::UniformQuantizedType>(type)) {
    scales = {whole.getScale()};
    zeroPoints = {whole.getZeroPoint()};
  } else {
    auto perAxis = cast<quant::UniformQuantizedPerAxisType>(type);
    scales.assign(perAxis.getScales());
    zeroPoints.assign(perAxis.getZeroPoints());
    if (perAxis.getQuantizedDimension() != 0)
      return makeError("scales lie along axis ",
                       perAxis.getQuantizedDimension(), ", expected axis 0");
    if (shape.empty() || shape[0] != scales.size())
      return makeError("found ", scales.size(), " scales for shape ",
                       rt::formatShape(shape),
                       ", expected one for each index of axis 0");
    if (!llvm::all_equal(zeroPoints))
      return makeError("zero points differ between channels, expected one");
  }
  if (zeroPoints[0] < type.getStorageTypeMin() ||
      zeroPoints[0] > type.getStorageTypeMax())
    return makeError("zero point ", zeroPoints[0], " is outside ",
                     type.getStorageTypeMin(), "..", type.getStorageTypeMax());
  rt::Quantization quantization;
  quantization.zeroPoint = static_cast<int32_t>(zeroPoints[0]);
  for (double scale : scales) {
    double nearest = static_cast<float>(scale);
    if (nearest != scale)
      return Error{llvm::formatv(
          "scale {0:e16} is not an f32 value; the nearest is {1:e16}", scale,
          nearest)};
    quantization.scales.push_back(static_cast<float>(scale));
  }
  return quantization;
}

Result<rt::Tensor> tune::toRuntimeTensor(Type type,
                                         const rt::Symbols &symbols) {
  auto ranked = dyn_cast<RankedTensorType>(type);
  auto open = ranked ? dyn_cast_if_present<FormulasAttr>(ranked.getEncoding())
                     : nullptr;
  if (!ranked || ranked.getEncoding() != open ||
      ranked.getNumDynamicDims() != (open ? open.getFormulas().size() : 0))
    return makeError(
        "found ", print(type),
        ", expected a plain tensor of static shape, or with #tune.open");
  rt::Tensor tensor;
  rt::Sizes shape = readShape(ranked);
  if (!rt::evaluate(shape, shape.formulas, symbols))
    return makeError("found ", print(type),
                     ", expected formulas of the symbols in 'tune.symbols'");
  tensor.shape = shape;
  tensor.formulas = shape.formulas;
  if (!rt::isValidShape(tensor.shape))
    return makeError("found shape ", rt::formatShape(tensor.shape),
                     ", expected at most ", rt::maxRank, " axes and 1 to ",
                     rt::maxElements, " elements");
  std::optional<rt::ElementType> element =
      toElementType(ranked.getElementType());
  if (!element)
    return makeError("element type ", print(ranked.getElementType()),
                     " is not supported");
  tensor.type = *element;
  if (auto quantized =
          dyn_cast<quant::QuantizedType>(ranked.getElementType())) {
    Result<rt::Quantization> quantization =
        toQuantization(quantized, tensor.shape);
    TUNE_TRY(quantization);
    tensor.quantization = std::move(*quantization);
  }
  return tensor;
}

static Type toElementType(MLIRContext *context, const rt::Tensor &tensor) {
  Type f32 = Float32Type::get(context);
  if (tensor.type == rt::ElementType::F32)
    return f32;
  if (tensor.type == rt::ElementType::F64)
    return Float64Type::get(context);
  if (tensor.type == rt::ElementType::F16)
    return Float16Type::get(context);
  if (tensor.type == rt::ElementType::BF16)
    return BFloat16Type::get(context);
  if (tensor.type == rt::ElementType::Bool)
    return IntegerType::get(context, 1);
  unsigned width = rt::elementSize(tensor.type) * 8;
  bool isSigned = tensor.type != rt::ElementType::U8;
  const rt::Quantization &quantization = tensor.quantization;
  if (quantization.empty())
    return IntegerType::get(context, width,
                            isSigned ? IntegerType::Signless
                                     : IntegerType::Unsigned);

  unsigned flags = isSigned ? quant::QuantizationFlags::Signed : 0;
  Type storage = IntegerType::get(context, width);
  int64_t min =
      quant::QuantizedType::getDefaultMinimumForInteger(isSigned, width);
  int64_t max =
      quant::QuantizedType::getDefaultMaximumForInteger(isSigned, width);
  if (quantization.scales.size() == 1)
    return quant::UniformQuantizedType::get(flags, storage, f32,
                                            quantization.scale(),
                                            quantization.zeroPoint, min, max);
  SmallVector<double> scales(quantization.scales.begin(),
                             quantization.scales.end());
  SmallVector<int64_t> zeroPoints(scales.size(), quantization.zeroPoint);
  return quant::UniformQuantizedPerAxisType::get(
      flags, storage, f32, scales, zeroPoints,
      /*quantizedDimension=*/0, min, max);
}

RankedTensorType tune::toTensorType(MLIRContext *context,
                                    const rt::Tensor &tensor) {
  return makeTensorType({tensor.shape, tensor.formulas},
                        toElementType(context, tensor));
}

std::optional<rt::Attribute> tune::toRuntimeAttribute(Attribute attribute) {
  if (auto integers = dyn_cast<DenseI64ArrayAttr>(attribute))
    return integers.asArrayRef().vec();
  if (std::optional<rt::Sizes> sizes = toRuntimeSizes(attribute))
    return *sizes;
  if (auto floats = dyn_cast<DenseF32ArrayAttr>(attribute))
    return floats.asArrayRef().vec();
  if (auto text = dyn_cast<StringAttr>(attribute))
    return text.str();
  return std::nullopt;
}

Result<rt::Op> tune::toRuntimeOp(StringRef name,
                                 ArrayRef<NamedAttribute> attributes) {
  rt::Attributes stored;
  for (NamedAttribute named : attributes) {
    std::optional<rt::Attribute> value = toRuntimeAttribute(named.getValue());
    if (!value)
      return makeError("'", named.getName().strref(), "' is ",
                       llvm::formatv("{0}", named.getValue()).str(),
                       ", expected array<i64>, array<f32> or a string");
    stored.emplace(named.getName().str(), std::move(*value));
  }
  return rt::readOp(name, stored);
}

static Attribute toAttribute(MLIRContext *context,
                             const rt::Attribute &attribute) {
  if (const auto *integers = std::get_if<std::vector<int64_t>>(&attribute))
    return DenseI64ArrayAttr::get(context, *integers);
  if (const auto *sizes = std::get_if<rt::Sizes>(&attribute))
    return toSizesAttribute(context, *sizes);
  if (const auto *floats = std::get_if<std::vector<float>>(&attribute))
    return DenseF32ArrayAttr::get(context, *floats);
  return StringAttr::get(context, std::get<std::string>(attribute));
}

NamedAttrList tune::toAttributes(MLIRContext *context, const rt::Op &op) {
  NamedAttrList converted;
  for (const auto &[name, value] : rt::storeAttributes(op))
    converted.append(name, toAttribute(context, value));
  return converted;
}

Status tune::verifyPayload(ElementsAttr payload) {
  if (isa<DenseIntOrFPElementsAttr>(payload))
    return {};
  auto resource = dyn_cast<DenseResourceElementsAttr>(payload);
  if (!resource)
    return makeError("the payload is neither dense nor a dense_resource");
  Result<rt::Tensor> tensor = toRuntimeTensor(payload.getType());
  TUNE_TRY(tensor);
  DenseResourceElementsHandle handle = resource.getRawHandle();
  const AsmResourceBlob *blob = handle.getBlob();
  if (!blob)
    return makeError("resource '", handle.getKey(), "' has no data");
  if (blob->getData().size() != tensor->byteSize())
    return makeError("resource '", handle.getKey(), "' has ",
                     blob->getData().size(), " bytes, expected ",
                     tensor->byteSize());
  return {};
}

Status tune::verifyPayload(ShapedType type, ElementsAttr payload) {
  if (auto quantized = dyn_cast<quant::QuantizedType>(type.getElementType()))
    type = type.clone(quantized.getStorageType());
  if (payload.getType() != type)
    return makeError("has a payload of type '", print(payload.getType()),
                     "', expected '", print(type), "'");
  return verifyPayload(payload);
}

/// Storage that is aligned for every element type.
static std::vector<int64_t> allocate(size_t bytes) {
  return std::vector<int64_t>(llvm::divideCeil(bytes, sizeof(int64_t)));
}

Result<rt::Tensor> tune::readConstant(ConstantOp constant) {
  return readPayload(constant.getType(), constant.getValue());
}

Result<rt::Tensor> tune::readPayload(Type type, ElementsAttr payload) {
  Result<rt::Tensor> tensor = toRuntimeTensor(type);
  TUNE_TRY(tensor);
  TUNE_TRY(verifyPayload(payload));
  auto dense = dyn_cast<DenseElementsAttr>(payload);
  if (dense && tensor->type == rt::ElementType::Bool) {
    // MLIR packs these into bits.
    auto flags = dense.getValues<bool>();
    tensor->data =
        rt::ownData(std::vector<uint8_t>(flags.begin(), flags.end()));
    return tensor;
  }

  ArrayRef<char> bytes =
      dense ? dense.getRawData()
            : cast<DenseResourceElementsAttr>(payload).getData();
  size_t size = tensor->byteSize();
  if (bytes.size() == size &&
      llvm::isAddrAligned(llvm::Align(rt::elementSize(tensor->type)),
                          bytes.data())) {
    tensor->data = rt::borrowData(bytes.data());
    return tensor;
  }
  std::vector<int64_t> copy = allocate(size);
  for (size_t offset = 0; offset < size; offset += bytes.size())
    std::memcpy(reinterpret_cast<char *>(copy.data()) + offset, bytes.data(),
                bytes.size());
  tensor->data = rt::ownData(std::move(copy));
  return tensor;
}

ElementsAttr tune::createPayload(RankedTensorType type, ArrayRef<char> bytes) {
  if (auto quantized = dyn_cast<quant::QuantizedType>(type.getElementType()))
    type = type.clone(quantized.getStorageType());
  if (type.getNumElements() <= maxInlineElements &&
      !type.getElementType().isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);

  uint64_t hash = llvm::xxh3_64bits(StringRef(bytes.data(), bytes.size()));
  std::string key =
      "data_" + llvm::utohexstr(hash, /*LowerCase=*/true, /*Width=*/16);
  MLIRContext *context = type.getContext();
  auto &manager = DenseResourceElementsHandle::getManagerInterface(context);
  if (auto *entry = manager.getBlobManager().lookup(key))
    if (entry->getBlob() && entry->getBlob()->getData() == bytes)
      return DenseResourceElementsAttr::get(
          type, DenseResourceElementsHandle(
                    entry, context->getLoadedDialect<BuiltinDialect>()));
  return DenseResourceElementsAttr::get(
      type, key,
      HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignof(int64_t),
                                                    /*dataIsMutable=*/false));
}

ConstantOp tune::createConstant(OpBuilder &builder, Location location,
                                RankedTensorType type, ArrayRef<char> bytes) {
  return ConstantOp::create(builder, location, type,
                            createPayload(type, bytes));
}

ConstantOp tune::createConstant(OpBuilder &builder, Location location,
                                const rt::Tensor &tensor) {
  return createConstant(
      builder, location, toTensorType(builder.getContext(), tensor),
      {static_cast<const char *>(tensor.data.get()), tensor.byteSize()});
}

ConstantOp tune::createFloatConstant(OpBuilder &builder, Location location,
                                     ArrayRef<int64_t> shape,
                                     ArrayRef<float> values) {
  return createConstant(builder, location,
                        RankedTensorType::get(shape, builder.getF32Type()),
                        {reinterpret_cast<const char *>(values.data()),
                         values.size() * sizeof(float)});
}
