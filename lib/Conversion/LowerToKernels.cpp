//===- LowerToKernels.cpp - tune-lower-to-kernels -------------------------===//

#include "tune/Bridge/EntryPoint.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Kernel/KernelOps.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/Routines.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_LOWERTOKERNELSPASS
#include "tune/Conversion/Passes.h.inc"

namespace {

void copyAnnotations(Operation *from, Operation *to,
                     ArrayRef<StringRef> names) {
  for (StringRef name : names)
    annotation::put(to, name, annotation::find(from, name));
}

class KernelLowering {
public:
  KernelLowering(const EntryPoint &entry, const rt::Graph &plan)
      : entry(entry), plan(plan), builder(entry.getFunction()),
        buffers(plan.tensors.size()) {}

  void run() {
    Operation *function = entry.getFunction();
    auto lowered = kernel::EntryOp::create(builder, function->getLoc(),
                                           plan.name, plan.tunedFor,
                                           entry.getTarget().threads, nullptr);
    copyAnnotations(
        function, lowered,
        {annotation::symbols, annotation::conditions, annotation::states,
         annotation::initialStates, annotation::fixedAxes,
         annotation::fixedInputs, annotation::calibration, annotation::holdOut,
         annotation::budget, annotation::search, annotation::verification,
         annotation::recovery, annotation::exportTarget});
    builder.createBlock(&lowered.getBodyRegion());

    for (const rt::Port &port : plan.inputs)
      getBuffer(port.tensor);
    size_t first = 0;
    for (const rt::Call &call : plan.calls) {
      lowerCall(call, first);
      first += call.layerCount;
    }
    for (const rt::Port &port : plan.outputs)
      kernel::OutputOp::create(builder, function->getLoc(), port.name,
                               getBuffer(port.tensor));
    function->erase();
  }

private:
  /// Declares a tensor's buffer when it is first needed.
  Value getBuffer(rt::TensorId id) {
    if (buffers[id])
      return buffers[id];
    Value value = entry.getValue(id);
    Location location = value.getLoc();
    StringRef name = plan.tensors[id].name;
    auto type = kernel::BufferType::get(
        builder.getContext(), cast<RankedTensorType>(value.getType()));
    if (isa<BlockArgument>(value))
      buffers[id] = kernel::InputOp::create(builder, location, type, name);
    else if (auto constant = value.getDefiningOp<ConstantOp>())
      buffers[id] = kernel::ConstantOp::create(builder, location, type, name,
                                               constant.getValue(), nullptr);
    else if (const rt::Tensor &sizes = plan.tensors[id]; sizes.isConstant())
      buffers[id] = kernel::ConstantOp::create(
          builder, location, type, name,
          createPayload(
              type.getTensorType(),
              {static_cast<const char *>(sizes.data.get()), sizes.byteSize()}),
          cast<ArrayAttr>(pack(builder.getContext(), sizes.elements)));
    else
      buffers[id] =
          kernel::BufferOp::create(builder, location, type, name, nullptr);
    return buffers[id];
  }

  void lowerCall(const rt::Call &call, size_t first) {
    MLIRContext *context = builder.getContext();
    // A recipe may come from a build with other routines.
    rt::Routine routine = rt::knownPartOf(call);
    auto lowered = kernel::CallOp::create(
        builder, entry.getLayer(first)->getLoc(), routine.name,
        routine.parameters.empty()
            ? nullptr
            : cast<DictionaryAttr>(pack(context, routine.parameters)));
    auto body = OpBuilder::atBlockEnd(&lowered.getBodyRegion().emplaceBlock());
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(lowered);

    for (size_t i = first; i < first + call.layerCount; ++i) {
      const rt::Layer &layer = plan.layers[i];
      SmallVector<bool> present;
      SmallVector<Value> operands;
      for (rt::TensorId id : layer.inputs) {
        present.push_back(id != rt::noTensor);
        if (present.back())
          operands.push_back(getBuffer(id));
      }
      for (rt::TensorId id : layer.outputs)
        operands.push_back(getBuffer(id));
      NamedAttrList attributes = toAttributes(context, layer.op);
      Operation *source = entry.getLayer(i);
      auto created = kernel::LayerOp::create(
          body, source->getLoc(), layer.name, layer.op.kind(),
          attributes.empty() ? nullptr : attributes.getDictionary(context),
          present, operands);
      copyAnnotations(source, created, {annotation::floatReason});
    }
  }

  const EntryPoint &entry;
  const rt::Graph &plan;
  OpBuilder builder;
  std::vector<Value> buffers;
};

Status lower(EntryPoint &entry) {
  Result<rt::Graph> plan = entry.getPlan();
  TUNE_TRY(plan);
  KernelLowering(entry, *plan).run();
  return {};
}

struct LowerToKernelsPass
    : PassOn<impl::LowerToKernelsPassBase<LowerToKernelsPass>, EntryPoint &> {
  Status runOn(EntryPoint &entry) override { return lower(entry); }
};

} // namespace
} // namespace tune
