//===- Runtime.cpp - The bindings of tune-c/Runtime.h ---------------------===//

#include "Support.h"

#include <chrono>
#include <deque>
#include <optional>
#include <sys/syscall.h>
#include <vector>

namespace tune::python {
namespace {

using Session = Owned<tune_session, tune_session_free>;

nb::tuple describe(const tune_port *port) {
  nb::list symbols;
  for (size_t axis = 0; axis < tune_port_get_shape(port).rank; ++axis) {
    const char *symbol = tune_port_get_symbol(port, axis);
    symbols.append(symbol ? nb::object(toStr(symbol)) : nb::none());
  }
  return nb::make_tuple(toStr(tune_port_get_name(port)),
                        tune_element_type_get_name(tune_port_get_type(port)),
                        toTuple(tune_port_get_shape(port)),
                        tune_port_get_scale(port),
                        tune_port_get_zero_point(port), nb::tuple(symbols),
                        tune_port_is_sized_by_run(port) != 0);
}

/// Lets a loop be stopped by a signal, or by the caller's function.
struct Watch {
  using Clock = std::chrono::steady_clock;

  static int32_t cancels(void *user) {
    Watch &self = *static_cast<Watch *>(user);
    const Clock::time_point now = Clock::now();
    if (self.last == Clock::time_point())
      self.last = now;
    if (now - self.last < std::chrono::milliseconds(10))
      return 0;
    self.last = now;
    // Only the main thread handles signals.
    if (self.function.is_none() && ::syscall(SYS_gettid) != ::getpid())
      return 0;
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      return !self.function.is_none() && nb::bool_(self.function());
    } catch (nb::python_error &error) {
      self.raised.emplace(std::move(error));
      return 1;
    }
  }

  nb::handle function;
  Clock::time_point last;
  std::optional<nb::python_error> raised;
};

/// Any number of threads may run it at once. The GIL guards its members.
class Program {
public:
  /// `source` is a file's bytes or its path.
  Program(nb::handle source, int32_t threads) {
    tune_load_options *options = nullptr;
    check(tune_load_options_create(&options));
    Owned<tune_load_options, tune_load_options_free> owned(options);
    check(tune_load_options_set_threads(options, threads));
    tune_program *loaded = nullptr;
    if (nb::isinstance<nb::bytes>(source)) {
      View bytes(source);
      check(withoutGil([&] {
        return tune_program_load_memory(bytes.data(), bytes.size(), options,
                                        &loaded);
      }));
    } else {
      const std::string path = toString(source);
      check(withoutGil(
          [&] { return tune_program_load(path.c_str(), options, &loaded); }));
    }
    program.reset(loaded);
  }

  int32_t getThreads() const { return tune_program_get_threads(program.get()); }

  nb::list listEntries() const {
    const tune_program *self = program.get();
    nb::list entries;
    for (size_t entry = 0; entry < tune_program_get_entry_count(self);
         ++entry) {
      nb::list inputs, outputs;
      for (size_t i = 0; i < tune_program_get_input_count(self, entry); ++i)
        inputs.append(describe(tune_program_get_input(self, entry, i)));
      for (size_t i = 0; i < tune_program_get_output_count(self, entry); ++i)
        outputs.append(describe(tune_program_get_output(self, entry, i)));
      entries.append(nb::make_tuple(
          toStr(tune_program_get_entry_name(self, entry)), inputs, outputs));
    }
    return entries;
  }

  nb::list listOutputShapes(nb::tuple shapes) {
    Session session = takeSession(shapes);
    nb::list found;
    while (const tune_port *port =
               tune_session_get_output(session.get(), found.size()))
      found.append(toTuple(tune_port_get_shape(port)));
    idle.push_back(std::move(session));
    return found;
  }

  /// An output that is sized by the run has no array. Gives the shapes and
  /// bytes of those.
  nb::list run(nb::tuple shapes, nb::list inputArrays, nb::list outputArrays,
               int64_t maxIterations, nb::handle cancel) {
    std::deque<View> views;
    std::vector<tune_input> inputs;
    std::vector<tune_output> outputs;
    for (nb::handle array : inputArrays) {
      const View &view = views.emplace_back(array);
      inputs.push_back({view.data(), view.size()});
    }
    for (nb::handle array : outputArrays) {
      if (array.is_none()) {
        outputs.emplace_back();
        continue;
      }
      const View &view = views.emplace_back(array, PyBUF_WRITABLE);
      outputs.push_back({view.data(), view.size()});
    }
    Session session = takeSession(shapes);
    Watch watch{cancel};
    check(tune_session_set_max_iterations(session.get(), maxIterations));
    check(tune_session_set_cancel_callback(session.get(), Watch::cancels,
                                           &watch));
    tune_error *error = withoutGil([&] {
      return tune_session_run(session.get(), inputs.data(), inputs.size(),
                              outputs.data(), outputs.size());
    });
    nb::list sized;
    for (size_t i = 0; !error && i < outputs.size(); ++i)
      if (const tune_port *port = tune_session_get_output(session.get(), i);
          tune_port_is_sized_by_run(port))
        sized.append(nb::make_tuple(
            toTuple(tune_port_get_shape(port)),
            nb::bytearray(tune_session_get_output_data(session.get(), i),
                          tune_port_get_bytes(port))));
    idle.push_back(std::move(session));
    if (watch.raised) {
      tune_error_free(error);
      throw std::move(*watch.raised);
    }
    check(error);
    return sized;
  }

