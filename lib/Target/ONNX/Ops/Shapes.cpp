//===- Shapes.cpp - Ops that only rearrange elements ----------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Movement.h"

#include <algorithm>
#include <numeric>

namespace tune::importer {
namespace {

Result<Value> importIdentity(Node &node, GraphBuilder &builder) {
  return builder.rename(node.input(0), node.input(0).shape);
}

Result<Value> importDropout(Node &node, GraphBuilder &builder) {
  node.ignore(node.opset < 12 ? "ratio" : "seed");
  if (node.opset >= 12) {
    node.optionalInput(1); // The ratio matters only in training.
    Result<Ints> training = node.optionalInput(2) ? node.intsInput(2) : Ints{0};
    TUNE_TRY(training);
    if (*training != Ints{0})
      return makeError(
          "the node is in training mode; export the model for inference");
  }
  if (node.hasOutput(1)) {
    // Nothing is dropped. The mask had the input's type before opset 10.
    const Value &input = node.input(0);
    Value kept =
        makeScalar(node.opset < 10 ? input.type : rt::ElementType::Bool, 1);
    TUNE_ASSIGN(mask, buildExpand(builder, kept, input.shape));
    node.setOutput(1, mask);
  }
  return node.hasOutput(0) ? importIdentity(node, builder) : node.input(0);
}

Result<Value> importFlatten(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  const Shape &shape = input.shape;
  Result<int64_t> axis = node.integer("axis", 1);
  if (*axis != std::ssize(shape))
    axis = normalizeAxis(*axis, shape.size());
  TUNE_TRY(axis);
  return builder.rename(input,
                        {countElements(shape, 0, *axis),
                         countElements(shape, *axis, std::ssize(shape))});
}

Result<Value> importReshape(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  bool zeroCopies = node.opset < 14 || !node.flag("allowzero");
  Result<Shape> wanted =
      node.isData(1, builder)
          ? readNewShape(builder, input, node.input(1), zeroCopies)
          : node.sizesInput(1);
  TUNE_TRY(wanted);
  Error mismatch = makeError("cannot reshape ", formatShape(input.shape),
                             " to ", formatInts(*wanted));

  Shape shape = *wanted;
  for (size_t axis = 0; axis < std::min(shape.size(), input.shape.size());
       ++axis)
    if (shape[axis].is(0) && zeroCopies)
      shape[axis] = input.shape[axis];
  return inferOpenSize(shape, input.size()) ? builder.rename(input, shape)
                                            : mismatch;
}

Result<Value> importSqueeze(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  auto listed = node.movedInts("axes", 1, 13);
  TUNE_TRY(listed);
  Result<Ints> axes =
      normalizeAxes(listed->value_or(Shape()), input.shape.size());
  TUNE_TRY(axes);
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(input.shape); ++axis) {
    const Dim &size = input.shape[axis];
    bool dropped =
        axes->empty() ? size == 1 : std::ranges::binary_search(*axes, axis);
    if (!dropped)
      shape.push_back(size);
    else if (size != 1)
      return makeError("axis ", axis, " has size ", size, ", expected 1");
  }
  return builder.rename(input, shape);
}

Result<Value> importUnsqueeze(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  auto listed = node.movedInts("axes", 1, 13);
  TUNE_TRY(listed);
  if (!*listed)
    return makeError("'axes' is missing");
  Result<Ints> axes =
      normalizeAxes(**listed, input.shape.size() + (*listed)->size());
  TUNE_TRY(axes);
  Shape shape = input.shape;
  for (int64_t axis : *axes)
    shape.insert(shape.begin() + axis, 1);
  return builder.rename(input, shape);
}

Result<Value> importTranspose(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  Ints reversed(input.shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  Ints permutation = node.attribute<Ints>("perm").value_or(reversed);
  if (!std::ranges::is_permutation(permutation, reversed))
    return makeError("'perm' is ", formatInts(permutation),
                     ", expected each of the input's ", reversed.size(),
                     " axes once");
  if (!input.isComputed())
    return builder.transpose(input, permutation);
  return builder.layer(op::Transpose{permutation}, {&input});
}

} // namespace

void addShapeOps(OpTable &table) {
  table["Dropout"] = {1, importDropout, oldestOpset, "Inference mode"};
  table["Flatten"] = {1, importFlatten};
  table["Identity"] = {
      .requiredInputs = 1, .import = importIdentity, .takesSequences = true};
  table["Reshape"] = {2, importReshape};
  table["Squeeze"] = {
      1, importSqueeze, oldestOpset, "Constant axes", {{1, "axes"}}};
  table["Transpose"] = {1, importTranspose};
  table["Unsqueeze"] = {
      1, importUnsqueeze, oldestOpset, "Constant axes", {{1, "axes"}}};
}

} // namespace tune::importer
