//===- Program.cpp - Errors, and loading and describing a model -----------===//

#include "Handles.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/ModelFile.h"

using namespace tune;
using namespace tune::capi;

struct tune_load_options {
  int threads = 0;
};

namespace {

constexpr std::pair<rt::ElementType, tune_element_type> elementTypes[] = {
    {rt::ElementType::F32, TUNE_TYPE_F32},
    {rt::ElementType::U8, TUNE_TYPE_U8},
    {rt::ElementType::I8, TUNE_TYPE_I8},
    {rt::ElementType::I16, TUNE_TYPE_I16},
    {rt::ElementType::I32, TUNE_TYPE_I32},
    {rt::ElementType::I64, TUNE_TYPE_I64},
    {rt::ElementType::Bool, TUNE_TYPE_BOOL},
    {rt::ElementType::F16, TUNE_TYPE_F16},
    {rt::ElementType::BF16, TUNE_TYPE_BF16},
    {rt::ElementType::F64, TUNE_TYPE_F64}};
static_assert(std::size(elementTypes) ==
              static_cast<size_t>(rt::lastElementType) + 1);

std::vector<tune_port> describe(const rt::Graph &graph,
                                std::span<const rt::Port> ports) {
  std::vector<tune_port> described;
  for (const rt::Port &port : ports)
    described.push_back({port.name, &graph.tensors[port.tensor],
                         graph.tensors[port.tensor].shape});
  return described;
}

tune_error *prepare(Result<rt::Model> model, const tune_load_options *options,
                    tune_program **result) {
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, model);
  Result<rt::Isa> isa = rt::selectIsa();
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, isa);
  int threads =
      options && options->threads != 0 ? options->threads : model->threads;
  auto programs = rt::Program::prepareAll(std::move(*model), {*isa, threads});
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, programs);
  auto made = std::make_unique<tune_program>();
  for (const std::shared_ptr<const rt::Program> &program : *programs)
    made->entries.emplace_back(program);
  *result = made.release();
  return nullptr;
}

template <typename T>
const T *elementAt(const std::vector<T> &elements, size_t index) {
  return index < elements.size() ? &elements[index] : nullptr;
}

const Entry *entryAt(const tune_program *program, size_t entry) {
  return program ? elementAt(program->entries, entry) : nullptr;
}

const rt::State *stateAt(const tune_program *program, size_t index) {
  return program ? elementAt(program->entries.front().program->graph().states,
                             index)
                 : nullptr;
}

/// "(1x16, 1x16)".
std::string formatShapes(std::span<const rt::Shape> shapes) {
  std::string text;
  for (const rt::Shape &shape : shapes)
    text += concat(text.empty() ? "" : ", ", rt::formatShape(shape));
  return concat("(", text, ")");
}

} // namespace

Entry::Entry(std::shared_ptr<const rt::Program> given)
    : program(std::move(given)),
      inputs(describe(program->graph(), program->graph().inputs)),
      outputs(describe(program->graph(), program->graph().outputs)) {
  const auto axes = rt::findAxesSizedByRun(program->graph());
  for (size_t i = 0; i < axes.size(); ++i)
    if (std::ranges::count(axes[i], true) != 0)
      outputs[i].readAxes = axes[i];
}

tune_error *capi::readShapes(const tune_shape *shapes, size_t count,
                             std::vector<rt::Shape> &read) {
  if (count != 0)
    TUNE_NEED(shapes);
  for (const tune_shape &shape : std::span(shapes, count)) {
    if (shape.rank != 0)
      TUNE_NEED(shape.sizes);
    read.emplace_back(shape.sizes, shape.sizes + shape.rank);
  }
  return nullptr;
}

tune_error_kind tune_error_get_kind(const tune_error *error) {
  return error ? error->kind : TUNE_OK;
}

const char *tune_error_get_message(const tune_error *error) {
  return error ? error->message.c_str() : "";
}

void tune_error_free(tune_error *error) {
  if (error && error->allocated)
    delete error;
}

const char *tune_get_version() { return TUNE_VERSION; }

const char *tune_element_type_get_name(tune_element_type type) {
  // The names are literals, so they end in a null character.
  for (auto [ours, theirs] : elementTypes)
    if (theirs == type)
      return toString(ours).data(); // NOLINT(*-stringview-data-usage)
  return "";
}

tune_error *tune_load_options_create(tune_load_options **options) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(options);
    *options = new tune_load_options;
    return nullptr;
  });
}

tune_error *tune_load_options_set_threads(tune_load_options *options,
                                          int32_t threads) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(options);
    if (threads < 0 || threads > rt::maxThreads)
      return wrongUsage("threads is ", threads, ", expected 0 to ",
                        rt::maxThreads);
    options->threads = threads;
    return nullptr;
  });
}

