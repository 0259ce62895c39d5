//===- Compiler.cpp - The bindings of tune-c/Compiler.h -------------------===//

#include "tune-c/Compiler.h"

#include "Support.h"

#include <deque>
#include <exception>
#include <utility>
#include <vector>

namespace tune::python {
namespace {

using Buffer = Owned<tune_buffer, tune_buffer_free>;
using Options = Owned<tune_options, tune_options_free>;

std::string_view contentOf(const Buffer &buffer) {
  return {tune_buffer_get_data(buffer.get()),
          tune_buffer_get_size(buffer.get())};
}

/// The content of a file that the compiler reads or writes.
struct File {
  File(nb::handle label, nb::handle content) : label(toString(label)) {
    const View view(content);
    tune_buffer *made = nullptr;
    check(tune_buffer_create(view.data(), view.size(), &made));
    buffer.reset(made);
  }

  std::string label;
  Buffer buffer;
};

nb::bytes toBytes(const Buffer &buffer) {
  return nb::bytes(contentOf(buffer).data(), contentOf(buffer).size());
}

tune_element_type findType(const std::string &name) {
  for (int type = TUNE_TYPE_F32; type <= TUNE_TYPE_F64; ++type)
    if (name == tune_element_type_get_name(tune_element_type(type)))
      return tune_element_type(type);
  return TUNE_TYPE_NONE;
}

size_t countBytes(const tune_array &array) {
  const tune_element_type type = array.type;
  size_t bytes = type == TUNE_TYPE_I64 || type == TUNE_TYPE_F64   ? 8
                 : type == TUNE_TYPE_F32 || type == TUNE_TYPE_I32 ? 4
                 : type == TUNE_TYPE_F16 || type == TUNE_TYPE_I16 ? 2
                                                                  : 1;
  for (size_t axis = 0; axis < array.shape.rank; ++axis)
    bytes *= array.shape.sizes[axis];
  return bytes;
}

/// One batch, from triples of a name, a type's name and an array.
struct Batch {
  explicit Batch(nb::handle triples) {
    for (nb::handle triple : triples) {
      const nb::object array = triple[2];
      const nb::object sizes = array.attr("shape");
      std::vector<int64_t> &shape = shapes.emplace_back();
      for (nb::handle size : sizes)
        shape.push_back(nb::cast<int64_t>(size));
      arrays.push_back({names.emplace_back(toString(triple[0])).c_str(),
                        findType(toString(triple[1])),
                        {shape.data(), shape.size()},
                        views.emplace_back(array).data()});
    }
  }

  std::deque<std::string> names;
  std::deque<std::vector<int64_t>> shapes;
  std::deque<View> views;
  std::vector<tune_array> arrays;
};

class Samples {
public:
  explicit Samples(nb::handle name) {
    tune_samples *made = nullptr;
    check(tune_samples_create(toString(name).c_str(), &made));
    samples.reset(made);
  }

  void add(nb::handle name, nb::handle triples, bool borrows) {
    auto batch = std::make_unique<Batch>(triples);
    const std::string label = toString(name);
    check(withoutGil([&] {
      return tune_samples_add(
          get(), label.c_str(), batch->arrays.data(), batch->arrays.size(),
          borrows ? TUNE_STORAGE_BORROW : TUNE_STORAGE_COPY);
    }));
    if (borrows)
      borrowed.push_back(std::move(batch));
  }

  void read(size_t batch, size_t array, nb::handle target) const {
    const View view(target, PyBUF_WRITABLE);
    check(tune_samples_read(get(), batch, array, view.data(), view.size()));
  }

