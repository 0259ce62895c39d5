//===- Frames.cpp - Samples of any size in buffers of one size ------------===//

#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Support/Limits.h"
#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {
namespace {

class Framer : public rt::Observer {
public:
  Framer(const rt::Graph &own, const rt::Graph &frame, rt::Observer *observer)
      : own(own), frame(frame), observer(observer) {}

  void enlarge(rt::TensorId id, const void *from, void *to) const {
    copyCorner(from, own.tensors[id].shape, to, frame.tensors[id].shape,
               elementSize(own.tensors[id].type));
  }

  void afterCall(size_t call, rt::TensorId id, const void *data) override {
    buffer.resize(std::max(buffer.size(), frame.tensors[id].byteSize()));
    enlarge(id, data, buffer.data());
    observer->afterCall(call, id, buffer.data());
  }

private:
  const rt::Graph &own, &frame;
  rt::Observer *observer;
  std::vector<std::byte> buffer;
};

} // namespace

void copyCorner(const void *from, std::span<const int64_t> fromShape, void *to,
                std::span<const int64_t> toShape, size_t elementBytes) {
  const auto *source = static_cast<const std::byte *>(from);
  auto *target = static_cast<std::byte *>(to);
  if (fromShape.empty()) {
    std::copy_n(source, elementBytes, target);
    return;
  }
  const std::span fromRow = fromShape.subspan(1), toRow = toShape.subspan(1);
  const size_t fromStep = rt::elementCount(fromRow) * elementBytes;
  const size_t toStep = rt::elementCount(toRow) * elementBytes;
  const int64_t rows = std::min(fromShape[0], toShape[0]);
  if (std::ranges::equal(fromRow, toRow))
    std::copy_n(source, rows * toStep, target);
  else
    for (int64_t i = 0; i < rows; ++i)
      copyCorner(source + i * fromStep, fromRow, target + i * toStep, toRow,
                 elementBytes);
  std::fill(target + rows * toStep, target + toShape[0] * toStep, std::byte{0});
}

Result<FramedSession>
FramedSession::create(std::shared_ptr<const rt::Program> program,
                      rt::NanInputs nanInputs) {
  Result<rt::Session> session = rt::Session::create(program, nanInputs);
  TUNE_TRY(session);
  session->repeatsNoise = true;
  session->loopLimits.maxIterations = limits::maxTunedIterations;
  return FramedSession(std::move(program), std::move(*session));
}

Status FramedSession::run(const rt::Symbols &sizes,
                          std::span<const void *const> inputs,
                          std::span<void *const> outputs,
                          rt::Observer *observer) {
  const rt::Graph &whole = frame->graph();
  const bool isStaged = rt::hasControlFlow(whole);
  if (sizes.empty() && isStaged && !whole.sizes.empty())
    return run(whole.sizes, inputs, outputs, observer);
  if (sizes.empty()) {
    TUNE_TRY(session.switchTo(frame));
    return session.run(inputs, outputs, observer);
  }
  for (const auto &[condition, origin] : whole.conditions)
    if (origin == branchOrigin && !rt::holds(condition, sizes)) {
      for (size_t i = 0; i < outputs.size(); ++i)
        std::fill_n(static_cast<char *>(outputs[i]),
                    whole.tensors[whole.outputs[i].tensor].byteSize(), 0);
      return {};
    }
  if (session.program().graph().sizes != sizes ||
      (isStaged && &session.program() == frame.get())) {
    auto bound = frame->rebind(sizes);
    TUNE_TRY(bound);
    TUNE_TRY(session.switchTo(*bound));
  }
  const rt::Graph &graph = session.program().graph();
  std::vector<std::vector<std::byte>> buffers;
  auto allocate = [&](const std::vector<rt::Port> &ports) {
    std::vector<void *> pointers;
    pointers.reserve(ports.size());
    for (const rt::Port &port : ports)
      pointers.push_back(
          buffers.emplace_back(graph.tensors[port.tensor].byteSize()).data());
    return pointers;
  };
  const std::vector<void *> read = allocate(graph.inputs),
                            written = allocate(graph.outputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const rt::TensorId id = graph.inputs[i].tensor;
    copyCorner(inputs[i], frame->graph().tensors[id].shape, read[i],
               graph.tensors[id].shape, elementSize(graph.tensors[id].type));
  }
  Framer framer(graph, frame->graph(), observer);
  TUNE_TRY(session.run(read, written, observer ? &framer : nullptr));
  for (size_t i = 0; i < outputs.size(); ++i)
    framer.enlarge(graph.outputs[i].tensor, written[i], outputs[i]);
  return {};
}

Result<std::shared_ptr<const rt::Program>> prepareOnHost(rt::Graph graph) {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  return rt::Program::prepare(std::move(graph), {*isa, 1});
}

} // namespace tune::tuning
