//===- ResultShape.h - For tests that build graphs --------------*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_RESULTSHAPE_H
#define TUNE_TEST_UNIT_RESULTSHAPE_H

#include "tune/Runtime/Ops.h"

#include <algorithm>

namespace tune {

/// Appends the operands that `inputs` leaves out, and infers the op's result.
inline rt::Shape resultShape(const rt::Graph &graph, const rt::Op &op,
                             std::vector<rt::TensorId> &inputs) {

  inputs.resize(std::max(inputs.size(), op.info().operands.size()),
                rt::noTensor);
  std::vector<const rt::Shape *> shapes;
  shapes.reserve(inputs.size());
  for (rt::TensorId id : inputs)
    shapes.push_back(id == rt::noTensor ? nullptr : &graph.tensors[id].shape);
  return *rt::inferShape(op, shapes);
}

} // namespace tune

#endif // TUNE_TEST_UNIT_RESULTSHAPE_H
