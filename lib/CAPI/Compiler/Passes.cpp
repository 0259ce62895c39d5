//===- Passes.cpp - Passes on any IR --------------------------------------===//

#include "Model.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace tune;
using namespace tune::capi;

tune_error *tune_run_passes(const tune_env *env, const char *ir, size_t bytes,
                            const char *pipeline, tune_buffer **result) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(env);
    TUNE_NEED(ir);
    TUNE_NEED(result);
    auto origin = std::make_shared<Origin>();
    origin->environment = env->shared;
    origin->context = driver::createContext();
    DialectRegistry registry;
    registerAllDialects(registry);
    origin->context->appendDialectRegistry(registry);

    tune_model model;
    {
      Call call(*env->shared);
      // The parser relies on a null character at the end.
      const std::string text(ir, bytes);
      model.untuned = std::make_shared<Snapshot>(
          origin,
          parseSourceString<ModuleOp>(text, origin->context.get(), "<ir>"));
      TUNE_PASS_ON(call.conclude(static_cast<bool>(model.untuned->module)));
    }
    TUNE_PASS_ON(tune_model_run_passes(&model, pipeline));
    return tune_model_get_ir(&model, result);
  });
}
