// Usage: profile_and_tune MODEL RECIPE [TUNED]
// Times the f32 and int8 routines for MODEL, and saves the fastest plan as
// RECIPE. With TUNED, it replays that recipe and writes the model. It takes no
// samples, so int8 is used where the model carries ranges: in calibrated IR, a
// circle file or QDQ ONNX.

#include <tune-c/Compiler.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int number) {
  (void)number;
  interrupted = 1;
}

static void check(tune_error *error) {
  if (!error && !interrupted)
    return;
  fprintf(stderr, "profile_and_tune: error: %s\n",
          error ? tune_error_get_message(error) : "cancelled");
  tune_error_free(error);
  exit(1);
}

static void showMessage(void *stream, const char *text) {
  fprintf(stream, "profile_and_tune: warning: %s\n", text);
}

static int showProgress(void *stream, const char *task, int64_t done,
                        int64_t total) {
  int inPlace = done < total && isatty(STDERR_FILENO);
  fprintf(stream, "%s: %lld/%lld%c", task, (long long)done, (long long)total,
          inPlace ? '\r' : '\n');
  return interrupted;
}

static tune_plan *findPlan(const tune_model *model) {
  tune_profiler *profiler;
  check(tune_profiler_create(model, &profiler));
  check(tune_profiler_add_routine(profiler, "cpu"));
  check(tune_profiler_add_routine(profiler, "cpu:qint8"));
  tune_profiler_set_progress_callback(profiler, showProgress, stderr);
  check(tune_profiler_run(profiler));

  tune_optimizer *optimizer;
  tune_plan *plan;
  check(tune_optimizer_create(profiler, &optimizer));
  check(tune_optimizer_run(optimizer, &plan));
  tune_optimizer_free(optimizer);
  tune_profiler_free(profiler);
  return plan;
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4) {
    fputs("usage: profile_and_tune MODEL RECIPE [TUNED]\n", stderr);
    return 2;
  }
  signal(SIGINT, interrupt);

  tune_env *env;
  tune_model *model;
  check(tune_env_create(&env));
  tune_env_set_message_callback(env, showMessage, stderr);
  check(tune_model_load(env, argv[1], NULL, &model));

  tune_plan *plan = findPlan(model);
  tune_buffer *summary;
  check(tune_plan_get_summary(plan, TUNE_FORMAT_TEXT, &summary));
  printf("Plan for %s\n%s", argv[1], tune_buffer_get_data(summary));
  tune_buffer_free(summary);

  tune_recipe *recipe;
  check(tune_recipe_create(plan, &recipe));
  tune_recipe_strip(recipe);
  check(tune_recipe_save(recipe, argv[2]));
  tune_recipe_free(recipe);
  tune_plan_free(plan);

  // This part could as well run in another process, and times nothing.
  if (argc == 4) {
    check(tune_recipe_load(argv[2], &recipe));
    check(tune_model_apply_recipe(model, recipe));
    check(tune_model_save(model, argv[3]));
    tune_recipe_free(recipe);
  }
  tune_model_free(model);
  tune_env_free(env);
  return 0;
}
