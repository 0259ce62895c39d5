//===- Session.cpp - Running into the caller's buffers --------------------===//

#include "Handles.h"

using namespace tune;
using namespace tune::capi;

struct tune_session {
  /// Those of its program, which may be freed first.
  std::vector<std::shared_ptr<const rt::Program>> entries;
  /// At the present shapes.
  Entry entry;
  rt::Session session;
  /// Kept between runs, so that a run allocates nothing.
  std::vector<const void *> inputs;
  std::vector<void *> outputs;
  std::pair<int32_t (*)(void *), void *> canceller;
  bool wasCancelled = false;
};

namespace {

template <typename Buffer, typename Pointer>
Status takeBuffers(std::string_view kind, std::span<const tune_port> ports,
                   std::span<const Buffer> buffers,
                   std::vector<Pointer> &pointers) {
  if (buffers.size() != ports.size())
    return makeError("the number of ", kind, "s is ", buffers.size(),
                     ", expected ", ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const rt::Tensor &tensor = *ports[i].tensor;
    auto refuse = [&](const auto &...parts) {
      return makeError(kind, " '", ports[i].name, "' ", parts...);
    };
    pointers[i] = buffers[i].data;
    if (!ports[i].readAxes.empty())
      continue;
    if (!buffers[i].data && tensor.size() > 0)
      return refuse("is null");
    if (buffers[i].bytes != tensor.byteSize())
      return refuse("has ", buffers[i].bytes, " bytes, expected ",
                    tensor.byteSize(), " for ", rt::formatShape(tensor.shape),
                    " ", toString(tensor.type));
    if (size_t size = rt::elementSize(tensor.type);
        reinterpret_cast<uintptr_t>(buffers[i].data) % size != 0)
      return refuse("is not aligned to ", size, " bytes");
  }
  return {};
}

void forgetReadSizes(Entry &entry) {
  for (tune_port &port : entry.outputs)
    for (size_t axis = 0; axis < port.readAxes.size(); ++axis)
      if (port.readAxes[axis])
        port.shape[axis] = -1;
}

/// For the outputs that a run has sized.
Status deliver(tune_session &session, std::span<const tune_output> buffers) {
  Status status;
  for (size_t i = 0; i < buffers.size(); ++i) {
    tune_port &port = session.entry.outputs[i];
    if (port.readAxes.empty())
      continue;
    const rt::Tensor &result = session.session.result(i);
    port.shape = result.shape;
    if (buffers[i].data && buffers[i].bytes < result.byteSize())
      status = makeError("output '", port.name, "' has ", buffers[i].bytes,
                         " bytes, expected at least ", result.byteSize());
    else if (buffers[i].data)
      std::copy_n(static_cast<const char *>(result.data.get()),
                  result.byteSize(), static_cast<char *>(buffers[i].data));
  }
  return status;
}

template <typename Buffer>
bool overlap(const tune_output &output, const Buffer &other) {
  auto first = reinterpret_cast<uintptr_t>(output.data);
  auto second = reinterpret_cast<uintptr_t>(other.data);
  return std::max(first, second) <
         std::min(first + output.bytes, second + other.bytes);
}

Status checkApart(const Entry &entry, std::span<const tune_input> inputs,
                  std::span<const tune_output> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string &name = entry.outputs[i].name;
    for (size_t j = 0; j < inputs.size(); ++j)
      if (overlap(outputs[i], inputs[j]))
        return makeError("output '", name, "' overlaps input '",
                         entry.inputs[j].name, "'");
    for (size_t j = 0; j < i; ++j)
      if (overlap(outputs[i], outputs[j]))
        return makeError("output '", name, "' overlaps output '",
                         entry.outputs[j].name, "'");
  }
  return {};
}

} // namespace

