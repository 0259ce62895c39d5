//===- Subgraph.h - Running parts of another compiler's model -----*- C -*-===//
//
// A host compiler splits `total` subgraphs off its model, numbered from 0.
// Subgraph N is the file `subgraphN.tuned` in $TUNE_SUBGRAPH_DIR, or else in
// the default directory. It has one entry point, and only f32 ports.
//
// If $TUNE_RECORD_DIR is set when a subgraph is initialised, each sample that
// it runs is added to the folder $TUNE_RECORD_DIR/subgraphN, which is DATA for
// `--calibration`.
//
// Any thread may call any of these at any time. They are in libtune_runtime.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_C_SUBGRAPH_H
#define TUNE_C_SUBGRAPH_H

#include "tune-c/Error.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Where later initialisations look if $TUNE_SUBGRAPH_DIR is unset or empty.
/// Null stands for the working directory, which is the first default.
tune_error *tune_subgraph_set_default_directory(const char *directory);

/// The smallest batch that gives a sample to each core that this thread may
/// run on, within the CPU quota of the process.
int32_t tune_subgraph_get_preferred_batch_size(void);

/// Loads the subgraph, unless it is loaded. Running one does so too.
tune_error *tune_subgraph_init(int32_t total, int32_t id);

/// Runs `batch` samples, spread over the cores. Tensors are dense, row-major
/// and ordered by sample, then by tensor: input `i` of sample `s` is
/// `inputs[s * inputsPerSample + i]`. An output overlaps no other tensor.
///
/// A failure fills the outputs with NaN if their sizes are known, which takes a
/// loaded subgraph that has `outputsPerSample` outputs.
tune_error *tune_subgraph_run(int32_t total, int32_t id, int32_t batch,
                              int32_t inputsPerSample, int32_t outputsPerSample,
                              const float *const *inputs,
                              float *const *outputs);

/// Runs one sample, for generated code, which knows each tensor's number of
/// elements but has no use for an error object. A file with other sizes is
/// refused. Returns 0, or else prints the error on standard error, fills the
/// outputs with NaN and returns its tune_error_kind.
int32_t tune_subgraph_call(int32_t total, int32_t id, int32_t inputCount,
                           int32_t outputCount, const float *const *inputs,
                           float *const *outputs, const int64_t *inputSizes,
                           const int64_t *outputSizes);

/// Unloads the subgraph, if it is loaded. Runs that have begun still finish.
void tune_subgraph_free(int32_t total, int32_t id);

#ifdef __cplusplus
}
#endif

#endif // TUNE_C_SUBGRAPH_H