  nb::list listStates() const {
    nb::list states;
    for (size_t i = 0; i < tune_program_get_state_count(program.get()); ++i)
      states.append(nb::make_tuple(
          toStr(tune_program_get_state_input(program.get(), i)),
          toStr(tune_program_get_state_output(program.get(), i))));
    return states;
  }

  const tune_program *get() const { return program.get(); }

private:
  /// A session that no thread is running, at these shapes of its inputs.
  Session takeSession(const nb::tuple &shapes) {
    std::deque<std::vector<int64_t>> sizes;
    std::vector<tune_shape> wanted;
    for (nb::handle shape : shapes) {
      std::vector<int64_t> &own = sizes.emplace_back();
      for (nb::handle size : shape)
        own.push_back(nb::cast<int64_t>(size));
      wanted.push_back({own.data(), own.size()});
    }
    if (idle.empty()) {
      tune_session *made = nullptr;
      check(tune_session_create(program.get(), 0, &made));
      idle.emplace_back(made);
    }
    check(tune_session_set_shapes(idle.back().get(), wanted.data(),
                                  wanted.size()));
    Session session = std::move(idle.back());
    idle.pop_back();
    return session;
  }

  Owned<tune_program, tune_program_free> program;
  std::vector<Session> idle;
};

/// For one thread at a time, which the Python class sees to.
class Stream {
public:
  explicit Stream(const Program &program) {
    tune_stream *made = nullptr;
    check(tune_stream_create(program.get(), &made));
    stream.reset(made);
  }

  void setInput(nb::handle name, nb::tuple shape, nb::handle array) {
    std::vector<int64_t> sizes;
    for (nb::handle size : shape)
      sizes.push_back(nb::cast<int64_t>(size));
    const View view(array);
    check(tune_stream_set_input(stream.get(), toString(name).c_str(),
                                {sizes.data(), sizes.size()},
                                {view.data(), view.size()}));
  }

  void run() {
    watched([&] { return tune_stream_run(stream.get()); });
  }

  /// The shape and the bytes.
  nb::tuple get(nb::handle name, bool isInput) {
    const tune_port *port = nullptr;
    const void *data = nullptr;
    check((isInput ? tune_stream_get_input : tune_stream_get_output)(
        stream.get(), toString(name).c_str(), &port, &data));
    return nb::make_tuple(toTuple(tune_port_get_shape(port)),
                          nb::bytearray(data, tune_port_get_bytes(port)));
  }

  nb::bytearray feed(nb::handle tokens) {
    const View view(tokens);
    const float *logits = nullptr;
    size_t count = 0;
    watched([&] {
      return tune_stream_feed(stream.get(),
                              static_cast<const int64_t *>(view.data()),
                              view.size() / sizeof(int64_t), &logits, &count);
    });
    return nb::bytearray(logits, count * sizeof(float));
  }

  int64_t getLength() const { return tune_stream_get_length(stream.get()); }
  void reset() { tune_stream_reset(stream.get()); }

private:
  template <typename Function>
  void watched(Function function) {
    Watch watch{nb::none()};
    check(
        tune_stream_set_cancel_callback(stream.get(), Watch::cancels, &watch));
    tune_error *error = withoutGil(function);
    if (watch.raised) {
      tune_error_free(error);
      throw std::move(*watch.raised);
    }
    check(error);
  }

  Owned<tune_stream, tune_stream_free> stream;
};

class Sampler {
public:
  Sampler(double temperature, int64_t topK, double topP, uint64_t seed) {
    tune_sampler *made = nullptr;
    check(tune_sampler_create(temperature, topK, topP, seed, &made));
    sampler.reset(made);
  }

  int64_t pick(nb::handle logits) {
    const View view(logits);
    int64_t token = 0;
    check(withoutGil([&] {
      return tune_sampler_pick(sampler.get(),
                               static_cast<const float *>(view.data()),
                               view.size() / sizeof(float), &token);
    }));
    return token;
  }

private:
  Owned<tune_sampler, tune_sampler_free> sampler;
};

} // namespace

void bindRuntime(nb::module_ &module) {
  module.def("get_version", tune_get_version);
  nb::class_<Program>(module, "Program")
      .def(nb::init<nb::handle, int32_t>())
      .def("get_threads", &Program::getThreads)
      .def("list_entries", &Program::listEntries)
      .def("list_states", &Program::listStates)
      .def("list_output_shapes", &Program::listOutputShapes)
      .def("run", &Program::run, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none());
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const Program &>())
      .def("set_input", &Stream::setInput)
      .def("run", &Stream::run)
      .def("get", &Stream::get)
      .def("feed", &Stream::feed)
      .def("get_length", &Stream::getLength)
      .def("reset", &Stream::reset);
  nb::class_<Sampler>(module, "Sampler")
      .def(nb::init<double, int64_t, double, uint64_t>())
      .def("pick", &Sampler::pick);
}

} // namespace tune::python

NB_MODULE(_native, module) {
  // A model may well be alive when the interpreter exits.
  nanobind::set_leak_warnings(false);
  tune::python::bindRuntime(module);
  tune::python::bindCompiler(module);
}