  tune_samples *get() const { return samples.get(); }

private:
  Owned<tune_samples, tune_samples_free> samples;
  std::vector<std::unique_ptr<Batch>> borrowed;
};

/// From pairs of a name and a value, which is None for a flag.
Options toOptions(nb::list pairs) {
  tune_options *made = nullptr;
  check(tune_options_create(&made));
  Options options(made);
  for (nb::handle pair : pairs) {
    const std::string name = toString(pair[0]);
    const nb::object value = pair[1];
    if (nb::isinstance<File>(value)) {
      const File &file = nb::cast<const File &>(value);
      check(tune_options_add_buffer(made, name.c_str(), file.label.c_str(),
                                    file.buffer.get()));
    } else if (nb::isinstance<Samples>(value)) {
      check(tune_options_add_samples(made, name.c_str(),
                                     nb::cast<const Samples &>(value).get()));
    } else {
      check(tune_options_add(made, name.c_str(),
                             value.is_none() ? nullptr
                                             : toString(value).c_str()));
    }
  }
  return options;
}

/// The path of a command's file. One in memory joins the options.
std::string toPath(nb::handle given, const Options &options,
                   const char *role = "MODEL") {
  if (!nb::isinstance<File>(given))
    return toString(given);
  const File &file = nb::cast<const File &>(given);
  check(tune_options_add_buffer(options.get(), role, file.label.c_str(),
                                file.buffer.get()));
  return file.label;
}

/// An environment with at most one model, for one thread at a time.
class Compiler {
public:
  Compiler() {
    tune_env *made = nullptr;
    check(tune_env_create(&made));
    env.reset(made);
    tune_env_set_progress_callback(made, onProgress, this);
    tune_env_set_message_callback(made, onMessage, this);
  }
  Compiler(const Compiler &) = delete;
  Compiler &operator=(const Compiler &) = delete;

  /// Each may be None.
  nb::object progress = nb::none(), metric = nb::none();
  nb::list warnings;

  nb::object runCommand(nb::handle command, nb::list files, nb::list pairs) {
    const std::string name = toString(command);
    std::deque<std::string> paths;
    std::vector<const char *> pointers;
    const Options options = toOptions(pairs);
    for (nb::handle file : files)
      pointers.push_back(
          paths
              .emplace_back(
                  toPath(file, options, paths.empty() ? "MODEL" : "TUNED"))
              .c_str());
    return toStr(contentOf(fetch([&](tune_buffer **output) {
      return tune_run_command(env.get(), name.c_str(), pointers.data(),
                              pointers.size(), options.get(), output);
    })));
  }

  nb::object runPasses(nb::bytes ir, nb::handle pipeline) {
    const View text(ir);
    const std::string passes = toString(pipeline);
    return toStr(contentOf(fetch([&](tune_buffer **result) {
      return tune_run_passes(env.get(), static_cast<const char *>(text.data()),
                             text.size(), passes.c_str(), result);
    })));
  }

  void checkCompile(nb::handle file, nb::list pairs) {
    const Options options = toOptions(pairs);
    const std::string path = toPath(file, options);
    call([&] {
      return tune_check_compile(env.get(), path.c_str(), options.get());
    });
  }

  /// `limit` is None, or the metric's name, limit, and whether lower is better.
  void load(nb::handle file, nb::list pairs, nb::handle limit) {
    const Options options = toOptions(pairs);
    const std::string path = toPath(file, options);
    if (!limit.is_none())
      check(tune_options_set_metric(
          options.get(), toString(limit[0]).c_str(),
          nb::cast<bool>(limit[2]) ? TUNE_METRIC_MAX_RISE
                                   : TUNE_METRIC_MAX_DROP,
          nb::cast<double>(limit[1]), onMetric, this));
    tune_model *loaded = nullptr;
    call([&] {
      tune_error *error =
          tune_model_load(env.get(), path.c_str(), options.get(), &loaded);
      model.reset(loaded);
      return error;
    });
  }

  void tune() {
    call([&] { return tune_model_tune(model.get()); });
  }

  void save(nb::handle file) {
    const std::string path = toString(file);
    call([&] { return tune_model_save(model.get(), path.c_str()); });
  }

  void saveDepfile(nb::handle file, nb::handle output) {
    const std::string path = toString(file), target = toString(output);
    call([&] {
      return tune_model_save_depfile(model.get(), path.c_str(), target.c_str());
    });
  }

  nb::bytes serialize() {
    return toBytes(fetch([&](tune_buffer **bytes) {
      return tune_model_serialize(model.get(), bytes);
    }));
  }

  nb::object getReport() {
    return toStr(contentOf(fetch([&](tune_buffer **html) {
      return tune_model_get_report(model.get(), html);
    })));
  }

  nb::object getIr() {
    return toStr(contentOf(fetch([&](tune_buffer **text) {
      return tune_model_get_ir(model.get(), text);
    })));
  }

