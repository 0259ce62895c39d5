//===- State.h - The inputs that a stream supplies --------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_STATE_H
#define TUNE_RUNTIME_STATE_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

/// Only a decoder has those from Tokens on. They go by the names that exporters
/// give them.
enum class InputRole : uint8_t {
  /// By the caller.
  Given,
  State,
  /// Batch x new tokens.
  Tokens,
  /// Ones, for the earlier tokens and the new.
  Mask,
  /// Of the new tokens.
  Positions,
  /// Whether there are earlier tokens.
  CacheFlag,
};

/// What a decoder's input of this name is for, unless it is state.
InputRole roleByName(std::string_view name);

/// The axis along which a state is longer after a run, as a KV cache is.
std::optional<size_t> findGrowingAxis(const Graph &graph, const State &state);

/// The output that scores each next token, if the graph is a decoder: one that
/// takes tokens, and has state that grows.
std::optional<size_t> findLogits(const Graph &graph);

/// Whether a run with a cache holds for one new token only, as in the exports
/// of encoder-decoder models.
bool takesOneToken(const Graph &graph);

/// Whether a token's result may depend on how many follow it in the run, as
/// with rotary angles that change past some length.
bool readsWholeLength(const Graph &graph);

/// One for each input.
std::vector<InputRole> findInputRoles(const Graph &graph);

/// The index of the port with this name.
std::optional<size_t> findPort(std::span<const Port> ports,
                               std::string_view name);

/// Whether an output becomes an input of the next run.
bool isStateOutput(const Graph &graph, size_t output);

/// Checks that a state names ports, of which the output can be the input.
Status verifyState(const Graph &graph, const State &state);
/// The same for all states, which may not share a port.
Status verifyStates(const Graph &graph);

} // namespace tune::rt

#endif // TUNE_RUNTIME_STATE_H
