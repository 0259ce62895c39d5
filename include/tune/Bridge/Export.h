//===- Export.h - A module as the graph to export ---------------*- C++ -*-===//

#ifndef TUNE_BRIDGE_EXPORT_H
#define TUNE_BRIDGE_EXPORT_H

#include "tune/Bridge/EntryPoint.h"

namespace tune {

/// Fails on ops that depend on data for their sizes or control flow. `format`
/// is the name of what is being written.
Status checkStaticExport(mlir::ModuleOp module, std::string_view format);

/// Calls `action` on a copy of the module's one function, with fixed sizes,
/// plain layers and, if `convertsPorts`, the ports' final types.
Status withExportedGraph(mlir::ModuleOp module, std::string_view format,
                         bool convertsPorts,
                         llvm::function_ref<Status(const EntryPoint &)> action);

} // namespace tune

#endif // TUNE_BRIDGE_EXPORT_H
