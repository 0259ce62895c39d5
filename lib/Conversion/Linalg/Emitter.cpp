//===- Emitter.cpp - Formulas and loop nests as upstream ops --------------===//

#include "Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace tune::lowering {
namespace {

bool isFloating(Type type) {
  return type == Type::F32 || type == Type::F16 || type == Type::BF16;
}

unsigned widthOf(Type type) {
  return type == Type::Bool ? 1 : 8 * rt::elementSize(type);
}

mlir::Type typeOf(Builder &builder, Type type) {
  if (!isFloating(type))
    return builder.getIntegerType(widthOf(type));
  return type == Type::F32   ? builder.getF32Type()
         : type == Type::F16 ? builder.getF16Type()
                             : builder.getBF16Type();
}

RankedTensorType typeOf(Builder &builder, Type type, const rt::Shape &shape) {
  return RankedTensorType::get(shape, typeOf(builder, type));
}

Value valueOf(const auto &wrapped) {
  return Value::getFromOpaquePointer(wrapped.handle);
}

template <typename OpT, typename... Arguments>
OpT build(Emitter &emitter, Arguments &&...arguments) {
  return OpT::create(emitter.builder, emitter.source->getLoc(),
                     std::forward<Arguments>(arguments)...);
}

Scalar wrap(Emitter &emitter, Value value, Type type) {
  Scalar scalar;
  scalar.emitter = &emitter;
  scalar.handle = value.getAsOpaquePointer();
  scalar.type = type;
  return scalar;
}

Array wrap(Value value, Type type) {
  return {value.getAsOpaquePointer(), type,
          cast<RankedTensorType>(value.getType()).getShape().vec()};
}

const Scalar &firstValue(std::initializer_list<Scalar> operands) {
  return *llvm::find_if(operands, std::mem_fn(&Scalar::isValue));
}

SmallVector<Value> valuesOf(std::initializer_list<Scalar> operands) {
  const Scalar &model = firstValue(operands);
  SmallVector<Value> values;
  for (const Scalar &operand : operands)
    values.push_back(valueOf(model.emitter->constant(model.type, operand)));
  return values;
}

Scalar callFor(Emitter &emitter, StringRef op, ValueRange operands, Type type) {
  OperationState state(emitter.source->getLoc(), op, operands,
                       typeOf(emitter.builder, type));
  return wrap(emitter, emitter.builder.create(state)->getResult(0), type);
}

Scalar callEither(StringRef floatOp, StringRef integerOp, Scalar a, Scalar b) {
  return call(firstValue({a, b}).isFloat() ? floatOp : integerOp, {a, b});
}

Scalar compare(arith::CmpFPredicate ofFloats, arith::CmpIPredicate ofIntegers,
               Scalar a, Scalar b) {
  Scalar model = firstValue({a, b});
  Emitter &emitter = *model.emitter;
  SmallVector<Value> values = valuesOf({a, b});
  if (model.isFloat())
    return wrap(emitter,
                build<arith::CmpFOp>(emitter, ofFloats, values[0], values[1]),
                Type::Bool);
  return wrap(emitter,
              build<arith::CmpIOp>(emitter, ofIntegers, values[0], values[1]),
              Type::Bool);
}

AffineMap mapOf(Builder &builder, const Read &read, const Ints &loops) {
  SmallVector<AffineExpr> positions;
  for (auto [size, at] : llvm::zip_equal(read.array.shape, read.at)) {
    if (at.dilation == 0 && size == 1 && loops[at.loop] != 1)
      positions.push_back(builder.getAffineConstantExpr(0));
    else
      positions.push_back(builder.getAffineDimExpr(at.loop) * at.stride +
                          builder.getAffineDimExpr(at.tap) * at.dilation);
  }
  return AffineMap::get(loops.size(), 0, positions, builder.getContext());
}

SmallVector<OpFoldResult> indicesOf(Builder &builder, const Ints &values) {
  return getAsIndexOpFoldResult(builder.getContext(), values);
}

} // namespace

Scalar call(std::string_view op, std::initializer_list<Scalar> operands) {
  const Scalar &model = firstValue(operands);
  return callFor(*model.emitter, op, valuesOf(operands), model.type);
}

Scalar operator+(Scalar a, Scalar b) {
  return callEither("arith.addf", "arith.addi", a, b);
}
Scalar operator-(Scalar a, Scalar b) {
  return callEither("arith.subf", "arith.subi", a, b);
}
Scalar operator*(Scalar a, Scalar b) {
  return callEither("arith.mulf", "arith.muli", a, b);
}
Scalar operator/(Scalar a, Scalar b) {
  return callEither("arith.divf", "arith.divsi", a, b);
}
Scalar operator%(Scalar a, Scalar b) {
  return callEither("arith.remf", "arith.remsi", a, b);
}
Scalar operator-(Scalar a) {
  return a.isFloat() ? call("arith.negf", {a}) : 0 - a;
}
Scalar operator&(Scalar a, Scalar b) { return call("arith.andi", {a, b}); }
Scalar operator|(Scalar a, Scalar b) { return call("arith.ori", {a, b}); }
Scalar operator^(Scalar a, Scalar b) { return call("arith.xori", {a, b}); }

