//===- Ranges.cpp - What calibration reads and leaves in IR ---------------===//

#include "tune/Bridge/Ranges.h"

#include "mlir/IR/Builders.h"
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
  auto fields =
      function->getAttrOfType<DictionaryAttr>(annotation::calibration);
  if (!fields)
    return {};
  tuning::CalibrationNotes notes{{fields.getAs<StringAttr>("method").str()},
                                 fields.getAs<IntegerAttr>("samples").getInt()};
  if (auto chosen = fields.getAs<StringAttr>("chosen"))
    notes.methods.chosen = chosen.str();
  if (auto tensors = fields.getAs<DictionaryAttr>("tensors"))
    for (NamedAttribute tensor : tensors)
      notes.methods.tensors[tensor.getName().str()] =
          cast<StringAttr>(tensor.getValue()).str();
  if (auto samples = fields.getAs<DenseI64ArrayAttr>("skipped"))
    notes.skipped = samples.asArrayRef().vec();
  if (auto samples = fields.getAs<DenseI64ArrayAttr>("off_scale"))
    notes.offScale = samples.asArrayRef().vec();
  return notes;
}

void tune::setCalibrationNotes(Operation *function,
                               const tuning::CalibrationNotes &notes) {
  Builder builder(function->getContext());
  NamedAttrList fields, tensors;
  fields.set("method", builder.getStringAttr(notes.methods.method));
  fields.set("samples", builder.getI64IntegerAttr(notes.samples));
  if (!notes.methods.chosen.empty())
    fields.set("chosen", builder.getStringAttr(notes.methods.chosen));
  for (const auto &[name, method] : notes.methods.tensors)
    tensors.append(name, builder.getStringAttr(method));
  if (!tensors.empty())
    fields.set("tensors", builder.getDictionaryAttr(tensors));
  if (!notes.skipped.empty())
    fields.set("skipped", builder.getDenseI64ArrayAttr(notes.skipped));
  if (!notes.offScale.empty())
    fields.set("off_scale", builder.getDenseI64ArrayAttr(notes.offScale));
  function->setAttr(annotation::calibration, builder.getDictionaryAttr(fields));
}

void tune::setRanges(EntryPoint &entry, const tuning::PlanInputs &inputs) {
  Builder builder(entry.getFunction()->getContext());
  auto encode = [&](const tuning::Ranges &ranges, size_t id) -> Attribute {
    if (id >= ranges.size() || !ranges[id])
      return nullptr;
    return builder.getDenseF32ArrayAttr({ranges[id]->min, ranges[id]->max});
  };
  entry.remove({annotation::qparams, annotation::wideQParams});
  for (size_t id = 0; id < inputs.ranges.size(); ++id) {
    if (!inputs.ranges[id])
      continue;
    entry.setTensorAttr(id, annotation::range, encode(inputs.ranges, id));
    entry.setTensorAttr(id, annotation::wideRange,
                        encode(inputs.wideRanges, id));
  }
}
