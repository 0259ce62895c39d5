//===- ImportTosa.cpp - tune-import-tosa ----------------------------------===//

#include "tune/Conversion/Tosa/Reader.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_IMPORTTOSAPASS
#include "tune/Conversion/Passes.h.inc"

namespace {

using tosa_import::isTosa;

bool isConstant(Operation *op) { return op->hasTrait<OpTrait::ConstantLike>(); }

/// Keeps the layers beside the TOSA ops until all have been read, since the
/// reader knows constants by their values.
class Importer {
public:
  explicit Importer(FunctionOpInterface function)
      : function(function), builder(function.getContext()) {
    function.walk(
        [&](LayerOpInterface layer) { names.insert(layer.getLayerName()); });
  }

  LogicalResult run() {
    SmallVector<Operation *> ops;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isTosa(op) || (isConstant(op) && !isa<ConstantOp>(op)))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      if (Status status = isConstant(op) ? Status() : import(op); !status)
        return emitError(op->getLoc()) << status.error().message;
    for (Operation *op : llvm::reverse(ops))
      if (failed(replace(op)))
        return failure();
    return success();
  }

private:
  /// TOSA's values have no names, and locations do not survive printing.
  std::string nameFor(Operation *op) {
    StringRef stem = op->getName().stripDialect();
    std::string name;
    do
      name = tune::concat(stem, "_", numbers[stem]++);
    while (names.contains(name));
    return name;
  }

  Status import(Operation *op) {
    TUNE_ASSIGN(fragment, reader.read(op, nameFor(op)));
    const rt::Graph &graph = fragment.imported.graph;
    if (graph.outputs.empty())
      return {};
    builder.setInsertionPoint(op);
    std::vector<Value> values(graph.tensors.size());
    for (auto [port, input] : llvm::zip_equal(graph.inputs, fragment.inputs))
      values[port.tensor] = input;
    auto valueOf = [&](rt::TensorId id) {
      if (id != rt::noTensor && !values[id])
        values[id] = createConstant(builder, op->getLoc(), graph.tensors[id]);
      return id == rt::noTensor ? Value() : values[id];
    };
    for (const rt::Layer &layer : graph.layers) {
      TUNE_ASSIGN(created,
                  createLayer(builder, op->getLoc(), layer.op, layer.name,
                              llvm::map_to_vector(layer.inputs, valueOf)));
      if (fragment.imported.generatedNames.contains(layer.name))
        markNameGenerated(created);
      values[layer.outputs[0]] = created->getResult(0);
    }
    results[op] = values[graph.outputs[0].tensor];
    return {};
  }

  /// A constant of another dialect stays for the ops that are not ours.
  LogicalResult replace(Operation *op) {
    Value old = op->getResult(0), result = results.lookup(op);
    auto moves = [&](OpOperand &use) {
      return isTosa(op) || isa<LayerOpInterface>(use.getOwner());
    };
    if (!result && llvm::any_of(old.getUses(), moves)) {
      const importer::Value *constant = reader.findConstant(old);
      if (!constant || !isa<TensorType>(old.getType()))
        return emitError(op->getLoc())
               << "'" << op->getName() << "' of type " << old.getType()
               << " has no equivalent in the tune dialect";
      builder.setInsertionPoint(op);
      result = createConstant(builder, op->getLoc(), constant->toTensor());
    }
    if (result)
      old.replaceUsesWithIf(result, moves);
    if (old.use_empty())
      op->erase();
    return success();
  }

  FunctionOpInterface function;
  OpBuilder builder;
  tosa_import::Reader reader;
  DenseMap<Operation *, Value> results;
  llvm::StringSet<> names;
  llvm::StringMap<int> numbers;
};

struct ImportTosaPass : impl::ImportTosaPassBase<ImportTosaPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<FunctionOpInterface>())
      if (failed(Importer(function).run()))
        return signalPassFailure();
  }
};

} // namespace
} // namespace tune
