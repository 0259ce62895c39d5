//===- Stream.h - A session that holds a model's state ----------*- C++ -*-===//

#ifndef TUNE_RUNTIME_STREAM_H
#define TUNE_RUNTIME_STREAM_H

#include "tune/Runtime/Session.h"
#include "tune/Runtime/State.h"

namespace tune::rt {

/// It owns a buffer for each port. A run writes the next state beside the
/// present one, and the two swap if it succeeds. So a run that fails changes no
/// state, and one at the last run's sizes allocates nothing.
class Stream {
public:
  /// `entries` are those of one model, of which each run takes the nearest.
  static Result<Stream>
  create(std::vector<std::shared_ptr<const Program>> entries);

  /// That of the first entry point. The others have the same ports.
  const Graph &graph() const { return entries.front()->graph(); }
  bool isDecoder() const { return logits.has_value(); }

  /// Copies the elements of an input. One that is Given keeps them until it is
  /// set again, and a State goes on from them. The others serve one run.
  Status setInput(size_t input, std::span<const int64_t> shape,
                  std::span<const std::byte> bytes);

  /// Derives what a decoder's caller has not set. It remembers the zeros of a
  /// mask that was set, and leaves them out when it counts positions.
  Status run();

  /// Appends tokens to a decoder's sequence, which is a batch of 1. Gives the
  /// logits of the last, which hold until the next call. A mask or positions
  /// that are set serve these tokens.
  Result<std::span<const float>> feed(std::span<const int64_t> tokens);

  /// Forgets the state and all inputs, and keeps the memory.
  void reset();

  /// Null unless it is set, or is a state that a run has made.
  const Tensor *input(size_t index);
  /// Null unless the last call was a run that succeeded, and for the next value
  /// of a state, which has become the input.
  const Tensor *output(size_t index) const;

  /// The tokens that a decoder has taken, padding included.
  int64_t length() const { return tokenCount; }
  /// Whether the last run got past checking its inputs' shapes.
  bool hasReachedLayers() const { return reachedLayers; }

  LoopLimits &loopLimits() { return session.loopLimits; }

private:
  struct Buffer {
    /// Its content is then undefined.
    Status resize(std::span<const int64_t> shape);
    Status assign(std::span<const int64_t> shape, const void *data);

    /// Its data is `block`.
    Tensor tensor;
    std::shared_ptr<std::byte> block;
    size_t capacity = 0;
    bool isSet = false;
  };
  /// One for each state of the graph.
  struct Link {
    size_t input, output;
    std::optional<size_t> growingAxis;
  };

  Stream(std::vector<std::shared_ptr<const Program>> entries, Session session);
  std::optional<size_t> findInput(InputRole role) const;
  /// The length of a decoder's cache.
  int64_t countPast() const;
  bool isPadding(int64_t item, int64_t position) const;
  Status startState(size_t index);
  Status derive(size_t input);
  Status bind();
  Status execute();
  void commit();
  Status checkToken(int64_t token) const;
  Status feedPiece(std::span<const int64_t> tokens);
  Result<std::span<const float>>
  feedThroughPorts(std::span<const int64_t> tokens);
  /// Whether the caller has set an input that would be derived.
  bool overridesDerived() const;
  /// False if the tokens have to go through the ports.
  Result<bool> enterDecoder();
  /// Moves the caches back to their inputs.
  Status leaveDecoder();

  std::vector<std::shared_ptr<const Program>> entries;
  Session session;
  std::vector<InputRole> roles;
  std::vector<Link> links;
  std::optional<size_t> logits;
  /// Which link tells a decoder's past.
  size_t cache = 0;
  /// Null for a model that it cannot run. While `isDecoding`, it has the
  /// caches.
  std::shared_ptr<Decoder> decoder;
  bool isDecoding = false;

  std::vector<Buffer> inputs, outputs;
  std::vector<const void *> inputData;
  std::vector<void *> outputData;
  /// For each output of the session's program. Empty before the first run.
  std::vector<bool> isSizedByRun;
  Shape scratchShape;
  std::vector<float> lastLogits;

  int64_t tokenCount = 0;
  /// For each item of the batch, which of its first positions a mask has
  /// excluded. Empty if none is.
  std::vector<std::vector<bool>> padding;
  bool reachedLayers = false;
};

} // namespace tune::rt

#endif // TUNE_RUNTIME_STREAM_H
