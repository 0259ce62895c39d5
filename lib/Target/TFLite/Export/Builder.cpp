//===- Builder.cpp - Ops with their results worked out --------------------===//

#include "Builder.h"

#include "tune/Dialect/Tune/Layout.h"
#include "llvm/ADT/StringRef.h"

#include <cmath>

namespace tune::tflite {
namespace {

using rt::ElementType;

/// Calls `action` with a value of the C++ type. The only float is f32.
template <typename Action>
auto withElement(ElementType type, Action action) {
  if (type == ElementType::F32)
    return action(float());
  if (type == ElementType::I64)
    return action(int64_t());
  if (type == ElementType::I32)
    return action(int32_t());
  if (type == ElementType::I16)
    return action(int16_t());
  if (type == ElementType::I8)
    return action(int8_t());
  return action(uint8_t());
}

Options optionsOf(Code code, Fused fused) {
  switch (code) {
  case Code::ADD:
    return {schema::CreateAddOptions, fused};
  case Code::SUB:
    return {schema::CreateSubOptions, fused};
  case Code::MUL:
    return {schema::CreateMulOptions, fused};
  case Code::DIV:
    return {schema::CreateDivOptions, fused};
  default:
    return {};
  }
}

/// Merges neighbouring axes along which each shape is either whole or 1. The
/// shapes have one rank, and the last is the result's.
void mergeAxes(std::vector<rt::Shape> &shapes) {
  const rt::Shape &result = shapes.back();
  for (size_t axis = result.size() - 1; axis > 0; --axis) {
    if (result[axis] != 1 && result[axis - 1] != 1 &&
        llvm::any_of(shapes, [&](const rt::Shape &shape) {
          return (shape[axis] == 1) != (shape[axis - 1] == 1);
        }))
      continue;
    for (rt::Shape &shape : shapes) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    }
  }
}

} // namespace

void Builder::limitRank(size_t rank, size_t most) {
  if (rank > most)
    lacking = concat(" with ", rank, " axes");
}

rt::Tensor Builder::like(Value value, rt::Shape shape) const {
  return {"", (*this)[value].type, std::move(shape),
          (*this)[value].quantization};
}

Value Builder::define(rt::Tensor tensor) {
  if (tensor.name.empty())
    tensor.name = stem + "/constant";
  graph.tensors.push_back(std::move(tensor));
  return static_cast<Value>(graph.tensors.size() - 1);
}

Value Builder::add(Code code, std::vector<Value> inputs, rt::Tensor format,
                   Options options, int version) {
  format.name =
      stem + "/" + llvm::StringRef(EnumNameBuiltinOperator(code)).lower();
  format.data = nullptr;
  const Value result = define(std::move(format));
  graph.nodes.push_back(
      {code, std::move(inputs), {result}, std::move(options), version});
  return result;
}

Value Builder::integers(const Ints &values, std::optional<rt::Shape> shape) {
  return define(
      {"",
       ElementType::I32,
       shape.value_or(rt::Shape{std::ssize(values)}),
       {},
       rt::ownData(std::vector<int32_t>(values.begin(), values.end()))});
}

Value Builder::floats(std::vector<float> values, rt::Shape shape) {
  return define({"",
                 ElementType::F32,
                 std::move(shape),
                 {},
                 rt::ownData(std::move(values))});
}

Value Builder::constant(std::span<const double> values, rt::Tensor format) {
  const rt::Quantization &parameters = format.quantization;
  format.data = withElement(format.type, [&]<typename T>(T) {
    using Limits = std::numeric_limits<T>;
    std::vector<T> stored;
    stored.reserve(values.size());
    for (double value : values) {
      if (!parameters.empty())
        value =
            std::nearbyint(value / parameters.scale()) + parameters.zeroPoint;
      stored.push_back(
          !Limits::is_integer                           ? static_cast<T>(value)
          : value >= static_cast<double>(Limits::max()) ? Limits::max()
          : value > static_cast<double>(Limits::min())  ? static_cast<T>(value)
                                                        : Limits::min());
    }
    return rt::ownData(std::move(stored));
  });
  return define(std::move(format));
}

Value Builder::convert(Value value, const rt::Tensor &format) {
  const rt::Tensor &from = (*this)[value];
  if (from.type == format.type && from.quantization == format.quantization)
    return value;
  const rt::Tensor to = {"", format.type, from.shape, format.quantization};
  if (!from.isConstant())
    return add(to.quantization.empty() ? Code::DEQUANTIZE : Code::QUANTIZE,
               {value}, to);
  std::vector<double> reals = withElement(from.type, [&]<typename T>(T) {
    return std::vector<double>(from.values<T>().begin(),
                               from.values<T>().end());
  });
  if (!from.quantization.empty())
    for (double &real : reals)
      real = (real - from.quantization.zeroPoint) * from.quantization.scale();
  return constant(reals, to);
}

