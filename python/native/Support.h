//===- Support.h - Between Python's values and the C API's ------*- C++ -*-===//

#ifndef TUNE_PYTHON_NATIVE_SUPPORT_H
#define TUNE_PYTHON_NATIVE_SUPPORT_H

#include "tune-c/Runtime.h"

#include <memory>
#include <nanobind/nanobind.h>
#include <string>
#include <string_view>
#include <unistd.h>

namespace tune::python {

namespace nb = nanobind;

template <auto Free>
struct Deleter {
  template <typename T>
  void operator()(T *object) const {
    Free(object);
  }
};

/// Owns an object of the C API.
template <typename T, void (*Free)(T *)>
using Owned = std::unique_ptr<T, Deleter<Free>>;

/// Bytes that are not UTF-8 survive, as they do in Python's paths.
inline nb::object toStr(std::string_view text) {
  PyObject *decoded = PyUnicode_DecodeUTF8(
      text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (!decoded)
    throw nb::python_error();
  return nb::steal(decoded);
}

/// Of a str or a path, which may hold no null character.
inline std::string toString(nb::handle text) {
  PyObject *encoded = nullptr;
  if (!PyUnicode_FSConverter(text.ptr(), static_cast<void *>(&encoded)))
    throw nb::python_error();
  return nb::steal<nb::bytes>(encoded).c_str();
}

inline nb::tuple toTuple(tune_shape shape) {
  nb::list sizes;
  for (size_t axis = 0; axis < shape.rank; ++axis)
    sizes.append(shape.sizes[axis]);
  return nb::tuple(sizes);
}

/// Frees the error, if there is one, and raises it.
inline void check(tune_error *error) {
  if (Owned<tune_error, tune_error_free> owned{error})
    nb::module_::import_("tune_mlir._errors")
        .attr("raise_error")(static_cast<int>(tune_error_get_kind(error)),
                             toStr(tune_error_get_message(error)));
}

/// Lets other threads run meanwhile. `function` must not throw.
template <typename Function>
tune_error *withoutGil(Function function) {
  PyThreadState *state = PyEval_SaveThread();
  tune_error *error = function();
  // At exit, Python ends a daemon thread that asks for the GIL by unwinding it,
  // which would abort the process. Such a thread waits for the end here.
  struct Park {
    bool isEnding = true;
    ~Park() {
      if (isEnding)
        for (;;)
          ::pause();
    }
  } park;
  PyEval_RestoreThread(state);
  park.isEnding = false;
  return error;
}

/// The memory of a contiguous array, which cannot move or go while this lives.
class View {
public:
  explicit View(nb::handle array, int flags = PyBUF_SIMPLE) {
    if (PyObject_GetBuffer(array.ptr(), &view, flags) != 0)
      throw nb::python_error();
  }
  View(const View &) = delete;
  View &operator=(const View &) = delete;
  ~View() { PyBuffer_Release(&view); }

  void *data() const { return view.buf; }
  size_t size() const { return view.len; }

private:
  Py_buffer view{};
};

void bindRuntime(nb::module_ &module);
void bindCompiler(nb::module_ &module);

} // namespace tune::python

#endif // TUNE_PYTHON_NATIVE_SUPPORT_H
