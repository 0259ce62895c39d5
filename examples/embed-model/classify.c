// Usage: classify < IMAGE.bin
// Prints the Fashion-MNIST class of 28x28 floats. The model and the runtime are
// both inside the program.

#include "fashion.h"

#include <tune-c/Runtime.h>

#include <stdio.h>
#include <stdlib.h>

static void check(tune_error *error) {
  if (!error)
    return;
  fprintf(stderr, "classify: %s\n", tune_error_get_message(error));
  tune_error_free(error);
  exit(1);
}

int main(void) {
  float image[28 * 28], scores[10];
  if (fread(image, sizeof image, 1, stdin) != 1) {
    fputs("classify: expected 28x28 floats on standard input\n", stderr);
    return 1;
  }
  tune_program *program;
  tune_session *session;
  check(tune_program_load_memory(fashion_data, fashion_size, NULL, &program));
  check(tune_session_create(program, 0, &session));
  tune_input input = {image, sizeof image};
  tune_output output = {scores, sizeof scores};
  check(tune_session_run(session, &input, 1, &output, 1));
  tune_session_free(session);
  tune_program_free(program);

  int best = 0;
  for (int i = 1; i < 10; ++i)
    if (scores[i] > scores[best])
      best = i;
  printf("class %d, score %g\n", best, scores[best]);
  return 0;
}
