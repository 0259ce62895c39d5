//===- Registration.cpp - All dialects and passes -------------------------===//

#include "tune/Registration.h"

#include "mlir/Transforms/Passes.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Kernel/Passes.h"
#include "tune/Pipeline/Pipeline.h"
#include "tune/Report/Passes.h"
#include "tune/Target/Passes.h"
#include "tune/Transforms/Passes.h"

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
