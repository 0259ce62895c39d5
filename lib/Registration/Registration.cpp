//===- Registration.cpp - All dialects and passes -------------------------===//

#include "tune/Registration.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Transforms/Passes.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Kernel/Passes.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Pipeline/Pipeline.h"
#include "tune/Report/Passes.h"
#include "tune/Target/Passes.h"
#include "tune/Transforms/Passes.h"

void tune::registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<mlir::func::FuncDialect, mlir::quant::QuantDialect>();
  registry.insert<TuneDialect, kernel::KernelDialect>();
  registerTosaDialect(registry);
}

void tune::registerPasses() {
  mlir::registerPass([] { return mlir::createCanonicalizerPass(); });
  mlir::registerPass([] { return mlir::createCSEPass(); });
  registerPipeline();
  registerTransformsPasses();
  registerKernelPasses();
  registerReportPasses();
  registerTargetPasses();
  registerConversionPasses();
}
