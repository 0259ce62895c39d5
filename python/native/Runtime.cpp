//===- Runtime.cpp - The bindings of tune-c/Runtime.h ---------------------===//

#include "Support.h"

#include <deque>
#include <vector>

namespace tune::python {
namespace {

using Session = Owned<tune_session, tune_session_free>;

nb::tuple describe(const tune_port *port) {
  return nb::make_tuple(toStr(tune_port_get_name(port)),
                        tune_element_type_get_name(tune_port_get_type(port)),
                        toTuple(tune_port_get_shape(port)),
                        tune_port_get_scale(port),
                        tune_port_get_zero_point(port));
}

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
    idle.resize(tune_program_get_entry_count(loaded));
  }

  int32_t getThreads() const { return tune_program_get_threads(program.get()); }

  nb::list listEntries() const {
    const tune_program *self = program.get();
    nb::list entries;
    for (size_t entry = 0; entry < idle.size(); ++entry) {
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

  void run(size_t entry, nb::list inputArrays, nb::list outputArrays) {
    std::deque<View> views;
    std::vector<tune_input> inputs;
    std::vector<tune_output> outputs;
    for (nb::handle array : inputArrays) {
      const View &view = views.emplace_back(array);
      inputs.push_back({view.data(), view.size()});
    }
    for (nb::handle array : outputArrays) {
      const View &view = views.emplace_back(array, PyBUF_WRITABLE);
      outputs.push_back({view.data(), view.size()});
    }
    Session session = takeSession(entry);
    tune_error *error = withoutGil([&] {
      return tune_session_run(session.get(), inputs.data(), inputs.size(),
                              outputs.data(), outputs.size());
    });
    idle[entry].push_back(std::move(session));
    check(error);
  }

private:
  Session takeSession(size_t entry) {
    if (std::vector<Session> &sessions = idle.at(entry); !sessions.empty()) {
      Session session = std::move(sessions.back());
      sessions.pop_back();
      return session;
    }
    tune_session *made = nullptr;
    check(tune_session_create(program.get(), entry, &made));
    return Session(made);
  }

  Owned<tune_program, tune_program_free> program;
  /// For each entry point, the sessions that no thread is running.
  std::vector<std::vector<Session>> idle;
};

} // namespace

void bindRuntime(nb::module_ &module) {
  module.def("get_version", tune_get_version);
  nb::class_<Program>(module, "Program")
      .def(nb::init<nb::handle, int32_t>())
      .def("get_threads", &Program::getThreads)
      .def("list_entries", &Program::listEntries)
      .def("run", &Program::run);
}

} // namespace tune::python

NB_MODULE(_native, module) {
  // A model may well be alive when the interpreter exits.
  nanobind::set_leak_warnings(false);
  tune::python::bindRuntime(module);
  tune::python::bindCompiler(module);
}
