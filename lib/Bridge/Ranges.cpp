//===- Ranges.cpp - What calibration reads and leaves in IR ---------------===//

#include "tune/Bridge/Ranges.h"

#include "tune/Dialect/Tune/TuneOps.h"

using namespace mlir;
using namespace tune;

tuning::NamedModel tune::getNamedModel(EntryPoints model) {
  tuning::NamedModel named{getEntries(model)};
  for (const EntryPoint &entry : model) {
    for (size_t i = 0; i < entry.getGraph().layers.size(); ++i) {
      auto layer = cast<LayerOpInterface>(entry.getLayer(i));
      std::string name = layer.getLayerName().str();
      for (StringRef absorbed : layer.getAbsorbedNames())
        named.absorbedBy.emplace(absorbed, name);
      if (layer.hasGeneratedName())
        named.generated.insert(name);
    }
  }
  return named;
}

tuning::CalibrationNotes tune::getCalibrationNotes(Operation *function) {
  const CalibrationAttr::Fields own = annotation::calibration.of(function);
  return {{own.method, own.chosen, own.tensors},
          own.samples,
          own.skipped,
          own.offScale};
}

void tune::setCalibrationNotes(Operation *function,
                               const tuning::CalibrationNotes &notes) {
  const auto &[method, chosen, tensors] = notes.methods;
  annotation::calibration.set(function, {method, notes.samples, chosen, tensors,
                                         notes.skipped, notes.offScale});
}

void tune::setRanges(Value value, const tuning::PlanInputs &inputs,
                     rt::TensorId id) {
  for (const auto &[name, ranges] :
       {std::pair(annotation::range, &inputs.ranges),
        std::pair(annotation::wideRange, &inputs.wideRanges)}) {
    annotation::put(value, name, nullptr);
    if (id < std::ssize(*ranges) && (*ranges)[id])
      name.set(value, {(*ranges)[id]->min, (*ranges)[id]->max});
  }
}
