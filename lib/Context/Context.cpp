//===- Context.cpp - What a compile is given besides options --------------===//

#include "tune/Context/Context.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/Operation.h"

using namespace mlir;
using namespace tune;

// The builtin dialect is the one that every context has loaded.
CompileContext &CompileContext::attach(MLIRContext &context) {
  auto *dialect = context.getLoadedDialect<BuiltinDialect>();
  dialect->addInterfaces<CompileContext>();
  return *dialect->getRegisteredInterface<CompileContext>();
}

const CompileContext &CompileContext::of(Operation *op) {
  static const CompileContext defaults(nullptr);
  auto *dialect = op->getContext()->getLoadedDialect<BuiltinDialect>();
  const auto *attached = dialect->getRegisteredInterface<CompileContext>();
  return attached ? *attached : defaults;
}
