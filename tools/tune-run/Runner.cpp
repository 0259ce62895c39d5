//===- Runner.cpp - A loaded model with its buffers -----------------------===//

#include "Runner.h"

#include "tune/Runtime/OpenSizes.h"
#include "tune/Support/Suggest.h"

#include "tune/Data/ModelInputs.h"
#include "tune/Data/PortValues.h"
#include "tune/Data/ShortBatch.h"
#include "tune/Runtime/ModelFile.h"

#include <algorithm>
#include <cstdio>
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tune::run {

Buffers::Buffers(const rt::Graph &graph, std::span<const rt::Port> ports) {
  for (const rt::Port &port : ports) {
    size_t bytes = graph.tensors[port.tensor].byteSize();
    storage.push_back(
        std::make_unique<Line[]>((bytes + sizeof(Line) - 1) / sizeof(Line)));
    starts.push_back(storage.back().get());
  }
}

Result<Runner> Runner::create(std::shared_ptr<const rt::Program> program) {
  Result<rt::Session> session = rt::Session::create(std::move(program));
  TUNE_TRY(session);
  const rt::Graph &graph = session->program().graph();
  return Runner{std::move(*session), Buffers(graph, graph.inputs),
                Buffers(graph, graph.outputs)};
}

Status Runner::switchTo(std::shared_ptr<const rt::Program> program) {
  if (program.get() == &session.program())
    return {};
  TUNE_TRY(session.switchTo(std::move(program)));
  inputs = Buffers(graph(), graph().inputs);
  outputs = Buffers(graph(), graph().outputs);
  return {};
}

Status Runner::read(data::SampleReader &reader, int64_t sample) {
  TUNE_TRY(reader.read(sample, inputs.pointers()));
  std::vector<rt::Shape> shapes = reader.shapes(sample);
  for (size_t i = 0; i < shapes.size(); ++i)
    if (!shapes[i].empty())
      data::fillBatch(graph().tensors[graph().inputs[i].tensor],
                      shapes[i].front(), inputs.pointers()[i]);
  return {};
}

Result<Entries> Entries::load(const Options &options) {
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_TRY(isa);
  Result<rt::Model> model = rt::loadModel(options.model);
  TUNE_TRY(model);
  rt::Target target{*isa, options.threads.value_or(model->threads)};
  std::vector<std::string> fixedInputs = model->fixedInputs;
  // Moving the model lets each layer's plain weights go once they are packed.
  auto programs = rt::Program::prepareAll(std::move(*model), target);
  if (!programs)
    return makeError("'", options.model, "': ", programs.error().message);
#ifdef __GLIBC__
  // The small plain weights have left holes all over the heap.
  malloc_trim(0);
#endif
  return Entries{std::move(*programs), std::move(fixedInputs)};
}

static std::vector<const rt::Graph *> graphsOf(const Entries &entries) {
  std::vector<const rt::Graph *> graphs;
  graphs.reserve(entries.programs.size());
  for (const auto &program : entries.programs)
    graphs.push_back(&program->graph());
  return graphs;
}

Result<std::unique_ptr<data::SampleReader>>
Entries::openSamples(const Options &options) const {

  data::ReadOptions read = options.read;
  read.fixedInputs = fixedInputs;
  auto source = data::openSamples(*options.input, read);
  TUNE_TRY(source);
  auto specs = data::describeInputs(graphsOf(*this), **source);
  TUNE_TRY(specs);
  for (const std::string &warning : (*source)->warnings())
    std::fprintf(stderr, "tune-run: warning: %s\n", warning.c_str());
  const rt::Graph &graph = programs.front()->graph();
  std::vector<rt::Tensor> ports;
  ports.reserve(graph.inputs.size());
  for (const rt::Port &port : graph.inputs)
    ports.push_back(graph.tensors[port.tensor]);
  std::vector<std::string> notes;
  auto reader = data::createPortReader(**source, *specs, ports, &notes);
  for (const std::string &note : notes)
    std::fprintf(stderr, "tune-run: note: %s\n", note.c_str());
  return reader;
}

Result<std::shared_ptr<const rt::Program>>
Entries::find(const Options &options) const {
  rt::Graph graph = programs.back()->graph();
  for (const auto &[name, size] : options.dims) {
    std::vector<std::string> known;
    for (const auto &symbol : graph.sizes)
      known.push_back(symbol.first);
    if (!graph.sizes.contains(name))
      return makeError("--dim names '", name, "', but the open axes are ",
                       known.empty() ? "missing" : quoteNames(known));
    graph.sizes[name] = size;
  }
  TUNE_TRY(rt::resizeTensors(graph, graph.sizes, rt::listReadSymbols(graph)));
  return options.dims.empty()
             ? programs.back()
             : rt::bindNearest(programs, rt::inputShapesOf(graph));
}

Result<std::shared_ptr<const rt::Program>>
Entries::find(const data::SampleReader &reader, int64_t sample,
              const std::string &path) const {
  std::vector<rt::Shape> shapes = reader.shapes(sample);
  // Where entry points agree on a first axis, only a short batch differs.
  for (size_t i = 0; i < shapes.size(); ++i) {
    auto batchOf = [&](const std::shared_ptr<const rt::Program> &program) {
      const rt::Graph &graph = program->graph();
      return graph.tensors[graph.inputs[i].tensor].shape.front();
    };
    const rt::Graph &first = programs[0]->graph();
    if (!shapes[i].empty() &&
        rt::formulaAt(first.tensors[first.inputs[i].tensor].formulas, 0)
            .empty() &&
        std::ranges::count(programs, batchOf(programs[0]), batchOf) ==
            std::ssize(programs))
      shapes[i].front() = batchOf(programs[0]);
  }
  auto bound = rt::bindNearest(programs, shapes);
  if (bound)
    return bound;
  if (!programs[0]->graph().sizes.empty())
    return makeError("'", path, "': ", reader.describe(sample), ": ",
                     bound.error().message);
  return makeError("'", path, "': sample ", sample, " ",
                   data::describeMisfit(graphsOf(*this), shapes));
}

} // namespace tune::run
