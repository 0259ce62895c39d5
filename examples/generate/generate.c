// Usage: generate DECODER.tuned COUNT TEMPERATURE TOKEN...
// Prints COUNT tokens that follow the given ones. A temperature of 0 takes the
// likeliest each time.

#include <tune-c/Runtime.h>

#include <stdio.h>
#include <stdlib.h>

static void check(tune_error *error) {
  if (!error)
    return;
  fprintf(stderr, "generate: %s\n", tune_error_get_message(error));
  tune_error_free(error);
  exit(1);
}

int main(int argc, char **argv) {
  if (argc < 5) {
    fputs("usage: generate DECODER.tuned COUNT TEMPERATURE TOKEN...\n", stderr);
    return 2;
  }
  tune_program *program;
  tune_stream *stream;
  tune_sampler *sampler;
  check(tune_program_load(argv[1], NULL, &program));
  check(tune_stream_create(program, &stream));
  check(tune_sampler_create(strtod(argv[3], NULL), /*topK=*/0, /*topP=*/0.9,
                            /*seed=*/0, &sampler));

  size_t count = (size_t)argc - 4;
  int64_t *tokens = malloc(count * sizeof *tokens);
  if (!tokens)
    return 1;
  for (size_t i = 0; i < count; ++i)
    tokens[i] = strtoll(argv[4 + i], NULL, 10);

  // The first step feeds the prompt, and each later one the token before.
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left, count = 1) {
    const float *logits;
    size_t vocabulary;
    check(tune_stream_feed(stream, tokens, count, &logits, &vocabulary));
    check(tune_sampler_pick(sampler, logits, vocabulary, &tokens[0]));
    printf("%lld\n", (long long)tokens[0]);
  }

  free(tokens);
  tune_sampler_free(sampler);
  tune_stream_free(stream);
  tune_program_free(program);
  return 0;
}
