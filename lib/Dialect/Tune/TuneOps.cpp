//===- TuneOps.cpp - The dialect, its syntax and its constant -------------===//

#include "tune/Dialect/Tune/TuneOps.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"

#include <cmath>

using namespace mlir;
using namespace tune;

static ParseResult parseKeyword(OpAsmParser &parser, StringAttr &word) {
  std::string text;
  if (parser.parseKeywordOrString(&text))
    return failure();
  word = parser.getBuilder().getStringAttr(text);
  return success();
}

static void printKeyword(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer.printKeywordOrString(word.getValue());
}

/// In an optional clause, the generated parser would read an ArrayAttr.
static ParseResult parseList(OpAsmParser &parser, DenseI64ArrayAttr &list) {
  list =
      cast_if_present<DenseI64ArrayAttr>(DenseI64ArrayAttr::parse(parser, {}));
  return success(list != nullptr);
}

static void printList(OpAsmPrinter &printer, Operation *,
                      DenseI64ArrayAttr list) {
  list.print(printer);
}

/// `[1, "2 * width"]`
static ParseResult parseSizes(OpAsmParser &parser, Attribute &list) {
  const SMLoc location = parser.getCurrentLocation();
  ArrayAttr items;
  if (parser.parseAttribute(items))
    return failure();
  std::optional<rt::Sizes> sizes = toRuntimeSizes(items);
  if (!sizes)
    return parser.emitError(location, "expected integers or formulas");
  list = toSizesAttribute(parser.getContext(), *sizes);
  return success();
}

static void printSizes(OpAsmPrinter &printer, Operation *, Attribute list) {
  if (auto integers = dyn_cast<DenseI64ArrayAttr>(list))
    integers.print(printer);
  else
    printer.printAttribute(list);
}

/// A list of one size, written without brackets.
static ParseResult parseSize(OpAsmParser &parser, Attribute &list) {
  const SMLoc location = parser.getCurrentLocation();
  Builder &builder = parser.getBuilder();
  std::string formula;
  int64_t number = 0;
  if (failed(parser.parseOptionalString(&formula)) &&
      parser.parseInteger(number))
    return failure();
  std::optional<rt::Sizes> sizes =
      formula.empty() ? rt::Sizes{number}
                      : toRuntimeSizes(builder.getStrArrayAttr({formula}));
  if (!sizes)
    return parser.emitError(location, "expected an integer or a formula");
  list = toSizesAttribute(parser.getContext(), *sizes);
  return success();
}

static void printSize(OpAsmPrinter &printer, Operation *, Attribute list) {
  if (auto integers = dyn_cast<DenseI64ArrayAttr>(list))
    printer << integers[0];
  else
    printer.printAttribute(cast<ArrayAttr>(list)[0]);
}

/// A list of one number, written without brackets.
static ParseResult parseSingle(OpAsmParser &parser, DenseI64ArrayAttr &list) {
  int64_t value = 0;
  if (parser.parseInteger(value))
    return failure();
  list = parser.getBuilder().getDenseI64ArrayAttr({value});
  return success();
}

static void printSingle(OpAsmPrinter &printer, Operation *,
                        DenseI64ArrayAttr list) {
  printer << list[0];
}

/// A float, `inf` or `-inf`.
static ParseResult parseArgument(OpAsmParser &parser, float &value) {
  bool negative = succeeded(parser.parseOptionalMinus());
  APFloat magnitude = APFloat::getInf(APFloat::IEEEsingle());
  if (failed(parser.parseOptionalKeyword("inf")) &&
      parser.parseFloat(APFloat::IEEEsingle(), magnitude))
    return failure();
  value = static_cast<float>(magnitude.convertToDouble());
  if (negative)
    value = -value;
  return success();
}

static void printArgument(OpAsmPrinter &printer, float value) {
  if (std::isinf(value))
    printer << (value < 0 ? "-inf" : "inf");
  else
    printer.printFloat(APFloat(value));
}

/// A list of one float, written without brackets.
static ParseResult parseReal(OpAsmParser &parser, DenseF32ArrayAttr &list) {
  float value = 0;
  if (parseArgument(parser, value))
    return failure();
  list = parser.getBuilder().getDenseF32ArrayAttr({value});
  return success();
}

static void printReal(OpAsmPrinter &printer, Operation *,
                      DenseF32ArrayAttr list) {
  printArgument(printer, list[0]);
}

static ParseResult parseReals(OpAsmParser &parser, DenseF32ArrayAttr &list) {
  list =
      cast_if_present<DenseF32ArrayAttr>(DenseF32ArrayAttr::parse(parser, {}));
  return success(list != nullptr);
}

/// The attribute's own printer would round to seven digits.
static void printReals(OpAsmPrinter &printer, Operation *,
                       DenseF32ArrayAttr list) {
  printer << '[';
  llvm::interleaveComma(list.asArrayRef(), printer, [&](float value) {
    printer.printFloat(APFloat(value));
  });
  printer << ']';
}

static ParseResult parseActivation(OpAsmParser &parser, StringAttr &kind,
                                   DenseF32ArrayAttr &arguments) {
  SmallVector<float> values;
  if (parseKeyword(parser, kind) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::OptionalParen, [&] {
        return parseArgument(parser, values.emplace_back());
      }))
    return failure();
  if (!values.empty())
    arguments = parser.getBuilder().getDenseF32ArrayAttr(values);
  return success();
}

static void printActivation(OpAsmPrinter &printer, Operation *, StringAttr kind,
                            DenseF32ArrayAttr arguments) {
  printer.printKeywordOrString(kind ? kind.getValue() : "none");
  if (!arguments || arguments.empty())
    return;
  printer << '(';
  llvm::interleaveComma(arguments.asArrayRef(), printer,
                        [&](float value) { printArgument(printer, value); });
  printer << ')';
}

#include "tune/Dialect/Tune/TuneDialect.cpp.inc"
#include "tune/Dialect/Tune/TuneInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "tune/Dialect/Tune/TuneOps.cpp.inc"

void TuneDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "tune/Dialect/Tune/TuneOps.cpp.inc"
      >();
}

Operation *TuneDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location location) {
  auto payload = dyn_cast<ElementsAttr>(value);
  if (!payload)
    return nullptr;
  return ConstantOp::create(builder, location, type, payload);
}

ParseResult ConstantOp::parse(OpAsmParser &parser, OperationState &state) {
  ElementsAttr payload;
  if (parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseAttribute(payload))
    return failure();
  state.getOrAddProperties<Properties>().value = payload;
  Type type = payload.getType();
  if (succeeded(parser.parseOptionalArrow()) && parser.parseType(type))
    return failure();
  state.addTypes(type);
  return success();
}

void ConstantOp::print(OpAsmPrinter &printer) {
  printer.printOptionalAttrDict((*this)->getAttrs(), {"value"});
  printer << ' ' << getValue();
  if (getType() != getValue().getType())
    printer << " -> " << getType();
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

LogicalResult ConstantOp::verify() {
  if (Result<rt::Tensor> tensor = toRuntimeTensor(getType()); !tensor)
    return emitOpError() << tensor.error().message;
  // The parser verifies ops only after it has read the file's resources.
  if (Status status = verifyPayload(getType(), getValue()); !status)
    return emitOpError() << status.error().message;
  return success();
}
