//===- ControlFlow.cpp - Between scf's regions and flat blocks ------------===//

#include "tune/Dialect/Tune/ControlFlow.h"

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/TuneOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tune {
namespace {

using mlir::Block;
using mlir::OpBuilder;
using mlir::Operation;
using mlir::Type;
using mlir::Value;
using ValueList = llvm::SmallVector<Value>;
namespace arith = mlir::arith;
namespace scf = mlir::scf;
namespace tensor = mlir::tensor;

/// The stem of the names that a region's layers get when it is flattened.
constexpr llvm::StringLiteral stemAttr = "name";

Value castShape(OpBuilder &builder, Value value, Type type) {
  return value.getType() == type
             ? value
             : tensor::CastOp::create(builder, value.getLoc(), type, value);
}

template <typename OpT>
llvm::SmallVector<OpT> listUsers(BeginOp begin) {
  llvm::SmallVector<OpT> users;
  for (Operation *user : begin->getUsers())
    if (auto op = llvm::dyn_cast<OpT>(user))
      users.push_back(op);
  llvm::sort(users, [](OpT a, OpT b) { return a->isBeforeInBlock(b); });
  return users;
}

/// Moves the ops of a block to `to`, and erases its end.
void moveBody(BeginOp begin, Block &to) {
  EndOp end = listUsers<EndOp>(begin).front();
  to.getOperations().splice(to.end(), begin->getBlock()->getOperations(),
                            std::next(begin->getIterator()),
                            end->getIterator());
  end.erase();
}

void keepStem(BeginOp begin, Operation *region) {
  region->setAttr(stemAttr,
                  mlir::StringAttr::get(begin.getContext(),
                                        begin.getName().rsplit(':').first));
}

void structureIf(BeginOp begin) {
  BeginOp otherwise = listUsers<BeginOp>(begin).front();
  llvm::SmallVector<MergeOp> merges = listUsers<MergeOp>(begin);
  OpBuilder builder(begin);
  auto branch = scf::IfOp::create(
      builder, begin.getLoc(),
      llvm::map_to_vector(
          merges, [](MergeOp merge) -> Type { return merge.getType(); }),
      tensor::ExtractOp::create(builder, begin.getLoc(), begin.getInput(), {}),
      true, true);
  keepStem(begin, branch);
  for (auto [index, side] : llvm::enumerate(std::array{begin, otherwise})) {
    Block &block = branch->getRegion(index).front();
    moveBody(side, block);
    builder.setInsertionPointToEnd(&block);
    ValueList results;
    for (MergeOp merge : merges)
      results.push_back(
          castShape(builder, merge->getOperand(1 + index), merge.getType()));
    scf::YieldOp::create(builder, begin.getLoc(), results);
  }
  for (auto [merge, result] : llvm::zip(merges, branch.getResults())) {
    merge.replaceAllUsesWith(result);
    merge.erase();
  }
  otherwise.erase();
  begin.erase();
}

void structureWhile(BeginOp begin) {
  const mlir::Location location = begin.getLoc();
  const ValueList pairs =
      llvm::to_vector(listUsers<EndOp>(begin).front().getInputs());
  llvm::SmallVector<CarryOp> carries;
  OpBuilder builder(begin);
  ValueList initial = {begin.getInput()};
  for (size_t i = 2; i < pairs.size(); i += 2) {
    carries.push_back(pairs[i].getDefiningOp<CarryOp>());
    initial.push_back(
        castShape(builder, carries.back().getInput(), pairs[i].getType()));
  }
  const mlir::TypeRange types = mlir::ValueRange(initial).getTypes();
  const llvm::SmallVector<mlir::Location> locations(types.size(), location);
  auto loop =
      scf::WhileOp::create(builder, location, types.drop_front(), initial);
  keepStem(begin, loop);

  Block *test = builder.createBlock(&loop.getBefore(), {}, types, locations);
  scf::ConditionOp::create(
      builder, location,
      tensor::ExtractOp::create(builder, location, test->getArgument(0), {}),
      test->getArguments().drop_front());
  Block *body = builder.createBlock(&loop.getAfter(), {}, types.drop_front(),
                                    llvm::ArrayRef(locations).drop_front());
  moveBody(begin, *body);
  ValueList next;
  for (auto [index, type] : llvm::enumerate(types))
    next.push_back(castShape(builder, pairs[2 * index + 1], type));
  scf::YieldOp::create(builder, location, next);

  builder.setInsertionPointAfter(loop);
  for (auto [index, merge] : llvm::enumerate(listUsers<MergeOp>(begin))) {
    merge.replaceAllUsesWith(
        castShape(builder, loop.getResult(index), merge.getType()));
    merge.erase();
  }
  for (auto [carry, argument] : llvm::zip(carries, body->getArguments())) {
    carry.replaceAllUsesWith(argument);
    carry.erase();
  }
  begin.erase();
}

Value skipCasts(Value value) {
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  return value;
}

/// The tensor of one i1 that a condition comes from, or null.
Value findTest(Value condition) {
  auto extract = condition.getDefiningOp<tensor::ExtractOp>();
  return extract && extract.getIndices().empty() ? Value(extract.getTensor())
                                                 : Value();
}

/// Puts the layers of one region op in its place. The verifier checks them.
class Flattener {
public:
  Flattener(Operation *function, Operation *op)
      : function(function), op(op), builder(op) {}

  void flatten(scf::IfOp branch) {
    Value test = findTest(branch.getCondition());
    if (!test || !branch.elseBlock())
      return;
    if (!test.getDefiningOp<ReadSizeOp>()) {
      rt::Symbols symbols = findSymbols(function);
      std::string symbol = "taken";
      while (!symbols.emplace(symbol, 1).second)
        symbol += "_";
      annotation::symbols.set(function, symbols);
      test = add(op::ReadSize{{{1}, {symbol}}}, {test}, test.getType());
    }
    const Value first = add(op::Begin{BlockKind::If}, {test}, test.getType());
    const ValueList taken = inlineBody(*branch.thenBlock());
    add(op::End(), {first}, test.getType());
    const Value second =
        add(op::Begin{BlockKind::Else}, {first}, test.getType());
    const ValueList otherwise = inlineBody(*branch.elseBlock());
    add(op::End(), {second}, test.getType());
    for (auto [result, a, b] : llvm::zip(branch.getResults(), taken, otherwise))
      result.replaceAllUsesWith(merge({first, a, b}, result.getType()));
    branch.erase();
  }

  void flatten(scf::WhileOp loop) {
    Block &test = *loop.getBeforeBody(), &body = *loop.getAfterBody();
    if (test.getOperations().size() != 2 || test.getNumArguments() == 0 ||
        findTest(loop.getConditionOp().getCondition()) != test.getArgument(0) ||
        !llvm::equal(loop.getConditionOp().getArgs(),
                     test.getArguments().drop_front()))
      return;
    const ValueList initial = llvm::map_to_vector(loop.getInits(), skipCasts);
    const Value begin =
        add(op::Begin{BlockKind::While}, {initial[0]}, initial[0].getType());
    ValueList carries;
    for (auto [argument, value] :
         llvm::zip(body.getArguments(), llvm::drop_begin(initial))) {
      carries.push_back(add(op::Carry{shapeOf(argument.getType())}, {value},
                            argument.getType()));
      argument.replaceAllUsesWith(carries.back());
    }
    const ValueList next = inlineBody(body);
    ValueList pairs = {begin, next[0]};
    for (auto [index, carry] : llvm::enumerate(carries))
      pairs.append({carry, next[index + 1]});
    add(op::End(), pairs, begin.getType());
    for (auto [index, result] : llvm::enumerate(loop.getResults())) {
      const ValueList operands = {begin, next[index + 1], initial[index + 1]};
      // A cast gives a value whose shape changes the sizes that it has after
      // the loop.
      const bool changes = operands[1].getType() != result.getType() ||
                           operands[2].getType() != result.getType();
      auto cast = changes && result.hasOneUse()
                      ? llvm::dyn_cast<tensor::CastOp>(*result.user_begin())
                      : nullptr;
      if (cast) {
        cast.replaceAllUsesWith(merge(operands, cast.getType()));
        cast.erase();
      } else if (!result.use_empty()) {
        result.replaceAllUsesWith(merge(operands, result.getType()));
      }
    }
    loop.erase();
  }

private:
  static rt::Sizes shapeOf(Type type) {
    return readShape(llvm::cast<mlir::RankedTensorType>(type));
  }

  Value merge(const ValueList &operands, Type type) {
    return add(op::Merge{shapeOf(type)}, operands, type);
  }

  Value add(const rt::Op &layer, const ValueList &operands, Type type) {
    const auto stem = op->getAttrOfType<mlir::StringAttr>(stemAttr);
    mlir::OperationState state(op->getLoc(), concat("tune.", layer.name()),
                               operands, type,
                               toAttributes(op->getContext(), layer));
    state.addAttribute(
        "name",
        builder.getStringAttr(uniqueLayerName(
            *op->getBlock(), llvm::Twine(stem ? stem.getValue() : "block") +
                                 ":" + layer.name())));
    state.addAttribute("generated", builder.getUnitAttr());
    return builder.create(state)->getResult(0);
  }

  /// Gives what it yields.
  ValueList inlineBody(Block &body) {
    op->getBlock()->getOperations().splice(op->getIterator(),
                                           body.getOperations(), body.begin(),
                                           body.back().getIterator());
    return llvm::map_to_vector(body.back().getOperands(), skipCasts);
  }

  Operation *function, *op;
  OpBuilder builder;
};

/// Canonicalization makes a select of a branch that computes nothing.
void restoreBranch(arith::SelectOp select) {
  select->getContext()->loadDialect<scf::SCFDialect>();
  OpBuilder builder(select);
  auto branch = scf::IfOp::create(builder, select.getLoc(), select.getType(),
                                  select.getCondition(), true, true);
  for (auto [index, region] : llvm::enumerate(branch->getRegions())) {
    builder.setInsertionPointToEnd(&region.front());
    scf::YieldOp::create(builder, select.getLoc(),
                         select->getOperand(1 + index));
  }
  select.replaceAllUsesWith(branch.getResult(0));
  select.erase();
}

bool hasOnlyTensors(Operation *op) {
  return llvm::all_of(op->getResultTypes(), [&](Type type) {
    return bool(toRuntimeTensor(type, findSymbols(op)));
  });
}

} // namespace

void registerControlFlowDialects(mlir::DialectRegistry &registry) {
  registry
      .insert<arith::ArithDialect, scf::SCFDialect, tensor::TensorDialect>();
}

void structureControlFlow(Operation *function) {
  Block &block = function->getRegion(0).front();
  const auto begins = llvm::to_vector(
      llvm::make_filter_range(block.getOps<BeginOp>(), [](BeginOp begin) {
        return begin.getKind() != BlockKind::Else;
      }));
  if (begins.empty())
    return;
  function->getContext()->loadDialect<scf::SCFDialect, tensor::TensorDialect>();
  // Several blocks may read one.
  for (SizesOp sizes : llvm::to_vector(block.getOps<SizesOp>()))
    sizes->moveBefore(&block.front());
  for (ConstantOp constant : llvm::to_vector(block.getOps<ConstantOp>()))
    constant->moveBefore(&block.front());
  for (BeginOp begin : llvm::reverse(begins))
    (begin.getKind() == BlockKind::If ? structureIf : structureWhile)(begin);
}

void flattenControlFlow(Operation *function) {
  function->walk([](arith::SelectOp select) {
    if (findTest(select.getCondition()) && hasOnlyTensors(select))
      restoreBranch(select);
  });
  llvm::SmallVector<Operation *> regions;
  function->walk([&](Operation *op) {
    if (llvm::isa<scf::IfOp, scf::WhileOp>(op) && hasOnlyTensors(op))
      regions.push_back(op);
  });
  if (regions.empty())
    return;
  for (Operation *op : regions) {
    if (auto branch = llvm::dyn_cast<scf::IfOp>(op))
      Flattener(function, op).flatten(branch);
    else
      Flattener(function, op).flatten(llvm::cast<scf::WhileOp>(op));
  }
  function->walk([](Operation *op) {
    if (llvm::isa<tensor::CastOp, tensor::ExtractOp>(op) && op->use_empty())
      op->erase();
  });
}

} // namespace tune
