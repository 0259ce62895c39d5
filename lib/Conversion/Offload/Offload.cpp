//===- Offload.cpp - tune-offload -----------------------------------------===//

#include "RuntimeCall.h"

#include "mlir/Pass/PassManager.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Pipeline/Pipeline.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_OFFLOADPASS
#include "tune/Conversion/Passes.h.inc"

namespace {

namespace fs = llvm::sys::fs;

/// Empty if `folder` is.
std::string pathIn(const std::string &folder, int64_t id, StringRef suffix) {
  return folder.empty() ? "" : tune::concat(folder, "/subgraph", id, suffix);
}

Status checkPorts(func::FuncOp function) {
  auto fits = [](Type type) {
    Result<rt::Tensor> tensor = toRuntimeTensor(type);
    return tensor && tensor->type == rt::ElementType::F32;
  };
  if (function.isExternal() || function.getNumArguments() == 0 ||
      function.getNumResults() == 0 ||
      !llvm::all_of(function.getArgumentTypes(), fits) ||
      !llvm::all_of(function.getResultTypes(), fits))
    return makeError("subgraph '", function.getName(),
                     "' must have a body, inputs and outputs, all of them f32 "
                     "tensors of static shape");
  return {};
}

/// In the order of their numbers.
Result<std::vector<func::FuncOp>> findSubgraphs(ModuleOp module) {
  std::map<int64_t, func::FuncOp> byId;
  for (auto function : module.getOps<func::FuncOp>()) {
    auto id = function->getAttrOfType<IntegerAttr>(annotation::subgraph);
    if (id && !byId.emplace(id.getInt(), function).second)
      return makeError("two functions are subgraph ", id.getInt());
  }
  if (!byId.empty() && module.lookupSymbol(subgraphCallName))
    return makeError("the module already has '", subgraphCallName,
                     "'; all subgraphs must be offloaded at once");
  std::vector<func::FuncOp> functions;
  for (auto [id, function] : byId) {
    if (id != std::ssize(functions))
      return makeError("found subgraph ", id, ", but no subgraph ",
                       functions.size());
    TUNE_TRY(checkPorts(function));
    functions.push_back(function);
  }
  return functions;
}

OpPassManager buildCompiler(const CompileOptions &options) {
  OpPassManager manager(ModuleOp::getOperationName());
  manager.addPass(createImportTosaPass());
  buildPipeline(manager, options);
  return manager;
}

struct OffloadPass : impl::OffloadPassBase<OffloadPass> {
  using OffloadPassBase::OffloadPassBase;
  template <typename To, typename From>
  friend To tune::copyOptions(const From &);

  void getDependentDialects(DialectRegistry &registry) const override {
    addRuntimeCallDialects(registry);
    buildCompiler({}).getDependentDialects(registry);
  }

  Status checkOptions(int64_t total) {
    if (outputFolder.empty())
      return makeError("tune-offload needs output=FOLDER");
    auto options = copyOptions<CompileOptions>(*this);
    if (!effort.empty())
      TUNE_TRY(getOption("effort").parse(effort, "'effort'", options));
    if (dataFolder.empty() && !method.empty())
      return makeError("'method' has no effect without 'data'");
    TUNE_TRY(checkRules(options, /*forPasses=*/true));
    for (int64_t id = 0; id < total && !dataFolder.empty(); ++id)
      if (std::string path = pathIn(dataFolder, id, ""); !fs::exists(path))
        return makeError("'", path, "' does not exist; run the host program ",
                         "with TUNE_RECORD_DIR=", dataFolder,
                         " on inputs that reach subgraph ", id);
    return {};
  }

  /// Makes the folders too.
  Result<CompileOptions> optionsFor(int64_t id) {
    for (const std::string &folder :
         {outputFolder.getValue(), saveRecipeFolder.getValue()})
      if (auto error = folder.empty() ? std::error_code()
                                      : fs::create_directories(folder))
        return makeError("cannot write to '", folder, "': ", error.message());
    auto options = copyOptions<CompileOptions>(*this);
    options.data = data::Samples(pathIn(dataFolder, id, ""));
    options.recipe = tuning::RecipeInput(pathIn(recipeFolder, id, ".json"));
    options.output = Destination(pathIn(outputFolder, id, ".tuned"));
    options.saveRecipe = Destination(pathIn(saveRecipeFolder, id, ".json"));
    return options;
  }

  /// Runs the whole flow on a copy, in a module of its own.
  LogicalResult compile(func::FuncOp function, const CompileOptions &options) {
    OpBuilder builder(function);
    OwningOpRef<ModuleOp> alone = ModuleOp::create(builder, function.getLoc());
    func::FuncOp copy = function.clone();
    copy->removeAttr(annotation::subgraph);
    copy.setName("main");
    copy.setPublic();
    alone->push_back(copy);
    OpPassManager compiler = buildCompiler(options);
    return runPipeline(compiler, *alone);
  }

  Status offload() {
    Result<std::vector<func::FuncOp>> subgraphs = findSubgraphs(getOperation());
    TUNE_TRY(subgraphs);
    int64_t total = std::ssize(*subgraphs);
    TUNE_TRY(checkOptions(total));
    if (total == 0) {
      emitWarning(getOperation().getLoc())
          << "there is no subgraph to offload; tune-partition makes them";
      return {};
    }

    for (int64_t id = 0; id < total; ++id) {
      Result<CompileOptions> options = optionsFor(id);
      TUNE_TRY(options);
      TUNE_TRY(announceOutputs(*options));
    }
    // A failure must leave no mix of old and new subgraphs.
    std::vector<std::vector<Destination>> files;
    for (auto [id, function] : llvm::enumerate(*subgraphs)) {
      Result<CompileOptions> options = optionsFor(id);
      TUNE_TRY(options);
      files.push_back(holdOutputs(*options));
      if (failed(compile(function, *options)))
        return makeError("subgraph ", id, " did not compile");
    }
    // One by one, since each draft takes a file descriptor.
    for (const std::vector<Destination> &own : files)
      TUNE_TRY(Destination::release(own));

    declareRuntimeCall(getOperation());
    for (auto [id, function] : llvm::enumerate(*subgraphs)) {
      replaceByRuntimeCall(function, total, id);
      function->removeAttr(annotation::subgraph);
    }
    annotation::dropRecords(getOperation());
    return {};
  }

  void runOnOperation() override {
    if (Status status = offload(); !status) {
      emitError(getOperation().getLoc()) << status.error().message;
      signalPassFailure();
    }
  }
};

} // namespace
} // namespace tune
