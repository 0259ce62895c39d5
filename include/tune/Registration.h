//===- Registration.h - All dialects and passes -----------------*- C++ -*-===//

#ifndef TUNE_REGISTRATION_H
#define TUNE_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace tune {

/// Adds our dialects and the upstream ones that our IR uses.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes our passes and pipelines, `canonicalize` and `cse` known by name.
void registerPasses();

} // namespace tune

#endif // TUNE_REGISTRATION_H
