//===- Compiler.h - Tuning a model from a program -----------------*- C -*-===//
//
// tune_model_tune() does what `tune compile` does. The same can be done in
// steps: a profiler times routines on a model, an optimizer turns those times
// into a plan, a recipe keeps the plan's decisions, and a model takes a recipe.
//
// A model, with the profilers, optimizers and plans that came of it, is for one
// thread at a time. Callbacks return normally, and use none of those objects. A
// failed or cancelled call leaves every object as it was.
//
// These functions are in libtune_compiler, which needs libtune_runtime.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_C_COMPILER_H
#define TUNE_C_COMPILER_H

#include "tune-c/Error.h"
#include "tune-c/Runtime.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tune_buffer tune_buffer;
typedef struct tune_env tune_env;
typedef struct tune_samples tune_samples;
typedef struct tune_options tune_options;
typedef struct tune_model tune_model;
typedef struct tune_profiler tune_profiler;
typedef struct tune_optimizer tune_optimizer;
typedef struct tune_plan tune_plan;
typedef struct tune_recipe tune_recipe;

typedef enum tune_format { TUNE_FORMAT_TEXT, TUNE_FORMAT_JSON } tune_format;

// Buffers: text or bytes that a function returns, or that stand in for a file

/// Copies `data`, which may be null if there are no bytes.
tune_error *tune_buffer_create(const void *data, size_t bytes,
                               tune_buffer **buffer);
/// A null character follows the last byte.
const char *tune_buffer_get_data(const tune_buffer *buffer);
size_t tune_buffer_get_size(const tune_buffer *buffer);
void tune_buffer_free(tune_buffer *buffer);

// The environment: where the compiler's words go

/// `text` has no line break at its end, and lives until the callback returns.
typedef void (*tune_text_callback)(void *user, const char *text);

/// Gets each task, such as "profiling", at its start, after each step and at
/// its end. Returns 0 to go on, and anything else to cancel. The compiler's own
/// threads may call it, but never two at once for one model.
typedef int (*tune_progress_callback)(void *user, const char *task,
                                      int64_t done, int64_t total);

tune_error *tune_env_create(tune_env **env);
/// Gets a line for each pass that runs on a model. By default there is no log.
void tune_env_set_log_callback(tune_env *env, tune_text_callback callback,
                               void *user);
/// Gets the warnings that the user should see. By default they go to standard
/// error. Errors are returned instead.
void tune_env_set_message_callback(tune_env *env, tune_text_callback callback,
                                   void *user);
/// By default no progress is shown.
void tune_env_set_progress_callback(tune_env *env,
                                    tune_progress_callback callback,
                                    void *user);
void tune_env_free(tune_env *env);

// Samples that are not in a file

/// Dense and row-major, of any type but bf16.
typedef struct tune_array {
  const char *name;
  tune_element_type type;
  tune_shape shape;
  const void *data;
} tune_array;

/// Gives the arrays of the next batch, as an `.npz` file would hold them, or a
/// count of 0 after the last. They must live until the next call. Returns 0 to
/// go on, and anything else to cancel.
typedef int (*tune_batch_callback)(void *user, const tune_array **arrays,
                                   size_t *count);

/// Writes each batch into `folder`, which must not exist, and which is then
/// DATA for any option: passes read samples many times, and in any order. Only
/// the calling thread calls back. A failure leaves no folder.
tune_error *tune_samples_save(const char *folder, tune_batch_callback callback,
                              void *user);

/// The same with no folder. Messages call the samples `name`. They must outlive
/// each call that calibrates, tunes or evaluates with them.
tune_error *tune_samples_create(const char *name, tune_samples **samples);

typedef enum tune_storage {
  /// They are copied to a temporary file, which has no name.
  TUNE_STORAGE_COPY = 0,
  /// They are read in place, and must live as long as the samples.
  TUNE_STORAGE_BORROW = 1
} tune_storage;

