//===- Partition.cpp - tune-partition -------------------------------------===//

#include "tune/Conversion/Tosa/Reader.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Solver/Regions.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_PARTITIONPASS
#include "tune/Conversion/Passes.h.inc"

namespace {

/// The subgraph runtime takes floats alone.
bool canCross(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.getElementType().isF32();
}

/// Regions of other ops, such as a GPU launch, may not be able to call us.
bool isControlFlow(Operation *op) {
  return llvm::is_contained({"affine", "scf", "tosa"},
                            op->getName().getDialectNamespace());
}

class Partitioner {
public:
  Partitioner(func::FuncOp host, SymbolTable &symbols,
              const PartitionPassOptions &options, int64_t &count)
      : host(host), symbols(symbols), options(options), count(count) {}

  void run() {
    classify(host);
    for (Block *block : blocks)
      partition(*block);
    for (Operation *op : llvm::reverse(constants))
      if (copied.contains(op) && op->use_empty())
        op->erase();
  }

private:
  bool isConstant(Value value) const {
    return constants.contains(value.getDefiningOp());
  }

  /// Whether the op's meaning and types are among those that we compile.
  Status checkSupport(Operation *op) {
    if (llvm::is_contained(options.keep, op->getName().getStringRef()))
      return makeError("'", op->getName().getStringRef(), "' is in 'keep'");
    if (tosa_import::isTosa(op)) {
      TUNE_TRY(reader.read(op, "trial"));
      return {};
    }
    auto layer = cast<LayerOpInterface>(op);
    for (auto [index, operand] : llvm::enumerate(layer.getLayerOperands())) {
      const OperandInfo &info = layer.getOpInfo().operandAt(index);
      if (operand && !operand.getDefiningOp<ConstantOp>() &&
          (info.role == OperandRole::Weights || info.role == OperandRole::Bias))
        return makeError("operand '", info.name, "' is not a constant");
    }
    return {};
  }

  void explain(Operation *op, const std::string &reason) const {
    if (options.explain)
      emitRemark(op->getLoc()) << "left to the host: " << reason;
  }

  void classify(Operation *parent) {
    for (Region &region : parent->getRegions()) {
      for (Block &block : region) {
        blocks.push_back(&block);
        for (Operation &op : block)
          classifyOp(&op);
      }
    }
  }

  void classifyOp(Operation *op) {
    if (op->hasTrait<OpTrait::ConstantLike>()) {
      if (isa<ConstantOp>(op) || reader.findConstant(op->getResult(0)))
        constants.insert(op);
    } else if (op->getNumRegions() > 0) {
      if (isControlFlow(op))
        classify(op);
    } else if (!op->hasTrait<OpTrait::IsTerminator>() &&
               (tosa_import::isTosa(op) || isa<LayerOpInterface>(op))) {
      if (Status status = checkSupport(op); !status)
        explain(op, status.error().message);
      else if (llvm::all_of(op->getOperands(),
                            [&](Value value) { return isConstant(value); }))
        constants.insert(op);
      else
        supported.insert(op);
    }
  }

  std::vector<solver::RegionNode> describe(ArrayRef<Operation *> ops) const {
    std::vector<solver::RegionNode> nodes;
    DenseMap<Operation *, int> numbers;
    int lastEffect = -1;
    for (auto [number, op] : llvm::enumerate(ops)) {
      solver::RegionNode &node = nodes.emplace_back();
      node.supported = supported.contains(op);
      op->walk([&](Operation *user) {
        for (Value operand : user->getOperands()) {
          auto input = numbers.find(operand.getDefiningOp());
          bool isTied = !canCross(operand) && !isConstant(operand);
          if (input == numbers.end()) {
            node.supported &= !isTied;
            continue;
          }
          node.inputs.push_back(input->second);
          if (isTied)
            node.ties.push_back(input->second);
        }
      });
      // Ops with effects keep their order.
      if (!supported.contains(op) && !constants.contains(op) && !isPure(op)) {
        if (lastEffect >= 0)
          node.inputs.push_back(lastEffect);
        lastEffect = number;
      }
      // So that a later block, too, reads nothing but floats from a region.
      for (Value result : op->getResults())
        node.supported &=
            canCross(result) || !result.isUsedOutsideOfBlock(op->getBlock());
      numbers[op] = number;
    }
    return nodes;
  }

