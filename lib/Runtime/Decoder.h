//===- Decoder.h - Feeding tokens to caches that grow in place --*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_DECODER_H
#define TUNE_LIB_RUNTIME_DECODER_H

#include "DecoderParts.h"
#include "Routines/KvCache.h"
#include "tune/Runtime/Session.h"

namespace tune::rt {

/// Runs one sequence of a decoder without its state's ports. The body is bound
/// to the caches' capacity, and masks and angles are worked out for many tokens
/// ahead, so most tokens bind and allocate nothing.
class Decoder {
public:
  /// Null for a program that has to run through its ports.
  static std::unique_ptr<Decoder> create(const Program &program,
                                         std::shared_ptr<ThreadPool> pool);

  /// Starts from the state and the given inputs among these, which are one for
  /// each input. It keeps none of them.
  Status begin(std::span<const Shape> own, std::span<const void *const> inputs);

  /// Gives the last token's logits, which last until the next call. After a
  /// failure, the caches are as before.
  Result<std::span<const float>> feed(std::span<const int64_t> tokens);

  /// The tokens in the caches.
  int64_t length() const { return past; }
  /// Writes the cache of an input that grows, as that would hold it.
  void copyState(size_t input, float *to) const;

private:
  using Kind = DecoderParts::Kind;
  using Buffers = std::vector<std::vector<std::byte>>;

  /// A part, bound.
  struct Runner {
    std::optional<Session> session;
    std::vector<const void *> inputs;
    std::vector<void *> outputs;

    const Graph &graph() const { return session->program().graph(); }
  };

  Decoder(DecoderParts parts, std::shared_ptr<ThreadPool> pool);

  Result<Symbols> findSizes(int64_t earlier, int64_t count, bool checks);
  Status bind(Kind kind, const Symbols &sizes);
  /// The tail takes the last row of each input.
  Status run(Kind kind, Buffers &results);

  Status bindBody(int64_t count);
  Status computePositions(int64_t count);
  /// Copies rows of `ahead` to `values`. False if that changes any.
  bool takePositions(int64_t first);
  Status place(int64_t count);
  Status feedChunk(std::span<const int64_t> tokens);
  void setLength(int64_t length);

  DecoderParts parts;
  std::shared_ptr<ThreadPool> pool;
  std::array<Runner, 4> runners;
  /// For each input.
  std::vector<Shape> shapes;
  std::vector<TensorId> ids;
  /// By tensor: the parts' results and the inputs. The results of `Positions`
  /// come to `ahead` first.
  Buffers values, given, ahead;
  std::vector<KvCache> caches;
  /// By the result of a layer.
  std::vector<const KvCache *> cacheOf;
  int64_t past = 0, capacity = 0;
  /// The tokens that the body is bound for; 0 if it is not.
  int64_t boundCount = 0;
  /// The places that `ahead` has, and before which none is tried anew.
  int64_t aheadBegin = 0, aheadEnd = 0, nextTry = 0;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_DECODER_H