/// Adds a batch, which messages call `name`.
tune_error *tune_samples_add(tune_samples *samples, const char *name,
                             const tune_array *arrays, size_t count,
                             tune_storage storage);
/// Copies out all elements of an array of a batch. Both are counted from 0.
tune_error *tune_samples_read(const tune_samples *samples, size_t batch,
                              size_t array, void *data, size_t bytes);
void tune_samples_free(tune_samples *samples);

// Options: those of the command line

tune_error *tune_options_create(tune_options **options);
/// Adds an option by its name without the leading dashes, such as "min-sqnr" or
/// "min_sqnr". A flag's value is null. An unknown name is refused here; a wrong
/// value, a conflict or an option of another command is when they are used.
tune_error *tune_options_add(tune_options *options, const char *name,
                             const char *value);

/// Gives "calibration" or "validation" the batches that `samples` has now.
tune_error *tune_options_add_samples(tune_options *options, const char *name,
                                     const tune_samples *samples);
/// Gives an option a buffer in place of a file, which messages call `label`.
/// "ranges", "recipe" and "mpq-config" read it. "report", "save-recipe",
/// "save-mpq-config", "save-statistics" and the "output" of "calibrate" replace
/// its content. "MODEL" and "TUNED" hold a command's first and second file,
/// whose places in `files` then have the labels. The buffer may be freed at any
/// time.
tune_error *tune_options_add_buffer(tune_options *options, const char *name,
                                    const char *label, tune_buffer *buffer);

/// Scores a set of samples as a whole. `samples` are their numbers, ascending,
/// in the validation data or else the calibration data. Output `i` of the `s`th
/// is `outputs[s * outputCount + i]`, with real values in f32; all of it lives
/// until the callback returns. Returns 0, or anything else to fail. Only the
/// thread that tunes calls it.
typedef int (*tune_metric_callback)(void *user, const int64_t *samples,
                                    size_t sampleCount,
                                    const tune_array *outputs,
                                    size_t outputCount, double *score);

typedef enum tune_metric_limit {
  /// For a score that should be high, such as mAP.
  TUNE_METRIC_MAX_DROP = 0,
  /// For one that should be low, such as an error rate.
  TUNE_METRIC_MAX_RISE = 1
} tune_metric_limit;

/// Adds a limit to the budget, in place of an earlier metric: the score may be
/// worse than the float model's by `limit`. It is for models, not for commands,
/// and `user` must outlive them.
tune_error *tune_options_set_metric(tune_options *options, const char *name,
                                    tune_metric_limit kind, double limit,
                                    tune_metric_callback callback, void *user);
void tune_options_free(tune_options *options);

/// Runs "compile", "calibrate", "eval" or "inspect" as the tool `tune` does.
/// `options` and `output`, for what the tool would print, may be null.
tune_error *tune_run_command(const tune_env *env, const char *command,
                             const char *const *files, size_t fileCount,
                             const tune_options *options, tune_buffer **output);

/// Makes the checks that `tune compile` starts with, on the model at `path` and
/// all its options, "output" too: that they go together, and that each file can
/// be written and would overwrite no other. It reads the model, and writes
/// nothing.
tune_error *tune_check_compile(const tune_env *env, const char *path,
                               const tune_options *options);

/// Runs a pipeline on the text of IR as `tune-opt` does, and gives the new
/// text.
tune_error *tune_run_passes(const tune_env *env, const char *ir, size_t bytes,
                            const char *pipeline, tune_buffer **result);

// Models

/// Loads ONNX, TFLite, circle or, if the name ends in ".mlir", IR. The model
/// keeps a copy of `options`, which may be null, for all that is done with it.
/// They are those of `tune compile`, except "output", "depfile" and "json".
tune_error *tune_model_load(const tune_env *env, const char *path,
                            const tune_options *options, tune_model **model);
/// As if the file `name` held these bytes: messages use the name, and external
/// weights are looked for beside it, unless it is in angle brackets.
tune_error *tune_model_load_memory(const tune_env *env, const char *name,
                                   const void *data, size_t bytes,
                                   const tune_options *options,
                                   tune_model **model);

