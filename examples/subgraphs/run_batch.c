// Runs three samples through subgraph0.tuned, which is in $TUNE_SUBGRAPH_DIR or
// the working directory. With $TUNE_RECORD_DIR set, they are recorded there.

#include <tune-c/Subgraph.h>

#include <stdio.h>

enum { Total = 1, Id = 0, Batch = 3, Inputs = 2, Outputs = 3, Size = 4 };

int main(void) {
  float given[Batch][Inputs][Size], made[Batch][Outputs][Size];
  const float *inputs[Batch * Inputs];
  float *outputs[Batch * Outputs];
  for (int sample = 0; sample < Batch; ++sample) {
    for (int i = 0; i < Size; ++i) {
      given[sample][0][i] = (float)(sample + i + 1);
      given[sample][1][i] = 2;
    }
    for (int i = 0; i < Inputs; ++i)
      inputs[sample * Inputs + i] = given[sample][i];
    for (int i = 0; i < Outputs; ++i)
      outputs[sample * Outputs + i] = made[sample][i];
  }

  tune_error *error =
      tune_subgraph_run(Total, Id, Batch, Inputs, Outputs, inputs, outputs);
  tune_subgraph_free(Total, Id);
  if (error) {
    fprintf(stderr, "run_batch: %s\n", tune_error_get_message(error));
    tune_error_free(error);
    return 1;
  }
  for (int sample = 0; sample < Batch; ++sample)
    printf("%g and %g: sum %g, difference %g, product %g\n",
           given[sample][0][0], given[sample][1][0], made[sample][0][0],
           made[sample][1][0], made[sample][2][0]);
  return 0;
}
