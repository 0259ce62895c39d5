//===- tune-opt.cpp - Runs passes on IR -----------------------------------===//

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tune/Registration.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  // The functions that tune-partition reads may hold any of them.
  mlir::registerAllDialects(registry);
  tune::registerDialects(registry);
  tune::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs tune's passes on IR\n", registry));
}
