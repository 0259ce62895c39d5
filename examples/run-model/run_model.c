// Usage: run_model MODEL.tuned INPUTS.bin OUTPUTS.bin
// Describes a model's ports and runs it once. Each file holds its tensors one
// after another, with no header.

#include <tune-c/Runtime.h>

#include <stdio.h>
#include <stdlib.h>

static void check(tune_error *error) {
  if (!error)
    return;
  fprintf(stderr, "run_model: %s\n", tune_error_get_message(error));
  tune_error_free(error);
  exit(1);
}

static void require(int condition, const char *problem, const char *subject) {
  if (condition)
    return;
  fprintf(stderr, "run_model: %s '%s'\n", problem, subject);
  exit(1);
}

// Prints the port, and returns a buffer for it.
static void *prepare(const char *kind, const tune_port *port) {
  printf("%s %s: ", kind, tune_port_get_name(port));
  tune_shape shape = tune_port_get_shape(port);
  for (size_t axis = 0; axis < shape.rank; ++axis)
    printf("%lldx", (long long)shape.sizes[axis]);
  printf("%s\n", tune_element_type_get_name(tune_port_get_type(port)));
  void *buffer = malloc(tune_port_get_bytes(port));
  require(buffer != NULL, "no memory for", tune_port_get_name(port));
  return buffer;
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fputs("usage: run_model MODEL.tuned INPUTS.bin OUTPUTS.bin\n", stderr);
    return 2;
  }
  tune_program *program;
  check(tune_program_load(argv[1], NULL, &program));
  const size_t entry = 0;
  const size_t inputCount = tune_program_get_input_count(program, entry);
  const size_t outputCount = tune_program_get_output_count(program, entry);
  tune_input *inputs = calloc(inputCount, sizeof *inputs);
  tune_output *outputs = calloc(outputCount, sizeof *outputs);
  require(inputs && outputs, "no memory for", argv[1]);

  FILE *file = fopen(argv[2], "rb");
  require(file != NULL, "cannot read", argv[2]);
  for (size_t i = 0; i < inputCount; ++i) {
    const tune_port *port = tune_program_get_input(program, entry, i);
    void *buffer = prepare("input", port);
    inputs[i] = (tune_input){buffer, tune_port_get_bytes(port)};
    require(fread(buffer, inputs[i].bytes, 1, file) == 1, "too few bytes in",
            argv[2]);
  }
  require(fgetc(file) == EOF, "too many bytes in", argv[2]);
  fclose(file);
  for (size_t i = 0; i < outputCount; ++i) {
    const tune_port *port = tune_program_get_output(program, entry, i);
    outputs[i] =
        (tune_output){prepare("output", port), tune_port_get_bytes(port)};
  }

  // Each further thread would make a session of its own from the same program.
  tune_session *session;
  check(tune_session_create(program, entry, &session));
  check(tune_session_run(session, inputs, inputCount, outputs, outputCount));
  tune_session_free(session);
  tune_program_free(program);

  file = fopen(argv[3], "wb");
  require(file != NULL, "cannot write", argv[3]);
  for (size_t i = 0; i < outputCount; ++i) {
    require(fwrite(outputs[i].data, outputs[i].bytes, 1, file) == 1,
            "cannot write", argv[3]);
    free(outputs[i].data);
  }
  require(fclose(file) == 0, "cannot write", argv[3]);
  for (size_t i = 0; i < inputCount; ++i)
    free((void *)inputs[i].data);
  free(inputs);
  free(outputs);
  return 0;
}