  nb::object getSummary(bool asJson) {
    return toStr(contentOf(fetch([&](tune_buffer **summary) {
      return tune_model_get_summary(
          model.get(), asJson ? TUNE_FORMAT_JSON : TUNE_FORMAT_TEXT, summary);
    })));
  }

private:
  /// What a callback raised outranks the error that it caused.
  template <typename Function>
  void call(Function function) {
    tune_error *error = withoutGil(function);
    if (raised) {
      tune_error_free(error);
      std::rethrow_exception(std::exchange(raised, nullptr));
    }
    check(error);
  }

  template <typename Function>
  Buffer fetch(Function function) {
    Buffer buffer;
    call([&] {
      tune_buffer *made = nullptr;
      tune_error *error = function(&made);
      buffer.reset(made);
      return error;
    });
    return buffer;
  }

  /// Runs Python for the compiler, on any thread, and gives 1 if the compiler
  /// should stop. The main thread takes Ctrl-C here.
  template <typename Function>
  int callBack(Function function) noexcept {
    nb::gil_scoped_acquire acquire;
    if (raised)
      return 1;
    try {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      function();
      return 0;
    } catch (...) {
      raised = std::current_exception();
      return 1;
    }
  }

  static int onProgress(void *user, const char *task, int64_t done,
                        int64_t total) {
    Compiler &self = *static_cast<Compiler *>(user);
    return self.callBack([&] {
      if (!self.progress.is_none())
        self.progress(toStr(task), done, total);
    });
  }

  static void onMessage(void *user, const char *text) {
    Compiler &self = *static_cast<Compiler *>(user);
    self.callBack([&] { self.warnings.append(toStr(text)); });
  }

  /// The outputs are copied, since the metric may keep them.
  static int onMetric(void *user, const int64_t *samples, size_t sampleCount,
                      const tune_array *outputs, size_t outputCount,
                      double *score) {
    Compiler &self = *static_cast<Compiler *>(user);
    return self.callBack([&] {
      nb::list numbers, all;
      for (size_t sample = 0; sample < sampleCount; ++sample) {
        nb::list arrays;
        for (size_t i = 0; i < outputCount; ++i) {
          const tune_array &array = outputs[sample * outputCount + i];
          arrays.append(nb::make_tuple(
              toStr(array.name), tune_element_type_get_name(array.type),
              toTuple(array.shape),
              nb::bytearray(array.data, countBytes(array))));
        }
        numbers.append(samples[sample]);
        all.append(arrays);
      }
      *score = nb::cast<double>(self.metric(all, numbers));
    });
  }

  Owned<tune_env, tune_env_free> env;
  Owned<tune_model, tune_model_free> model;
  std::exception_ptr raised;
};

} // namespace

void bindCompiler(nb::module_ &module) {
  nb::class_<File>(module, "File")
      .def(nb::init<nb::handle, nb::handle>())
      .def("read", [](const File &file) { return toBytes(file.buffer); });
  nb::class_<Samples>(module, "Samples")
      .def(nb::init<nb::handle>())
      .def("add", &Samples::add)
      .def("read", &Samples::read);
  nb::class_<Compiler>(module, "Compiler")
      .def(nb::init<>())
      .def_rw("progress", &Compiler::progress, nb::for_setter(nb::arg().none()))
      .def_rw("metric", &Compiler::metric, nb::for_setter(nb::arg().none()))
      .def_ro("warnings", &Compiler::warnings)
      .def("check_options",
           [](Compiler &, nb::list pairs) { toOptions(pairs); })
      .def("check_compile", &Compiler::checkCompile)

      .def("run_command", &Compiler::runCommand)
      .def("run_passes", &Compiler::runPasses)
      .def("load", &Compiler::load, nb::arg(), nb::arg(), nb::arg().none())
      .def("tune", &Compiler::tune)
      .def("get_report", &Compiler::getReport)
      .def("save", &Compiler::save)
      .def("save_depfile", &Compiler::saveDepfile)
      .def("serialize", &Compiler::serialize)
      .def("get_ir", &Compiler::getIr)
      .def("get_summary", &Compiler::getSummary);
}

} // namespace tune::python