/// Each of these three starts from the untuned model, and replaces the result
/// of any earlier one.
tune_error *tune_model_tune(tune_model *model);
/// Times nothing. The recipe outranks the options that would make its
/// decisions, such as "pin" and "effort". Calibration is done again.
tune_error *tune_model_apply_recipe(tune_model *model,
                                    const tune_recipe *recipe);
/// Takes a plan that came of this model, with no more work.
tune_error *tune_model_apply_plan(tune_model *model, const tune_plan *plan);

/// Runs a pipeline such as "tune-fuse,tune-calibrate{data=samples.npz}" on the
/// tuned IR if there is any, and else on the untuned.
tune_error *tune_model_run_passes(tune_model *model, const char *pipeline);
tune_error *tune_model_get_ir(const tune_model *model, tune_buffer **text);

/// Writes ONNX, TFLite, circle or IR if the name ends in ".onnx", ".tflite",
/// ".circle" or ".mlir"; see `--target`. Otherwise it writes a `.tuned` file,
/// for which the model must have been tuned. It refuses another format's name,
/// and any file that the model was made from.
tune_error *tune_model_save(const tune_model *model, const char *path);
/// Writes the file of `--depfile`, by which `target` depends on the inputs.
tune_error *tune_model_save_depfile(const tune_model *model, const char *path,
                                    const char *target);
/// The bytes of a `.tuned` file, for tune_program_load_memory().
tune_error *tune_model_serialize(const tune_model *model, tune_buffer **bytes);
/// What `tune compile` ends with.
tune_error *tune_model_get_summary(const tune_model *model, tune_format format,
                                   tune_buffer **summary);
/// The page of `--report`, with what has been measured.
tune_error *tune_model_get_report(const tune_model *model, tune_buffer **html);
void tune_model_free(tune_model *model);

// Tuning in steps

tune_error *tune_profiler_create(const tune_model *model,
                                 tune_profiler **profiler);
/// Adds a precision, such as "cpu" or "cpu:qint8", to the model's "routines"
/// option. If neither names any, the candidates are the default ones of
/// `tune compile`. It discards earlier times.
tune_error *tune_profiler_add_routine(tune_profiler *profiler,
                                      const char *routine);
/// Outranks the environment's.
void tune_profiler_set_progress_callback(tune_profiler *profiler,
                                         tune_progress_callback callback,
                                         void *user);
/// Calibrates if the model's options have samples, and times the candidates.
/// Timing needs no samples; a layer without ranges gets no static precision.
tune_error *tune_profiler_run(tune_profiler *profiler);
void tune_profiler_free(tune_profiler *profiler);

/// Takes the times of a profiler that has run.
tune_error *tune_optimizer_create(const tune_profiler *profiler,
                                  tune_optimizer **optimizer);
/// Finds the fastest plan within the budget of the model's options, if any.
tune_error *tune_optimizer_run(const tune_optimizer *optimizer,
                               tune_plan **plan);
void tune_optimizer_free(tune_optimizer *optimizer);

/// The plan's precisions, and its measured time and error.
tune_error *tune_plan_get_summary(const tune_plan *plan, tune_format format,
                                  tune_buffer **summary);
void tune_plan_free(tune_plan *plan);

/// Every decision of the plan, with the measured time of each call.
tune_error *tune_recipe_create(const tune_plan *plan, tune_recipe **recipe);
/// Drops what replay does not need, so that equal decisions give equal files.
void tune_recipe_strip(tune_recipe *recipe);
/// The files are those of `--save-recipe` and `--recipe`.
tune_error *tune_recipe_save(const tune_recipe *recipe, const char *path);
tune_error *tune_recipe_load(const char *path, tune_recipe **recipe);
void tune_recipe_free(tune_recipe *recipe);

#ifdef __cplusplus
}
#endif

#endif // TUNE_C_COMPILER_H