Scalar min(Scalar a, Scalar b) {
  return callEither("arith.minimumf", "arith.minsi", a, b);
}
Scalar max(Scalar a, Scalar b) {
  return callEither("arith.maximumf", "arith.maxsi", a, b);
}

Scalar equal(Scalar a, Scalar b) {
  return compare(arith::CmpFPredicate::OEQ, arith::CmpIPredicate::eq, a, b);
}
Scalar differ(Scalar a, Scalar b) {
  return compare(arith::CmpFPredicate::UNE, arith::CmpIPredicate::ne, a, b);
}
Scalar less(Scalar a, Scalar b) {
  return compare(arith::CmpFPredicate::OLT, arith::CmpIPredicate::slt, a, b);
}
Scalar lessOrEqual(Scalar a, Scalar b) {
  return compare(arith::CmpFPredicate::OLE, arith::CmpIPredicate::sle, a, b);
}

Scalar choose(Scalar condition, Scalar ifTrue, Scalar ifFalse) {
  SmallVector<Value> values = valuesOf({ifTrue, ifFalse});
  values.insert(values.begin(), valueOf(condition));
  return callFor(*condition.emitter, "arith.select", values,
                 firstValue({ifTrue, ifFalse}).type);
}

Scalar convert(Scalar a, Type to, bool isUnsigned) {
  if (a.type == to)
    return a;
  bool widens = widthOf(to) > widthOf(a.type);
  StringRef op = "arith.trunci";
  if (isFloating(a.type) && isFloating(to))
    op = widens ? "arith.extf" : "arith.truncf";
  else if (isFloating(a.type))
    op = "arith.fptosi";
  else if (isFloating(to))
    op = isUnsigned ? "arith.uitofp" : "arith.sitofp";
  else if (widens)
    op = isUnsigned ? "arith.extui" : "arith.extsi";
  return callFor(*a.emitter, op, valueOf(a), to);
}

Scalar bitCast(Scalar a, Type to) {
  return callFor(*a.emitter, "arith.bitcast", valueOf(a), to);
}

Read aligned(const Array &array, size_t rank) {
  Read read{array};
  for (size_t loop = rank - array.shape.size(); loop < rank; ++loop)
    read.at.emplace_back(loop);
  return read;
}

void Emitter::addDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                  linalg::LinalgDialect, math::MathDialect,
                  tensor::TensorDialect>();
}

Array Emitter::empty(Type type, const rt::Shape &shape) {
  return wrap(build<tensor::EmptyOp>(*this, shape, typeOf(builder, type)),
              type);
}

Array Emitter::nest(const rt::Shape &shape, const Ints &inner,
                    std::vector<Read> reads, const Scalar *start,
                    const Update &update) {
  Ints loops = shape;
  llvm::append_range(loops, inner);
  // Linalg takes a loop's length from an axis that has it alone. For a pool's
  // window, which nothing has, an array that is never read stands in.
  for (int64_t loop = std::ssize(shape); loop < std::ssize(loops); ++loop) {
    auto givesLength = [&](const Read &read) {
      return read.array.handle &&
             llvm::is_contained(mapOf(builder, read, loops).getResults(),
                                builder.getAffineDimExpr(loop));
    };
    if (llvm::none_of(reads, givesLength))
      reads.push_back({empty(Type::I8, {loops[loop]}), {loop}});
  }

  // The body comes first, since it decides the result's type.
  auto body = std::make_unique<Block>();
  auto addArgument = [&](Type type) {
    return wrap(*this,
                body->addArgument(typeOf(builder, type), source->getLoc()),
                type);
  };
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  std::vector<Scalar> elements;
  for (const Read &read : reads) {
    elements.emplace_back();
    if (!read.array.handle)
      continue;
    elements.back() = addArgument(read.array.type);
    inputs.push_back(valueOf(read.array));
    maps.push_back(mapOf(builder, read, loops));
  }
  OpBuilder::InsertPoint outside = builder.saveInsertionPoint();
  builder.setInsertionPointToEnd(body.get());
  Scalar result = update(start ? addArgument(start->type) : Scalar(), elements);
  build<linalg::YieldOp>(*this, valueOf(result));
  builder.restoreInsertionPoint(outside);

  Value output = valueOf(empty(result.type, shape));
  if (start)
    output = build<linalg::FillOp>(*this, valueOf(*start), output).getResult(0);
  else
    addArgument(result.type);
  maps.push_back(builder.getMultiDimIdentityMap(loops.size())
                     .getMajorSubMap(shape.size()));
  if (shape.empty())
    maps.back() = AffineMap::get(loops.size(), 0, builder.getContext());
  SmallVector<utils::IteratorType> kinds(shape.size(),
                                         utils::IteratorType::parallel);
  kinds.resize(loops.size(), utils::IteratorType::reduction);
  auto generic = build<linalg::GenericOp>(*this, output.getType(), inputs,
                                          output, maps, kinds);
  generic.getRegion().push_back(body.release());
  return wrap(generic.getResult(0), result.type);
}

