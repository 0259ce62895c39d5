//===- EntryPointAnnotations.cpp - Annotations as plain data --------------===//

#include "tune/Bridge/Sources.h"

#include "mlir/IR/Builders.h"
#include "tune/Bridge/EntryPoint.h"

using namespace mlir;
using namespace tune;

DictionaryAttr tune::getParametersAttr(MLIRContext *context,
                                       const rt::Routine &routine) {
  Builder builder(context);
  NamedAttrList parameters;
  for (const auto &[name, value] : routine.parameters)
    parameters.set(name, builder.getI64IntegerAttr(value));
  return parameters.empty() ? nullptr : parameters.getDictionary(context);
}

static NamedAttrList encodeCall(Builder &builder, const rt::Call &call) {
  NamedAttrList fields;
  fields.set("routine", builder.getStringAttr(call.routine.name));
  if (auto parameters = getParametersAttr(builder.getContext(), call.routine))
    fields.set("parameters", parameters);
  if (call.layerCount != 1)
    fields.set("layers", builder.getI64IntegerAttr(call.layerCount));
  return fields;
}

static rt::Call decodeCall(DictionaryAttr fields) {
  rt::Call call;
  call.routine.name = fields.getAs<StringAttr>("routine").str();
  if (auto parameters = fields.getAs<DictionaryAttr>("parameters"))
    for (NamedAttribute named : parameters)
      call.routine.parameters[named.getName().str()] =
          cast<IntegerAttr>(named.getValue()).getInt();
  if (auto count = fields.getAs<IntegerAttr>("layers"))
    call.layerCount = count.getInt();
  return call;
}

static Attribute encodeTimings(Builder &builder,
                               const tuning::Timings &timings) {
  SmallVector<Attribute> list;
  for (const tuning::Timing &timing : timings) {
    NamedAttrList fields = encodeCall(builder, timing.call);
    if (timing.writesFloat)
      fields.set("writes_f32", builder.getUnitAttr());
    fields.set("ns", builder.getI64IntegerAttr(timing.nanoseconds));
    list.push_back(builder.getDictionaryAttr(fields));
  }
  return list.empty() ? nullptr : builder.getArrayAttr(list);
}

static tuning::Timings decodeTimings(Attribute list) {
  tuning::Timings timings;
  if (list)
    for (auto fields : cast<ArrayAttr>(list).getAsRange<DictionaryAttr>())
      timings.push_back({decodeCall(fields), fields.contains("writes_f32"),
                         fields.getAs<IntegerAttr>("ns").getInt()});
  return timings;
}

void EntryPoint::remove(ArrayRef<StringRef> names) {
  for (StringRef name : names) {
    function->removeDiscardableAttr(name);
    for (size_t id = 0; id < values.size(); ++id)
      setTensorAttr(id, name, nullptr);
  }
}

static tuning::Ranges readRanges(const EntryPoint &entry, StringRef name) {
  const rt::Graph &graph = entry.getGraph();
  tuning::Ranges ranges(graph.tensors.size());
  for (size_t id = 0; id < ranges.size(); ++id)
    if (auto ends =
            cast_if_present<DenseF32ArrayAttr>(entry.getTensorAttr(id, name));
        ends && !graph.tensors[id].isConstant())
      ranges[id] = {ends[0], ends[1]};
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
  if (auto bits = function->getAttrOfType<IntegerAttr>(annotation::weightBits))
    inputs.weightBits = static_cast<int>(bits.getInt());
  return inputs;
}

std::string EntryPoint::getCalibrationMethod() const {
  auto fields =
      function->getAttrOfType<DictionaryAttr>(annotation::calibration);
  return fields ? fields.getAs<StringAttr>("method").str() : "";
}

tuning::Profile EntryPoint::getProfile() const {
  tuning::Profile profile;
  for (Operation *layer : layers)
    profile.layers.push_back(
        decodeTimings(layer->getDiscardableAttr(annotation::timings)));
  for (size_t id = 0; id < values.size(); ++id) {
    profile.quantize.push_back(
        decodeTimings(getTensorAttr(id, annotation::quantizeTimings)));
    profile.dequantize.push_back(
        decodeTimings(getTensorAttr(id, annotation::dequantizeTimings)));
    profile.requantize.push_back(
        decodeTimings(getTensorAttr(id, annotation::requantizeTimings)));
  }
  return profile;
}

void EntryPoint::setProfile(const tuning::Profile &profile) {
  Builder builder(function->getContext());
  for (auto [layer, timings] : llvm::zip(graph.layers, profile.layers))
    setTensorAttr(layer.outputs[0], annotation::timings,
                  encodeTimings(builder, timings));
  for (size_t id = 0; id < values.size(); ++id) {
    setTensorAttr(id, annotation::quantizeTimings,
                  encodeTimings(builder, profile.quantize[id]));
    setTensorAttr(id, annotation::dequantizeTimings,
                  encodeTimings(builder, profile.dequantize[id]));
    setTensorAttr(id, annotation::requantizeTimings,
                  encodeTimings(builder, profile.requantize[id]));
  }
}

tuning::Pins EntryPoint::getPins() const {
  tuning::Pins pins;
  for (Operation *layer : layers) {
    auto name = layer->getAttrOfType<StringAttr>(annotation::precision);
    pins.push_back(name ? rt::parsePrecision(name.getValue()) : std::nullopt);
  }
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

std::optional<EntryPoint::Target> EntryPoint::getTarget() const {
  auto fields = function->getAttrOfType<DictionaryAttr>(annotation::target);
  if (!fields)
    return std::nullopt;
  return Target{
      fields.getAs<StringAttr>("isa").str(),
      static_cast<int>(fields.getAs<IntegerAttr>("threads").getInt())};
}

void EntryPoint::setTarget(const Target &target) {
  Builder builder(function->getContext());
  function->setAttr(
      annotation::target,
      builder.getDictionaryAttr(
          {{"isa", builder.getStringAttr(target.isa)},
           {"threads", builder.getI64IntegerAttr(target.threads)}}));
}

void EntryPoint::setCalls(ArrayRef<rt::Call> calls) {
  remove({annotation::call});
  Builder builder(function->getContext());
  size_t first = 0;
  for (const rt::Call &call : calls) {
    layers[first]->setDiscardableAttr(
        annotation::call, builder.getDictionaryAttr(encodeCall(builder, call)));
    first += call.layerCount;
  }
}

Result<rt::Graph> EntryPoint::getPlan() const {
  TUNE_TRY(checkTypesAreFinal());
  rt::Graph plan = graph;
  plan.tunedFor = getTarget().value_or(Target()).isa;
  tuning::Dataflow flow = tuning::analyzeDataflow(graph);
  for (size_t i = 0; i < layers.size(); i += plan.calls.back().layerCount) {
    auto fields = layers[i]->getAttrOfType<DictionaryAttr>(annotation::call);
    if (!fields)
      return makeError("layer '", graph.layers[i].name,
                       "' has no routine; run tune-assign-routines first");
    plan.calls.push_back(decodeCall(fields));
    if (!tuning::isGroup(graph, flow, i, plan.calls.back().layerCount))
      return makeError(
          "the call at layer '", graph.layers[i].name,
          "' does not cover a chain of layers, or readers of one input");
  }
  TUNE_TRY(rt::verify(plan));
  return plan;
}