tune_error *tune_session_create(const tune_program *program, size_t entry,
                                tune_session **session) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(program);
    TUNE_NEED(session);
    if (entry >= program->entries.size())
      return wrongUsage("entry is ", entry, ", expected 0 to ",
                        program->entries.size() - 1);
    const Entry &found = program->entries[entry];
    Result<rt::Session> made = rt::Session::create(found.program);
    TUNE_CHECK(TUNE_ERROR_OTHER, made);
    std::vector<std::shared_ptr<const rt::Program>> entries;
    entries.reserve(program->entries.size());
    for (const Entry &each : program->entries)
      entries.push_back(each.program);
    *session = new tune_session{std::move(entries), found, std::move(*made),
                                std::vector<const void *>(found.inputs.size()),
                                std::vector<void *>(found.outputs.size())};
    forgetReadSizes((*session)->entry);
    return nullptr;
  });
}

tune_error *tune_session_set_shapes(tune_session *session,
                                    const tune_shape *shapes, size_t count) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(session);
    std::vector<rt::Shape> wanted;
    if (tune_error *error = readShapes(shapes, count, wanted))
      return error;
    forgetReadSizes(session->entry);
    if (wanted == rt::inputShapesOf(session->entry.program->graph()))
      return nullptr;
    auto bound = rt::bindNearest(session->entries, wanted);
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, bound);
    Entry entry(*bound);
    TUNE_CHECK(TUNE_ERROR_OTHER, session->session.switchTo(*bound));
    session->inputs.resize(entry.inputs.size());
    session->outputs.resize(entry.outputs.size());
    session->entry = std::move(entry);
    forgetReadSizes(session->entry);
    return nullptr;
  });
}

const tune_port *tune_session_get_input(const tune_session *session,
                                        size_t index) {
  return session && index < session->entry.inputs.size()
             ? &session->entry.inputs[index]
             : nullptr;
}

const tune_port *tune_session_get_output(const tune_session *session,
                                         size_t index) {
  return session && index < session->entry.outputs.size()
             ? &session->entry.outputs[index]
             : nullptr;
}

tune_error *tune_session_run(tune_session *session, const tune_input *inputs,
                             size_t inputCount, const tune_output *outputs,
                             size_t outputCount) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(session);
    if (inputCount != 0)
      TUNE_NEED(inputs);
    TUNE_NEED(outputs);
    const Entry &entry = session->entry;
    std::span read(inputs, inputCount);
    std::span written(outputs, outputCount);
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE,
               takeBuffers("input", entry.inputs, read, session->inputs));
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE,
               takeBuffers("output", entry.outputs, written, session->outputs));
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, checkApart(entry, read, written));
    forgetReadSizes(session->entry);
    session->wasCancelled = false;
    const Status status =
        session->session.run(session->inputs, session->outputs);
    TUNE_CHECK(session->wasCancelled ? TUNE_ERROR_CANCELLED
                                     : TUNE_ERROR_BAD_INPUT,
               status);
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, deliver(*session, written));
    return nullptr;
  });
}

const void *tune_session_get_output_data(const tune_session *session,
                                         size_t index) {
  const tune_port *port = tune_session_get_output(session, index);
  return tune_port_is_sized_by_run(port) &&
                 std::ranges::count(port->shape, -1) == 0
             ? session->session.result(index).data.get()
             : nullptr;
}

tune_error *tune_session_set_max_iterations(tune_session *session,
                                            int64_t iterations) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(session);
    session->session.loopLimits.maxIterations =
        iterations < 0 ? INT64_MAX : iterations;
    return nullptr;
  });
}

tune_error *tune_session_set_cancel_callback(tune_session *session,
                                             int32_t (*cancels)(void *user),
                                             void *user) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(session);
    session->canceller = {cancels, user};
    session->session.loopLimits.cancels = [session] {
      const auto [function, argument] = session->canceller;
      return session->wasCancelled = function && function(argument) != 0;
    };
    return nullptr;
  });
}

void tune_session_free(tune_session *session) { delete session; }
