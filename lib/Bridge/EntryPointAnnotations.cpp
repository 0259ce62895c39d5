//===- EntryPointAnnotations.cpp - Annotations as plain data --------------===//

#include "tune/Bridge/Sources.h"

#include "tune/Bridge/EntryPoint.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"

using namespace mlir;
using namespace tune;

static void setTimings(Value value, annotation::Name<annotation::Timings> name,
                       const tuning::Timings &timings) {
  annotation::Timings list;
  for (const auto &[call, writesFloat, nanoseconds] : timings)
    list.push_back({call.routine.name, call.routine.parameters, call.layerCount,
                    writesFloat, nanoseconds});
  annotation::put(value, name,
                  list.empty() ? nullptr : pack(value.getContext(), list));
}

static rt::Call decodeCall(const auto &call) {
  return {{call.routine, call.parameters}, static_cast<uint32_t>(call.layers)};
}

static tuning::Timings decodeTimings(const annotation::Timings &list) {
  tuning::Timings timings;
  for (const TimingAttr::Fields &timing : list)
    timings.push_back({decodeCall(timing), timing.writesF32, timing.ns});
  return timings;
}

void EntryPoint::remove(ArrayRef<StringRef> names) {
  for (StringRef name : names) {
    function->removeDiscardableAttr(name);
    for (Value value : values)
      annotation::put(value, name, nullptr);
  }
}

static tuning::Ranges readRanges(const EntryPoint &entry,
                                 annotation::Name<annotation::Range> name) {
  const rt::Graph &graph = entry.getGraph();
  tuning::Ranges ranges(graph.tensors.size());
  for (size_t id = 0; id < ranges.size(); ++id)
    if (auto ends = name.get(entry.getValue(id));
        ends && !graph.tensors[id].isConstant())
      ranges[id] = {ends->min, ends->max};
  return ranges;
}

tuning::Ranges EntryPoint::getRanges() const {
  tuning::Ranges ranges = readRanges(*this, annotation::range);
  for (auto [range, source] : llvm::zip(ranges, readSources(*this))) {
    if (!source.parameters.empty()) {
      auto [min, max] = quantization::representableRange(source.parameters);
      range = {min, max};
    } else if (source.range && !range) {
      range = {source.range->min, source.range->max};
    }
  }
  return ranges;
}

tuning::PlanInputs EntryPoint::getPlanInputs() const {
  tuning::PlanInputs inputs{.ranges = getRanges(),
                            .sources = readSources(*this),
                            .wideRanges =
                                readRanges(*this, annotation::wideRange)};
  for (Operation *layer : layers)
    inputs.granularities.push_back(layer->hasAttr(annotation::granularity)
                                       ? tuning::Granularity::Tensor
                                       : tuning::Granularity::Channel);
  for (auto [op, layer] : llvm::zip(layers, getGraph().layers)) {
    if (auto noted = annotation::transform.get(op)) {
      inputs.transforms[layer.name] = {noted->rotation, noted->factors,
                                       noted->offsets};
      inputs.importances[layer.name] = noted->importance;
    }
    for (bool isTransformed : {false, true})
      if (auto noted = (isTransformed ? annotation::transformedRounding
                                      : annotation::rounding)
                           .get(op))
        inputs.roundings[{layer.name, isTransformed}] = {
            *readPayload(noted->steps.getType(), noted->steps),
            noted->biasChange};
  }
  inputs.weightBits = static_cast<int>(
      annotation::weightBits.get(function).value_or(inputs.weightBits));
  inputs.target = getExportTarget();
  tuning::fitRangesToTarget(graph, inputs);
  return inputs;
}

std::vector<std::string> EntryPoint::getKeptSteps() const {
  std::vector<std::string> steps;
  for (const RecoveryAttr::Fields &note : annotation::recovery.of(function))
    if (note.kept)
      steps.push_back(note.step);
  return steps;
}

tuning::Profile EntryPoint::getProfile() const {
  tuning::Profile profile{.target = getExportTarget()};
  for (Operation *layer : layers)
    profile.layers.push_back(decodeTimings(annotation::timings.of(layer)));
  for (Value value : values) {
    profile.quantize.push_back(
        decodeTimings(annotation::quantizeTimings.of(value)));
    profile.dequantize.push_back(
        decodeTimings(annotation::dequantizeTimings.of(value)));
    profile.requantize.push_back(
        decodeTimings(annotation::requantizeTimings.of(value)));
  }
  return profile;
}

void EntryPoint::setProfile(const tuning::Profile &profile) {
  for (auto [layer, timings] : llvm::zip(layers, profile.layers))
    setTimings(layer->getResult(0), annotation::timings, timings);
  for (auto [id, value] : llvm::enumerate(values)) {
    setTimings(value, annotation::quantizeTimings, profile.quantize[id]);
    setTimings(value, annotation::dequantizeTimings, profile.dequantize[id]);
    setTimings(value, annotation::requantizeTimings, profile.requantize[id]);
  }
}

void EntryPoint::setPrecision(size_t layer, rt::Precision precision) {
  annotation::precision.set(layers[layer], std::string(toString(precision)));
}

tuning::Pins EntryPoint::getPins() const {
  tuning::Pins pins;
  for (Operation *layer : layers)
    pins.push_back(rt::parsePrecision(annotation::precision.of(layer)));
  return pins;
}

Result<std::vector<rt::Precision>> EntryPoint::getPrecisions() const {
  std::vector<rt::Precision> precisions;
  for (auto [layer, pin] : llvm::zip(graph.layers, getPins())) {
    if (!pin)
      return makeError("layer '", layer.name,
                       "' has no precision; run tune-select-mpq first");
    precisions.push_back(*pin);
  }
  return precisions;
}

Status EntryPoint::checkTypesAreFinal() const {
  for (auto [layer, pin] : llvm::zip(graph.layers, getPins()))
    if (pin && pin != layer.precision)
      return makeError("layer '", layer.name, "' is to run at ", toString(*pin),
                       " but has the types of ", toString(layer.precision),
                       "; run tune-quantize first");
  return {};
}

void EntryPoint::setCalls(ArrayRef<rt::Call> calls) {
  remove({annotation::call});
  size_t first = 0;
  for (const rt::Call &call : calls) {
    annotation::call.set(
        layers[first],
        {call.routine.name, call.routine.parameters, call.layerCount});
    first += call.layerCount;
  }
}

Result<rt::Graph> EntryPoint::getPlan() const {
  TUNE_TRY(checkTypesAreFinal());
  rt::Graph plan = graph;
  plan.tunedFor = getTarget().isa;
  tuning::Dataflow flow = tuning::analyzeDataflow(graph);
  for (size_t i = 0; i < layers.size(); i += plan.calls.back().layerCount) {
    auto fields = annotation::call.get(layers[i]);
    if (!fields)
      return makeError("layer '", graph.layers[i].name,
                       "' has no routine; run tune-assign-routines first");
    plan.calls.push_back(decodeCall(*fields));
    if (!tuning::isGroup(graph, flow, i, plan.calls.back().layerCount))
      return makeError(
          "the call at layer '", graph.layers[i].name,
          "' does not cover a chain of layers, or readers of one input");
  }
  TUNE_TRY(rt::verify(plan));
  return plan;
}
