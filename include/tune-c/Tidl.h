//===- Tidl.h - The subgraph runtime under TI's names -------------*- C -*-===//
//
// For code that TVM generated against TI's interface. These functions are in
// libtune_tidl, and call those of Subgraph.h, with $TIDL_SUBGRAPH_DIR as the
// default directory. They return no status: a failure is printed on standard
// error, and fills the outputs with NaN if their sizes are known.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_C_TIDL_H
#define TUNE_C_TIDL_H

#ifdef __cplusplus
extern "C" {
#endif

int TidlGetPreferredBatchSize(int total);
void TidlInitSubgraph(int total, int id);
void TidlFreeSubgraph(int total, int id);
void TidlRunSubgraph(int total, int id, int batch, int inputsPerSample,
                     int outputsPerSample, float **inputs, float **outputs);

#ifdef __cplusplus
}
#endif

#endif // TUNE_C_TIDL_H
