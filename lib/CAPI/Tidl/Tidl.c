//===- Tidl.c - The subgraph runtime under TI's names ---------------------===//

#include "tune-c/Tidl.h"

#include "tune-c/Subgraph.h"

#include <stdio.h>
#include <stdlib.h>

static void report(int id, tune_error *error) {
  if (error)
    fprintf(stderr, "tune: error: subgraph %d: %s\n", id,
            tune_error_get_message(error));
  tune_error_free(error);
}

static void noteDirectory(int id) {
  const char *directory = getenv("TIDL_SUBGRAPH_DIR");
  if (directory)
    report(id, tune_subgraph_set_default_directory(directory));
}

int TidlGetPreferredBatchSize(int total) {
  return tune_subgraph_get_preferred_batch_size();
}

void TidlInitSubgraph(int total, int id) {
  noteDirectory(id);
  report(id, tune_subgraph_init(total, id));
}

void TidlFreeSubgraph(int total, int id) { tune_subgraph_free(total, id); }

void TidlRunSubgraph(int total, int id, int batch, int inputsPerSample,
                     int outputsPerSample, float **inputs, float **outputs) {
  noteDirectory(id);
  report(id,
         tune_subgraph_run(total, id, batch, inputsPerSample, outputsPerSample,
                           (const float *const *)inputs, outputs));
}
