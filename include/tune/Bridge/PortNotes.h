//===- PortNotes.h - The types of inputs and outputs ------------*- C++ -*-===//

#ifndef TUNE_BRIDGE_PORTNOTES_H
#define TUNE_BRIDGE_PORTNOTES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Tuning/Plan/PortTypes.h"

namespace tune {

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

#endif // TUNE_BRIDGE_PORTNOTES_H
