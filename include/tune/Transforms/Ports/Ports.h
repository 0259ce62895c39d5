//===- Ports.h - The types of inputs and outputs ----------------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_PORTS_PORTS_H
#define TUNE_TRANSFORMS_PORTS_PORTS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "tune/Tuning/PortTypes.h"

namespace tune {

class EntryPoint;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tune/Transforms/Ports/Ports.h.inc"

/// What the annotations say about one port.
struct PortNotes {
  const rt::Port &port;
  /// F32 also for plain integers.
  tuning::PortFormat source;
  std::optional<rt::ElementType> chosen;

  rt::ElementType finalType() const { return chosen.value_or(source.type); }
};

std::vector<PortNotes> getInputNotes(const EntryPoint &entry);
std::vector<PortNotes> getOutputNotes(const EntryPoint &entry);

/// The types that `tune-select-ports` was asked for.
tuning::PortTypes getChosenTypes(llvm::ArrayRef<PortNotes> ports);

/// Fails if a port does not have its final type yet.
Status checkPortsAreFinal(const EntryPoint &entry);

/// What `tune-convert-ports` does. `entry` no longer holds afterwards.
Status convertPorts(EntryPoint &entry);

} // namespace tune

#endif // TUNE_TRANSFORMS_PORTS_PORTS_H
