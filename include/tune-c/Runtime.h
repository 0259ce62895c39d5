//===- Runtime.h - Loading and running a tuned model --------------*- C -*-===//
//
// A program is a loaded `.tuned` file. It never changes, so any number of
// threads may use it. A session runs one of its entry points, for one thread at
// a time. These functions are in libtune_runtime.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_C_RUNTIME_H
#define TUNE_C_RUNTIME_H

#include "tune-c/Error.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tune_load_options tune_load_options;
typedef struct tune_program tune_program;
typedef struct tune_port tune_port;
typedef struct tune_session tune_session;
typedef struct tune_stream tune_stream;
typedef struct tune_sampler tune_sampler;

typedef enum tune_element_type {
  /// What a null port has.
  TUNE_TYPE_NONE = 0,
  TUNE_TYPE_F32 = 1,
  TUNE_TYPE_U8 = 2,
  TUNE_TYPE_I8 = 3,
  TUNE_TYPE_I16 = 4,
  TUNE_TYPE_I32 = 5,
  TUNE_TYPE_I64 = 6,
  /// One byte, 0 or 1.
  TUNE_TYPE_BOOL = 7,
  TUNE_TYPE_F16 = 8,
  TUNE_TYPE_BF16 = 9,
  TUNE_TYPE_F64 = 10
} tune_element_type;

typedef struct tune_shape {
  const int64_t *sizes;
  size_t rank;
} tune_shape;

/// A dense, row-major tensor, aligned for its element type.
typedef struct tune_input {
  const void *data;
  size_t bytes;
} tune_input;

typedef struct tune_output {
  void *data;
  size_t bytes;
} tune_output;

/// Such as "0.1.0".
const char *tune_get_version(void);

/// "f32", "u8", ..., or empty for any other value.
const char *tune_element_type_get_name(tune_element_type type);

// Loading

tune_error *tune_load_options_create(tune_load_options **options);
/// The threads of each session, its caller included. The default, 0, is the
/// number that the model was tuned for.
tune_error *tune_load_options_set_threads(tune_load_options *options,
                                          int32_t threads);
void tune_load_options_free(tune_load_options *options);

/// Checks the whole file and packs its weights. `options` may be null.
tune_error *tune_program_load(const char *path,
                              const tune_load_options *options,
                              tune_program **program);
/// The program does not refer to `data`, which may have any alignment.
tune_error *tune_program_load_memory(const void *data, size_t bytes,
                                     const tune_load_options *options,
                                     tune_program **program);
void tune_program_free(tune_program *program);

// Describing. For a null object or an index out of range, these give 0 or null.
// What they point to lives as long as the program.

int32_t tune_program_get_threads(const tune_program *program);
/// Entry points differ in their shapes, and share weights.
size_t tune_program_get_entry_count(const tune_program *program);
const char *tune_program_get_entry_name(const tune_program *program,
                                        size_t entry);
/// The first entry point that was tuned at just these shapes.
tune_error *tune_program_find_entry(const tune_program *program,
                                    const tune_shape *shapes, size_t count,
                                    size_t *entry);

size_t tune_program_get_input_count(const tune_program *program, size_t entry);
size_t tune_program_get_output_count(const tune_program *program, size_t entry);
const tune_port *tune_program_get_input(const tune_program *program,
                                        size_t entry, size_t index);
const tune_port *tune_program_get_output(const tune_program *program,
                                         size_t entry, size_t index);

/// The outputs that are the next run's inputs. These give the names of a pair.
size_t tune_program_get_state_count(const tune_program *program);
const char *tune_program_get_state_input(const tune_program *program,
                                         size_t index);
const char *tune_program_get_state_output(const tune_program *program,
                                          size_t index);

const char *tune_port_get_name(const tune_port *port);
tune_element_type tune_port_get_type(const tune_port *port);
tune_shape tune_port_get_shape(const tune_port *port);
/// For an open axis, its symbol or a formula of symbols, such as "(width + 1) /
/// 2". Null for one that is fixed.
const char *tune_port_get_symbol(const tune_port *port, size_t axis);
/// Not 0 for an output with a size that the model reads from data. A session's
/// port has -1 for that size, and no bytes, until a run succeeds.
int32_t tune_port_is_sized_by_run(const tune_port *port);
size_t tune_port_get_bytes(const tune_port *port);
/// real = scale * (stored - zero point). 0 for a port that is not quantized.
float tune_port_get_scale(const tune_port *port);
int32_t tune_port_get_zero_point(const tune_port *port);

