//===- Formulas.cpp - Open sizes in types and attributes ------------------===//

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/OpenSizes.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace tune;

Attribute FormulasAttr::parse(AsmParser &parser, Type) {
  SmallVector<StringAttr> formulas;
  auto parseFormula = [&]() -> ParseResult {
    const SMLoc location = parser.getCurrentLocation();
    std::string text;
    if (parser.parseString(&text))
      return failure();
    std::optional<Size> size = Size::parse(text);
    if (!size || size->getFixed())
      return parser.emitError(location)
             << "found '" << text << "', expected a formula with a symbol";
    formulas.push_back(parser.getBuilder().getStringAttr(size->getFormula()));
    return success();
  };
  if (parser.parseLess() || parser.parseCommaSeparatedList(parseFormula) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), formulas);
}

void FormulasAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getFormulas(), printer);
  printer << '>';
}

std::optional<rt::Sizes> tune::toRuntimeSizes(Attribute attribute) {
  if (auto integers = dyn_cast<DenseI64ArrayAttr>(attribute))
    return integers.asArrayRef().vec();
  auto list = dyn_cast<ArrayAttr>(attribute);
  if (!list)
    return std::nullopt;
  SizeList sizes;
  for (Attribute item : list) {
    std::optional<Size> size;
    if (auto text = dyn_cast<StringAttr>(item))
      size = Size::parse(text.getValue());
    else if (int64_t number = 0; values::read(item, number))
      size = number;
    if (!size)
      return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

Attribute tune::toSizesAttribute(MLIRContext *context, const rt::Sizes &sizes) {
  if (sizes.formulas.empty())
    return DenseI64ArrayAttr::get(context, sizes);
  SmallVector<Attribute> items;
  for (auto [value, formula] : llvm::zip(sizes, sizes.formulas))
    items.push_back(formula.empty() ? pack(context, value)
                                    : pack(context, formula));
  return ArrayAttr::get(context, items);
}

rt::Sizes tune::readShape(RankedTensorType type) {
  rt::Sizes shape = type.getShape().vec();
  auto open = dyn_cast_if_present<FormulasAttr>(type.getEncoding());
  for (size_t axis = 0, next = 0; open && axis < shape.size(); ++axis) {
    const bool isOpen = type.isDynamicDim(axis);
    shape.formulas.push_back(isOpen ? open.getFormulas()[next++].str() : "");
    shape[axis] = isOpen ? 0 : shape[axis];
  }
  return shape;
}

RankedTensorType tune::makeTensorType(const rt::Sizes &shape, Type element) {
  rt::Shape sizes = shape;
  SmallVector<StringAttr> formulas;
  for (auto [size, formula] : llvm::zip(sizes, shape.formulas))
    if (!formula.empty()) {
      size = ShapedType::kDynamic;
      formulas.push_back(StringAttr::get(element.getContext(), formula));
    }
  return RankedTensorType::get(
      sizes, element,
      formulas.empty() ? nullptr
                       : FormulasAttr::get(element.getContext(), formulas));
}

rt::Symbols tune::findSymbols(Operation *op) {
  while (op && !op->hasTrait<OpTrait::IsIsolatedFromAbove>())
    op = op->getParentOp();
  rt::Symbols symbols;
  if (op)
    values::read(op->getDiscardableAttr(annotation::symbols), symbols);
  return symbols;
}

Result<rt::Tensor> tune::toRuntimeTensor(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Block *block = value.getParentBlock();
  return toRuntimeTensor(value.getType(),
                         type && type.getEncoding() && block
                             ? findSymbols(block->getParentOp())
                             : rt::Symbols());
}

Status tune::evaluate(rt::Op &op, const rt::Symbols &symbols) {
  Status status;
  op.forEachSizes([&](rt::Sizes &sizes) {
    if (!rt::evaluate(sizes, sizes.formulas, symbols))
      status =
          makeError("a formula has no value at the sizes of 'tune.symbols'");
  });
  return status;
}

Result<rt::Tensor> tune::readSizes(SizesOp op) {
  Result<rt::Tensor> tensor = toRuntimeTensor(op.getType());
  TUNE_TRY(tensor);
  const SizeList sizes = *toRuntimeSizes(op.getElements());
  if (std::ssize(sizes) != tensor->size())
    return makeError("has ", sizes.size(), " elements, expected ",
                     tensor->size());
  for (const Size &size : sizes)
    tensor->elements.push_back(size.getFormula());
  std::vector<int64_t> values(sizes.size());
  if (!rt::evaluate(values, tensor->elements, findSymbols(op)))
    return makeError(
        "has a formula with no value at the sizes of 'tune.symbols'");
  tensor->data = rt::ownData(std::move(values));
  return tensor;
}

LogicalResult SizesOp::verify() {
  if (Result<rt::Tensor> tensor = readSizes(*this); !tensor)
    return emitOpError() << tensor.error().message;
  return success();
}

void tune::fixSizes(Operation *op) {
  auto function = cast<FunctionOpInterface>(op);
  const rt::Symbols symbols = findSymbols(op);
  if (symbols.empty())
    return;
  auto fix = [&](Type type) -> Type {
    Result<rt::Tensor> tensor = toRuntimeTensor(type, symbols);
    return tensor ? RankedTensorType::get(
                        tensor->shape, cast<ShapedType>(type).getElementType())
                  : type;
  };
  op->walk([&](Operation *member) {
    if (auto sizes = dyn_cast<SizesOp>(member)) {
      OpBuilder builder(sizes);
      sizes.replaceAllUsesWith(
          createConstant(builder, sizes.getLoc(), *readSizes(sizes))
              .getResult());
      return sizes.erase();
    }
    if (auto layer = dyn_cast<LayerOpInterface>(member)) {
      rt::Op own = layer.getOp();
      for (const auto &[name, value] : rt::storeAttributes(own))
        if (const auto *sizes = std::get_if<rt::Sizes>(&value))
          layer->setAttr(name,
                         DenseI64ArrayAttr::get(op->getContext(), *sizes));
    }
    for (Value result : member->getResults())
      result.setType(fix(result.getType()));
    for (Region &region : member->getRegions())
      for (Value argument : region.getArguments())
        argument.setType(fix(argument.getType()));
  });

  function.setType(function.cloneTypeWith(
      llvm::map_to_vector(function.getArgumentTypes(), fix),
      llvm::map_to_vector(function.getResultTypes(), fix)));
  op->removeDiscardableAttr(annotation::symbols);
  op->removeDiscardableAttr(annotation::conditions);
  // At one set of sizes, a cache that grows can no longer be fed back.
  setStates(op, {});
}
