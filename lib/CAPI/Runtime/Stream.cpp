//===- Stream.cpp - Holding state, and generating tokens ------------------===//

#include "tune/Runtime/Stream.h"

#include "Handles.h"
#include "tune/Runtime/Sampler.h"

using namespace tune;
using namespace tune::capi;

struct tune_stream {
  rt::Stream stream;
  /// What the getters last gave.
  std::vector<tune_port> inputs, outputs;
  std::pair<int32_t (*)(void *), void *> canceller;
  bool wasCancelled = false;
};

struct tune_sampler {
  rt::Sampler sampler;
};

namespace {

tune_error_kind kindOfFailure(const tune_stream &stream) {
  return stream.wasCancelled                ? TUNE_ERROR_CANCELLED
         : stream.stream.hasReachedLayers() ? TUNE_ERROR_BAD_INPUT
                                            : TUNE_ERROR_WRONG_USAGE;
}

tune_error *findInput(const tune_stream &stream, const char *name,
                      size_t &index) {
  const std::optional<size_t> found =
      rt::findPort(stream.stream.graph().inputs, name);
  if (!found)
    return wrongUsage("the model has no input '", name, "'");
  index = *found;
  return nullptr;
}

void show(const rt::Tensor &tensor, tune_port &own, const tune_port **port,
          const void **data) {
  own.shape = tensor.shape;
  if (port)
    *port = &own;
  *data = tensor.data.get();
}

} // namespace

tune_error *tune_stream_create(const tune_program *program,
                               tune_stream **stream) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(program);
    TUNE_NEED(stream);
    std::vector<std::shared_ptr<const rt::Program>> entries;
    entries.reserve(program->entries.size());
    for (const Entry &each : program->entries)
      entries.push_back(each.program);
    Result<rt::Stream> made = rt::Stream::create(std::move(entries));
    TUNE_CHECK(TUNE_ERROR_OTHER, made);
    const Entry &first = program->entries.front();
    *stream = new tune_stream{std::move(*made), first.inputs, first.outputs};
    return nullptr;
  });
}

tune_error *tune_stream_set_input(tune_stream *stream, const char *name,
                                  tune_shape shape, tune_input input) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(stream);
    TUNE_NEED(name);
    if (shape.rank != 0)
      TUNE_NEED(shape.sizes);
    if (input.bytes != 0)
      TUNE_NEED(input.data);
    size_t index = 0;
    TUNE_PASS_ON(findInput(*stream, name, index));
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE,
               stream->stream.setInput(
                   index, {shape.sizes, shape.rank},
                   {static_cast<const std::byte *>(input.data), input.bytes}));
    return nullptr;
  });
}

tune_error *tune_stream_run(tune_stream *stream) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(stream);
    stream->wasCancelled = false;
    TUNE_CHECK(kindOfFailure(*stream), stream->stream.run());
    return nullptr;
  });
}

tune_error *tune_stream_get_output(tune_stream *stream, const char *name,
                                   const tune_port **port, const void **data) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(stream);
    TUNE_NEED(name);
    TUNE_NEED(data);
    const rt::Graph &graph = stream->stream.graph();
    const std::optional<size_t> index = rt::findPort(graph.outputs, name);
    if (!index)
      return wrongUsage("the model has no output '", name, "'");
    const rt::Tensor *tensor = stream->stream.output(*index);
    if (!tensor)
      return wrongUsage("output '", name, "' ",
                        rt::isStateOutput(graph, *index)
                            ? "is state; get the input that it has become"
                            : "has no value before a run succeeds");
    show(*tensor, stream->outputs[*index], port, data);
    return nullptr;
  });
}

tune_error *tune_stream_get_input(tune_stream *stream, const char *name,
                                  const tune_port **port, const void **data) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(stream);
    TUNE_NEED(name);
    TUNE_NEED(data);
    size_t index = 0;
    TUNE_PASS_ON(findInput(*stream, name, index));
    const rt::Tensor *tensor = stream->stream.input(index);
    if (!tensor)
      return wrongUsage("input '", name, "' has no value yet");
    show(*tensor, stream->inputs[index], port, data);
    return nullptr;
  });
}

tune_error *tune_stream_feed(tune_stream *stream, const int64_t *tokens,
                             size_t count, const float **logits,
                             size_t *logitCount) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(stream);
    if (count != 0)
      TUNE_NEED(tokens);
    TUNE_NEED(logits);
    TUNE_NEED(logitCount);
    stream->wasCancelled = false;
    const Result<std::span<const float>> scores =
        stream->stream.feed({tokens, count});
    TUNE_CHECK(kindOfFailure(*stream), scores);
    *logits = scores->data();
    *logitCount = scores->size();
    return nullptr;
  });
}

int64_t tune_stream_get_length(const tune_stream *stream) {
  return stream ? stream->stream.length() : 0;
}

void tune_stream_reset(tune_stream *stream) {
  if (stream)
    stream->stream.reset();
}

tune_error *tune_stream_set_cancel_callback(tune_stream *stream,
                                            int32_t (*cancels)(void *user),
                                            void *user) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(stream);
    stream->canceller = {cancels, user};
    stream->stream.loopLimits().cancels = [stream] {
      const auto [function, argument] = stream->canceller;
      return stream->wasCancelled = function && function(argument) != 0;
    };
    return nullptr;
  });
}

void tune_stream_free(tune_stream *stream) { delete stream; }

tune_error *tune_sampler_create(double temperature, int64_t topK, double topP,
                                uint64_t seed, tune_sampler **sampler) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(sampler);
    Result<rt::Sampler> made =
        rt::Sampler::create({temperature, topK, topP, seed});
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, made);
    *sampler = new tune_sampler{std::move(*made)};
    return nullptr;
  });
}

tune_error *tune_sampler_pick(tune_sampler *sampler, const float *logits,
                              size_t count, int64_t *token) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(sampler);
    TUNE_NEED(logits);
    TUNE_NEED(token);
    const Result<int64_t> picked = sampler->sampler.pick({logits, count});
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, picked);
    *token = *picked;
    return nullptr;
  });
}

void tune_sampler_free(tune_sampler *sampler) { delete sampler; }
