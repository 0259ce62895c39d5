//===- Offload.cpp - tune-offload -----------------------------------------===//

#include "RuntimeCall.h"

#include "mlir/Pass/PassManager.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Pipeline/Pipeline.h"
#include "tune/Support/File.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cerrno>
#include <cmath>
#include <cstdlib>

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

/// A folder whose files appear only once all have been written, so that a
/// failure leaves no mix of old and new subgraphs.
class StagedFolder {
public:
  ~StagedFolder() {
    if (!staging.empty())
      std::ignore = fs::remove_directories(staging);
  }

  /// An empty path stands for no folder.
  Status open(const std::string &path) {
    if (path.empty())
      return {};
    folder = path;
    // LLVM's way to name a folder would replace each % in the user's path.
    std::string unique = path + "/.staging-XXXXXX";
    std::error_code error = fs::create_directories(path);
    if (!error && !mkdtemp(unique.data()))
      error = {errno, std::generic_category()};
    if (error)
      return makeError("cannot write to '", path, "': ", error.message());
    staging = unique;
    return {};
  }

  std::string add(int64_t id, StringRef suffix) {
    if (!folder.empty())
      files[pathIn(staging, id, suffix)] = pathIn(folder, id, suffix);
    return pathIn(staging, id, suffix);
  }

  Status commit() const {
    for (const auto &[from, to] : files) {
      auto bytes = llvm::MemoryBuffer::getFile(from, /*IsText=*/false,
                                               /*RequiresNullTerminator=*/false,
                                               /*IsVolatile=*/true);
      if (!bytes)
        return makeError("cannot write '", to,
                         "': ", bytes.getError().message());
      // Its room on the disk goes to the copy.
      std::ignore = fs::remove(from);
      TUNE_TRY(writeFile(to, (*bytes)->getBuffer()));
    }
    return {};
  }

private:
  std::string folder, staging;
  std::map<std::string, std::string> files;
};

OpPassManager buildCompiler(const PipelineOptions &options) {
  OpPassManager manager(ModuleOp::getOperationName());
  manager.addPass(createImportTosaPass());
  buildPipeline(manager, options);
  return manager;
}

struct OffloadPass : impl::OffloadPassBase<OffloadPass> {
  using OffloadPassBase::OffloadPassBase;

  void getDependentDialects(DialectRegistry &registry) const override {
    addRuntimeCallDialects(registry);
    buildCompiler({}).getDependentDialects(registry);
  }

  Status checkOptions(int64_t total) {
    if (output.empty())
      return makeError("tune-offload needs output=FOLDER");
    if (!effort.empty() && effort != "normal" && effort != "high")
      return makeError("'effort' is '", effort.getValue(),
                       "', expected normal or high");
    if (data.empty() && !method.empty())
      return makeError("'method' has no effect without 'data'");
    if (noBudget && !std::isnan(minSqnr))
      return makeError("'no-budget' contradicts 'min-sqnr'");
    for (int64_t id = 0; id < total && !data.empty(); ++id)
      if (std::string path = pathIn(data, id, ""); !fs::exists(path))
        return makeError("'", path, "' does not exist; run the host program ",
                         "with TUNE_RECORD_DIR=", data.getValue(),
                         " on inputs that reach subgraph ", id);
    return {};
  }

  PipelineOptions optionsFor(int64_t id) {
    PipelineOptions options;
    options.data = pathIn(data, id, "");
    options.method = method;
    options.routines.assign(routines.begin(), routines.end());
    options.effort = effort;
    options.recipe = pathIn(recipe, id, ".json");
    if (!std::isnan(minSqnr))
      options.minSqnr = minSqnr;
    options.noBudget = noBudget;
    options.threads = threads;
    options.jobs = jobs;
    options.cache = cache;
    return options;
  }

  /// Runs the whole flow on a copy, in a module of its own.
  LogicalResult compile(func::FuncOp function, const PipelineOptions &options) {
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

    StagedFolder models, recipes;
    TUNE_TRY(models.open(output));
    TUNE_TRY(recipes.open(saveRecipe));
    for (int64_t id = 0; id < total; ++id) {
      PipelineOptions options = optionsFor(id);
      options.output = pathIn(output, id, ".tuned");
      options.saveRecipe = pathIn(saveRecipe, id, ".json");
      TUNE_TRY(announceOutputs(options));
    }
    for (auto [id, function] : llvm::enumerate(*subgraphs)) {
      PipelineOptions options = optionsFor(id);
      options.output = models.add(id, ".tuned");
      options.saveRecipe = recipes.add(id, ".json");
      if (failed(compile(function, options)))
        return makeError("subgraph ", id, " did not compile");
    }
    TUNE_TRY(recipes.commit());
    TUNE_TRY(models.commit());

    declareRuntimeCall(getOperation());
    for (auto [id, function] : llvm::enumerate(*subgraphs)) {
      replaceByRuntimeCall(function, total, id);
      function->removeAttr(annotation::subgraph);
    }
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