Value Builder::cast(Value value, ElementType type) {
  return (*this)[value].type == type
             ? value
             : add(Code::CAST, {value}, {"", type, (*this)[value].shape});
}

Value Builder::reshape(Value value, const rt::Shape &shape) {
  if ((*this)[value].shape == shape)
    return value;
  if (!(*this)[value].isConstant())
    return add(Code::RESHAPE, {value, integers(shape)}, like(value, shape));
  rt::Tensor reshaped = (*this)[value];
  reshaped.shape = shape;
  return define(std::move(reshaped));
}

Value Builder::transpose(Value value, const Ints &permutation) {
  const rt::Shape &shape = (*this)[value].shape;
  if (movesOnlyUnitAxes(shape, permutation))
    return reshape(value, permute(shape, permutation));
  limitRank(shape.size(), 6);
  return add(Code::TRANSPOSE, {value, integers(permutation)},
             like(value, permute(shape, permutation)));
}

Value Builder::gather(Value value, int64_t axis, Value indices) {
  rt::Shape shape = (*this)[value].shape;
  const rt::Shape &picked = (*this)[indices].shape;
  shape.insert(shape.erase(shape.begin() + axis), picked.begin(), picked.end());
  return add(Code::GATHER, {value, indices}, like(value, shape),
             {schema::CreateGatherOptions, static_cast<int32_t>(axis), 0});
}

Value Builder::slice(Value value, const Ints &starts, const rt::Shape &sizes) {
  if ((*this)[value].shape == sizes)
    return value;
  return add(Code::SLICE, {value, integers(starts), integers(sizes)},
             like(value, sizes));
}

Value Builder::concatenate(const std::vector<Value> &parts, int64_t axis) {
  if (parts.size() == 1)
    return parts[0];
  rt::Shape shape = (*this)[parts[0]].shape;
  for (Value part : llvm::drop_begin(parts))
    shape[axis] += (*this)[part].shape[axis];
  return add(Code::CONCATENATION, parts, like(parts[0], shape),
             {schema::CreateConcatenationOptions, static_cast<int32_t>(axis),
              Fused::NONE});
}

Value Builder::pad(Value value, const Ints &before, const Ints &after,
                   double fill) {
  rt::Shape shape = (*this)[value].shape;
  Ints widths;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    widths.insert(widths.end(), {before[axis], after[axis]});
    shape[axis] += before[axis] + after[axis];
  }
  if (shape == (*this)[value].shape)
    return value;
  limitRank(shape.size(), 5);
  std::vector<Value> operands = {
      value, integers(widths, rt::Shape{std::ssize(shape), 2})};
  if (fill != 0)
    operands.push_back(scalar(fill, value));
  return add(fill != 0 ? Code::PADV2 : Code::PAD, operands, like(value, shape));
}

Value Builder::reduce(Code code, Value value, const Ints &axes,
                      const rt::Tensor &format) {
  rt::Shape shape = (*this)[value].shape;
  for (int64_t axis : axes)
    shape[axis] = 1;
  return add(code, {value, integers(axes)},
             {"", format.type, shape, format.quantization},
             {schema::CreateReducerOptions, /*keep_dims=*/true});
}

Value Builder::unary(Code code, Value value, Options options) {
  return add(code, {value}, (*this)[value], std::move(options));
}

Value Builder::elementwise(Code code, std::vector<Value> operands,
                           rt::Tensor format, Fused fused) {
  size_t rank = 0;
  for (Value operand : operands)
    rank = std::max(rank, (*this)[operand].shape.size());
  rt::Shape whole(rank, 1);
  std::vector<rt::Shape> shapes;
  for (Value operand : operands) {
    rt::Shape &shape = shapes.emplace_back((*this)[operand].shape);
    shape.insert(shape.begin(), rank - shape.size(), 1);
    for (size_t axis = 0; axis < rank; ++axis)
      whole[axis] = std::max(whole[axis], shape[axis]);
  }
  shapes.push_back(whole);
  // Some kernels broadcast no more than these, and the others one more.
  constexpr size_t safeRank = 4;
  const Options options = optionsOf(code, fused);
  if (rank > safeRank) {
    mergeAxes(shapes);
    limitRank(shapes.back().size(), safeRank + (options.write ? 1 : 0));
    for (auto [operand, shape] : llvm::zip(operands, shapes))
      operand = reshape(operand, shape);
  }
  format.shape = shapes.back();
  return reshape(add(code, operands, format, options), whole);
}

} // namespace tune::tflite
