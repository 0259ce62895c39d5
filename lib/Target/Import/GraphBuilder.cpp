//===- GraphBuilder.cpp - Layers from the source's ops --------------------===//

#include "tune/Target/Import/GraphBuilder.h"

#include "tune/Target/Import/Evaluate.h"
#include "tune/Target/Import/Quantized.h"
#include "tune/Target/Import/SizeValues.h"

#include "tune/Dialect/Tune/Layout.h"
#include "tune/Runtime/Ops.h"
#include "tune/Support/Limits.h"

#include <algorithm>
#include <list>
#include <ranges>

namespace tune::importer {

Operands operandsOf(const std::vector<Value> &values) {
  Operands operands;
  for (const Value &value : values)
    operands.push_back(&value);
  return operands;
}

Value GraphBuilder::addInput(const std::string &name, const Shape &shape,
                             rt::ElementType type) {
  Value value = rt::Tensor{.name = name, .type = type};
  value.shape = shape;
  value.id = result.graph.addTensor(value.toTensor());
  result.graph.inputs.push_back({name, value.id});
  return value;
}

Status GraphBuilder::addOutput(const std::string &name, const Value &value) {
  TUNE_ASSIGN(tensor, materialize(value));
  Result<rt::TensorId> id = place(tensor);
  TUNE_TRY(id);
  result.graph.outputs.push_back({name, *id});
  return {};
}

Value GraphBuilder::addSizes(const rt::Shape &shape, const Shape &sizes) {
  Value value = makeInts(rt::ElementType::I64, shape, sizes.peek());
  value.name = target;
  if (std::ranges::none_of(sizes, &Dim::isOpen))
    return value;
  rt::Tensor tensor = value.toTensor();
  for (const Dim &size : sizes) {
    tensor.elements.push_back(size.getFormula().getFormula());
    value.symbols.merge(size.getFormula().getSymbols());
    value.known.push_back({size});
  }
  value.data = nullptr;
  value.id = result.graph.addTensor(std::move(tensor));
  return value;
}

Status GraphBuilder::importOp(const std::string &description,
                              const Operands &operands,
                              const std::function<Status()> &import) {
  if (!tracer)
    return import();
  std::string outer = tracer->exchangeOrigin(description);
  Status status = import();
  if (status && tracer->lacksSize)
    status = makeError("it needs a size that is known before the run, but that "
                       "one is read from data");
  if (!status)
    tracer->mendGuess();
  const bool isExplained = tracer->isStale();
  for (const Value *operand : operands)
    if (!status && !isExplained && operand)
      tracer->fix(operand->symbols);
  tracer->lacksSize = false;
  tracer->exchangeOrigin(std::move(outer));
  return status && tracer->isStale() ? makeError("it needs a fixed size")
                                     : status;
}

void GraphBuilder::hoistLayers(size_t first, size_t place) {
  std::vector<rt::Layer> &layers = result.graph.layers;
  std::rotate(layers.begin() + static_cast<ptrdiff_t>(place),
              layers.begin() + static_cast<ptrdiff_t>(first), layers.end());
}

std::optional<Value> GraphBuilder::findFill(const Value &value) const {
  rt::TensorId id = value.id;
  for (const rt::Layer &layer : std::views::reverse(result.graph.layers))
    if (layer.outputs[0] == id && layer.op.is(OpKind::Slice, OpKind::Reshape))
      id = layer.inputs[0];
  if (id == rt::noTensor)
    return std::nullopt;
  const rt::Tensor &source = result.graph.tensors[id];
  return source.isConstant() && source.elements.empty() && source.size() == 1
             ? std::optional<Value>(source)
             : std::nullopt;
}

void GraphBuilder::setTarget(std::string name) {
  target = std::move(name);
  targetStart = result.graph.layers.size();
}

void GraphBuilder::claim(const Value &value) {
  auto layers = std::span(result.graph.layers).subspan(targetStart);
  if (std::ranges::count(layers, target, &rt::Layer::name) > 0)
    return;
  rt::Layer *chosen = nullptr;
  rt::TensorId id = value.id;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (layer->outputs[0] != id)
      continue;
    if (!layer->op.info().rearranges) {
      chosen = &*layer;
      break;
    }
    chosen = chosen ? chosen : &*layer;
    id = layer->inputs[0];
  }
  if (chosen && result.generatedNames.erase(chosen->name) > 0)
    chosen->name = target;
}

static Status checkReadable(const Value &value) {
  if (value.isEmpty())
    return makeError("'", value.name, "' has no elements");
  return {};
}

Result<rt::TensorId> GraphBuilder::place(const Value &value) {
  TUNE_TRY(checkReadable(value));
  if (value.isComputed())
    return value.id;
  TUNE_TRY(budget.spendOn(value));
  rt::TensorId id = result.graph.addTensor(value.toTensor());
  result.graph.tensors[id].quantization = {};
  return id;
}

/// Where an operand is f64, points those that widen at copies, and gives these.
static std::list<Value> widenBesideDoubles(Operands &operands) {
  std::list<Value> copies;
  if (std::ranges::none_of(operands, [](const Value *operand) {
        return operand && operand->type == rt::ElementType::F64;
      }))
    return copies;
  for (const Value *&operand : operands)
    if (operand && widensToDouble(*operand))
      operand = &copies.emplace_back(
          makeReals(rt::ElementType::F64, operand->shape, toReals(*operand)));
  return copies;
}

