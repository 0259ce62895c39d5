//===- Scopes.h - One namespace for a whole model ---------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_SCOPES_H
#define TUNE_LIB_TARGET_ONNX_SCOPES_H

#include "tune/Support/Result.h"

namespace onnx {
class ModelProto;
} // namespace onnx

namespace tune::importer {

/// Replaces each call of a model-local function by the function's nodes, and
/// renames the tensors of functions and subgraphs where their names would
/// clash. The names of the main graph stay.
Status flattenScopes(onnx::ModelProto &model);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_SCOPES_H
