//===- Handles.h - The objects of the runtime's C API -----------*- C++ -*-===//

#ifndef TUNE_LIB_CAPI_RUNTIME_HANDLES_H
#define TUNE_LIB_CAPI_RUNTIME_HANDLES_H

#include "../Boundary.h"
#include "tune-c/Runtime.h"
#include "tune/Runtime/Session.h"

struct tune_port {
  std::string name;
  /// In the graph of its program.
  const tune::rt::Tensor *tensor;
  tune::rt::Shape shape;
  /// For each axis of an output that is sized by the run, whether that one is.
  /// Else empty.
  std::vector<bool> readAxes;
};

namespace tune::capi {

struct Entry {
  explicit Entry(std::shared_ptr<const rt::Program> program);
  std::shared_ptr<const rt::Program> program;
  std::vector<tune_port> inputs, outputs;
};

tune_error *readShapes(const tune_shape *shapes, size_t count,
                       std::vector<rt::Shape> &read);

} // namespace tune::capi

struct tune_program {
  /// At least one.
  std::vector<tune::capi::Entry> entries;
};

#endif // TUNE_LIB_CAPI_RUNTIME_HANDLES_H