Array Emitter::generate(const rt::Shape &shape, const std::vector<Read> &reads,
                        const Formula &formula) {
  return nest(shape, {}, reads, nullptr,
              [&](Scalar, Elements elements) { return formula(elements); });
}

Array Emitter::map(const std::vector<Array> &arrays, const Formula &formula) {
  rt::Shape shape;
  for (const Array &array : arrays) {
    if (array.shape.size() > shape.size())
      shape.insert(shape.begin(), array.shape.size() - shape.size(), 1);
    for (auto [size, own] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(array.shape)))
      size = std::max(size, own);
  }
  std::vector<Read> reads;
  reads.reserve(arrays.size());
  for (const Array &array : arrays)
    reads.push_back(aligned(array, shape.size()));
  return generate(shape, reads, formula);
}

Array Emitter::accumulate(const rt::Shape &shape, const Ints &inner,
                          const std::vector<Read> &reads, Scalar start,
                          const Update &update) {
  return nest(shape, inner, reads, &start, update);
}

Scalar Emitter::counter(int64_t loop) {
  Value index = build<linalg::IndexOp>(*this, loop);
  return callFor(*this, "arith.index_cast", index, Type::I64);
}

std::vector<Scalar> Emitter::counters(size_t count) {
  std::vector<Scalar> all(count);
  for (size_t loop = 0; loop < count; ++loop)
    all[loop] = counter(loop);
  return all;
}

Scalar Emitter::element(const Array &array, std::span<const Scalar> position) {
  SmallVector<Value> indices;
  for (const Scalar &at : position)
    indices.push_back(
        build<arith::IndexCastOp>(*this, builder.getIndexType(), valueOf(at)));
  return wrap(*this, build<tensor::ExtractOp>(*this, valueOf(array), indices),
              array.type);
}

void Emitter::require(Scalar condition, const std::string &message) {
  build<cf::AssertOp>(*this, valueOf(condition), message);
}

Scalar Emitter::constant(Type type, Scalar number) {
  if (number.isValue())
    return number;
  TypedAttr value;
  if (isFloating(type))
    value = builder.getFloatAttr(typeOf(builder, type), number.real);
  else
    value = builder.getIntegerAttr(
        typeOf(builder, type),
        APInt(64, number.whole, /*isSigned=*/true).trunc(widthOf(type)));
  return wrap(*this, build<arith::ConstantOp>(*this, value), type);
}

Array Emitter::constant(const rt::Tensor &tensor) {
  RankedTensorType type = typeOf(builder, tensor.type, tensor.shape);
  ArrayRef bytes(static_cast<const char *>(tensor.data.get()),
                 tensor.byteSize());
  DenseElementsAttr values =
      tensor.type == Type::Bool
          ? DenseElementsAttr::get(
                type, SmallVector<bool>(bytes.begin(), bytes.end()))
          : DenseElementsAttr::getFromRawBuffer(type, bytes);
  return wrap(build<arith::ConstantOp>(*this, values), signless(tensor.type));
}

Array Emitter::constant(const rt::Shape &shape, std::vector<float> values) {
  return constant({.shape = shape, .data = rt::ownData(std::move(values))});
}

Array Emitter::reshape(const Array &array, const rt::Shape &shape) {
  if (array.shape == shape)
    return array;
  RankedTensorType type = typeOf(builder, array.type, shape);
  auto groups = getReassociationIndicesForReshape(
      typeOf(builder, array.type, array.shape), type);
  if (!groups)
    return reshape(reshape(array, {rt::elementCount(shape)}), shape);
  if (shape.size() < array.shape.size())
    return wrap(
        build<tensor::CollapseShapeOp>(*this, type, valueOf(array), *groups),
        array.type);
  return wrap(
      build<tensor::ExpandShapeOp>(*this, type, valueOf(array), *groups),
      array.type);
}

Array Emitter::slice(const Array &array, const Ints &starts, const Ints &sizes,
                     const Ints &steps) {
  return wrap(build<tensor::ExtractSliceOp>(
                  *this, valueOf(array), indicesOf(builder, starts),
                  indicesOf(builder, sizes), indicesOf(builder, steps)),
              array.type);
}

Array Emitter::pad(const Array &array, const Ints &before, const Ints &after,
                   Scalar filler) {
  if (before == after && before == Ints(before.size(), 0))
    return array;
  Value value = valueOf(constant(array.type, filler));
  return wrap(build<tensor::PadOp>(*this, mlir::Type(), valueOf(array),
                                   indicesOf(builder, before),
                                   indicesOf(builder, after), value),
              array.type);
}

Array Emitter::join(std::span<const Array> parts, int64_t axis) {
  SmallVector<Value> values;
  for (const Array &part : parts)
    values.push_back(valueOf(part));
  return wrap(build<tensor::ConcatOp>(*this, axis, values), parts[0].type);
}

} // namespace tune::lowering
