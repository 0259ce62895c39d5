//===- ReadSizes.cpp - Sizes that a run reads from data -------------------===//

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {

Result<Dim> GraphBuilder::readSize(const Value &value, int64_t guess,
                                   Value *copy) {
  if (!tracer)
    return makeError("a size cannot be read from data here");
  const Dim size = tracer->read(
      target, value.type == rt::ElementType::Bool ? "taken" : "found", guess);
  TUNE_ASSIGN(read, helper(op::ReadSize{Shape{size}}, {&value}));
  if (copy)
    *copy = read;
  return size;
}

Result<Dim> GraphBuilder::readElement(const Value &value, int64_t index,
                                      int64_t guess) {
  const auto [top, bottom] = listElements(value)[index];
  if (bottom == 1)
    return top;
  if (auto known = memo.readElements.find(top.peek());
      bottom == 0 && known != memo.readElements.end())
    return known->second;
  Composer c(*this);
  TUNE_ASSIGN(element,
              value.size().is(1)
                  ? value
                  : c.slice(c.reshape(value, {value.size()}), 0, index, 1));
  TUNE_ASSIGN(size, readSize(element, guess));
  if (bottom == 0)
    memo.readElements[top.peek()] = size;
  return size;
}

Result<Value> GraphBuilder::materialize(const Value &value) {
  if (value.sequence)
    return makeError("'", value.name, "' is a sequence, expected a tensor");
  if (!value.isEmpty())
    return value;
  TUNE_ASSIGN(zero, readSize(makeScalar(rt::ElementType::I64, 0), 1));
  Shape shape = value.shape;
  for (Dim &size : shape)
    size = size.peek() == 0 ? zero : size;
  return buildExpand(*this, makeScalar(value.type, 0), shape);
}

} // namespace tune::importer
