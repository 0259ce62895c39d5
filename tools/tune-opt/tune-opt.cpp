//===- tune-opt.cpp - Runs passes on IR -----------------------------------===//

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tune/Registration.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  tune::registerDialects(registry);
  tune::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs tune's passes on IR\n", registry));
}