  void partition(Block &block) {
    // A region that nothing reads would have no output.
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (op.use_empty() && supported.erase(&op))
        op.erase();
    auto ops = llvm::to_vector(llvm::make_pointer_range(block));
    if (llvm::none_of(ops, [&](auto *op) { return supported.contains(op); }))
      return;

    std::map<std::pair<int, bool>, SmallVector<Operation *>> steps;
    for (auto [op, place] :
         llvm::zip(ops, solver::findRegions(describe(ops)))) {
      if (supported.contains(op) && !place.offloaded)
        explain(op, "a tensor that is not f32 would cross a subgraph's border");
      if (op != ops.back())
        steps[{place.stage, place.offloaded}].push_back(op);
    }
    for (const auto &[place, members] : steps) {
      for (Operation *op : members)
        op->moveBefore(ops.back());
      if (place.second && std::ssize(members) >= options.minOps)
        outline(members);
      else if (place.second)
        explain(members.front(), "its region has fewer ops than 'min-ops'");
    }
  }

  void copyConstant(OpBuilder &builder, Value value, IRMapping &mapping) {
    if (mapping.contains(value))
      return;
    Operation *op = value.getDefiningOp();
    for (Value operand : op->getOperands())
      copyConstant(builder, operand, mapping);
    builder.clone(*op, mapping);
    copied.insert(op);
  }

  /// `members` stand together.
  void outline(ArrayRef<Operation *> members) {
    DenseSet<Operation *> inside(members.begin(), members.end());
    SetVector<Value> inputs;
    SmallVector<Value> outputs;
    for (Operation *op : members) {
      for (Value operand : op->getOperands())
        if (!inside.contains(operand.getDefiningOp()) && !isConstant(operand))
          inputs.insert(operand);
      for (Value result : op->getResults())
        if (llvm::any_of(result.getUsers(),
                         [&](auto *user) { return !inside.contains(user); }))
          outputs.push_back(result);
    }

    OpBuilder builder(host.getContext());
    Location location = members.front()->getLoc();
    auto function = func::FuncOp::create(
        location, tune::concat("subgraph", count),
        builder.getFunctionType(ValueRange(inputs.getArrayRef()).getTypes(),
                                ValueRange(outputs).getTypes()));
    function.setPrivate();
    function->setAttr(annotation::subgraph, builder.getI64IntegerAttr(count++));
    symbols.insert(function);
    builder.setInsertionPointToEnd(function.addEntryBlock());
    IRMapping mapping;
    mapping.map(inputs, function.getArguments());
    for (Operation *op : members) {
      for (Value operand : op->getOperands())
        copyConstant(builder, operand, mapping);
      builder.clone(*op, mapping);
    }
    func::ReturnOp::create(builder, location,
                           llvm::map_to_vector(outputs, [&](Value output) {
                             return mapping.lookup(output);
                           }));

    builder.setInsertionPoint(members.front());
    auto call =
        func::CallOp::create(builder, location, function, inputs.getArrayRef());
    for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
      output.replaceAllUsesWith(result);
    for (Operation *op : llvm::reverse(members)) {
      supported.erase(op);
      op->erase();
    }
  }

  func::FuncOp host;
  SymbolTable &symbols;
  const PartitionPassOptions &options;
  int64_t &count;

  tosa_import::Reader reader;
  std::vector<Block *> blocks;
  /// With the supported ops that read nothing else. Each region gets a copy.
  SetVector<Operation *> constants;
  DenseSet<Operation *> supported, copied;
};

struct PartitionPass : impl::PartitionPassBase<PartitionPass> {
  using PartitionPassBase::PartitionPassBase;

  LogicalResult checkOptions() {
    Location location = getOperation().getLoc();
    if (minOps < 1)
      return emitError(location)
             << "'min-ops' is " << minOps.getValue() << ", expected 1 or more";
    for (const std::string &name : keep) {
      StringRef dialect = StringRef(name).split('.').first;
      if ((dialect != "tosa" && dialect != "tune") ||
          !RegisteredOperationName::lookup(name, &getContext()))
        return emitError(location)
               << "'keep' has '" << name << "', expected an op of the tosa or "
               << "tune dialect, such as 'tosa.exp'";
    }
    return success();
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<TuneDialect>();
    registerTosaDialect(registry);
  }

  void runOnOperation() override {
    if (failed(checkOptions()))
      return signalPassFailure();
    const PartitionPassOptions options{.keep = {keep.begin(), keep.end()},
                                       .minOps = minOps,
                                       .explain = explain};
    SmallVector<func::FuncOp> hosts;
    int64_t count = 0;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (auto id = function->getAttrOfType<IntegerAttr>(annotation::subgraph))
        count = std::max(count, id.getInt() + 1);
      else
        hosts.push_back(function);
    }
    SymbolTable symbols(getOperation());
    for (func::FuncOp host : hosts)
      Partitioner(host, symbols, options, count).run();
  }
};

} // namespace
} // namespace tune