void tune_load_options_free(tune_load_options *options) { delete options; }

tune_error *tune_program_load(const char *path,
                              const tune_load_options *options,
                              tune_program **program) {
  return guard([&] {
    TUNE_NEED(path);
    TUNE_NEED(program);
    return prepare(rt::loadModel(path), options, program);
  });
}

tune_error *tune_program_load_memory(const void *data, size_t bytes,
                                     const tune_load_options *options,
                                     tune_program **program) {
  return guard([&] {
    TUNE_NEED(data);
    TUNE_NEED(program);
    return prepare(rt::parseModel({static_cast<const char *>(data), bytes}),
                   options, program);
  });
}

void tune_program_free(tune_program *program) { delete program; }

int32_t tune_program_get_threads(const tune_program *program) {
  return program ? program->entries.front().program->target().threads : 0;
}

size_t tune_program_get_entry_count(const tune_program *program) {
  return program ? program->entries.size() : 0;
}

const char *tune_program_get_entry_name(const tune_program *program,
                                        size_t entry) {
  const Entry *found = entryAt(program, entry);
  return found ? found->program->graph().name.c_str() : nullptr;
}

tune_error *tune_program_find_entry(const tune_program *program,
                                    const tune_shape *shapes, size_t count,
                                    size_t *entry) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(program);
    TUNE_NEED(entry);
    std::vector<rt::Shape> wanted;
    if (tune_error *error = readShapes(shapes, count, wanted))
      return error;
    std::string offered;
    for (size_t index = 0; index < program->entries.size(); ++index) {
      std::vector<rt::Shape> taken;
      for (const tune_port &port : program->entries[index].inputs)
        taken.push_back(port.tensor->shape);
      if (taken == wanted) {
        *entry = index;
        return nullptr;
      }
      offered += concat(index == 0 ? "" : " or ", formatShapes(taken));
    }
    return wrongUsage("the inputs have the shapes ", formatShapes(wanted),
                      ", expected ", offered);
  });
}

size_t tune_program_get_input_count(const tune_program *program, size_t entry) {
  const Entry *found = entryAt(program, entry);
  return found ? found->inputs.size() : 0;
}

size_t tune_program_get_output_count(const tune_program *program,
                                     size_t entry) {
  const Entry *found = entryAt(program, entry);
  return found ? found->outputs.size() : 0;
}

const tune_port *tune_program_get_input(const tune_program *program,
                                        size_t entry, size_t index) {
  const Entry *found = entryAt(program, entry);
  return found ? elementAt(found->inputs, index) : nullptr;
}

const tune_port *tune_program_get_output(const tune_program *program,
                                         size_t entry, size_t index) {
  const Entry *found = entryAt(program, entry);
  return found ? elementAt(found->outputs, index) : nullptr;
}

size_t tune_program_get_state_count(const tune_program *program) {
  return program ? program->entries.front().program->graph().states.size() : 0;
}

const char *tune_program_get_state_input(const tune_program *program,
                                         size_t index) {
  const rt::State *state = stateAt(program, index);
  return state ? state->input.c_str() : nullptr;
}

const char *tune_program_get_state_output(const tune_program *program,
                                          size_t index) {
  const rt::State *state = stateAt(program, index);
  return state ? state->output.c_str() : nullptr;
}

const char *tune_port_get_name(const tune_port *port) {
  return port ? port->name.c_str() : nullptr;
}

tune_element_type tune_port_get_type(const tune_port *port) {
  for (auto [ours, theirs] : elementTypes)
    if (port && ours == port->tensor->type)
      return theirs;
  return TUNE_TYPE_NONE;
}

tune_shape tune_port_get_shape(const tune_port *port) {
  if (!port)
    return {};
  return {port->shape.data(), port->shape.size()};
}

const char *tune_port_get_symbol(const tune_port *port, size_t axis) {
  const std::string *formula =
      port ? elementAt(port->tensor->formulas, axis) : nullptr;
  return formula && !formula->empty() ? formula->c_str() : nullptr;
}

int32_t tune_port_is_sized_by_run(const tune_port *port) {
  return port && !port->readAxes.empty();
}

size_t tune_port_get_bytes(const tune_port *port) {
  return port && std::ranges::count(port->shape, -1) == 0
             ? rt::elementCount(port->shape) * elementSize(port->tensor->type)
             : 0;
}

float tune_port_get_scale(const tune_port *port) {
  return port && !port->tensor->quantization.empty()
             ? port->tensor->quantization.scale()
             : 0;
}

int32_t tune_port_get_zero_point(const tune_port *port) {
  return port ? port->tensor->quantization.zeroPoint : 0;
}
