//===- ModelNames.h - The layer names of all entry points -------*- C++ -*-===//

#ifndef TUNE_LIB_TRANSFORMS_MODELNAMES_H
#define TUNE_LIB_TRANSFORMS_MODELNAMES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Tuning/Plan/MpqConfig.h"

namespace tune {

inline tuning::LayerNames getLayerNames(EntryPoints model) {
  tuning::LayerNames all;
  for (const EntryPoint &entry : model)
    llvm::append_range(all, entry.getLayerNames());
  return all;
}

} // namespace tune

#endif // TUNE_LIB_TRANSFORMS_MODELNAMES_H