Result<Shape> GraphBuilder::inferOpenShape(const rt::Op &op,
                                           const Operands &operands,
                                           const rt::Shape &shape) {
  if (!tracer || !tracer->hasSymbols())
    return Shape(shape);
  std::vector<SizeList> lists(
      std::max(operands.size(), op.info().operands.size()));
  std::vector<const SizeList *> given(lists.size());
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i])
      given[i] = &(lists[i] = operands[i]->shape.getFormulas());
  Shape open;
  for (auto [size, formula] : llvm::zip(shape, inferSizes(op, given))) {
    if (!formula.isValid() || tracer->evaluate(formula) != size)
      return makeError("an open size broadcasts, or its formula is too long");
    open.emplace_back(size, formula, tracer);
  }
  return open;
}

Result<Value> GraphBuilder::add(const std::string &name, const rt::Op &op,
                                Operands operands) {
  const OpInfo &info = op.info();
  // An op can make thousands of layers, each with copies of a long name.
  TUNE_TRY(budget.spend(std::ssize(name)));
  const std::list<Value> widened = widenBesideDoubles(operands);
  rt::Layer layer{.name = name, .op = op};
  layer.inputs.resize(info.isVariadic ? operands.size() : info.operands.size(),
                      rt::noTensor);
  std::vector<rt::Shape> sizes(layer.inputs.size());
  std::vector<const rt::Shape *> shapes(sizes.size());
  std::vector<std::optional<rt::ElementType>> types(shapes.size());
  bool readsData = info.steers || op.is(OpKind::Random);
  std::set<std::string> symbols;
  layer.op.forEachSizes([&](const rt::Sizes &attribute) {
    for (const Size &size : SizeList(attribute))
      symbols.merge(size.getSymbols());
  });
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value *operand = operands[i];
    if (!operand)
      continue;
    OperandRole role = info.operandAt(i).role;
    if (operand->isComputed() &&
        (role == OperandRole::Weights || role == OperandRole::Bias))
      return makeError("the ", info.operandAt(i).name,
                       " must be constant, but '", operand->name,
                       "' depends on an input");
    TUNE_TRY(checkReadable(*operand));
    readsData |= operand->isComputed() && operand->symbols.empty();
    symbols.insert(operand->symbols.begin(), operand->symbols.end());
    shapes[i] = &(sizes[i] = operand->shape.peek());
    types[i] = operand->type;
  }
  TUNE_ASSIGN(shape, rt::inferShape(op, shapes));
  TUNE_ASSIGN(type, rt::inferType(op, types));

  Value value = rt::Tensor{.name = target, .type = type, .shape = shape};
  if (!readsData && symbols.empty())
    return evaluate(std::move(layer), operands, value, budget);
  TUNE_ASSIGN(open, inferOpenShape(op, operands, shape));
  value.shape = open;
  if (!readsData)
    value.symbols = std::move(symbols);
  value.known = foldSizes(op, operands, value, budget).value_or(value.known);
  if (std::ranges::count(value.known, 0, &Ratio::bottom) == 0) {
    Shape tops;
    for (const Ratio &ratio : value.known)
      tops.push_back(ratio.top);
    if (!tops.empty() && !rt::isReal(type) &&
        std::ranges::none_of(tops, &Dim::isOpen))
      return makeInts(type, shape, tops);
    if (!tops.empty() && type == rt::ElementType::I64)
      return addSizes(shape, tops);
  }
  if (op.is(OpKind::ReadSize, BlockKind::While) &&
      ++dynamicOps > limits::maxDynamicOps)
    return makeError("the model has more than ", limits::maxDynamicOps,
                     " branches, loops and sizes that are read from data");
  if (result.graph.layers.size() == limits::maxOps)
    return makeError("the model has more than ", limits::maxOps, " layers");
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i])
      continue;
    TUNE_ASSIGN(id, place(*operands[i]));
    layer.inputs[i] = id;
  }
  value.id = result.graph.addTensor(value.toTensor());
  layer.outputs = {value.id};
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i])
      noteConstant(value.id, *operands[i], info.operandAt(i).role);
  result.graph.layers.push_back(layer);
  TUNE_TRY(carryRounding(*this, layer, operands, value));
  return value;
}

Result<Value> GraphBuilder::layer(const rt::Op &op, const Operands &operands) {
  return add(target, op, operands);
}

Result<Value> GraphBuilder::helper(const rt::Op &op, const Operands &operands) {
  std::string name = concat(target, ":", op.name());
  int &number = lastNumbers.try_emplace(name, 1).first->second;
  while (!takenNames.insert(name).second)
    name = concat(target, ":", op.name(), "_", ++number);
  result.generatedNames.insert(name);
  return add(name, op, operands);
}

Result<Value> GraphBuilder::transpose(const Value &value,
                                      const Ints &permutation) {
  if (std::ranges::is_sorted(permutation))
    return value;
  if (!value.isComputed()) {
    Value moved = transposeConstant(value.toTensor(), permutation);
    TUNE_TRY(budget.spendOn(moved));
    return moved;
  }
  TUNE_TRY(place(value));
  if (auto known = memo.transposed.find({value.id, permutation});
      known != memo.transposed.end())
    return known->second;
  Result<Value> moved = helper(op::Transpose{permutation}, {&value});
  TUNE_TRY(moved);
  moved->name = value.name;
  memo.transposed[{value.id, permutation}] = *moved;
  return moved;
}

Result<Value> GraphBuilder::reshape(const Value &value, const Shape &shape) {
  if (value.isComputed() && !value.shape.is(shape))
    return helper(op::Reshape{shape}, {&value});
  TUNE_TRY(checkHostShape(shape));
  Value reshaped = value;
  if (!value.isComputed())
    reshaped.shape = static_cast<const rt::Shape &>(shape);
  return reshaped;
}

Result<Value> GraphBuilder::rename(const Value &value, const Shape &shape) {
  if (value.isComputed())
    return layer(op::Reshape{shape}, {&value});
  return reshape(value, shape);
}

} // namespace tune::importer
