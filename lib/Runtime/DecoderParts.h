//===- DecoderParts.h - A decoder, cut by when each layer runs --*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_DECODERPARTS_H
#define TUNE_LIB_RUNTIME_DECODERPARTS_H

#include "Plan.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/State.h"

namespace tune::rt {

/// What the logits of a run with a cache need. All parts have the whole graph's
/// tensor numbers. None but `Positions` depends on the number of earlier
/// tokens, apart from the masks of attention.
struct DecoderParts {
  enum Kind : uint8_t {
    /// The same throughout a sequence, such as an encoder's keys.
    Context,
    /// What depends on the tokens' places alone, such as masks and angles.
    Positions,
    Body,
    /// What follows the last attention, row by row.
    Tail,
  };

  /// Nothing if the decoder cannot be cut so.
  static std::optional<DecoderParts> cut(const Plan &whole);

  /// The sizes for one sequence, of `shapes` but for these numbers of tokens. A
  /// trial makes every batch 1.
  Result<Symbols> solve(std::vector<Shape> &shapes, int64_t past, int64_t added,
                        bool isTrial = false) const;

  /// They are not bound, and have no conditions.
  std::array<Plan, 4> plans;
  /// The inputs and the conditions.
  Graph ports;
  /// Sizes that only the other outputs need.
  SymbolSet unread;
  std::vector<InputRole> roles;
  /// For each input, the axis that grows.
  std::vector<std::optional<size_t>> growingAxes;
  /// The formula of the number of new tokens. If it is empty, that is 1.
  std::string count;
  TensorId logits = noTensor;
  /// The body's layers that keep a cache.
  std::vector<size_t> attentions;
  /// For each output of `Positions`, its axis of the new tokens, or its rank.
  std::vector<size_t> rowAxes;
  std::vector<bool> isMask;
  /// Whether `Positions` for many tokens holds its results for each.
  bool canLookAhead = true;
  bool takesOne = false, takesWhole = false;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_DECODERPARTS_H
