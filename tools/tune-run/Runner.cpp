//===- Runner.cpp - A loaded model with its buffers -----------------------===//

#include "Runner.h"

#include "tune/Runtime/ModelFile.h"

namespace tune::run {

Buffers::Buffers(const rt::Graph &graph, std::span<const rt::Port> ports) {
  for (const rt::Port &port : ports) {
    size_t bytes = graph.tensors[port.tensor].byteSize();
    storage.push_back(
        std::make_unique<Line[]>((bytes + sizeof(Line) - 1) / sizeof(Line)));
    starts.push_back(storage.back().get());
  }
}

static Result<rt::Session> createSession(rt::Model model,
                                         const rt::Target &target) {
  if (model.entries.size() != 1)
    return makeError("has ", model.entries.size(), " entry points, expected 1");
  // Moving the graph lets each layer's plain weights go once they are packed.
  auto program = rt::Program::prepare(std::move(model.entries.front()), target);
  TUNE_TRY(program);
  return rt::Session::create(std::move(*program));
}

Result<Runner> Runner::load(const Options &options) {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  Result<rt::Model> model = rt::loadModel(options.model);
  TUNE_TRY(model);
  rt::Target target{*isa, options.threads.value_or(model->threads)};
  Result<rt::Session> session = createSession(std::move(*model), target);
  if (!session)
    return makeError("'", options.model, "': ", session.error().message);
  const rt::Graph &graph = session->program().graph();
  return Runner{std::move(*session), Buffers(graph, graph.inputs),
                Buffers(graph, graph.outputs)};
}

Result<std::unique_ptr<data::SampleReader>>
Runner::openSamples(const std::string &path) const {
  std::vector<data::InputSpec> specs;
  for (const rt::Port &port : graph().inputs) {
    const rt::Tensor &tensor = graph().tensors[port.tensor];
    specs.push_back({port.name, tensor.type, tensor.shape});
  }
  Result<std::unique_ptr<data::SampleSource>> source = data::openSamples(path);
  TUNE_TRY(source);
  return (*source)->createReader(specs);
}

} // namespace tune::run