// Running

/// Allocates the activations, and starts the threads. In the child of a fork(),
/// the first run starts them anew.
tune_error *tune_session_create(const tune_program *program, size_t entry,
                                tune_session **session);
/// Gives the inputs these shapes from now on, on the entry point whose sizes
/// are nearest. Open axes take any size that the model can, 0 included. An
/// error names the axis and the rule, and leaves the session as it was.
tune_error *tune_session_set_shapes(tune_session *session,
                                    const tune_shape *shapes, size_t count);
/// The ports at the session's shapes, until those are next set. Null for an
/// index out of range.
const tune_port *tune_session_get_input(const tune_session *session,
                                        size_t index);
const tune_port *tune_session_get_output(const tune_session *session,
                                         size_t index);
/// Takes one buffer for each port, in order and of exactly its size. That of an
/// output that is sized by the run is null, or large enough. An output
/// overlaps no other buffer. A run that succeeds allocates nothing, unless it
/// reads sizes that are new to the session, or float layers make a NaN that
/// reaches an integer layer. One that fails in a layer, as on an index out of
/// range or on a NaN that an input brings to an integer layer, may have written
/// outputs.
tune_error *tune_session_run(tune_session *session, const tune_input *inputs,
                             size_t inputCount, const tune_output *outputs,
                             size_t outputCount);
/// The elements of an output that the last run has sized, or else null. They
/// last until the next call that changes the session, and as long as the
/// inputs.
const void *tune_session_get_output_data(const tune_session *session,
                                         size_t index);
/// A run fails once its loops have made so many iterations in all. The default,
/// a negative number, is no limit.
tune_error *tune_session_set_max_iterations(tune_session *session,
                                            int64_t iterations);
/// A run calls it before each iteration of a loop, on the caller's thread. If
/// it gives other than 0, the run fails with TUNE_ERROR_CANCELLED. It may be
/// null.
tune_error *tune_session_set_cancel_callback(tune_session *session,
                                             int32_t (*cancels)(void *user),
                                             void *user);
void tune_session_free(tune_session *session);

// Streams. A stream is a session that holds the model's state, and owns the
// buffers of its ports. A call that fails leaves the state as it was. What a
// call points to lasts until the next that changes the stream.

tune_error *tune_stream_create(const tune_program *program,
                               tune_stream **stream);
/// Copies an input, which keeps its value until it is set again. A state goes
/// on from the value. A decoder's tokens, mask, positions and cache flag serve
/// one run, and all but the tokens are derived unless they are set.
tune_error *tune_stream_set_input(tune_stream *stream, const char *name,
                                  tune_shape shape, tune_input input);
/// It allocates nothing at the sizes of the run before.
tune_error *tune_stream_run(tune_stream *stream);
/// An output of the last run that is no state. `port`, which may be null, gets
/// its shape.
tune_error *tune_stream_get_output(tune_stream *stream, const char *name,
                                   const tune_port **port, const void **data);
/// The same for an input that has a value, such as a state after a run.
tune_error *tune_stream_get_input(tune_stream *stream, const char *name,
                                  const tune_port **port, const void **data);
/// Appends tokens to a decoder's sequence, and gives the logits of the last.
tune_error *tune_stream_feed(tune_stream *stream, const int64_t *tokens,
                             size_t count, const float **logits,
                             size_t *logitCount);
/// The number of tokens that a decoder has taken.
int64_t tune_stream_get_length(const tune_stream *stream);
/// Starts a new sequence: forgets the state and all inputs.
void tune_stream_reset(tune_stream *stream);
/// As for a session.
tune_error *tune_stream_set_cancel_callback(tune_stream *stream,
                                            int32_t (*cancels)(void *user),
                                            void *user);
void tune_stream_free(tune_stream *stream);

// Sampling

/// Logits are divided by `temperature`; 0 picks the greatest. Then the `topK`
/// likeliest tokens are kept, or all for 0, and of those the fewest that have a
/// share `topP` of their probability. A seed gives the same draws each time.
tune_error *tune_sampler_create(double temperature, int64_t topK, double topP,
                                uint64_t seed, tune_sampler **sampler);
/// Only the first call for a vocabulary allocates.
tune_error *tune_sampler_pick(tune_sampler *sampler, const float *logits,
                              size_t count, int64_t *token);
void tune_sampler_free(tune_sampler *sampler);

#ifdef __cplusplus
}
#endif

#endif // TUNE_C_RUNTIME_H
